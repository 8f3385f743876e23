#include "exporters/endpoint.h"

#include "sandbox/clock.h"

#include <arpa/inet.h>
#include <ctype.h>
#include <errno.h>
#include <netdb.h>
#include <nettle/base64.h>
#include <pthread.h>
#include <stdio.h>

#define DIGITS "0123456789"
#define LETTERS "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ"

enum {
	HOST_BYTES = 255,
	MOST_ADDRESSES = 8,
	REPLY_BYTES = 16 << 10,
	HTTP_LOGIN = 401, /* tinyproxy's answer to a wrong password */
	HTTP_PROXY_LOGIN = 407,
};

struct question {
	char host[HOST_BYTES + 1];
	char port[sizeof("65535")];
	int type;
	int reply_to;
};

struct answer {
	int error; /* of getaddrinfo */
	unsigned count;
	struct sockaddr_storage addresses[MOST_ADDRESSES];
};

static struct str decode_percents(struct arena *arena, struct str text)
{
	char *plain = arena_alloc(arena, text.len + 1, 1);
	size_t len = 0;

	for (size_t i = 0; i < text.len; i++) {
		const char *at = text.data + i;

		plain[len++] = *at;
		if (*at == '%' && i + 2 < text.len && isxdigit((uint8_t)at[1]) && isxdigit((uint8_t)at[2])) {
			plain[len - 1] = (char)strtol((const char[]){ at[1], at[2], 0 }, NULL, 16);
			i += 2;
		}
	}
	return (struct str){ plain, len };
}

bool endpoint_parse(struct arena *arena, const char *url, struct endpoint *endpoint)
{
	const size_t scheme_len = strspn(url, LETTERS DIGITS);

	if (!str_starts(str_of(url + scheme_len), str_of("://")))
		return false;
	*endpoint = (struct endpoint){ .scheme = arena_copy(arena, url, scheme_len), .login = str_of("") };

	const char *rest = url + scheme_len + strlen("://");
	const char *at = strrchr(rest, '@');

	if (at) {
		endpoint->login = decode_percents(arena, (struct str){ rest, (size_t)(at - rest) });
		rest = at + 1;
	}

	const bool has_brackets = *rest == '[';
	const char *host = rest + has_brackets;
	const size_t len = strspn(host, has_brackets ? DIGITS "abcdefABCDEF:." : LETTERS DIGITS ".-_");

	if (!len || len > HOST_BYTES || (has_brackets && host[len] != ']'))
		return false;
	endpoint->host = arena_copy(arena, host, len);
	rest = host + len + has_brackets;
	if (*rest == ':' && isdigit((uint8_t)rest[1])) {
		const unsigned long port = strtoul(rest + 1, NULL, 10);

		if (!port || port > UINT16_MAX)
			return false;
		endpoint->port = (uint16_t)port;
		rest += 1 + strspn(rest + 1, DIGITS);
	}
	return (!*rest || strcmp(rest, "/") == 0) && (!has_brackets || endpoint_is_address(endpoint));
}

bool endpoint_is_address(const struct endpoint *endpoint)
{
	struct in6_addr address;

	return inet_pton(strchr(endpoint->host, ':') ? AF_INET6 : AF_INET, endpoint->host, &address) == 1;
}

const char *endpoint_name(struct arena *arena, const struct endpoint *endpoint)
{
	return arena_printf(arena, strchr(endpoint->host, ':') ? "[%s]:%u" : "%s:%u", endpoint->host,
			    endpoint->port);
}

static void look_up(const struct question *question, struct answer *answer)
{
	const struct addrinfo hints = { .ai_socktype = question->type, .ai_flags = AI_NUMERICSERV };
	struct addrinfo *found = NULL;

	answer->error = getaddrinfo(question->host, question->port, &hints, &found);
	if (answer->error)
		return;
	for (const struct addrinfo *each = found; each && answer->count < MOST_ADDRESSES;
	     each = each->ai_next)
		memcpy(&answer->addresses[answer->count++], each->ai_addr, each->ai_addrlen);
	freeaddrinfo(found);
}

static void *answer_question(void *argument)
{
	struct question *question = argument;
	struct answer answer = { 0 };

	look_up(question, &answer);
	send(question->reply_to, &answer, sizeof(answer), MSG_NOSIGNAL);
	close(question->reply_to);
	free(question);
	return NULL;
}

/* getaddrinfo cannot be interrupted, so it gets a thread that nobody has to wait for. */
static int look_up_aside(const struct question *question, struct answer *answer, struct patience patience)
{
	pthread_t thread;
	int ends[2];

	if (socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends) < 0)
		return -errno;

	AUTO(close_fd) int replies = ends[0];
	struct question *copy = must_realloc(NULL, 1, sizeof(*copy));

	*copy = *question;
	copy->reply_to = ends[1];

	const int err = pthread_create(&thread, NULL, answer_question, copy);

	if (err) {
		close(ends[1]);
		free(copy);
		return -err;
	}
	pthread_detach(thread);

	const int got = patience_wait(patience, replies, POLLIN);

	if (got < 0)
		return got;
	return recv(replies, answer, sizeof(*answer), 0) == (ssize_t)sizeof(*answer) ? 0 : -EIO;
}

