/* Files a request for the exact object of an act that a rule asks about, and honours the operator's grant. */
#pragma once

#include "bpf/port.h"

#include "bpf/eval.h"

enum {
	REQUEST_DRAFTS = 16,
};

struct {
	__uint(type, BPF_MAP_TYPE_HASH);
	__uint(map_flags, BPF_F_NO_PREALLOC);
	__uint(max_entries, 128); /* The loader sets a daemon's size. */
	__type(key, struct request_key);
	__type(value, struct request_state);
} requests SEC(".maps");

/* Linux 6.1 takes no key from a scratch, and this one is too large for the stack. */
struct request_draft {
	__u64 busy;
	struct request_key key;
	char slack[OBJECT_ROOM];
};

struct {
	__uint(type, BPF_MAP_TYPE_ARRAY);
	__uint(max_entries, REQUEST_DRAFTS);
	__type(key, __u32);
	__type(value, struct request_draft);
} request_drafts SEC(".maps");

INLINE struct request_draft *draft_at(__u32 index)
{
	return bpf_map_lookup_elem(&request_drafts, &index);
}

/* An index at which there is none, if all are busy. */
ROUTINE int claim_draft(void)
{
#pragma clang loop unroll(disable) /* as in claim_from_pool() */
	for (__u32 i = 0; i < REQUEST_DRAFTS; i++) {
		struct request_draft *draft = draft_at(i);

		if (draft && !__sync_val_compare_and_swap(&draft->busy, 0, 1))
			return (int)i;
	}
	return REQUEST_DRAFTS;
}

/* Tells whether the text is known in full, or the event has none. */
ROUTINE int add_to_object(struct scratch *s, __u32 index, __u32 source)
{
	struct request_draft *draft = draft_at(index);

	if (!s || !draft)
		return false;
	s->height = 0;
	s->top = WORK_AT;
	fetch_text(s, source, 0);

	const struct item *item = peek(s, 0);
	struct request_key *key = &draft->key;

	if (item->held == HELD_MISSING)
		return true;
	if (item->held != HELD_PRESENT || item->cut || key->len + item->len >= OBJECT_ROOM)
		return false;
	port_copy(key->text + masked(key->len, OBJECT_ROOM - 1), masked(item->len, OBJECT_ROOM - 1),
		  text_at(s, item->at));
	key->len += item->len + 1;
	return true;
}

/* Tells whether the act has an object that can be named exactly. */
INLINE bool describe_object(struct scratch *s, __u32 index, struct request_key *key, bool with_arguments)
{
	const __u64 *numbers = s->facts.number;

	port_copy(key, sizeof(*key), NULL); /* A read that fails leaves zeros. */
	key->sandbox = s->sandbox;
	key->kind = s->kind == EVENT_CREATE ? EVENT_OPEN : s->kind;
	if (s->kind == EVENT_EXEC)
		return add_to_object(s, index, TEXT_EXEPATH) &&
		       (!s->is_scripted || add_to_object(s, index, TEXT_PATH)) &&
		       (!with_arguments || add_to_object(s, index, TEXT_ARGS));
	if (key->kind == EVENT_OPEN) {
		if (numbers[FACT_OPEN_WRITE])
			key->writes = numbers[FACT_OPEN_READ] ? REQUEST_READS_AND_WRITES : REQUEST_WRITES;
		return add_to_object(s, index, TEXT_FD_NAME) && key->len;
	}
	if (s->facts.held[FACT_SERVER] == HELD_PRESENT) {
		key->address[0] = numbers[FACT_SERVER];
		key->address[1] = numbers[FACT_SERVER_LOW];
		key->port = (__u16)numbers[FACT_SERVER_PORT];
		key->protocol = (__u8)numbers[FACT_PROTOCOL];
		return true;
	}
	/* A call that is seen as it returns leaves a second path unread, if it has none. */
	return add_to_object(s, index, TEXT_PATH) &&
	       (s->texts[TEXT_SECOND_PATH].held == HELD_UNREAD ||
		add_to_object(s, index, TEXT_SECOND_PATH)) &&
	       (key->len || add_to_object(s, index, TEXT_FD_NAME)) && key->len > 1;
}

/* NULL if the sandbox has too many. */
INLINE struct request_state *file_request(const struct request_key *key, __u64 rule)
{
	struct request_state *request = bpf_map_lookup_elem(&requests, key);
	struct sandbox *box = sandbox_of(key->sandbox);

	if (request || !box || box->requests >= REQUESTS_A_SANDBOX || terms_of(box)->mode == MODE_AUDIT)
		return request;

	const struct request_state fresh = { .rule = rule,
					     .number =
						     __sync_fetch_and_add(&guard_state.last_request, 1) + 1 };

	if (!bpf_map_update_elem(&requests, key, &fresh, BPF_NOEXIST))
		__sync_fetch_and_add(&box->requests, 1);
	return bpf_map_lookup_elem(&requests, key);
}

/* If it is not, s->request names the request for it. An exec's arguments are only known once it commits. */
INLINE bool is_granted(struct scratch *s, __u64 rule, bool with_arguments)
{
	if (with_arguments && s->kind == EVENT_EXEC && s->peeks)
		return true;

	const __u32 index = (__u32)claim_draft();
	struct request_draft *draft = draft_at(index);

	if (!draft)
		return false;

	struct request_state *request = describe_object(s, index, &draft->key, with_arguments)
						? file_request(&draft->key, rule)
						: NULL;
	const __u64 now = bpf_ktime_get_boot_ns();

	__sync_lock_test_and_set(&draft->busy, 0);
	if (!request)
		return false;
	if (request->granted > now)
		return true;
	request->asked = now;
	s->request = (__u32)request->number;
	return false;
}
