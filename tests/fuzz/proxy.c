/* The input is what a sandbox sends to the relay. It is also read as the proxy's response, and as its URL. */
#include "support/proxy_property.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	AUTO(arena_free) struct arena arena = { 0 };
	const struct str bytes = { (const char *)data, size };
	struct proxy_server server;
	struct target target;
	bool is_passed;

	if (proxy_property_fault(bytes, &is_passed) ||
	    (!proxy_url_parse(arena_str(&arena, bytes).data, &server, &arena) &&
	     !target_of_server(&server, &target)))
		abort();
	return 0;
}
