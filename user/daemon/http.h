/* Serves /healthz, /versions and /metrics from the daemon's own loop. */
#pragma once

#include "daemon/metrics.h"

#define HTTP_DEFAULT_ADDRESS "127.0.0.1"

enum {
	HTTP_DEFAULT_PORT = 8765,
};

struct http_settings {
	bool enabled;
	const char *address; /* IPv4 or IPv6, in numbers */
	uint16_t port;	     /* 0 for any that is free */
	bool port_is_given;  /* otherwise it is no error if the port is taken */
	const char *health_path;
	bool has_metrics;
};

/* Fills a zeroed snapshot. Without `with_lists`, nobody reads its rules and sandboxes. */
typedef void snapshot_filler(struct metrics_snapshot *snapshot, bool with_lists, void *context);

struct http;

/* These log what is wrong, and the address at which they start to serve. */
int http_open(struct http **http, const struct http_settings *settings, snapshot_filler *fill, void *context);
/* Copies the settings. After a failure the old ones hold. An unchanged address keeps its socket. */
int http_configure(struct http *http, const struct http_settings *settings);

/* Readable when http_poll has something to do, timeouts included. It stays the same, served or not. */
int http_fd(const struct http *http);
void http_poll(struct http *http);
/* 0 while nothing is served. */
uint16_t http_port(const struct http *http);
/* Accepts a pointer to NULL. */
void http_close(struct http **http);
