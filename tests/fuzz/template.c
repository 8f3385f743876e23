/* The input is the output of a rule. */
#include "fuzz/rule_text.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	load_as_value("- rule: R\n  desc: d\n  condition: evt.type = execve\n  priority: info\n  output: ",
		      (struct str){ (const char *)data, size });
	return 0;
}
