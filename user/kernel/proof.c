#include "kernel/proof.h"

#include "base/log.h"
#include "kernel/knocks.h"
#include "kernel/sandboxes.h"
#include "kernel/store.h"

#include <errno.h>
#include <fcntl.h>
#include <netinet/in.h>
#include <signal.h>
#include <sys/mman.h>
#include <sys/wait.h>

enum {
	PROOF_BYTES = 49152, /* of the arena */
	DENIED_PORT = 9,
	ALLOWED_PORT = 10,
};

#define DENIED_FILE "/proc/version"
#define ALLOWED_FILE "/proc/uptime"
#define DENIED_PROGRAM "/proc/self/exe"

static const char rule_text[] = "- rule: Proof\n"
				"  desc: Denies harmless acts\n"
				"  condition: (evt.type = openat and fd.name = " DENIED_FILE ")\n"
				"    or (evt.type = execve and proc.name = exe)\n"
				"    or (evt.type = connect and fd.sport = 9)\n"
				"  output: proof\n"
				"  priority: DEBUG\n"
				"  action: deny\n";

/* How far a child got. It may be killed, so it says so through shared memory. */
enum progress {
	PROGRESS_NONE,
	PROGRESS_TWIN_ALLOWED,
	PROGRESS_REFUSED,
	PROGRESS_NOT_REFUSED,
};

static bool open_is_refused(bool denied)
{
	return open(denied ? DENIED_FILE : ALLOWED_FILE, O_RDONLY | O_CLOEXEC) < 0 && errno == EPERM;
}

/* If the exec goes through, the child prints a version to no one and ends. */
static bool exec_is_refused(bool denied)
{
	if (!denied)
		return false;
	close(STDOUT_FILENO);
	execve(DENIED_PROGRAM, (char *const[]){ "picket", "--version", NULL }, (char *const[]){ NULL });
	return errno == EPERM;
}

/* Connecting a datagram socket sends nothing. A machine without IPv6 has nothing to refuse there. */
static bool connect_is_refused(bool denied)
{
	const uint16_t port = htons(denied ? DENIED_PORT : ALLOWED_PORT);
	const struct sockaddr_in ipv4 = { .sin_family = AF_INET,
					  .sin_port = port,
					  .sin_addr = { htonl(INADDR_LOOPBACK) } };
	const struct sockaddr_in6 ipv6 = { .sin6_family = AF_INET6,
					   .sin6_port = port,
					   .sin6_addr = IN6ADDR_LOOPBACK_INIT };
	const int socket4 = socket(AF_INET, SOCK_DGRAM | SOCK_CLOEXEC, 0);
	const int socket6 = socket(AF_INET6, SOCK_DGRAM | SOCK_CLOEXEC, 0);

	if (socket4 < 0 || connect(socket4, (const struct sockaddr *)&ipv4, sizeof(ipv4)) == 0 ||
	    errno != EPERM)
		return false;
	return socket6 < 0 ||
	       (connect(socket6, (const struct sockaddr *)&ipv6, sizeof(ipv6)) < 0 && errno == EPERM);
}

static const struct {
	const char *name;
	uint32_t events;
	bool (*is_refused)(bool denied);
	enum strength by_tracepoint;
} trials[TRIAL_COUNT] = {
	[TRIAL_OPEN] = { "open", EVENTS_OPEN, open_is_refused, STRENGTH_KILLED_AFTERWARDS },
	[TRIAL_EXEC] = { "exec", EVENT_BIT(EVENT_EXEC), exec_is_refused, STRENGTH_KILLED_BEFORE_START },
	[TRIAL_CONNECT] = { "connect", EVENT_BIT(EVENT_CONNECT), connect_is_refused, STRENGTH_REFUSED },
};

const char *trial_name(enum trial trial)
{
	return trials[trial].name;
}

enum strength trial_strength(enum trial trial, enum backend backend)
{
	return backend_uses_hooks(backend) ? STRENGTH_REFUSED : trials[trial].by_tracepoint;
}

static _Noreturn void be_canary(enum trial trial, volatile enum progress *progress)
{
	if (!trials[trial].is_refused(false)) {
		*progress = PROGRESS_TWIN_ALLOWED;
		*progress = trials[trial].is_refused(true) ? PROGRESS_REFUSED : PROGRESS_NOT_REFUSED;
	}
	_exit(0);
}

static uint64_t stopped_in(const struct guard *guard, const struct cgroup *cgroup)
{
	struct sandbox box = { 0 };

	sandboxes_read(guard, cgroup->id, &box);
	return box.counters.outcomes[OUTCOME_DENIED] + box.counters.outcomes[OUTCOME_KILLED];
}

