/* One connection of the sandbox's: one request, and then its tunnel or its response. */
#include "proxy/http.h"
#include "proxy/relay.h"
#include "sandbox/clock.h"

#include <endian.h>
#include <errno.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <poll.h>
#include <stdio.h>

enum {
	HEAD_MS = 30000,
	CONNECT_MS = 10000,	 /* for each address */
	TUNNEL_MS = 120000,	 /* for the proxy to open one */
	HALF_CLOSED_MS = 120000, /* of silence */
	FAREWELL_MS = 2000,
	HELD_MS = 100,
	READ_BYTES = 64 << 10,
};

/* One direction. Nothing more is read until `ready` has been written. */
struct flow {
	struct buf unread, ready;
	size_t sent;
	bool has_ended;
};

enum response_state {
	RESPONSE_AWAITED,
	RESPONSE_PASSING,
	RESPONSE_OVER, /* what is ready is all that the client gets */
};

struct exchange {
	const struct relay_view *view;
	const struct upstream *upstream;
	struct arena arena;
	int client, server;
	struct http_request request;
	struct relay_question question;
	enum level level; /* at which it was last allowed */
	struct flow out, in;
	enum response_state response;
};

static void exchange_free(struct exchange *exchange)
{
	close_fd(&exchange->server);
	buf_free(&exchange->out.unread);
	buf_free(&exchange->out.ready);
	buf_free(&exchange->in.unread);
	buf_free(&exchange->in.ready);
	arena_free(&exchange->arena);
}

static bool await(int fd, short events, int64_t deadline)
{
	return TEMP_FAILURE_RETRY(
		       poll(&(struct pollfd){ .fd = fd, .events = events }, 1, ms_until(deadline))) > 0;
}

/* False on an error. */
static bool receive(int fd, struct flow *flow)
{
	char bytes[READ_BYTES];
	const ssize_t got = recv(fd, bytes, sizeof(bytes), 0);

	if (got > 0)
		buf_add(&flow->unread, bytes, (size_t)got);
	flow->has_ended = !got;
	return got >= 0 || errno == EAGAIN || errno == EINTR;
}

static bool transmit(int fd, struct flow *flow)
{
	const ssize_t put =
		send(fd, flow->ready.data + flow->sent, flow->ready.len - flow->sent, MSG_NOSIGNAL);

	if (put > 0)
		flow->sent += (size_t)put;
	if (flow->sent == flow->ready.len) {
		flow->sent = 0;
		buf_cut(&flow->ready, 0);
	}
	return put >= 0 || errno == EAGAIN || errno == EINTR;
}

static bool flush(int fd, struct flow *flow, int64_t deadline)
{
	while (flow->ready.len)
		if (!await(fd, POLLOUT, deadline) || !transmit(fd, flow))
			return false;
	return true;
}

static void consume(struct flow *flow, size_t len)
{
	memmove(flow->unread.data, flow->unread.data + len, flow->unread.len - len);
	buf_cut(&flow->unread, flow->unread.len - len);
}

static void pass(struct flow *flow, size_t len)
{
	buf_add_str(&flow->ready, str_slice(buf_str(&flow->unread), 0, len));
	buf_cut(&flow->unread, 0);
}

/* As http_head_length(), with 0 for one that did not come. */
static ssize_t await_head(int fd, struct flow *flow, int64_t deadline)
{
	ssize_t len;

	while (!(len = http_head_length(buf_str(&flow->unread))))
		if (flow->has_ended || !await(fd, POLLIN, deadline) || !receive(fd, flow))
			break;
	return len;
}

/* Always false. */
static bool answer(struct exchange *exchange, unsigned int status, const char *text)
{
	http_add_own_response(status, text, &exchange->in.ready);
	exchange->response = RESPONSE_OVER;
	return false;
}

static bool take_request(struct exchange *exchange)
{
	struct flow *out = &exchange->out;
	const ssize_t len = await_head(exchange->client, out, monotonic_ms() + HEAD_MS);

	if (len <= 0)
		return answer(exchange, len ? 400 : 408,
			      len ? "the head of the request is malformed, or over 32 KiB"
				  : "no whole request came");

	const char *fault = http_read_request(str_slice(buf_str(&out->unread), 0, (size_t)len),
					      &exchange->request, &out->ready);

	if (fault)
		return answer(exchange, 400, fault);
	consume(out, (size_t)len);
	exchange->upstream =
		&exchange->view->upstreams[exchange->request.is_tunnel ? RELAY_TUNNELS : RELAY_PLAIN];
	buf_printf(&out->ready, "%s\r\n", exchange->upstream->authorization);
	return true;
}

