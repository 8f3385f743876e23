/* Decides when a record that went to a syslog receiver counts as delivered, and what is sent again. */
#include "exporters/syslog_link.h"
#include "exporters/syslog_message.h"

#include <errno.h>

enum {
	/* rsyslog's default limit. It takes the rest of a longer message for a new one, which a workload
	 * could forge. */
	MESSAGE_DEFAULT = 8096,
	MESSAGE_MOST = 16 << 20,
	DATAGRAM_MOST = 65507,
	RECENT_BYTES = 1 << 20,

	/* How long a refusal may take. In TLS 1.3, that of a client's certificate comes after the handshake.
	 */
	GRACE_PLAIN_MS = 200,
	GRACE_TLS_MS = 500,
	GRACE_DOUBTED_MS = 5000,
	GRACE_DATAGRAM_MS = 2,
};

struct syslog_state {
	struct sink sink;
	struct syslog_link link;
	size_t message_most;
	uint64_t batches; /* that this connection has delivered */
	bool is_doubted;  /* the last one broke after its first batch, so its refusal may have come late */

	/* Frames that count as delivered, but may still lie unread at the receiver. After a break they go
	 * again. */
	struct buf recent;
	size_t repeated; /* how much of that this connection has sent for the second time, which is the last
			  */
	struct buf held; /* the frames of a batch that a stalled link still holds */
};

static void forget_oldest(struct buf *frames, size_t len)
{
	if (!len)
		return;
	memmove(frames->data, frames->data + len, frames->len - len);
	buf_cut(frames, frames->len - len);
}

/* A datagram is refused soon or never, so only the last batch is in doubt. */
static void remember(struct syslog_state *state, struct str frames)
{
	struct buf *recent = &state->recent;

	forget_oldest(recent, state->link.transport == SYSLOG_UDP ? recent->len : state->repeated);
	state->repeated = 0;
	buf_add_str(recent, frames);
	if (recent->len <= 2 * (size_t)RECENT_BYTES)
		return;

	struct str kept = buf_str(recent);

	for (struct str rest = kept; rest.len >= RECENT_BYTES; syslog_take_frame(&rest))
		kept = rest;
	forget_oldest(recent, recent->len - kept.len);
}

static void hang_up(struct syslog_state *state)
{
	syslog_link_drop(&state->link);
	buf_free(&state->held);
	state->batches = 0;
}

/* Drops a connection that has ended since the last batch. A proxy's farewell proves nothing of the receiver.
 */
static void check_link(struct syslog_state *state)
{
	AUTO(buf_free) struct buf ignored = { 0 };
	const int err = syslog_link_watch(&state->link, 0, &ignored);
	const bool has_read_all = err == -ESHUTDOWN && !state->link.proxy.host;

	state->is_doubted = err < 0 && !has_read_all && state->batches == 1;
	if (has_read_all && !state->held.len)
		buf_free(&state->recent);
	if (err < 0)
		hang_up(state);
}

static uint32_t grace_ms(const struct syslog_state *state)
{
	const enum syslog_transport transport = state->link.transport;

	if (state->batches)
		return transport == SYSLOG_UDP ? GRACE_DATAGRAM_MS : 0;

	const uint32_t usual = (transport == SYSLOG_TLS ? GRACE_TLS_MS : GRACE_PLAIN_MS) +
			       (2 * syslog_link_round_trip_ms(&state->link));

	return MIN(state->is_doubted ? GRACE_DOUBTED_MS : usual, state->sink.settings->timeout_ms);
}

static int transmit(struct syslog_state *state, struct str frames, struct buf *why)
{
	struct syslog_link *link = &state->link;
	AUTO(buf_free) struct buf news = { 0 };
	int err = 0;

	if (link->fd >= 0)
		check_link(state);
	if (link->fd < 0) {
		err = syslog_link_connect(link, why);
		buf_add_str(&news, buf_str(&state->recent));
		state->repeated = state->recent.len;
	} else if (state->held.len) {
		err = syslog_link_send(link, str_of(""), why);
	}
	if (err < 0)
		return err;
	buf_add_str(&news, str_slice(frames, str_starts(frames, buf_str(&state->held)) ? state->held.len : 0,
				     frames.len));
	buf_free(&state->held);
	err = syslog_link_send(link, buf_str(&news), why);
	if (err == -EAGAIN)
		buf_add_str(&state->held, frames);
	return err ?: syslog_link_watch(link, grace_ms(state), why);
}

/* A record that is too long is sent cut, so that no workload can hide it, and is also set aside whole. */
static void send_to_syslog(struct sink *sink, struct delivery *delivery)
{
	struct syslog_state *state = (struct syslog_state *)sink;
	AUTO(buf_free) struct buf frames = { 0 };
	AUTO(arena_free) struct arena arena = { 0 };
	bool *is_whole = NEW_ARRAY(&arena, bool, delivery->count);
	bool are_whole = true;

	for (size_t i = 0; i < delivery->count; i++)
		is_whole[i] = syslog_add_frame(&frames, &delivery->parcels[i], sink->settings->facility,
					       state->message_most);

	const int err = transmit(state, buf_str(&frames), &delivery->why);

	if (err < 0) {
		if (err != -EAGAIN)
			hang_up(state);
		return;
	}
	state->batches++;
	remember(state, buf_str(&frames));
	for (size_t i = 0; i < delivery->count; i++) {
		delivery->parcels[i].fate = is_whole[i] ? PARCEL_DELIVERED : PARCEL_REJECTED;
		are_whole &= is_whole[i];
	}
	if (!are_whole)
		buf_printf(
			&delivery->why,
			"only the first %zu bytes of a message were sent; raise max_message, and the receiver's own limit",
			state->message_most);
}

static int open_syslog(struct sink *sink, struct buf *why)
{
	struct syslog_state *state = (struct syslog_state *)sink;
	const int err = syslog_link_prepare(&state->link, sink, why);
	const size_t most = state->link.transport == SYSLOG_UDP ? DATAGRAM_MOST : MESSAGE_MOST;

	state->message_most = sink->settings->max_message ?: MESSAGE_DEFAULT;
	if (err < 0 || (state->message_most >= SYSLOG_MESSAGE_LEAST && state->message_most <= most))
		return err;
	buf_printf(why, "with this url, max_message is from %d to %zu bytes", SYSLOG_MESSAGE_LEAST, most);
	return -EINVAL;
}

static void close_syslog(struct sink *sink)
{
	struct syslog_state *state = (struct syslog_state *)sink;

	syslog_link_release(&state->link);
	buf_free(&state->recent);
	buf_free(&state->held);
}

const struct sink_type syslog_sink = {
	.size = sizeof(struct syslog_state),
	.formats = FORMATS_LINES,
	.format = FORMAT_FALCO,
	.batch = 512,
	.open = open_syslog,
	.send = send_to_syslog,
	.close = close_syslog,
};
