/*
 * The little of HTTP/1 that the relay needs. A head is never passed on as it came, but written anew from what
 * was understood, so that the proxy cannot read another host or another end in it.
 */
#pragma once

#include "base/buf.h"
#include "proxy/target.h"

enum {
	HTTP_HEAD_MOST = 32 << 10,
};

enum body_state {
	BODY_DONE,
	BODY_PLAIN,
	BODY_SIZE,
	BODY_SIZE_END,
	BODY_CHUNK,
	BODY_CHUNK_CR,
	BODY_CHUNK_LF,
	BODY_LAST_CR,
	BODY_LAST_LF,
	BODY_BROKEN,
};

/* How much of a request is still to come. */
struct http_body {
	enum body_state state;
	uint64_t left;
	uint8_t digits;
};

struct http_request {
	struct target target;
	bool is_tunnel;
	struct http_body body;
};

/* The length of the head that `bytes` start with; 0 if it is not whole yet; -1 if it can never be. */
ssize_t http_head_length(struct str bytes);
/*
 * Appends the head for the proxy, without the empty line that ends it. Gives NULL, or the fault in words that
 * quote none of it.
 */
const char *http_read_request(struct str head, struct http_request *request, struct buf *out);
/* How many of these bytes belong to the body. */
size_t http_take_body(struct http_body *body, struct str bytes);

/* 0 if it is no response. */
unsigned int http_status_of(struct str head);
/* Appends the head for the sandbox, which is told to close. False if it is malformed. */
bool http_pass_response(struct str head, bool drops_body, struct buf *out);
/* Some clients show only the status line, so the text, which is printable, is there too. */
void http_add_own_response(unsigned int status, const char *text, struct buf *out);
