/* Which of a profile's lists refuse what is done to a path. compile/profile_rules.h tells the kernel the
 * same. */
#pragma once

#include "lang/profile.h"

enum deed {
	DEED_READ,
	DEED_WRITE,
	DEED_RUN,
	DEED_NAME,   /* makes or removes a name, which takes the right to write its folder */
	DEED_EXPOSE, /* a link or rename that would get round the list */
};

enum {
	JUDGING_LISTS = 7,
};

/* From the most telling down. */
extern const enum path_list_kind judging_lists[JUDGING_LISTS];

bool list_refuses(const struct profile *profile, enum path_list_kind list, enum deed deed, const char *path);
