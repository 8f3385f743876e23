/* A profile as it would have been loaded for a recorded run, and what it makes of that run's acts. */
#pragma once

#include "learn/act.h"
#include "record/recording.h"

struct judge_options {
	VEC(const char *) profiles;
	const char *workspace, *home; /* in place of the run's, or NULL */
};

/* A zeroed struct is closed. */
struct judge {
	struct arena arena;
	struct profile profile;
	struct profile_context context; /* has a made-up workspace and home where the run's are unknown */
	struct run_setting setting;	/* `network` is borrowed from the header */
	bool is_old;			/* the recording has no setting, and may be from before masking */
	bool is_local;			/* the run was on this machine, whose links are therefore followed */
	bool denies_call[EVENT_KINDS];
};

/*
 * `first` is the run's first event, from which an older recording's setting is guessed. Alerts have neither
 * that nor a header. Logs the profile's errors, and returns -EINVAL.
 */
int judge_open(struct judge *judge, const struct judge_options *options,
	       const struct recording_header *header, const struct event *first);
void judge_close(struct judge *judge);

/* Whether the profile refuses the act. For a file, `list` then gets the most telling list that does. */
bool judge_refuses(const struct judge *judge, const struct act *act, enum path_list_kind *list);
/* Without the longest search domain that it ends in. */
const char *name_stem(const struct network_setting *network, const char *name, struct arena *arena);
bool list_refuses_act(const struct profile *profile, enum path_list_kind list, const struct act *act);
