/* Answers `picket allow` for a run. */
#pragma once

#include "control/warden.h"
#include "kernel/network_setting.h"
#include "policy/extra.h"

enum {
	EXTRAS_A_REQUEST_MOST = 32,
	EXTRAS_A_RUN_MOST = 256,
};

/* A zeroed struct is closed. */
struct widener {
	const struct profile_request *request; /* that the run's profile was loaded from */
	const char *saved_name;		       /* see policy/saved_extras.h; NULL if nothing can be saved */
	size_t bytes_most; /* that its paths may take in the kernel; 0 for all that there is room for */
	void *context;
	/* Calls `work`, which looks at the user's files, with no more rights than the run's caller; or NULL.
	 */
	int (*confine)(void *context, int (*work)(void *argument), void *argument);
	/* Likewise, but `work` can open and write them; or NULL. */
	int (*as_caller)(void *context, int (*work)(void *argument), void *argument);
	/* Once a wider network is in force; or NULL. */
	void (*on_network)(void *context, const struct network_policy *network);

	struct arena arena;
	struct network_setting setting;
	VEC(struct profile *) profiles; /* each borrows from the one before */
	struct profile_rules *rules;	/* NULL while the first hold */
	VEC(const char *) told;		/* for the receipt: each entry that was added, and by whom */
};

/* Before the command starts, since it might change what the host's files say of names. */
void widener_start(struct widener *widener, const struct profile *profile);
Control__Status widener_answer(struct widener *widener, struct warden *warden, struct ward *ward,
			       struct client *client, const Control__Request *request, const char *who);
/* For a sandbox that no run of this process has started: says where its profile is changed instead. */
Control__Status widener_decline(const struct ward *ward, struct client *client);
/* Logs its lines of the receipt. */
void widener_tell(const struct widener *widener);
void widener_close(struct widener *widener);