static bool ask_leave(struct exchange *exchange)
{
	struct relay_question *question = &exchange->question;

	(void)snprintf(question->target, sizeof(question->target), "%s",
		       target_text(&exchange->request.target, &exchange->arena));
	question->is_tunnel = exchange->request.is_tunnel;

	const struct relay_answer verdict = relay_ask(question);

	question->is_open = true;
	exchange->level = (enum level)verdict.level;
	return !*verdict.refusal || answer(exchange, 403, verdict.refusal);
}

/*
 * Between reading bytes and passing them on. The kernel raises a level before the call that caused it
 * returns, so nothing that was written later gets out. From `isolated` on a connection waits, as the kernel's
 * own do.
 */
static bool may_go_on(struct exchange *exchange)
{
	for (enum level level; (level = relay_level(exchange->view)) != exchange->level;) {
		if (level == LEVEL_KILLED)
			return false;

		const struct relay_answer verdict = relay_ask(&exchange->question);

		if (!*verdict.refusal)
			exchange->level = (enum level)verdict.level;
		else if (verdict.level < LEVEL_ISOLATED)
			return false;
		while (*verdict.refusal && relay_level(exchange->view) == verdict.level)
			poll(NULL, 0, HELD_MS);
	}
	return true;
}

static void switch_on(int fd, int level, int option)
{
	setsockopt(fd, level, option, &(int){ 1 }, sizeof(int));
}

/* A descriptor, or a negative errno. */
static int connect_to(struct net_address address, uint16_t port)
{
	const uint64_t halves[] = { htobe64(address.high), htobe64(address.low) };
	const struct sockaddr_in four = { .sin_family = AF_INET,
					  .sin_port = htons(port),
					  .sin_addr.s_addr = htonl((uint32_t)address.low) };
	struct sockaddr_in6 six = { .sin6_family = AF_INET6, .sin6_port = htons(port) };
	const bool is_four = net_is_ipv4(address);
	AUTO(close_fd) int fd = socket(is_four ? AF_INET : AF_INET6, SOCK_STREAM | SOCK_NONBLOCK, 0);
	int err = ETIMEDOUT;

	memcpy(&six.sin6_addr, halves, sizeof(halves));
	if (fd < 0 || (connect(fd, is_four ? (const struct sockaddr *)&four : (const struct sockaddr *)&six,
			       is_four ? sizeof(four) : sizeof(six)) < 0 &&
		       errno != EINPROGRESS))
		return -errno;
	if (await(fd, POLLOUT, monotonic_ms() + CONNECT_MS))
		getsockopt(fd, SOL_SOCKET, SO_ERROR, &err, &(socklen_t){ sizeof(err) });
	return err ? -err : move_fd(&fd);
}

static bool reach_proxy(struct exchange *exchange)
{
	const struct upstream *upstream = exchange->upstream;
	int fd = -EADDRNOTAVAIL;

	for (size_t i = 0; fd < 0 && i < upstream->addresses.count; i++)
		fd = connect_to(upstream->addresses.of[i], upstream->port);
	if (fd < 0)
		return answer(
			exchange, 502,
			arena_printf(&exchange->arena, "cannot reach the proxy: %s", strerrordesc_np(-fd)));
	exchange->server = fd;
	switch_on(fd, SOL_SOCKET, SO_KEEPALIVE);
	switch_on(fd, IPPROTO_TCP, TCP_NODELAY);
	switch_on(exchange->client, IPPROTO_TCP, TCP_NODELAY);
	return may_go_on(exchange);
}

static bool tell_of_proxy(struct exchange *exchange, unsigned int status)
{
	if (status == 407)
		return answer(
			exchange, 502,
			*exchange->upstream->authorization
				? "the proxy does not accept the password, or wants more than Basic"
				: "the proxy wants a password, which belongs in the caller's HTTPS_PROXY");
	if (status < 400)
		return answer(exchange, 502, "the proxy gave no proper answer");
	return answer(exchange, status, "the proxy itself has refused or failed");
}

/* Until it has opened one, the proxy would take whatever the client sends for further requests. */
static bool open_tunnel(struct exchange *exchange)
{
	const int64_t deadline = monotonic_ms() + TUNNEL_MS;
	struct flow *in = &exchange->in;
	const ssize_t len = flush(exchange->server, &exchange->out, deadline)
				    ? await_head(exchange->server, in, deadline)
				    : 0;
	const unsigned int status = len > 0 ? http_status_of(buf_str(&in->unread)) : 0;

	if (status / 100 != 2)
		return tell_of_proxy(exchange, status);
	consume(in, (size_t)len);
	buf_add_text(&in->ready, "HTTP/1.1 200 Connection established\r\n\r\n");
	exchange->response = RESPONSE_PASSING;
	return true;
}

