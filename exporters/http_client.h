/* Requests to one receiver, through libcurl, on a connection that is kept. */
#pragma once

#include "exporters/credentials.h"
#include "exporters/sink.h"

enum {
	HTTP_REPLY_BYTES_MOST = 4 << 20,
	HTTP_PAUSE_SECONDS_MOST = 600,
};

/* What a protocol fixes of each request. */
struct http_endpoint {
	const char *path;  /* for a URL that has none; may be NULL */
	bool extends_path; /* any other path is a prefix of it */
	const char *content_type;
	const char *token_scheme; /* "Bearer" */
};

/* Valid until the next request. */
struct http_reply {
	int status;
	struct str body;
	bool is_cut; /* the body was longer than the limit */
	uint32_t retry_after_ms;
};

struct http_client;

/* NULL after appending the cause. */
struct http_client *http_client_open(const struct sink *sink, struct http_endpoint endpoint, struct buf *why);
/* These give 0 for a reply of any status, or a negative errno after appending the cause. */
int http_client_post(struct http_client *client, struct str body, struct http_reply *reply, struct buf *why);
int http_client_get(struct http_client *client, struct http_reply *reply, struct buf *why);
/* "https://HOST:PORT". The rest of a URL can be a secret. */
const char *http_client_origin(const struct http_client *client);
/* All that the last request carried. */
const struct credentials *http_client_credentials(const struct http_client *client);
/* Accepts a pointer to NULL. */
void http_client_close(struct http_client **client);