static int connect_to(const struct sockaddr_storage *address, int type, struct patience patience)
{
	AUTO(close_fd) int fd = socket(address->ss_family, type | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);
	int error = 0;

	if (fd < 0 ||
	    (connect(fd, (const struct sockaddr *)address, sizeof(*address)) < 0 && errno != EINPROGRESS))
		return -errno;

	const int got = patience_wait(patience, fd, POLLOUT);

	if (got < 0)
		return got;
	if (getsockopt(fd, SOL_SOCKET, SO_ERROR, &error, &(socklen_t){ sizeof(error) }) < 0)
		return -errno;
	return error ? -error : move_fd(&fd);
}

int endpoint_connect(const struct endpoint *endpoint, int type, unsigned turn, struct patience patience,
		     struct buf *why)
{
	AUTO(arena_free) struct arena arena = { 0 };
	struct question question = { .type = type };
	struct answer answer = { 0 };
	int result = 0;

	snprintf(question.host, sizeof(question.host), "%s", endpoint->host);
	snprintf(question.port, sizeof(question.port), "%u", endpoint->port);
	if (endpoint_is_address(endpoint))
		look_up(&question, &answer);
	else
		result = look_up_aside(&question, &answer, patience);
	if (result < 0 || !answer.count) {
		buf_printf(why, "cannot find the address of %s: %s; check the name, and DNS", endpoint->host,
			   result < 0 ? strerror(-result) : gai_strerror(answer.error));
		return result < 0 ? result : -EHOSTUNREACH;
	}
	for (unsigned i = 0; i < answer.count && result != -ECANCELED; i++) {
		/* An address that is silent must leave time for the others. */
		const uint64_t now = MIN(boot_nanoseconds(), patience.until);
		const struct patience share = { patience.stop,
						now + ((patience.until - now) / (answer.count - i)) };

		result = connect_to(&answer.addresses[(turn + i) % answer.count], type, share);
		if (result >= 0)
			return result;
	}
	buf_printf(why, "cannot connect to %s: %s; check that it listens there, and any firewall between",
		   endpoint_name(&arena, endpoint), strerror(-result));
	return result;
}

static const char *login_header(struct arena *arena, struct str login)
{
	if (!login.len)
		return "";
	if (!memchr(login.data, ':', login.len))
		login = str_of(arena_printf(arena, "%s:", login.data));

	char *encoded = arena_alloc(arena, BASE64_ENCODE_RAW_LENGTH(login.len) + 1, 1);

	base64_encode_raw(encoded, login.len, (const uint8_t *)login.data);
	return arena_printf(arena, "Proxy-Authorization: Basic %s\r\n", encoded);
}

static int send_request(int fd, struct str request, struct patience patience)
{
	while (request.len) {
		const int got = patience_wait(patience, fd, POLLOUT);

		if (got < 0)
			return got;

		const ssize_t done = send(fd, request.data, request.len, MSG_NOSIGNAL);

		if (done < 0 && errno != EAGAIN)
			return -errno;
		request = str_slice(request, (size_t)MAX(done, 0), request.len);
	}
	return 0;
}

/* Gives the status. It reads a byte at a time, since what follows the empty line is the receiver's. */
static int read_reply(int fd, struct patience patience)
{
	AUTO(buf_free) struct buf head = { 0 };

	for (unsigned newlines = 0; newlines < 2;) {
		const int got = patience_wait(patience, fd, POLLIN);
		char byte = 0;

		if (got < 0)
			return got;

		const ssize_t done = recv(fd, &byte, 1, 0);

		if (done <= 0)
			return done ? -errno : -ECONNRESET;
		if (head.len == REPLY_BYTES)
			return -EPROTO;
		buf_add_char(&head, byte);
		if (byte != '\r')
			newlines = byte == '\n' ? newlines + 1 : 0;
	}

	const char *text = buf_str(&head).data;
	const char *status = strchr(text, ' ');

	if (!str_starts(str_of(text), str_of("HTTP/1.")) || !status || strspn(status + 1, DIGITS) != 3)
		return -EPROTO;
	return (int)strtol(status, NULL, 10);
}

/* Only the status is shown: a proxy's own words could repeat the password. */
int endpoint_tunnel(int fd, const struct endpoint *proxy, const struct endpoint *target,
		    struct patience patience, struct buf *why)
{
	AUTO(arena_free) struct arena arena = { 0 };
	const char *name = endpoint_name(&arena, target);
	const char *request = arena_printf(&arena, "CONNECT %s HTTP/1.1\r\nHost: %s\r\n%s\r\n", name, name,
					   login_header(&arena, proxy->login));
	const int status = send_request(fd, str_of(request), patience) ?: read_reply(fd, patience);

	if (status / 100 == 2)
		return 0;
	buf_printf(why, "the proxy %s gave no tunnel to %s: ", endpoint_name(&arena, proxy), name);
	if (status < 0)
		buf_printf(why, "%s; check that it is an HTTP proxy", strerror(-status));
	else if (status == HTTP_PROXY_LOGIN || status == HTTP_LOGIN)
		buf_printf(why, "status %d; check the user and the password in proxy", status);
	else
		buf_printf(why, "status %d; check that it allows CONNECT to that port, and can reach it",
			   status);
	return status < 0 ? status : -ECONNREFUSED;
}
