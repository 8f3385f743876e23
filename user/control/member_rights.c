#include "control/member_rights.h"

#include "lang/level.h"

#define ONLY_ROOT_LOWERS "only root may lower a level"

const char *objection_to_member(const Control__Request *request)
{
	switch (request->command) {
	case CONTROL__COMMAND__LIST:
	case CONTROL__COMMAND__FOLLOW:
	case CONTROL__COMMAND__WHY:
	case CONTROL__COMMAND__APPROVE:
	case CONTROL__COMMAND__ALLOW:
		return NULL;
	case CONTROL__COMMAND__RAISE:
		/* That would thaw a cgroup that was frozen without picket. */
		return strcmp(request->level ?: "", level_name(LEVEL_NORMAL)) == 0 ? ONLY_ROOT_LOWERS : NULL;
	case CONTROL__COMMAND__RELEASE:
		/* With the kernel's table of causes full, a level rises without one, so whose it is cannot be
		 * told. */
		return ONLY_ROOT_LOWERS;
	default:
		return "only root may ask for that";
	}
}
