/* Users who exist only as numbers, and call at a test daemon's door from its cgroup "users". */
#pragma once

#include "kernel/daemon_stage.h"

enum user {
	ADA = 61001, /* a member */
	BOB,	     /* another */
	EVE,	     /* no member */
};

#define MEMBERS_GROUP "61000"

/* The usual selector, the group, and these further keys of `members` and of the top level. Either may be "".
 */
const char *members_config(const struct test_daemon *daemon, const char *member_keys, const char *top_keys);
struct test_daemon *members_daemon(const char *rules);
/* Copies that every user can run. */
const char *shared_picket(void);
const char *shared_helper(const char *name);
const char *door_of(const struct test_daemon *daemon);
/* A folder of that user's own, in which their commands start. */
const char *work_of(enum user user);

#define START_AS(daemon, user, ...) start_as(daemon, user, "users", ARGS(__VA_ARGS__))
#define RUN_AS(...) child_finish(START_AS(__VA_ARGS__))
/* PICKET_AS(daemon, ADA, "ps") runs that command of picket's to its end. */
#define PICKET_AS(daemon, user, ...) RUN_AS(daemon, user, shared_picket(), __VA_ARGS__)

struct child *start_as(const struct test_daemon *daemon, enum user user, const char *cgroup,
		       const char *const *words);
/* It ended with this status, and said this on stderr. */
void assert_refused(const struct child *child, int status, const char *why);
