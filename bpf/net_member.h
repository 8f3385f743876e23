/* Which sandbox a socket is in: that of the cgroup in which it was made. */
#pragma once

#include "bpf/direct.h"
#include "bpf/net_maps.h"

/* A search from the top, through the depths at which there are sandboxes. */
struct net_climb {
	__u64 depths; /* those that are left */
	const struct sandbox *found;
	struct bpf_sock *sock;	     /* for a packet */
	const struct cgroup *cgroup; /* for a call */
	__u64 id, level;	     /* of that cgroup */
};

NET_INLINE __u32 take_depth(struct net_climb *climb)
{
	const __u64 depths = climb->depths;

	climb->depths = depths & (depths - 1);
	return (__u32)__builtin_popcountll(~depths & (depths - 1));
}

/* `id` is 0 below the cgroup. */
NET_INLINE long try_ancestor(struct net_climb *climb, __u64 id)
{
	if (!id)
		return NET_STOP;
	climb->found = sandbox_of(id);
	return climb->found ? NET_STOP : again_if(climb->depths);
}

static long climb_to_socket(__u32 turn, void *context)
{
	struct net_climb *climb = context;

	return try_ancestor(climb, bpf_sk_ancestor_cgroup_id(climb->sock, (int)take_depth(climb)));
}

static long climb_to_cgroup(__u32 turn, void *context)
{
	struct net_climb *climb = context;
	const __u32 depth = take_depth(climb);

	if (depth > climb->level)
		return NET_STOP;
	return try_ancestor(climb, depth == climb->level ? climb->id : ancestor_id(climb->cgroup, depth));
}

/* Only programs on packets have this helper. */
NET_INLINE const struct sandbox *sandbox_of_packet(struct bpf_sock *sock)
{
	struct net_climb climb = { .depths = guard_state.depths, .sock = sock };

	bpf_loop(SANDBOX_DEPTHS, climb_to_socket, &climb, 0);
	return climb.found;
}

NET_INLINE const struct sandbox *finish_climb(struct net_climb *climb)
{
	climb->depths = guard_state.depths;
	bpf_loop(SANDBOX_DEPTHS, climb_to_cgroup, climb, 0);
	return climb->found;
}

NET_INLINE struct net_climb climb_for(const struct cgroup *cgroup)
{
	return (struct net_climb){ .cgroup = cgroup,
				   .id = BPF_CORE_READ(cgroup, kn, id),
				   .level = (__u32)BPF_CORE_READ(cgroup, level) };
}

NET_INLINE const struct sandbox *sandbox_of_cgroup(const struct cgroup *cgroup)
{
	struct net_climb climb = climb_for(cgroup);

	return finish_climb(&climb);
}

NET_INLINE const struct cgroup *cgroup_of_socket(const struct bpf_sock *sock)
{
	return LOAD((const struct sock *)object_behind(sock), sk_cgrp_data.cgroup);
}

NET_INLINE const struct cgroup *callers_cgroup(void)
{
	return viewed_task()->cgroups->dfl_cgrp;
}

/*
 * A socket's cgroup is most often its caller's, which can be read without helpers. The verifier is slow over
 * such loads, so this is for the calls that come often.
 */
NET_INLINE const struct sandbox *sandbox_of_call(const struct bpf_sock *sock, bool *is_callers)
{
	const struct cgroup *cgroup = cgroup_of_socket(sock);
	const struct cgroup *own = callers_cgroup();
	const __u32 level = (__u32)own->level;
	const __u64 id = own->kn->id;

	*is_callers = object_behind(own) == cgroup;
	/* No sandbox is higher in the tree. */
	if (*is_callers && level < SANDBOX_DEPTHS && !(guard_state.depths & ((1ULL << level) - 1)))
		return sandbox_of(id);

	struct net_climb climb = { .cgroup = cgroup, .id = id, .level = level };

	if (!*is_callers)
		climb = climb_for(cgroup);
	return finish_climb(&climb);
}

/* A routine, so that the verifier meets the pointer once: see viewed_task(). */
NET_ROUTINE int name_caller(struct net_note *note)
{
	const struct task_struct *task = viewed_task();

	if (note) {
		note->pid = (__u32)task->tgid;
		note->tid = (__u32)task->pid;
		note->uid = task->real_cred->euid.val;
	}
	return 0;
}

/* Whether there is a sandbox, and anything that its sockets are held to. */
NET_INLINE bool is_held(const struct sandbox *box)
{
	return box && (terms_of(box)->network || box->level);
}

/* Tells what is_held() does. */
NET_INLINE bool take_view(const struct sandbox *box, struct net_view *view)
{
	if (!box)
		return false;

	const struct terms *terms = terms_of(box);

	*view = (struct net_view){
		.id = box->id, .policy = terms->network, .depth = box->depth, .level = (__u8)box->level
	};
	if (!view->policy && !view->level)
		return false;

	const struct net_policy *policy = policy_of(view);

	if (policy) {
		view->service_count = policy->service_count;
		view->names_digest = policy->names_digest;
		view->lists_names = policy->lists_names;
		view->has_restricted = policy->has_restricted;
	}
	/* Entries that cannot be found allow nothing. */
	view->lists_all = policy ? !policy->confines : !view->policy;
	view->confines = !view->lists_all || view->level;
	view->enforces = view->confines && (view->level || terms->mode == MODE_ENFORCE);
	return true;
}
