/* Finds the DNS messages in what a sandbox exchanges with a resolver, over UDP and over TCP. */
#pragma once

#include "bpf/net_lookups.h"
#include "bpf/net_packet.h"

enum {
	LENGTH_BYTES = 2, /* before each message over TCP */
	STREAM_TURNS = 8192,
};

struct packet_frame {
	struct __sk_buff *skb;
	__u64 index;
};

/* The index of a work for the packet's payload. */
NET_ROUTINE int begin_exchange(const struct net_view *box, struct __sk_buff *skb,
			       const struct net_end *resolver, __u32 data)
{
	const int index = claim_work(box);
	struct net_work *work = work_at((__u32)index);

	if (work && resolver) {
		work->server = *resolver;
		work->question.socket = bpf_get_socket_cookie(skb);
		work->at = data;
		work->end = skb->len;
	}
	return index;
}

/* What does not fit is left as an empty message, which is malformed. */
NET_INLINE void load_message(struct __sk_buff *skb, struct net_work *work, __u64 size)
{
	barrier_var(size);
	work->message.size = 0;
	if (size - 1 < DNS_ROOM &&
	    !bpf_skb_load_bytes(skb, work->at, work->message.bytes, masked(size - 1, DNS_ROOM - 1) + 1))
		work->message.size = (__u32)size;
}

/*
 * Whether the resolver will get the very bytes that are judged. Pages that were spliced in or lent for
 * zero-copy can be rewritten until it reads them, and not every kernel marks them in a datagram.
 */
NET_ROUTINE int is_settled(struct __sk_buff *skb, __u32 transport)
{
	const struct sk_buff *buffer = object_behind(skb);
	const struct skb_shared_info *shared =
		(const void *)(BPF_CORE_READ(buffer, head) + BPF_CORE_READ(buffer, end));

	if (transport == NET_UDP)
		return !BPF_CORE_READ(buffer, data_len) && !skb->gso_size;
	return !(BPF_CORE_READ(shared, flags) & (SKBFL_ZEROCOPY_ENABLE | SKBFL_SHARED_FRAG));
}

NET_INLINE enum net_verdict refuse_exchange(const struct net_view *box, struct net_note *note,
					    const struct net_end *resolver)
{
	return box->confines ? refuse_peer(box, note, NET_REFUSED_QUESTION, resolver) : NET_PASS;
}

NET_ROUTINE int send_datagram_to_resolver(const struct net_view *box, struct __sk_buff *skb,
					  const struct net_packet *packet)
{
	if (!box)
		return 0;

	struct net_note *note = note_of_packet(skb);

	if (!packet || !note)
		return refusal_verdict(box);
	if (!is_settled(skb, NET_UDP) && refuse_exchange(box, note, &packet->to) == NET_DROP)
		return NET_DROP;

	const __u32 index = (__u32)begin_exchange(box, skb, &packet->to, packet->data);
	struct net_work *work = work_at(index);

	if (!work)
		return refusal_verdict(box);
	load_message(skb, work, work->end - work->at);

	const enum net_verdict verdict = judge_question(index, note);

	release_work(work);
	return verdict;
}

NET_ROUTINE int receive_datagram_from_resolver(const struct net_view *box, struct __sk_buff *skb,
					       const struct net_packet *packet)
{
	if (!box)
		return 0;

	if (!packet)
		return NET_PASS;

	const __u32 index = (__u32)begin_exchange(box, skb, &packet->from, packet->data);
	struct net_work *work = work_at(index);

	/* Unread, it would name addresses that stay shut. The question is asked again. */
	if (!work)
		return refusal_verdict(box);
	load_message(skb, work, work->end - work->at);
	take_answer(index);
	release_work(work);
	return NET_PASS;
}

NET_INLINE struct net_stream *stream_of(const struct __sk_buff *skb, __u64 flags)
{
	struct bpf_sock *sock = socket_of(skb);

	return sock ? bpf_sk_storage_get(&net_streams, sock, NULL, flags) : NULL;
}

/* Moves past a length or a question that is whole and allowed, and tells whether there was one. */
NET_INLINE bool pass_question(struct __sk_buff *skb, __u32 index)
{
	struct net_stream *stream = stream_of(skb, 0);
	struct net_note *note = note_of_packet(skb);
	struct net_work *work = work_at(index);
	__u32 size = LENGTH_BYTES;
	__be16 length = 0;

	if (!stream || !note || !work || work->at >= work->end)
		return false;
	if (stream->announced) {
		size = stream->announced;
		load_message(skb, work, size);
		if (judge_question(index, note) == NET_DROP)
			return false;
	} else if (bpf_skb_load_bytes(skb, work->at, &length, sizeof(length)) || !length) {
		refuse_exchange(&work->box, note, &work->server);
		return false;
	}
	stream->announced = bpf_ntohs(length);
	stream->checked += size;
	work->at += size;
	return true;
}