static int try(struct guard *guard, const struct cgroup *cgroup, enum trial trial)
{
	enum progress *shared =
		mmap(NULL, sizeof(*shared), PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
	int status = 0;

	if (shared == MAP_FAILED)
		return guard_fail(guard, -errno, "cannot start the proof");

	const uint64_t stopped = stopped_in(guard, cgroup);
	const pid_t child = cgroup_fork(cgroup);

	if (child == 0)
		be_canary(trial, shared);
	while (child > 0 && waitpid(child, &status, 0) < 0 && errno == EINTR)
		continue;

	const enum progress progress = *shared;
	const bool killed =
		progress == PROGRESS_TWIN_ALLOWED && WIFSIGNALED(status) && WTERMSIG(status) == SIGKILL;

	munmap(shared, sizeof(*shared));
	if (child < 0)
		return guard_fail(guard, child, "cannot start a process in %s", cgroup->path);
	if (progress == PROGRESS_NONE)
		return guard_fail(guard, 0, "an allowed %s was stopped", trial_name(trial));
	if (trial_strength(trial, guard->backend) == STRENGTH_REFUSED ? progress != PROGRESS_REFUSED
								      : !killed)
		return guard_fail(guard, 0, "its programs attach, but a denied %s went through",
				  trial_name(trial));
	if (stopped_in(guard, cgroup) == stopped)
		return guard_fail(guard, 0, "a denied %s was stopped, but not by picket", trial_name(trial));
	return 0;
}

static int add_proof_sandbox(struct guard *guard, const struct cgroup *cgroup)
{
	AUTO(diagnostics_free) struct diagnostics diagnostics = { 0 };
	AUTO(ruleset_free) struct ruleset set = { 0 };
	AUTO(policy_free) struct policy policy = { 0 };
	struct placed_policy placed = { .policy = &policy }; /* The rule asks nothing of its sandbox. */
	struct sandbox model = { .kind = SANDBOX_PROOF };

	if (ruleset_add_text(&set, "proof", str_of(rule_text), &diagnostics) < 0 ||
	    ruleset_finish(&set, &diagnostics) < 0 || policy_compile(&policy, &set, &diagnostics) < 0)
		return guard_fail(guard, -EINVAL, "cannot compile the rule of the proof");

	const int err = store_put(guard, buf_str(&policy.image), &placed.ref.image);

	terms_add(&model.terms[0], IMAGE_RULES, &placed);
	guard->proof_image = placed.ref.image;
	return err < 0 ? err : guard_add_sandbox(guard, cgroup, model);
}

int guard_prove(struct guard *guard)
{
	struct cgroup cgroup = CGROUP_NONE;
	const size_t links = guard->links.count;
	AUTO(arena_free) struct arena arena = { 0 };
	char id[SANDBOX_ID_DIGITS + 1] = "";
	int err = identity_new_id(id);
	const char *name = arena_printf(&arena, "picket-%s", id);

	if (!err)
		err = guard->needs.scope ? cgroup_create_in(guard->needs.scope->path, name, &cgroup)
					 : cgroup_create(name, &cgroup);
	if (err < 0)
		return guard_fail(guard, err, "cannot make a cgroup for the proof");
	guard->state->program_set = guard->program_set;
	if (guard->needs.pinned) {
		cgroup_sweep_beside(&cgroup);
		/* A selector may have taken it. */
		sandboxes_remove(guard, cgroup.id);
	}
	err = add_proof_sandbox(guard, &cgroup);
	for (enum trial trial = 0; !err && trial < TRIAL_COUNT; trial++)
		if ((trial == TRIAL_EXEC ? guard->needs.enforced : guard->needs.watched) &
		    trials[trial].events)
			err = try(guard, &cgroup, trial);

	sandboxes_remove(guard, cgroup.id);
	while (guard->links.count > links)
		close_fd(&guard->links.items[--guard->links.count]);
	cgroup_destroy(&cgroup);
	return err;
}

int guard_open_proved(struct guard *guard, enum backend backend, const struct guard_needs *needs)
{
	struct guard_needs with_proof = *needs;

	with_proof.arena_bytes += needs->pinned ? 0 : PROOF_BYTES;
	if (!(needs->watched &
	      (EVENTS_OPEN | EVENT_BIT(EVENT_CONNECT)))) /* so that there is something to prove */
		with_proof.enforced |= EVENT_BIT(EVENT_EXEC);

	for (;;) {
		int err = guard_open(guard, backend, &with_proof);
		const bool is_open = !err;

		if (is_open)
			err = guard_prove(guard);
		if (!err)
			return 0;

		const bool by_knocks = !with_proof.no_knocks &&
				       (is_open ? knocks_went_unanswered(guard) : guard->shares_routines);
		const bool by_fexit = !is_open && guard->calls_by_fexit;

		pinned_drop_own(guard);
		if (!by_knocks && !by_fexit)
			return err;
		if (getenv("PICKET_DEBUG"))
			log_line("not using %s: %s", by_knocks ? "shared routines" : "fexit", guard->failure);
		guard_close(guard);
		*(by_knocks ? &with_proof.no_knocks : &with_proof.no_fexit) = true;
	}
}

int guard_open_strongest(struct guard *guard, const struct guard_needs *with_hooks,
			 const struct guard_needs *without)
{
	AUTO(buf_free) struct buf reasons = { 0 };
	int err = 0;

	for (enum backend backend = 0; backend < BACKEND_COUNT; backend++) {
		err = guard_open_proved(guard, backend, backend_uses_hooks(backend) ? with_hooks : without);
		if (!err)
			break;
		buf_printf(&reasons, "%s%s: %s", reasons.len ? "; " : "", backend_name(backend),
			   guard->failure);
		guard_close(guard);
	}
	guard->failure = reasons.len ? arena_str(&guard->arena, buf_str(&reasons)).data : NULL;
	return err;
}
