/* From a report of the kernel's to its alerts, for a run and for the daemon alike. */
#pragma once

#include "alert/alerter.h"
#include "compile/profile_rules.h"
#include "kernel/guard.h"
#include "sandbox/fence_files.h"

/* What user space knows of one sandbox. All of it is borrowed. */
struct ward {
	uint64_t id;
	const struct identity *identity;
	const char *profile_name;
	const struct location *chosen_at; /* the daemon's selector that names it, or NULL */
	const char *standing; /* of a container that is under no selector, in a word or two; or NULL */

	const struct policy *policy;
	enum image_place place;	       /* where the policy is among the sandbox's images */
	uint32_t image;		       /* and in the arena */
	const struct profile *profile; /* NULL if it is not at hand */
	const struct profile_rules *profile_rules;
	const struct fence_files *fenced_files; /* NULL unless the fence holds them */
	bool is_launched;			/* by this process */
	enum mode mode;

	/* As they were last seen: */
	enum level level;
	bool has_ended;
};

/* Sets the alerter's policy to the ward's. */
void raise_report(struct alerter *alerter, const struct guard *guard, const struct ward *ward,
		  const struct event *event, struct report *report);
/* Whether it is of a new program. */
bool is_stopped_by_level(const struct guard *guard, const struct report *report);
/* The kernel will not signal some processes. Late is then better than never. */
void finish_kill(const struct guard *guard, const struct event *event);
