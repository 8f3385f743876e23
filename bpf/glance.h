/*
 * Rules a call out by its sandbox's binding and its plain arguments, before a scratch is claimed and the call
 * is described. It follows the first nodes of the programs that evaluate() would run, and gives up at any
 * other.
 */
#pragma once

#include "bpf/call.h"

enum {
	ARGUMENTS = 6,
	GLANCE_NODES = 4,
};

struct glance {
	struct caller call;
	struct image_ref image;
	__u32 known;  /* how many arguments are in `call` */
	__u32 narrow; /* a bit for each of which the kernel takes 32 bits */
};

/* False only if the program that starts at that node ends without a match. */
ROUTINE int may_go_on(const struct glance *glance, __u32 at)
{
	const struct frame frame = { .arena = port_arena(NULL) };

	if (!glance || !frame.arena)
		return true;
	for (__u32 i = 0; at && i < GLANCE_NODES; i++) {
		const struct node *node = arena_at(&frame, glance->image.image + at);
		const __u32 index = node->source - (__u32)FACT_ARG0;
		__u8 answer;

		if (node->op == NODE_BOUND) {
			const struct binding *binding = arena_at(&frame, glance->image.binding);

			answer = *(const __u8 *)arena_at(&frame, glance->image.binding + binding->answers +
									 node->arg);
		} else if (node->op == NODE_SMALL && index < glance->known) {
			const __u64 whole = glance->call.args[masked(index, 7)];
			const __u64 number = glance->narrow >> index & 1 ? (__u32)whole : whole;

			answer = number < 32 && node->arg >> number & 1 ? ANSWER_YES : ANSWER_NO;
		} else {
			return true;
		}
		at = node->next[masked(answer, ANSWER_COUNT - 1)];
	}
	return at != 0;
}

/* `stage` is one that the alert rules follow. `packed`: the arguments lie in memory. */
ROUTINE int rules_may_match(const struct terms *terms, const struct call_shape *shape, __u32 stage,
			    __u32 packed)
{
	const struct frame frame = { .arena = port_arena(NULL) };

	if (!terms || !shape || !frame.arena)
		return true;

	const __u32 entry_at = (__u32)(offsetof(struct image, entries) + shape->kind * sizeof(struct entry));
	struct glance glance = { .known = packed ? 0 : ARGUMENTS,
				 .narrow = shape->as_int | shape->as_unsigned };

	read_registers(&glance.call, user_registers());
	for (__u32 i = 0; i < SANDBOX_IMAGES; i++) {
		glance.image = terms->images[i];
		if (!glance.image.image)
			continue;

		const struct entry *entry = arena_at(&frame, glance.image.image + entry_at);
		const __u32 enforced = entry->enforced[masked(stage, 7)];

		if ((entry->alerts && may_go_on(&glance, entry->alerts)) ||
		    (enforced && may_go_on(&glance, enforced)))
			return true;
	}
	return false;
}
