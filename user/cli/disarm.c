#include "base/log.h"
#include "cli/commands.h"
#include "cli/operator.h"
#include "cli/options.h"
#include "control/outsider.h"
#include "daemon/selected_limits.h"
#include "door/protocol.h"
#include "door/seats.h"
#include "kernel/containers.h"
#include "kernel/sandboxes.h"
#include "sandbox/clock.h"
#include "sandbox/folder.h"
#include "sandbox/strays.h"
#include "why/protocol.h"

#include <bpf/bpf.h>
#include <errno.h>
#include <poll.h>
#include <signal.h>

static const char usage[] =
	"Usage: picket disarm [--json]\n"
	"Stop the daemon if it runs, and remove its programs and all their state from the kernel.\n"
	"Frozen sandboxes are thawed. Runs that use the daemon's programs are killed, since nothing\n"
	"would guard them; runs with programs of their own go on.\n";

enum {
	STOP_PATIENCE_MS = 20000,
	LOOK_AGAIN_MS = 10,
};

struct outcome_counts {
	int sandboxes, thawed, killed;
};

/* A daemon that is busy for too long is killed, which harms nothing. */
static int stop_daemon(const struct pinned *pinned)
{
	const int64_t deadline = monotonic_ms() + STOP_PATIENCE_MS;

	for (pid_t pid; (pid = pinned_daemon(pinned));) {
		if (pid > 0 && kill(pid, ms_until(deadline) ? SIGTERM : SIGKILL) < 0 && errno != ESRCH)
			return log_errno(-errno, "cannot stop the daemon");
		if (!ms_until(deadline + STOP_PATIENCE_MS))
			return log_errno(-ETIMEDOUT, "cannot stop the daemon");
		poll(NULL, 0, LOOK_AGAIN_MS);
	}
	return 0;
}

static int settle_sandboxes(const struct pinned *pinned, const struct cgroup *top,
			    struct outcome_counts *counts)
{
	AUTO(arena_free) struct arena arena = { 0 };
	AUTO(close_fd) int table = pinned_map(pinned, "sandboxes");
	AUTO(close_fd) int processes = pinned_map(pinned, "processes");
	const sandbox_list boxes = table < 0 ? (sandbox_list){ 0 } : sandboxes_list_in(table, &arena);

	VEC_EACH(box, &boxes) {
		AUTO(cgroup_close) struct cgroup cgroup = CGROUP_NONE;

		if (box->id >= HOST_ID || box->ended || cgroup_open_id(top, box->id, &cgroup) < 0) {
			bpf_map_delete_elem(table, &box->id);
			continue;
		}
		counts->sandboxes += box->kind != SANDBOX_PROOF;
		if (box->kind == SANDBOX_JOINED || box->level == LEVEL_KILLED) {
			const int err = cgroup_kill(&cgroup, CGROUP_KILL_TIMEOUT_MS)
						?: strays_kill(processes, box->id, CGROUP_KILL_TIMEOUT_MS);

			if (err < 0)
				return log_errno(err, "cannot end %s, so the programs stay", cgroup.path);
			counts->killed++;
		}
		/* The programs are detached in the background, and would halt what is thawed. */
		bpf_map_delete_elem(table, &box->id);
		lift_limits(box->terms[0].limits | box->terms[1].limits, cgroup.path);
		if (box->level >= LEVEL_FROZEN)
			counts->thawed += cgroup_write(cgroup.path, "cgroup.freeze", "0") == 0 &&
					  box->level == LEVEL_FROZEN;
		if (box->kind == SANDBOX_PROOF)
			cgroup_remove(&cgroup);
	}
	return 0;
}

static int disarm(struct pinned *pinned, struct outcome_counts *counts)
{
	AUTO(cgroup_close) struct cgroup top = CGROUP_NONE;
	AUTO(free_text) char *top_path = NULL;
	AUTO(free_text) char *own = NULL;
	int err = cgroup_top_path(&top_path);

	err = err ?: cgroup_open(top_path, &top);
	err = err ?: cgroup_own_path(&own);
	if (err < 0)
		return log_errno(err, "cannot find the cgroup v2 tree");
	if (is_in_sandbox(&top, own, getpid(), -1)) {
		log_line("nobody inside a sandbox may disarm");
		return -EPERM;
	}
	err = stop_daemon(pinned);
	if (err < 0)
		return err;
	pinned_lock(pinned, STOP_PATIENCE_MS); /* It is the way out, so it goes on without. */
	pinned_stop_selecting(pinned);
	err = settle_sandboxes(pinned, &top, counts);
	if (err < 0)
		return err;

	AUTO(close_fd) int held_starts = pinned_map(pinned, "held_starts");

	containers_release_all(held_starts);
	folder_remove_tree(arena_printf(&pinned->arena, "%s/" CONTAINER_MEMORY, state_folder()));
	unlink(arena_printf(&pinned->arena, "%s/" CONTROL_FOLDER "/" CONTROL_DAEMON, state_folder()));
	unlink(desk_path(CONTROL_DAEMON, &pinned->arena));
	unlink(door_path(&pinned->arena));
	folder_remove_tree(arena_printf(&pinned->arena, "%s/" SEATS_FOLDER, state_folder()));
	err = pinned_remove(pinned);
	return err < 0 ? log_errno(err, "cannot remove %s", pinned->root) : 0;
}

int command_disarm(int argc, char **argv)
{
	AUTO(pinned_close) struct pinned pinned = PINNED_NONE;
	AUTO(buf_free) struct buf out = { 0 };
	struct outcome_counts counts = { 0 };
	struct operator_line line = { 0 };
	const int status = operator_parse(&line, argc, argv, usage, 0);

	if (status >= 0)
		return status;
	if (line.operand) {
		log_line("cannot use '%s': disarm removes everything; 'picket release' frees one sandbox",
			 line.operand);
		return EXIT_USAGE;
	}

	const int err = pinned_find(&pinned);

	if (err < 0 && err != -ENOENT) {
		log_errno(err, "cannot reach the daemon's state, which takes root");
		return EXIT_FAILURE;
	}
	if (!err && disarm(&pinned, &counts) < 0)
		return EXIT_FAILURE;
	if (line.json)
		buf_add_json_line(&out,
				  json_pack("{sb si si si}", "was_armed", !err, "sandboxes", counts.sandboxes,
					    "thawed", counts.thawed, "killed", counts.killed));
	else if (err < 0)
		buf_add_text(&out, "Nothing was armed.\n");
	else
		buf_printf(&out, "Disarmed. Sandboxes: %d, of which %d thawed and %d killed.\n",
			   counts.sandboxes, counts.thawed, counts.killed);
	return finish_with(buf_str(&out), EXIT_SUCCESS);
}
