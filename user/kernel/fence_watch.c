#include "kernel/fence_watch.h"

#include "base/machine.h"
#include "event/calls.h"
#include "kernel/share.h"
#include "sandbox/fence_calls.h"

#include <bpf/bpf.h>
#include <errno.h>
#include <linux/net.h>
#include <picket.skel.h>
#include <seccomp.h>

/* clang-format off */
static const struct watch {
	const char *call;
	enum fence_watch watch;
	uint8_t subject;
	struct call_shape shape; /* for a call whose path rules do not see */
} watches[] = {
	{ .call = "clone", WATCH_FORK }, { .call = "clone3", WATCH_FORK_ARGS },
	{ .call = "open", WATCH_OPEN }, { .call = "openat", WATCH_OPEN }, { .call = "openat2", WATCH_OPEN },
	{ .call = "creat", WATCH_OPEN },
	{ .call = "mkdir", WATCH_CHANGE }, { .call = "mkdirat", WATCH_CHANGE }, { .call = "mknod", WATCH_CHANGE },
	{ .call = "mknodat", WATCH_CHANGE }, { .call = "link", WATCH_CHANGE }, { .call = "linkat", WATCH_CHANGE },
	{ .call = "chmod", WATCH_CHANGE }, { .call = "fchmod", WATCH_CHANGE }, { .call = "fchmodat", WATCH_CHANGE },
	{ .call = "chown", WATCH_CHANGE }, { .call = "lchown", WATCH_CHANGE }, { .call = "fchown", WATCH_CHANGE },
	{ .call = "fchownat", WATCH_CHANGE },
	{ .call = "truncate", WATCH_CHANGE, .shape = { .paths = { 1 } } },
	{ .call = "symlink", WATCH_CHANGE, .shape = { .paths = { 2 } } },
	{ .call = "symlinkat", WATCH_CHANGE, .shape = { .paths = { 3 }, .folders = { 2 } } },
	{ .call = "unlink", WATCH_RENAME }, { .call = "unlinkat", WATCH_RENAME }, { .call = "rmdir", WATCH_RENAME },
	{ .call = "rename", WATCH_RENAME }, { .call = "renameat", WATCH_RENAME },
	{ .call = "renameat2", WATCH_RENAME },
	{ .call = "kill", WATCH_SIGNAL }, { .call = "tkill", WATCH_SIGNAL }, { .call = "tgkill", WATCH_SIGNAL, 1 },
	{ .call = "rt_sigqueueinfo", WATCH_SIGNAL }, { .call = "rt_tgsigqueueinfo", WATCH_SIGNAL, 1 },
	{ .call = "pidfd_send_signal", WATCH_SIGNAL_FD },
	{ .call = "ptrace", WATCH_PTRACE }, { .call = "pidfd_getfd", WATCH_MEMORY_FD },
	{ .call = "process_vm_readv", WATCH_MEMORY }, { .call = "process_vm_writev", WATCH_MEMORY },
	{ .call = "listen", WATCH_LISTEN }, { .call = "connect", WATCH_CONNECT },
	{ .call = "sendto", WATCH_SEND }, { .call = "sendmsg", WATCH_SEND }, { .call = "sendmmsg", WATCH_SEND },
};

static const struct {
	const char *call;
	int number;
} socket_calls[] = {
	{ "socket", SYS_SOCKET }, { "listen", SYS_LISTEN }, { "connect", SYS_CONNECT },
	{ "sendto", SYS_SENDTO }, { "sendmsg", SYS_SENDMSG }, { "sendmmsg", SYS_SENDMMSG },
};
/* clang-format on */

struct tables {
	struct fence_clause *clauses;
	size_t clause_count;
	struct fence_refusals refusals;
};

