/* The daemon: one set of programs, and every sandbox of a scope. */
#pragma once

#include "anomaly/lookout.h"
#include "control/warden.h"
#include "daemon/history.h"
#include "daemon/notify.h"
#include "daemon/tenants.h"
#include "door/door.h"

enum {
	LOCK_PATIENCE_MS = 20000,
};

/* A sandbox, or the host. */
struct member {
	struct ward ward; /* first, so that the warden's list is the daemon's */
	struct identity identity;
	enum sandbox_kind kind;
	uint32_t crowded_lines; /* that it has sent this second while an output was behind */
	uint64_t crowded_out;	/* alerts that it has lost for that */
	uint64_t reports_lost;	/* by the kernel */
	uint64_t generation;	/* of the policy that the ward points into */
	uint64_t tenant_version;
	uint64_t profile_mark; /* differs when the kernel has another profile for it */
	uint64_t seen;	       /* the last look that found it in the kernel's table */
	bool is_bound;	       /* the kernel has its own binding, and its limits are set */
	uint64_t alerts[OUTCOME_COUNT];
	struct counters counters, told;
	struct lookout lookout;
	struct history *history; /* NULL unless one is kept */
};

struct daemon {
	const struct config_request *request;
	struct pinned pinned;
	struct grounds grounds;
	struct guard guard;
	struct charter *charter;
	struct tenants tenants;
	struct alerter alerter;
	struct warden warden;
	struct door door;
	struct outputs *outputs;
	struct feed feed;
	struct histories histories;
	struct http *http;
	struct watch watch;
	struct notifier notifier;

	struct arena lasting;
	struct table matches; /* a count for each rule's name */
	struct table exporters_told;
	int64_t last_beat_ms;		   /* or 0 */
	uint64_t reports_lost;		   /* in all sandboxes, those that have gone too */
	struct counters ended, ended_told; /* the losses of those that went before their turn to be told */
	uint64_t looks;
	int64_t next_growth_ms; /* after one that has failed */
	uint64_t swept_generation;
	bool has_litter;    /* something has gone whose rows are still in the kernel */
	bool has_unbound;   /* some member is */
	bool awaits_starts; /* the kernel may hold one that can go on */
	bool must_stop;
	bool is_verbose;
	uint64_t reloads, reload_failures, turned_away, skipped;
	bool last_reload_failed;
	char *ailment; /* why the last proof failed, or NULL */
	char *container_ailment;
	double drop_tokens;
};

/* members.c */
/* Handles a batch of reports. Tells whether there may be more. */
bool members_read_reports(struct daemon *daemon);
/* Handles those that are in the ring now. */
void members_drain_reports(struct daemon *daemon);
/* Brings the members up to date with the kernel's table and the charter, and sees to their levels. */
void members_look(struct daemon *daemon);
/* The same for one. NULL if it has gone. */
struct ward *members_look_at(struct daemon *daemon, uint64_t id);
/* Gives new members their own bindings and limits, unless a run holds the lock. */
void members_bind(struct daemon *daemon);
/* Forgets the sandboxes that a look has found gone, and clears the kernel of what was theirs. */
void members_sweep(struct daemon *daemon);
void members_free(struct daemon *daemon);

/* anomalies.c */
/* Whenever its ward has been described. `selected` may be NULL. */
void anomalies_describe(struct daemon *daemon, struct member *member, const struct selected *selected);
void anomalies_take_report(struct daemon *daemon, struct member *member, const struct event *event,
			   const struct report *report);
void anomalies_each_second(struct daemon *daemon);

/* containers.c */
/* Unless a run holds the lock. */
void containers_settle(struct daemon *daemon);
void containers_each_second(struct daemon *daemon);
/* NULL unless some container may be without its policy. */
const char *containers_ailment(struct daemon *daemon, struct arena *arena);

/* doorkeeper.c */
/* Logs a failure, after which the daemon goes on without a door. */
void doorkeeper_open(struct daemon *daemon);

/* pods.c */
/* Before the container gets its terms. */
void pods_admit(struct daemon *daemon, struct tenant *tenant, const struct sandbox *box);
void pods_share_levels(struct daemon *daemon);
void pods_after_order(void *daemon, const struct ward *ward, enum level_order order);

/* room.c */
size_t room_at_first(const struct config *config, size_t policy_bytes, size_t run_bytes);
/* With the lock held. */
void room_make(void *daemon);
void room_make_for_run(void *daemon);
/* At a start that changes the backend or the scope. If true, the guard has to be opened again. */
bool room_make_beforehand(struct daemon *daemon);
/* Returns to the system the memory that is not in use. */
void room_trim(struct daemon *daemon);

/* status.c */
/* The identity has to be a member's own, or the host's. */
struct member *member_of(const struct daemon *daemon, const struct identity *identity);
/* Counts it. False if an output is behind, and its sandbox has had its share of what room is left. */
bool status_admit_alert(struct daemon *daemon, const struct alert *alert);
/* For once a second. */
void status_tell_losses(struct daemon *daemon);
/* Before a member is forgotten. */
void status_keep_losses(struct daemon *daemon, const struct member *member);
/* Has the kernel refuse a real act, and notes the result for /healthz. */
void status_prove(struct daemon *daemon);
/* One line, for the service manager. */
const char *status_line(const struct daemon *daemon, struct arena *arena);
/* For once a second: notes for /healthz whether each container has its policy. */
void status_see_to_containers(struct daemon *daemon);
snapshot_filler status_snapshot;
void status_announce(struct daemon *daemon, const struct news *news);

/* feed_news.c */
/* For once a second. */
void feed_news_tell(struct daemon *daemon);
/* Tells the losses that were held back, before the exporters that have them may go. */
void feed_news_flush(struct daemon *daemon);

/* start.c. These log their failures. */
/* Finds the scope, and loads the first policy. It needs no privilege. */
int daemon_prepare(struct daemon *daemon);
/* Takes over or loads the programs, and puts that policy in force. */
int daemon_start(struct daemon *daemon);
/* After a failure the policy in force stays. `messages` gets what is logged about the files. */
bool daemon_reload(void *daemon, const char *who, struct buf *messages);
/* Leaves all that is pinned. */
void daemon_free(struct daemon *daemon);

/* loop.c: until a signal stops it, or for so many seconds. Gives the exit status. */
int daemon_serve(struct daemon *daemon, int signals, uint32_t seconds);
