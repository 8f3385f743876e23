/*
 * Rules a call out by its sandbox's binding and its plain arguments, before a scratch is claimed and the call
 * is described. It follows the first nodes of the programs that evaluate() would run, and gives up at any
 * other.
 */
#pragma once

#include "bpf/call.h"

enum {
	GLANCE_NODES = 4,
};

#define ARGUMENTS_IN_MEMORY (1U << ARGUMENTS)

/*
 * False only if the program that starts at that node ends without a match. `narrow` has a bit for each
 * argument of which the kernel takes 32 bits, or ARGUMENTS_IN_MEMORY.
 */
ROUTINE int may_go_on(__u32 image, __u32 binding_at, __u32 at, __u32 narrow)
{
	const struct frame frame = { .arena = port_arena(NULL) };

	if (!frame.arena)
		return true;
	for (__u32 i = 0; at && i < GLANCE_NODES; i++) {
		const struct node *node = arena_at(&frame, image + at);
		const __u32 index = node->source - (__u32)FACT_ARG0;
		__u8 answer;

		if (node->op == NODE_BOUND) {
			const struct binding *binding = arena_at(&frame, binding_at);

			answer = *(const __u8 *)arena_at(&frame, binding_at + binding->answers + node->arg);
		} else if (node->op == NODE_SMALL && index < ARGUMENTS && !(narrow & ARGUMENTS_IN_MEMORY)) {
			const __u64 whole = register_of(user_registers(), index);
			const __u64 number = narrow >> index & 1 ? (__u32)whole : whole;

			answer = number < 32 && node->arg >> number & 1 ? ANSWER_YES : ANSWER_NO;
		} else {
			return true;
		}
		at = node->next[masked(answer, ANSWER_COUNT - 1)];
	}
	return at != 0;
}

INLINE bool may_lead_on(const struct frame *frame, struct image_ref ref, __u32 at, __u32 narrow)
{
	return at && (((const struct node *)arena_at(frame, ref.image + at))->op > NODE_BOUND ||
		      may_go_on(ref.image, ref.binding, at, narrow));
}

/* `stage` is one that the alert rules follow. `packed`: the arguments lie in memory. */
INLINE bool rules_may_match(const struct terms *terms, const struct call_shape *shape, __u32 stage,
			    bool packed)
{
	const struct frame frame = { .arena = port_arena(NULL) };
	const __u32 entry_at = (__u32)(offsetof(struct image, entries) + shape->kind * sizeof(struct entry));
	const __u32 narrow = packed ? ARGUMENTS_IN_MEMORY : shape->as_int | shape->as_unsigned;

	if (!frame.arena)
		return true;
#pragma clang loop unroll(full)
	for (__u32 i = 0; i < SANDBOX_IMAGES; i++) {
		const struct image_ref ref = terms->images[i];
		const struct entry *entry = arena_at(&frame, ref.image + entry_at);

		if (ref.image && (may_lead_on(&frame, ref, entry->alerts, narrow) ||
				  may_lead_on(&frame, ref, entry->enforced[masked(stage, 7)], narrow)))
			return true;
	}
	return false;
}
