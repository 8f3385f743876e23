/* What the daemon can tell of a caller at its door without asking it, or waiting for it. */
#include "base/log.h"
#include "base/mountinfo.h"
#include "daemon/daemon.h"
#include "door/protocol.h"
#include "door/service.h"

#include <sys/stat.h>

/* Only root makes the cgroup of a run. Sets `outermost` unless the cgroup lies in no sandbox. */
static bool is_in_container(struct daemon *daemon, char *path, uint64_t *outermost)
{
	for (; strlen(path) > strlen(daemon->grounds.top.path); *strrchr(path, '/') = 0) {
		struct stat status;

		if (stat(path, &status) < 0)
			continue;

		const struct ward *ward =
			warden_find(&daemon->warden, status.st_ino) ?: members_look_at(daemon, status.st_ino);

		if (ward && ward->identity->container)
			return true;
		if (ward || (cgroup_is_of_run(basename(path)) && status.st_uid == 0))
			*outermost = status.st_ino;
	}
	return false;
}

static const char *keep_door(void *context, int connection, struct caller *caller, struct ticket *ticket,
			     struct party *party)
{
	struct daemon *daemon = context;
	const struct door_settings *settings = &daemon->charter->config.door;
	AUTO(cgroup_close) struct cgroup cgroup = CGROUP_NONE;
	struct file_query query;

	if (guard_identify(&daemon->guard, connection, &query) < 0 ||
	    cgroup_open_id(&daemon->grounds.top, query.peer_cgroup, &cgroup) < 0)
		return "the caller's cgroup cannot be found";
	if (!path_within(cgroup.path, daemon->grounds.scope.path))
		return "the caller is outside the daemon's scope";
	if (is_in_container(daemon, cgroup.path, &party->sandbox))
		return "no run can start in a container";
	if (party->sandbox && !settings->has_nested)
		return "the daemon takes no nested runs: 'nested.enabled' is off";

	const char *objection =
		party->sandbox ? NULL : membership_objection(settings, caller, &caller->arena);

	if (objection)
		return objection;
	party->uid = party->sandbox ? 0 : caller->uid;
	*ticket = (struct ticket){ .settings = *settings,
				   .cgroup = query.peer_cgroup,
				   .backend = daemon->guard.backend,
				   .is_service = service_is_own() };
	return NULL;
}

void doorkeeper_open(struct daemon *daemon)
{
	const int err = door_open(&daemon->door, keep_door, daemon);

	if (err < 0)
		log_errno(err, "there will be no runs for members, and no nested runs: cannot listen at %s",
			  door_path(&daemon->lasting));
}
