/* The socket on which the daemon, or a run, takes requests. No client can hold it up. */
#pragma once

#include "exporters/format.h"

#include <control.pb-c.h>
#include <sys/socket.h>

#define CONTROL_FOLDER "control" /* in the state folder */
#define CONTROL_DAEMON "daemon"	 /* the name of its socket; a run's is its sandbox's id */

enum {
	CONTROL_VERSION = 1,
	CONTROL_REQUEST_MOST = 8192,
	CONTROL_REPLY_MOST = 128 << 10,
	CONTROL_CLIENTS_MOST = 64,
	ID_PREFIX_LEAST = 4,	      /* digits that stand for a sandbox's id */
	CONTROL_DEFERRED_MS = 120000, /* for which a client waits for a deferred answer */
};

struct client {
	int fd; /* -1 if the place is free */
	struct ucred peer;
	int64_t deadline; /* for its request, or for taking the replies; 0 while it follows */
	struct buf queue; /* packets, each after its length */
	size_t sent;
	bool has_asked, wants_json;
	char *filter;	 /* the id of the sandbox that it follows, or NULL */
	uint64_t missed; /* events that found no room */
	uint64_t ticket; /* of the work whose end it waits for, or 0 */
};

/* Queues replies, and gives the status. */
typedef Control__Status request_handler(struct client *client, const Control__Request *request,
					void *context);

struct server {
	int listener, epoll;
	char *path; /* NULL while it is closed */
	struct client clients[CONTROL_CLIENTS_MOST];
	request_handler *handler;
	void *context;
};

/* 0 or a negative errno. */
int server_open(struct server *server, const char *name, request_handler *handler, void *context);
/* For when `epoll` is readable, and about once a second. */
void server_poll(struct server *server);
void server_close(struct server *server);

void client_reply(struct client *client, struct str line);
void client_say(struct client *client, const char *format, ...) PRINTF(2, 3);
/* Keeps the client for server_conclude(), whose status it gets in place of the handler's. */
void client_defer(struct client *client, uint64_t ticket);
void server_conclude(struct server *server, uint64_t ticket, Control__Status status, const char *message);
/* Keeps the client for server_broadcast(). */
void client_follow(struct client *client, const char *sandbox_id, bool wants_json);
void server_broadcast(struct server *server, const Feed__Record *record);
