/* The input is a rule file. A small one that loads is compiled too. */
#include "compile/policy.h"
#include "fuzz/rule_text.h"

enum {
	LONGEST_COMPILED = 1024,
};

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	const struct str input = { (const char *)data, size };
	AUTO(ruleset_free) struct ruleset set = { 0 };
	AUTO(diagnostics_free) struct diagnostics diagnostics = { 0 };
	AUTO(policy_free) struct policy policy = { 0 };

	if (load_and_use(&set, input, input) && size <= LONGEST_COMPILED &&
	    (policy_compile(&policy, &set, &diagnostics) < 0) != (diagnostics.errors > 0))
		abort();
	return 0;
}
