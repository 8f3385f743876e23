#include "door/admission.h"

#include "door/protocol.h"
#include "door/service.h"
#include "door/spawn.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/stat.h>

enum {
	HANDOVER_VERSION = 1,
};

enum handed {
	HANDED_CONNECTION,
	HANDED_PIDFD,
	HANDED_SEAT,
	HANDED_COUNT,
};

/* Under systemd the supervisor is the program that is installed now, which may be newer than the daemon. */
struct handover {
	uint64_t version;
	uint64_t cgroup;
	struct seat_record seat;
};

const char *admission_hand_on(const struct admission *admission, bool as_service, struct arena *arena)
{
	const struct handover handover = { HANDOVER_VERSION, admission->caller.cgroup.id,
					   admission->seat.record };
	const int fds[HANDED_COUNT] = { [HANDED_CONNECTION] = admission->connection,
					[HANDED_PIDFD] = admission->caller.pidfd,
					[HANDED_SEAT] = admission->seat.fd };
	int ends[2] = { -1, -1 };
	int err = socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends) < 0 ? -errno : 0;

	err = err
		      ?: door_send(ends[0], (struct str){ (const char *)&handover, sizeof(handover) },
				   str_of(""), fds, HANDED_COUNT);
	if (!err)
		err = as_service ? service_start(SUPERVISOR_COMMAND, ends[1], admission->caller.uid)
				 : spawn_command(SUPERVISOR_COMMAND, ends[1], -1);
	close_fd(&ends[0]);
	close_fd(&ends[1]);
	return err >= 0 ? NULL
			: arena_printf(arena, "%s cannot start a supervisor: %s",
				       as_service ? "systemd" : "the daemon", strerror(-err));
}

static bool is_from_root(int socket)
{
	struct ucred peer;

	return getsockopt(socket, SOL_SOCKET, SO_PEERCRED, &peer, &(socklen_t){ sizeof(peer) }) == 0 &&
	       peer.uid == 0;
}

/* The daemon's would be passed on to all that the run makes. */
static int shed_daemons_settings(void)
{
	AUTO(close_fd) int nothing = open("/dev/null", O_RDWR | O_CLOEXEC);

	umask(022);
	prctl(PR_SET_NAME, "picket");
	(void)cgroup_write("/proc/self", "oom_score_adj", "0");
	return nothing < 0 || dup2(nothing, STDIN_FILENO) < 0 ? -errno : 0;
}

int admission_take(struct admission *admission)
{
	struct handover handover;
	int fds[HANDED_COUNT];

	if (!is_from_root(STDIN_FILENO))
		return -ENOTSOCK;

	const ssize_t size = door_receive(STDIN_FILENO, &handover, sizeof(handover), fds, HANDED_COUNT);
	const char *why = NULL;

	admission->connection = fds[HANDED_CONNECTION];
	admission->caller.pidfd = fds[HANDED_PIDFD];
	admission->seat.fd = fds[HANDED_SEAT];
	if (size != sizeof(handover) || handover.version != HANDOVER_VERSION || admission->seat.fd < 0)
		why = "picket has been upgraded, and the daemon has yet to be restarted";
	else if (shed_daemons_settings() < 0 || fcntl(admission->connection, F_SETFL, 0) < 0)
		why = "the supervisor cannot set itself up";
	else
		why = caller_identify(&admission->caller, admission->connection, handover.cgroup,
				      admission->caller.pidfd);
	if (why) {
		door_answer(admission->connection, DOOR_REFUSES, why, -1);
		return -EPERM;
	}
	admission->seat.record = handover.seat;
	return door_answer(admission->connection, DOOR_OPENS, "", -1);
}

int admission_name_run(struct admission *admission, const char *id)
{
	(void)snprintf(admission->seat.record.run, sizeof(admission->seat.record.run), "%s", id);
	return seat_write(&admission->seat);
}

void admission_close(struct admission *admission)
{
	close_fd(&admission->seat.fd);
	close_fd(&admission->connection);
	caller_free(&admission->caller);
}