/* A proxy's page for an error may quote the request, password and all. */
static void take_response(struct exchange *exchange, struct str head)
{
	AUTO(buf_free) struct buf passed = { 0 };
	const unsigned int status = http_status_of(head);
	const bool drops_body = status >= 400 && *exchange->upstream->authorization;

	if (status == 407 || !http_pass_response(head, drops_body, &passed)) {
		tell_of_proxy(exchange, status == 407 ? status : 0);
		return;
	}
	buf_add_str(&exchange->in.ready, buf_str(&passed));
	consume(&exchange->in, head.len);
	if (status >= 200)
		exchange->response = drops_body ? RESPONSE_OVER : RESPONSE_PASSING;
}

/* From `unread` to `ready`. What follows the request is dropped: nobody has judged it. */
static void sort_bytes(struct exchange *exchange)
{
	struct flow *out = &exchange->out;
	struct flow *in = &exchange->in;

	pass(out, exchange->request.is_tunnel
			  ? out->unread.len
			  : http_take_body(&exchange->request.body, buf_str(&out->unread)));
	if (exchange->request.body.state == BODY_BROKEN && exchange->response == RESPONSE_AWAITED)
		answer(exchange, 400, "the chunks are malformed, or have extensions or trailers");
	while (exchange->response == RESPONSE_AWAITED) {
		const struct str bytes = buf_str(&in->unread);
		const ssize_t len = http_head_length(bytes);

		if (len > 0)
			take_response(exchange, str_slice(bytes, 0, (size_t)len));
		else if (len < 0 || in->has_ended)
			tell_of_proxy(exchange, 0);
		else
			break;
	}
	if (exchange->response == RESPONSE_PASSING)
		pass(in, in->unread.len);
}

static bool is_drained(const struct flow *flow)
{
	return flow->has_ended && !flow->ready.len;
}

static struct pollfd wait_for(int fd, const struct flow *from_it, const struct flow *to_it)
{
	const short events = (short)((from_it->has_ended || from_it->ready.len ? 0 : POLLIN) |
				     (to_it->ready.len ? POLLOUT : 0));

	return (struct pollfd){ .fd = events ? fd : -1, .events = events };
}

static bool attend(const struct pollfd *wait, struct flow *from_it, struct flow *to_it)
{
	return !wait->revents || ((!(wait->events & POLLIN) || receive(wait->fd, from_it)) &&
				  (!(wait->events & POLLOUT) || transmit(wait->fd, to_it)));
}

static void carry(struct exchange *exchange)
{
	struct flow *out = &exchange->out;
	struct flow *in = &exchange->in;

	for (sort_bytes(exchange); exchange->response != RESPONSE_OVER; sort_bytes(exchange)) {
		struct pollfd waits[] = { wait_for(exchange->client, out, in),
					  wait_for(exchange->server, in, out) };

		if (is_drained(in) && (is_drained(out) || !exchange->request.is_tunnel))
			return;
		if (is_drained(in))
			shutdown(exchange->client, SHUT_WR);
		if (is_drained(out))
			shutdown(exchange->server, SHUT_WR);
		if (TEMP_FAILURE_RETRY(poll(waits, ARRAY_SIZE(waits),
					    in->has_ended || out->has_ended ? HALF_CLOSED_MS : -1)) <= 0 ||
		    !may_go_on(exchange) || !attend(&waits[0], out, in))
			return;
		/* What the proxy said before it failed is still delivered. */
		if (!attend(&waits[1], in, out)) {
			sort_bytes(exchange);
			if (exchange->response == RESPONSE_AWAITED)
				tell_of_proxy(exchange, 0);
			exchange->response = RESPONSE_OVER;
		}
	}
}

/* To close with bytes unread would reset the connection, and the client might lose the response. */
static void say_farewell(struct exchange *exchange)
{
	struct flow *out = &exchange->out;

	close_fd(&exchange->server);
	if (exchange->response == RESPONSE_OVER)
		flush(exchange->client, &exchange->in, monotonic_ms() + HEAD_MS);
	shutdown(exchange->client, SHUT_WR);
	for (const int64_t deadline = monotonic_ms() + FAREWELL_MS;
	     !out->has_ended && ms_until(deadline) && await(exchange->client, POLLIN, deadline) &&
	     receive(exchange->client, out);)
		buf_cut(&out->unread, 0);
}

void exchange_serve(const struct relay_view *view, int client, uint16_t client_port)
{
	AUTO(exchange_free)
	struct exchange exchange = {
		.view = view, .client = client, .server = -1, .question.client_port = client_port
	};

	if (take_request(&exchange) && ask_leave(&exchange) && reach_proxy(&exchange) &&
	    (!exchange.request.is_tunnel || open_tunnel(&exchange)))
		carry(&exchange);
	say_farewell(&exchange);
}
