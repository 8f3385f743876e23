/* The daemon keeps the recent events of each sandbox that asks for it, and saves them as a recording. */
#pragma once

#include "control/warden.h"
#include "daemon/history_log.h"

struct config;
struct daemon;
struct member;

/* Of one member. */
struct history {
	struct history_log log;
	struct counters marked;	  /* the losses that the log has */
	size_t counted;		  /* its part of the `bytes` of all */
	struct history_save *due; /* a save that has its name, and has yet to copy the log; or NULL */
};

/* A zeroed struct is ready. */
struct histories {
	size_t bytes;
	uint64_t started;		   /* this daemon, in nanoseconds since boot */
	struct history_save *first, *last; /* that wait, of which the first is being written */
	size_t waiting_bytes;
	int64_t last_name_ms;
	bool has_due;
};

/* history.c */
/* Sees that the folder can be used, if any history is kept. A negative errno comes with an error. */
int history_prepare(const struct config *config, struct diagnostics *diagnostics);
/* After the member was described: starts or ends its history, as its policy says. */
void history_follow_policy(struct daemon *daemon, struct member *member, const struct sandbox *box,
			   bool is_reloaded);
/* The event and the report are what report_decode() made of `record`. */
void history_take_report(struct daemon *daemon, struct member *member, const struct event *event,
			 const struct report *report, struct str record);
/* Takes the kernel's totals. */
void history_take_losses(struct daemon *daemon, struct member *member, const struct counters *counters);
void history_take_own_event(const struct event *event, void *daemon);
void history_take_alert(struct daemon *daemon, const struct identity *identity, const Feed__Record *record);
void history_take_news(const struct event *event, const struct news *news, void *daemon);
void history_end(struct daemon *daemon, struct member *member);

/* history_saves.c */
/* For the warden, as a level rises. Gives the path that the file will have, or NULL if no history is kept. */
const char *history_save_on_rise(void *daemon, const struct ward *ward);
/* For the warden too. The client gets its answer when the file is there. */
Control__Status history_save_on_request(void *daemon, const struct ward *ward, struct client *client,
					const char *who);
/* Lets a save that is due have the log as it is now. */
void history_copy_if_due(struct daemon *daemon, struct member *member);
/* Goes on with the saves for a few milliseconds. Gives the milliseconds until the next call is needed. */
int history_saves_work(struct daemon *daemon);
/* The save that is being written borrows from the charter, and has to begin again before that is freed. */
void history_saves_restart(struct daemon *daemon);
/* As the daemon stops: finishes those for which there is time, and tells of the rest. */
void history_saves_finish(struct daemon *daemon);
