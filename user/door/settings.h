/* The keys `members` and `nested` of the daemon's configuration. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#define MEMBERS_DEFAULT_GROUP "picket"

struct door_settings {
	bool has_members, has_nested;
	bool has_group; /* false if the default one does not exist */
	uint32_t group;
	char group_name[64]; /* as it was given */
	uint32_t runs_per_user;
	uint32_t nested_depth, nested_per_sandbox, nested_total;
};
