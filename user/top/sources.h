/* The daemon and the runs, each of which is asked again and again what it has. */
#pragma once

#include "top/exchange.h"

#include <poll.h>

enum {
	SOURCE_SILENT_MS = 3000, /* after which what it last said is marked as old */
};

struct source {
	char *name;
	char *problem; /* why it did not list its sandboxes, or NULL */
	struct exchange exchange;
	Control__Command asked;
	bool is_asked;	 /* and has yet to answer */
	int64_t next_ms; /* before which it is not asked again */

	/* Objects by the id of a sandbox, or NULL. */
	json_t *rows;		  /* as `picket ps --json` has them, and what gauges_read() adds */
	json_t *refusals;	  /* as `picket why --json` has them */
	json_int_t refusals_mark; /* changes with the kernel's counts of them */
	int64_t rows_ms, refusals_ms;
};

struct sources {
	struct source *all; /* the daemon's is the last */
	size_t count;
	int interval_ms;
	int64_t next_search_ms;
	char *cgroup_top;
	bool is_members; /* the daemon's door has listed them, and they are the user's own */
	bool has_news;	 /* set as any rows change; the reader clears it */
};

typedef VEC(struct pollfd) wait_list;

/* 0, or a negative errno if the wardens cannot be listed. */
int sources_open(struct sources *sources, int interval_ms);
/* Takes what has come, and asks what is due. */
void sources_work(struct sources *sources);
/* Adds what to wait for, and gives the longest wait in milliseconds. */
int sources_waits(const struct sources *sources, wait_list *waits, struct arena *arena);
/* Has all asked again at once. */
void sources_hurry(struct sources *sources);
/* Whether each has answered what it was asked, or is silent. */
bool sources_are_settled(const struct sources *sources);
/* The first of any, or NULL. */
const char *sources_problem(const struct sources *sources);
/* NULL unless one is listening. */
const struct source *sources_daemon(const struct sources *sources);
bool source_is_silent(const struct source *source);
void sources_close(struct sources *sources);
