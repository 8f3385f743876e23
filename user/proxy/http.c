#include "proxy/http.h"

#include "lang/ascii.h"

#include <inttypes.h>

#define CRLF "\r\n"

enum {
	HTTP_PORT = 80,
	HTTPS_PORT = 443,
	CHUNK_DIGITS_MOST = 15,
};

struct header {
	struct str name, value;
};

ssize_t http_head_length(struct str bytes)
{
	for (size_t i = 0; i < bytes.len && i < HTTP_HEAD_MOST; i++) {
		if (bytes.data[i] != '\n')
			continue;
		if (i < 2 || bytes.data[i - 1] != '\r')
			return -1;
		if (bytes.data[i - 2] == '\n')
			return (ssize_t)i + 1;
	}
	return bytes.len < HTTP_HEAD_MOST ? 0 : -1;
}

/* Takes all before `mark`, and the mark. Without a mark it takes all. */
static struct str take_until(struct str *text, const char *mark)
{
	const char *found = text->len ? memmem(text->data, text->len, mark, strlen(mark)) : NULL;
	const struct str part = str_slice(*text, 0, found ? (size_t)(found - text->data) : text->len);

	*text = str_slice(*text, found ? part.len + strlen(mark) : part.len, text->len);
	return part;
}

static bool is_token(struct str text)
{
	for (size_t i = 0; i < text.len; i++)
		if (!is_name_byte(text.data[i]) && !is_one_of(text.data[i], "!#$%&'*+-.^`|~"))
			return false;
	return text.len;
}

static bool has_control(struct str text)
{
	for (size_t i = 0; i < text.len; i++)
		if (((uint8_t)text.data[i] < ' ' && text.data[i] != '\t') || text.data[i] == 0x7f)
			return true;
	return false;
}

static bool read_header(struct str line, struct header *header)
{
	if (has_control(line) || !str_has(line, ':'))
		return false;
	header->name = take_until(&line, ":");
	header->value = str_trim(line);
	return is_token(header->name);
}

static void add_header(const struct header *header, struct buf *out)
{
	buf_add_str(out, header->name);
	buf_add_text(out, ": ");
	buf_add_str(out, header->value);
	buf_add_text(out, CRLF);
}

static bool is_named(const struct header *header, const char *const *names)
{
	while (*names && !str_is_folded(header->name, *names))
		names++;
	return *names;
}

#define IS_NAMED(header, ...) is_named(header, (const char *const[]){ __VA_ARGS__, NULL })

static bool is_for_one_hop(const struct header *header)
{
	return IS_NAMED(header, "Connection", "Proxy-Connection", "Keep-Alive", "Upgrade",
			"Proxy-Authorization", "Proxy-Authenticate");
}

static bool read_url(struct str url, struct target *target, struct buf *line, struct buf *host)
{
	AUTO(arena_free) struct arena arena = { 0 };
	const struct str scheme = take_until(&url, "://");
	const bool is_secure = str_is_folded(scheme, "https");
	const uint16_t usual_port = is_secure ? HTTPS_PORT : HTTP_PORT;
	size_t end = 0;

	while (end < url.len && !is_one_of(url.data[end], "/?"))
		end++;
	if ((!is_secure && !str_is_folded(scheme, "http")) ||
	    !target_parse(str_slice(url, 0, end), usual_port, target))
		return false;
	buf_add_text(host,
		     target->port == usual_port ? target_host(target, &arena) : target_text(target, &arena));
	buf_printf(line, "%s://%s%s", is_secure ? "https" : "http", host->data,
		   end < url.len && url.data[end] == '/' ? "" : "/");
	buf_add_str(line, str_slice(url, end, url.len));
	return true;
}

static const char *read_request_line(struct str line, struct http_request *request, struct buf *out)
{
	AUTO(arena_free) struct arena arena = { 0 };
	AUTO(buf_free) struct buf host = { 0 };
	const struct str method = take_until(&line, " ");
	const struct str url = take_until(&line, " ");

	if (!is_token(method) || has_control(url) || str_has(url, '\t') ||
	    (!str_is(line, "HTTP/1.1") && !str_is(line, "HTTP/1.0")))
		return "this is no request of HTTP/1";
	/* Its answer would repeat the proxy's password. */
	if (str_is_folded(method, "TRACE") || str_is_folded(method, "TRACK"))
		return "TRACE is not passed on";
	request->is_tunnel = str_is_folded(method, "CONNECT");
	buf_add_str(out, request->is_tunnel ? str_of("CONNECT") : method);
	buf_add_char(out, ' ');
	if (request->is_tunnel) {
		if (!target_parse(url, 0, &request->target))
			return "CONNECT needs HOST:PORT";
		buf_add_text(&host, target_text(&request->target, &arena));
		buf_add_str(out, buf_str(&host));
	} else if (!read_url(url, &request->target, out, &host)) {
		return "a proxy needs a whole http:// URL, without a user";
	}
	buf_printf(out, " %.*s" CRLF "Host: %s" CRLF, (int)line.len, line.data, host.data);
	return NULL;
}