/* `filtered_as` is the name under which seccomp sees it. False if there is no room. */
static bool describe(struct tables *tables, const char *name, const char *filtered_as, struct fence_call *out)
{
	struct fence_call call = { .first_clause = (uint8_t)tables->clause_count };
	const struct watch *watch = NULL;
	enum event_kind kind;

	VEC_EACH(refusal, &tables->refusals.list) {
		if (strcmp(refusal->call, filtered_as) != 0)
			continue;
		if (tables->clause_count == FENCE_CLAUSE_ROOM || call.clause_count == FENCE_CLAUSES_A_CALL)
			return false;
		tables->clauses[tables->clause_count++] = refusal->clause;
		call.clause_count++;
	}
	for (size_t i = 0; i < ARRAY_SIZE(watches); i++)
		watch = strcmp(watches[i].call, name) == 0 ? &watches[i] : watch;
	if ((!watch && !call.clause_count) || !call_kind(name, &kind))
		return true;
	call.shape = watch && watch->shape.paths[0] ? watch->shape : call_shape_of(kind);
	call.shape.kind = (uint16_t)kind;
	call.watch = watch ? watch->watch : WATCH_NONE;
	call.subject = watch ? watch->subject : 0;
	*out = call;
	return true;
}

static bool describe_table(struct tables *tables, uint32_t arch, struct fence_call *calls)
{
	for (int number = 0; number < CALL_NUMBERS; number++) {
		AUTO(free_text) char *name = seccomp_syscall_resolve_num_arch(arch, number);

		if (name && strcmp(name, "socketcall") == 0)
			calls[number].shape.flags = CALL_MULTIPLEXES;
		else if (name && !describe(tables, name, name, &calls[number]))
			return false;
	}
	return describe(tables, "open_tree", OPEN_TREE_ATTR, &calls[OPEN_TREE_ATTR_NUMBER]);
}

static bool describe_calls(struct guard *guard, const struct fence *fence)
{
	AUTO(arena_free) struct arena arena = { 0 };
	struct fence_call(*calls)[CALL_NUMBERS] = guard->bpf->bss->fence_calls;
	struct tables tables = {
		.clauses = guard->bpf->bss->fence_clauses,
		.refusals = fence_refusals_for(&arena, fence->refused, &fence->domain),
	};

	for (size_t i = 0; i < ARRAY_SIZE(socket_calls); i++) {
		if (!describe(&tables, socket_calls[i].call, "socketcall",
			      &calls[TABLE_SOCKETCALL][socket_calls[i].number]))
			return false;
	}
	return describe_table(&tables, ARCH_64, calls[TABLE_64]) &&
	       describe_table(&tables, ARCH_32, calls[TABLE_32]);
}

/* A path that is too long for a key is protected all the same, without reports. */
static int mark(const struct guard *guard, const struct fence_place *place)
{
	const bool name_only = place->kind == PLACE_LINK || place->kind == PLACE_FOLDER;
	const uint32_t item = place->item;
	const size_t len = strlen(place->path);
	struct fence_path key = { .bits = (uint32_t)(FENCE_OWNER_BITS + (8 * (len + 1 + name_only))),
				  .owner = (uint32_t)guard->owner };
	const int map = bpf_map__fd(guard->bpf->maps.fence_paths);

	if (place->kind == PLACE_SOCKET || len + 2 > sizeof(key.text))
		return 0;
	memcpy(key.text, place->path, len);
	key.text[len] = '/';
	return bpf_map_update_elem(map, &key, &item, BPF_ANY);
}

int fence_watch(struct guard *guard, const struct fence *fence)
{
	if (!describe_calls(guard, fence))
		return guard_fail(guard, -ENOSPC, "cannot tell the kernel the calls of the baseline");
	VEC_EACH(place, &fence->places.list) {
		if (!share_take(guard, SHARED_FENCE_PATHS))
			return guard_fail(guard, -EDQUOT, SHARE_SPENT);

		const int err = mark(guard, place);

		if (err < 0)
			return guard_fail(guard, err, "cannot tell the kernel about %s", place->path);
	}
	return 0;
}

int fence_watch_calls(struct guard *guard)
{
	return fence_watch(guard,
			   &(struct fence){ .refused = BASELINE_ALL,
					    .domain = fence_domain_for(landlock_abi(), BASELINE_ALL) });
}
