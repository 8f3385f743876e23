/*
 * A connection to a syslog receiver. The protocol has no replies, so all that can be learnt of delivery comes
 * from the transport. Each failure gives a negative errno, and appends its cause.
 */
#pragma once

#include "exporters/tls_client.h"

enum syslog_transport {
	SYSLOG_UDP,
	SYSLOG_TCP,
	SYSLOG_TLS,
};

struct syslog_link {
	const struct sink *sink;
	enum syslog_transport transport;
	struct endpoint receiver;
	struct endpoint proxy; /* its host is NULL if there is none */
	const char *name;      /* of the receiver */
	struct arena arena;

	int fd;	       /* negative while it is down */
	unsigned turn; /* which of the host's addresses is tried first */
	struct tls_client *tls;
	struct buf outgoing; /* what the kernel has yet to take, from `written` on */
	size_t written;
};

/* Reads the settings into a zeroed struct, without the network. Release it even after a failure. */
int syslog_link_prepare(struct syslog_link *link, const struct sink *sink, struct buf *why);
int syslog_link_connect(struct syslog_link *link, struct buf *why);
/*
 * Sends these frames after any that it still holds, and waits until the peer's TCP has acknowledged all. The
 * timeout starts again whenever some are. Gives -EAGAIN if the peer is there but does not read: the link then
 * holds the frames, and stays usable.
 */
int syslog_link_send(struct syslog_link *link, struct str frames, struct buf *why);
/*
 * Listens this long for bad news. Gives -ESHUTDOWN if the peer has closed in good order, which it can only do
 * after reading all that has reached it.
 */
int syslog_link_watch(struct syslog_link *link, uint32_t ms, struct buf *why);
uint32_t syslog_link_round_trip_ms(const struct syslog_link *link); /* 0 if unknown */
void syslog_link_drop(struct syslog_link *link);
void syslog_link_release(struct syslog_link *link);