static bool read_framing(const struct header *header, struct http_body *body, struct buf *out)
{
	if (IS_NAMED(header, "Transfer-Encoding")) {
		body->state = BODY_SIZE;
		buf_add_text(out, "Transfer-Encoding: chunked" CRLF);
		return str_is_folded(header->value, "chunked");
	}
	if (!read_decimal(header->value, INT64_MAX, &body->left))
		return false;
	body->state = body->left ? BODY_PLAIN : BODY_DONE;
	buf_printf(out, "Content-Length: %" PRIu64 CRLF, body->left);
	return true;
}

/* A proxy that expects none would take it for the next request. */
static bool may_have_body(struct str line, const struct http_body *body)
{
	const struct str method = take_until(&line, " ");

	take_until(&line, " ");
	return !str_is_folded(method, "GET") && !str_is_folded(method, "HEAD") &&
	       (body->state == BODY_PLAIN || str_is(line, "HTTP/1.1"));
}

const char *http_read_request(struct str head, struct http_request *request, struct buf *out)
{
	const struct str first = take_until(&head, CRLF);
	bool is_framed = false;
	struct header header;

	*request = (struct http_request){ 0 };

	const char *fault = read_request_line(first, request, out);

	if (fault)
		return fault;
	for (struct str line; (line = take_until(&head, CRLF)).len;) {
		if (!read_header(line, &header))
			return "a header is malformed";
		if (request->is_tunnel) {
			if (IS_NAMED(&header, "User-Agent"))
				add_header(&header, out);
		} else if (IS_NAMED(&header, "Content-Length", "Transfer-Encoding")) {
			if (is_framed || !read_framing(&header, &request->body, out))
				return "the length of the body is in doubt";
			is_framed = true;
		} else if (!is_for_one_hop(&header) && !IS_NAMED(&header, "Host", "Max-Forwards")) {
			add_header(&header, out);
		}
	}
	if (request->body.state != BODY_DONE && !may_have_body(first, &request->body))
		return "this request cannot have such a body";
	if (!request->is_tunnel)
		buf_add_text(out, "Connection: close" CRLF);
	return NULL;
}

/* Extensions and trailers are where readers of chunks disagree, and clients do without them. */
static enum body_state after_byte(struct http_body *body, char byte)
{
	switch (body->state) {
	case BODY_SIZE:
		if (byte == '\r' && body->digits)
			return BODY_SIZE_END;
		if (hex_value(byte) < 0 || ++body->digits > CHUNK_DIGITS_MOST)
			return BODY_BROKEN;
		body->left = (body->left * 16) + (uint64_t)hex_value(byte);
		return BODY_SIZE;
	case BODY_SIZE_END:
		body->digits = 0;
		if (byte != '\n')
			return BODY_BROKEN;
		return body->left ? BODY_CHUNK : BODY_LAST_CR;
	case BODY_CHUNK_CR:
		return byte == '\r' ? BODY_CHUNK_LF : BODY_BROKEN;
	case BODY_CHUNK_LF:
		return byte == '\n' ? BODY_SIZE : BODY_BROKEN;
	case BODY_LAST_CR:
		return byte == '\r' ? BODY_LAST_LF : BODY_BROKEN;
	default:
		return byte == '\n' ? BODY_DONE : BODY_BROKEN;
	}
}

size_t http_take_body(struct http_body *body, struct str bytes)
{
	size_t taken = 0;

	while (taken < bytes.len && body->state != BODY_DONE && body->state != BODY_BROKEN) {
		if (body->state != BODY_PLAIN && body->state != BODY_CHUNK) {
			body->state = after_byte(body, bytes.data[taken]);
			taken += body->state != BODY_BROKEN;
			continue;
		}

		const size_t part = MIN(body->left, bytes.len - taken);

		taken += part;
		body->left -= part;
		if (!body->left)
			body->state = body->state == BODY_PLAIN ? BODY_DONE : BODY_CHUNK_CR;
	}
	return taken;
}

unsigned int http_status_of(struct str head)
{
	struct str line = take_until(&head, CRLF);
	const bool is_clean = !has_control(line);
	const struct str version = take_until(&line, " ");
	uint64_t status;

	return is_clean && str_starts(version, str_of("HTTP/1.")) &&
			       read_decimal(take_until(&line, " "), 599, &status) && status >= 100
		       ? (unsigned int)status
		       : 0;
}

bool http_pass_response(struct str head, bool drops_body, struct buf *out)
{
	const unsigned int status = http_status_of(head);
	struct header header;

	buf_add_str(out, take_until(&head, CRLF));
	buf_add_text(out, CRLF);
	for (struct str line; (line = take_until(&head, CRLF)).len;) {
		if (!read_header(line, &header))
			return false;
		if (!is_for_one_hop(&header) &&
		    !(drops_body &&
		      IS_NAMED(&header, "Content-Length", "Transfer-Encoding", "Content-Encoding")))
			add_header(&header, out);
	}
	buf_printf(out, "%s%s" CRLF, drops_body ? "Content-Length: 0" CRLF : "",
		   status >= 200 ? "Connection: close" CRLF : "");
	return status;
}

void http_add_own_response(unsigned int status, const char *text, struct buf *out)
{
	buf_printf(out,
		   "HTTP/1.1 %u picket: %s" CRLF "Content-Type: text/plain" CRLF
		   "X-Content-Type-Options: nosniff" CRLF "Content-Length: %zu" CRLF
		   "Connection: close" CRLF CRLF "picket: %s\n",
		   status, text, strlen("picket: \n") + strlen(text), text);
}
