#include "lang/level.h"

#include "base/macros.h"

static const char *const names[] = {
	[LEVEL_NORMAL] = "normal", [LEVEL_RESTRICTED] = "restricted", [LEVEL_ISOLATED] = "isolated",
	[LEVEL_FROZEN] = "frozen", [LEVEL_KILLED] = "killed",
};

_Static_assert(ARRAY_SIZE(names) == LEVEL_COUNT, "unnamed level");

const char *level_name(enum level level)
{
	return names[MIN(level, LEVEL_KILLED)];
}

bool level_find(struct str name, enum level *level)
{
	for (enum level each = 0; each < LEVEL_COUNT; each++) {
		if (str_is(name, names[each])) {
			*level = each;
			return true;
		}
	}
	return false;
}
