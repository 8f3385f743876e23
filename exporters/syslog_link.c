#include "exporters/syslog_link.h"

#include "exporters/syslog_message.h"

#include <errno.h>
#include <linux/sockios.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <sys/ioctl.h>

enum {
	PROXY_PORT = 1080, /* as for the sinks that use libcurl */
	READS_AT_ONCE = 64,
	/* UDP has no flow control, and a receiver's buffer is about 200 KiB by default. */
	BURST_BYTES = 32 << 10,
	BURST_PAUSE_MS = 2,
};

static const struct {
	const char *scheme;
	uint16_t port;
} transports[] = {
	[SYSLOG_UDP] = { "udp", 514 },
	[SYSLOG_TCP] = { "tcp", 514 },
	[SYSLOG_TLS] = { "tls", 6514 },
};

static bool read_url(struct syslog_link *link, const char *url)
{
	if (!url || !endpoint_parse(&link->arena, url, &link->receiver) || link->receiver.login.len)
		return false;
	for (size_t i = 0; i < ARRAY_SIZE(transports); i++) {
		if (strcmp(link->receiver.scheme, transports[i].scheme) != 0)
			continue;
		link->transport = (enum syslog_transport)i;
		link->receiver.port = link->receiver.port ?: transports[i].port;
		link->name = endpoint_name(&link->arena, &link->receiver);
		return true;
	}
	return false;
}

static bool read_proxy(struct syslog_link *link, const char *url)
{
	if (!endpoint_parse(&link->arena, url, &link->proxy))
		return false;
	link->proxy.port = link->proxy.port ?: PROXY_PORT;
	return strcmp(link->proxy.scheme, "http") == 0;
}

/* Neither URL is quoted, since a faulty one may hold a password anywhere. */
static const char *read_settings(struct syslog_link *link, const struct exporter_settings *settings)
{
	const struct tls_settings *tls = &settings->tls;
	const bool has_proxy = settings->proxy && *settings->proxy;

	if (!read_url(link, settings->url))
		return "the url of syslog is udp://, tcp:// or tls://HOST[:PORT]";
	if (link->transport != SYSLOG_TLS &&
	    (tls->ca_file || tls->ca_folder || tls->cert_file || tls->key_file))
		return "the settings under tls need a url that starts with tls://";
	if (has_proxy && link->transport == SYSLOG_UDP)
		return "a proxy cannot carry UDP; use tcp:// or tls://";
	if (has_proxy && !read_proxy(link, settings->proxy))
		return "the proxy of syslog is http://[USER:PASSWORD@]HOST[:PORT]";
	return NULL;
}

int syslog_link_prepare(struct syslog_link *link, const struct sink *sink, struct buf *why)
{
	link->sink = sink;
	link->fd = -1;

	const char *fault = read_settings(link, sink->settings);

	if (fault) {
		buf_add_text(why, fault);
		return -EINVAL;
	}
	return link->transport == SYSLOG_TLS ? tls_prepare(&sink->settings->tls, why) : 0;
}

static const char *advice_for(const struct syslog_link *link, int err)
{
	if (err == -EAGAIN)
		return "it does not read; check its load and its own outputs";
	if (err == -ETIMEDOUT)
		return "it does not answer; check the network, and that it speaks this protocol on that port";
	if (err != -ESHUTDOWN && err != -ECONNRESET && err != -EPIPE)
		return NULL;
	if (link->transport == SYSLOG_TLS)
		return "it has closed the connection; check that it speaks TLS and accepts tls.cert_file, and its log";
	return "it has closed the connection; check whether it wants TLS or shorter messages, and its log";
}

/* `detail` is what TLS has said, if anything. */
static int explain(const struct syslog_link *link, int err, const struct buf *detail, struct buf *why)
{
	if (!err)
		return 0;
	buf_printf(why, "cannot send to %s: %s", link->name,
		   detail->len ? detail->data : advice_for(link, err) ?: strerror(-err));
	if (err == -ECONNREFUSED)
		buf_add_text(why, "; check that it listens there");
	return err;
}

/* Reads what has come, and does not wait. A reset often follows a farewell, and says more than it. */
static int take_news(struct syslog_link *link, struct buf *detail)
{
	bool has_ended = false;
	char chunk[4096];

	for (int i = 0; i < READS_AT_ONCE; i++) {
		const ssize_t got = recv(link->fd, chunk, sizeof(chunk), 0);

		if (got < 0 && errno != EAGAIN)
			return -errno;
		has_ended |= !got && link->transport != SYSLOG_UDP;
		if (got <= 0)
			break;
		if (!link->tls || has_ended)
			continue;

		const int err =
			tls_advance(link->tls, (struct str){ chunk, (size_t)got }, &link->outgoing, detail);

		has_ended = err == -ESHUTDOWN;
		if (err < 0 && !has_ended)
			return err;
	}

	struct pollfd state = { .fd = link->fd };

	if (!has_ended)
		return 0;
	return poll(&state, 1, 0) > 0 ? -ECONNRESET : -ESHUTDOWN;
}

static int write_some(struct syslog_link *link)
{
	struct buf *outgoing = &link->outgoing;

	if (!outgoing->len)
		return 0;

	const ssize_t done =
		send(link->fd, outgoing->data + link->written, outgoing->len - link->written, MSG_NOSIGNAL);

	if (done < 0)
		return errno == EAGAIN ? 0 : -errno;
	link->written += (size_t)done;
	if (link->written == outgoing->len) {
		buf_free(outgoing);
		link->written = 0;
	}
	return 0;
}

static short awaited_events(const struct syslog_link *link)
{
	return link->outgoing.len ? POLLIN | POLLOUT : POLLIN;
}

