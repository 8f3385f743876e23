/* What a profile's words stood for in a recorded run, and what its own profile reported. */
#pragma once

#include "kernel/network_setting.h"

struct run_setting {
	const char *workspace, *home; /* real paths, or NULL */
	bool workspace_is_named;
	bool in_container; /* so its paths are not those of the machine */
	const char *tmp;   /* NULL unless the run had a private folder */
	const char *search_path;
	const char *streams[3];
	uint32_t baseline;    /* BASELINE_BIT of each item that was reported */
	bool reports_network; /* the profile listed nothing, so all traffic with the outside was reported */
	uint16_t relay_port;  /* to the proxy, or 0 */
	struct network_setting network; /* without its hostname */
};
