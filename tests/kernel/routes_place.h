/* Where routes run: fresh decoys for each route and role, and the servers that run scripts on them. */
#pragma once

#include "kernel/routes.h"

/* A `route --serve`, alone or under picket, and a folder for picket's own files. */
struct site {
	const char *folder;
	struct child *server;
	size_t alerts_read; /* in bytes */
};

struct place {
	const struct route_row *route;
	struct site *site;
	const char *folder, *name, *address;
	bool is_twin;
	uint16_t port;
	struct listener peer;
	pid_t spawned, script;
};

/* What one script did. */
struct script_result {
	const char *out;
	int status;
	json_t *alerts;
};

struct site *site_new(const char *name);
/* The site without picket. Setups and probes run there too. */
struct site *site_outside(void);
/* `profile` is a name, or the text of a file. */
void site_start(struct site *site, const char *rules, const char *profile, const char *mode);
void site_finish(struct site *site);

struct place *place_new(const struct route_row *route, struct site *site, bool is_twin);
const char *place_expand(const struct place *place, const char *text);
/* Returns once picket has written every alert that the script caused. */
struct script_result place_run(struct place *place, const char *script);
bool place_shows(struct place *place, const struct effect *effect, const struct script_result *result);

/* Writes a kernel module that has a name and nothing else. It is unloaded when the test ends. */
void write_empty_module(const char *path, const char *name);