static int shake_hands(struct syslog_link *link, struct patience patience, struct buf *detail)
{
	link->tls = tls_start(&link->sink->settings->tls, &link->receiver, detail);

	int err = link->tls ? tls_advance(link->tls, str_of(""), &link->outgoing, detail) : -EINVAL;

	while (!err && !tls_is_ready(link->tls)) {
		const int got = patience_wait(patience, link->fd, awaited_events(link));

		err = got < 0 ? got : take_news(link, detail) ?: write_some(link);
	}
	if (err == -EPROTO)
		write_some(link); /* the alert, for the receiver's log */
	return err;
}

int syslog_link_connect(struct syslog_link *link, struct buf *why)
{
	const struct patience patience = patience_of(link->sink);
	const struct endpoint *first = link->proxy.host ? &link->proxy : &link->receiver;
	const int type = link->transport == SYSLOG_UDP ? SOCK_DGRAM : SOCK_STREAM;
	const int fd = endpoint_connect(first, type, link->turn, patience, why);
	AUTO(buf_free) struct buf detail = { 0 };

	if (fd < 0)
		return fd;
	link->fd = fd;
	if (type == SOCK_STREAM)
		setsockopt(fd, IPPROTO_TCP, TCP_NODELAY, &(int){ 1 }, sizeof(int));

	const int err =
		link->proxy.host ? endpoint_tunnel(fd, &link->proxy, &link->receiver, patience, why) : 0;

	if (err < 0 || link->transport != SYSLOG_TLS)
		return err;
	return explain(link, shake_hands(link, patience, &detail), &detail, why);
}

static int watch(struct syslog_link *link, uint32_t ms, struct buf *detail)
{
	const struct patience patience = patience_for(link->sink->stop, ms);

	for (int got = 0;; got = patience_wait(patience, link->fd, POLLIN)) {
		const int err = take_news(link, detail);

		if (err < 0 || got < 0)
			return err ?: got == -ETIMEDOUT ? 0 : got;
	}
}

int syslog_link_watch(struct syslog_link *link, uint32_t ms, struct buf *why)
{
	AUTO(buf_free) struct buf detail = { 0 };

	return explain(link, watch(link, ms, &detail), &detail, why);
}

static int send_datagrams(struct syslog_link *link, struct str frames, struct buf *detail)
{
	size_t burst = 0;

	while (frames.len) {
		const struct str message = syslog_take_frame(&frames);
		int got = 0;

		if (burst > BURST_BYTES) {
			got = watch(link, BURST_PAUSE_MS, detail);
			burst = 0;
		}
		got = got ?: patience_wait(patience_of(link->sink), link->fd, POLLOUT);
		if (got < 0)
			return got;
		if (send(link->fd, message.data, message.len, 0) < 0)
			return errno == EAGAIN ? -ENOBUFS : -errno;
		burst += message.len;
	}
	return 0;
}

static struct tcp_info tcp_state(const struct syslog_link *link)
{
	struct tcp_info info = { 0 };

	getsockopt(link->fd, IPPROTO_TCP, TCP_INFO, &info, &(socklen_t){ sizeof(info) });
	return info;
}

/*
 * A peer that answers the probes of its closed window is alive. A new connection to it would only fill
 * another buffer that nobody reads.
 */
static bool is_only_stalled(const struct syslog_link *link)
{
	const struct tcp_info info = tcp_state(link);

	return info.tcpi_state == TCP_ESTABLISHED && !info.tcpi_retransmits && info.tcpi_probes <= 1;
}

static int await_acknowledgement(struct syslog_link *link, struct buf *detail)
{
	struct patience patience = patience_of(link->sink);
	size_t least = SIZE_MAX;
	unsigned rounds = 0;

	for (;;) {
		const int err = take_news(link, detail) ?: write_some(link);
		int queued = 0;

		if (err < 0)
			return err;
		if (ioctl(link->fd, SIOCOUTQ, &queued) < 0)
			return -errno;

		const size_t left = link->outgoing.len - link->written + (size_t)queued;

		if (!left)
			return 0;
		if (left < least) {
			least = left;
			patience = patience_of(link->sink);
			rounds = 0;
		}

		const int got = patience_pause(patience, link->fd, awaited_events(link), &rounds);

		if (got < 0)
			return got == -ETIMEDOUT && is_only_stalled(link) ? -EAGAIN : got;
	}
}

int syslog_link_send(struct syslog_link *link, struct str frames, struct buf *why)
{
	AUTO(buf_free) struct buf detail = { 0 };
	int err = 0;

	if (link->transport == SYSLOG_UDP)
		return explain(link, send_datagrams(link, frames, &detail), &detail, why);
	if (link->tls)
		err = tls_encrypt(link->tls, frames, &link->outgoing, &detail);
	else
		buf_add_str(&link->outgoing, frames);
	return explain(link, err ?: await_acknowledgement(link, &detail), &detail, why);
}

uint32_t syslog_link_round_trip_ms(const struct syslog_link *link)
{
	return tcp_state(link).tcpi_rtt / 1000;
}

void syslog_link_drop(struct syslog_link *link)
{
	tls_free(&link->tls);
	close_fd(&link->fd);
	buf_free(&link->outgoing);
	link->written = 0;
	link->turn++;
}

/* Closing with unread input would reset the connection, and the peer might drop what it has yet to read. */
void syslog_link_release(struct syslog_link *link)
{
	AUTO(buf_free) struct buf detail = { 0 };

	if (link->fd >= 0 && take_news(link, &detail) == 0 && link->tls) {
		tls_say_goodbye(link->tls, &link->outgoing);
		write_some(link);
	}
	syslog_link_drop(link);
	arena_free(&link->arena);
}
