/* What the sinks over HTTP share: cutting a delivery into requests, and deciding whose fault a refusal is. */
#pragma once

#include "exporters/http_client.h"
#include "exporters/probation.h"

#include <jansson.h>

enum http_status {
	HTTP_BAD_REQUEST = 400,
	HTTP_CONFLICT = 409,
	HTTP_TOO_LARGE = 413,
	HTTP_UNPROCESSABLE = 422,
};

enum http_verdict {
	HTTP_TAKEN,    /* all are delivered */
	HTTP_LATER,    /* all wait */
	HTTP_REFUSED,  /* for the fault of some record, which smaller requests will find */
	HTTP_ITEMIZED, /* the protocol has set each fate */
};

/* One request and its reply. */
struct http_exchange {
	struct parcel *parcels;
	size_t count;
	struct http_reply reply;

	/* For the protocol to set, if it knows better than the status does: */
	struct arena arena;
	struct str said;    /* the receiver's words; at first the whole body */
	const char *advice; /* what to check */
	size_t suspect;	    /* the parcel that a refusal names; at first `count` */
	size_t rejected_unnamed;
};

struct http_protocol {
	/* Appends a record to the body of a request. */
	void (*add)(const struct exporter_settings *settings, const struct parcel *parcel, struct buf *body);
	/* `usual` is what the status alone would mean. NULL accepts that. */
	enum http_verdict (*judge)(struct http_exchange *exchange, enum http_verdict usual);
};

/* The state of each such sink. */
struct http_sender {
	struct sink sink;
	struct http_protocol protocol;
	struct http_client *client;
	struct buf body;
	struct probation probation;
};

int http_sender_open(struct sink *sink, struct http_endpoint endpoint, struct http_protocol protocol,
		     struct buf *why);
void http_sender_send(struct sink *sink, struct delivery *delivery);
void http_sender_close(struct sink *sink);

bool http_is_success(long long status);
/* NULL if it is no JSON. The caller releases it. */
json_t *http_reply_json(const struct http_reply *reply);