static long question_step(__u32 turn, void *context)
{
	const struct packet_frame *frame = context;

	return again_if(pass_question(frame->skb, frame->index));
}

/* A segment may end after a length or a question, and nowhere else: half a name cannot be judged. */
NET_ROUTINE int send_segment_to_resolver(const struct net_view *box, struct __sk_buff *skb,
					 const struct net_packet *packet)
{
	if (!box)
		return 0;

	struct net_note *note = note_of_packet(skb);

	if (!packet || !note)
		return refusal_verdict(box);

	const bool opens = packet->flags & TCP_SYN;
	const __u32 first = packet->sequence + opens;

	if (!opens && packet->data >= skb->len)
		return NET_PASS;
	if (!box->lists_names && refuse_exchange(box, note, &packet->to) == NET_DROP)
		return NET_DROP;

	struct net_stream *stream = stream_of(skb, opens ? BPF_SK_STORAGE_GET_F_CREATE : 0);

	if (stream && opens) {
		stream->sandbox = box->id;
		stream->checked = first;
		stream->announced = 0;
	}
	/* An urgent byte would be taken out of the stream, and move all that follows. */
	if (!stream || stream->sandbox != box->id || packet->flags & TCP_URG || !is_settled(skb, NET_TCP))
		return refuse_exchange(box, note, &packet->to);

	const __s32 known = (__s32)(stream->checked - first);

	if (known < 0)
		return refusal_verdict(box);
	if (packet->data + (__u32)known >= skb->len)
		return NET_PASS;

	struct packet_frame frame = { skb, (__u32)begin_exchange(box, skb, &packet->to,
								 packet->data + (__u32)known) };
	struct net_work *work = work_at(frame.index);

	if (!work)
		return refusal_verdict(box);
	bpf_loop(STREAM_TURNS, question_step, &frame, 0);

	const bool is_whole = work->at == work->end;

	release_work(work);
	return is_whole ? NET_PASS : (int)refusal_verdict(box);
}

/* Takes one byte of a length, or all that there is of an answer. Tells whether more may follow. */
NET_INLINE bool gather_answer(struct __sk_buff *skb, __u32 index)
{
	struct net_stream *stream = stream_of(skb, 0);
	struct net_work *work = work_at(index);

	if (!stream || !work || work->at >= work->end)
		return false;

	__u32 size = 1;

	if (stream->have < LENGTH_BYTES) {
		__u8 byte = 0;

		bpf_skb_load_bytes(skb, work->at, &byte, sizeof(byte));
		stream->length = (__u16)(stream->length << 8 | byte);
	} else {
		const __u32 have = stream->have - LENGTH_BYTES;

		size = (__u32)at_most(stream->length - have, work->end - work->at);
		/* By way of the message, behind which the verifier sees room for any offset and size. */
		if (stream->length <= DNS_SIZE_MOST) {
			bpf_probe_read_kernel(work->message.bytes, masked(have, DNS_ROOM - 1),
					      stream->answer);
			bpf_skb_load_bytes(skb, work->at, work->message.bytes + masked(have, DNS_ROOM - 1),
					   masked(size - 1, DNS_ROOM - 1) + 1);
			bpf_probe_read_kernel(stream->answer, at_most(have + size, DNS_SIZE_MOST),
					      work->message.bytes);
		}
	}
	stream->have += size;
	stream->received += size;
	work->at += size;
	if (stream->have == LENGTH_BYTES + stream->length) {
		stream->have = 0;
		work->message.size = stream->length;
		take_answer(index);
	}
	return true;
}

static long answer_step(__u32 turn, void *context)
{
	const struct packet_frame *frame = context;

	return again_if(gather_answer(frame->skb, frame->index));
}

/* A segment that comes too early is dropped, so that the resolver sends it again in its turn. */
NET_ROUTINE int receive_segment_from_resolver(const struct net_view *box, struct __sk_buff *skb,
					      const struct net_packet *packet)
{
	if (!box)
		return 0;

	const struct bpf_sock *sock = socket_of(skb);
	struct net_stream *stream = stream_of(skb, 0);

	if (!packet || !sock || !stream || stream->sandbox != box->id)
		return NET_PASS;

	const bool opens = packet->flags & TCP_SYN;
	const __u32 first = packet->sequence + opens;

	if (opens && sock->state == BPF_TCP_SYN_SENT) {
		stream->received = first;
		stream->have = 0;
	}

	const __s32 known = (__s32)(stream->received - first);

	if (packet->data >= skb->len)
		return NET_PASS;
	if (known < 0)
		return refusal_verdict(box);
	if (packet->data + (__u32)known >= skb->len)
		return NET_PASS;

	struct packet_frame frame = { skb, (__u32)begin_exchange(box, skb, &packet->from,
								 packet->data + (__u32)known) };
	struct net_work *work = work_at(frame.index);

	if (!work)
		return refusal_verdict(box);
	bpf_loop(STREAM_TURNS, answer_step, &frame, 0);
	release_work(work);
	return NET_PASS;
}
