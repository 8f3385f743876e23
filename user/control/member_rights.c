#include "control/member_rights.h"

#include "lang/level.h"

#include <errno.h>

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

/* A run with programs of its own has requests of its own too, which the daemon's rules never see. */
static bool meets_daemons_rules(const struct guard *guard, const Control__Member *member)
{
	return member && guard->needs.joins;
}

/* The kernel keeps a grant by its object, whichever rule has asked first, and every rule honours it. */
const char *objection_to_approval(const struct guard *guard, const Control__Member *member,
				  const struct request_row *row)
{
	return meets_daemons_rules(guard, member) && member->asked_kinds & EVENT_BIT(row->key.kind)
		       ? "a rule of the operator's asks about acts of this kind, so only root may approve them"
		       : NULL;
}

static bool is_outdated(const struct guard *guard, const Control__Member *member)
{
	return meets_daemons_rules(guard, member) &&
	       __atomic_load_n(&guard->state->generation, __ATOMIC_SEQ_CST) != member->generation;
}

/* A reload looks for members' grants after it has changed the generation, so one of the two sees the other.
 */
int grant_as(const struct guard *guard, const Control__Member *member, const struct request_row *row,
	     uint64_t milliseconds)
{
	const int err =
		is_outdated(guard, member) ? -EAGAIN : requests_grant(guard, row, milliseconds, member);

	if (err < 0 || !is_outdated(guard, member))
		return err;
	return requests_revoke(guard, row) ?: -EAGAIN;
}
