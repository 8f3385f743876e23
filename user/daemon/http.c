#include "daemon/http.h"

#include "base/log.h"
#include "exporters/library.h"
#include "lang/version.h"

#include <arpa/inet.h>
#include <errno.h>
#include <inttypes.h>
#include <microhttpd.h>
#include <sys/epoll.h>
#include <sys/timerfd.h>

enum {
	/* Past either, the oldest clients are dropped, so that slow ones cannot keep a new one out. */
	CLIENTS_MOST = 64,
	HELD_BYTES_MOST = 128 << 20,	 /* of answers that are being sent */
	CLIENTS_ROOM = 2 * CLIENTS_MOST, /* a dropped client counts until the library notices */
	IDLE_SECONDS = 10,
	/* Metrics that took longer than this to make are served again, so that they take a tenth of the time.
	 */
	CHEAP_NS = 5000000,
	REUSE_FACTOR = 10,
};

/* clang-format off */
#define WEB_FUNCTIONS(F) \
	F(MHD_add_response_header) F(MHD_create_response_from_buffer) F(MHD_destroy_response) \
	F(MHD_get_connection_info) F(MHD_get_daemon_info) F(MHD_get_timeout) \
	F(MHD_queue_response) F(MHD_run) F(MHD_start_daemon) \
	F(MHD_stop_daemon)
/* clang-format on */

static struct {
	WEB_FUNCTIONS(LIBRARY_MEMBER)
} web;

union endpoint {
	struct sockaddr any;
	struct sockaddr_in v4;
	struct sockaddr_in6 v6;
};

struct client {
	const struct MHD_Connection *connection;
	int fd;
	size_t held;
};

struct http {
	struct arena arena; /* the texts of the settings */
	struct http_settings settings;
	snapshot_filler *fill;
	void *context;
	int epoll, timer;

	struct MHD_Daemon *server; /* NULL while nothing is served */
	uint16_t port;
	struct client clients[CLIENTS_MOST]; /* the oldest first */
	size_t client_count;

	struct MHD_Response *metrics;
	size_t metrics_bytes;
	int64_t metrics_until;
};

static int64_t read_clock(clockid_t clock)
{
	struct timespec now;

	clock_gettime(clock, &now);
	return (now.tv_sec * 1000000000) + now.tv_nsec;
}

static size_t find_client(const struct http *http, const struct MHD_Connection *connection)
{
	size_t at = 0;

	while (at < http->client_count && http->clients[at].connection != connection)
		at++;
	return at;
}

static void forget_client(struct http *http, size_t at)
{
	if (at < http->client_count)
		memmove(&http->clients[at], &http->clients[at + 1],
			(--http->client_count - at) * sizeof(struct client));
}

static void drop_client(struct http *http, size_t at)
{
	shutdown(http->clients[at].fd, SHUT_RDWR);
	forget_client(http, at);
}

static void note_connection(void *context, struct MHD_Connection *connection, void **own,
			    enum MHD_ConnectionNotificationCode code)
{
	struct http *http = context;

	(void)own;
	if (code == MHD_CONNECTION_NOTIFY_CLOSED) {
		forget_client(http, find_client(http, connection));
		return;
	}
	if (http->client_count == CLIENTS_MOST)
		drop_client(http, 0);
	http->clients[http->client_count++] = (struct client){
		.connection = connection,
		.fd = web.MHD_get_connection_info(connection, MHD_CONNECTION_INFO_CONNECTION_FD)->connect_fd,
	};
}

static void note_held(struct http *http, const struct MHD_Connection *connection, size_t bytes)
{
	size_t held = bytes;

	for (size_t at = http->client_count; at--;) {
		struct client *client = &http->clients[at];

		if (client->connection == connection) {
			client->held = bytes;
		} else if (client->held) {
			held += client->held;
			if (held > HELD_BYTES_MOST)
				drop_client(http, at);
		}
	}
}

/* Takes the body. */
static struct MHD_Response *response_of(struct buf *body, const char *type)
{
	struct MHD_Response *response =
		web.MHD_create_response_from_buffer(body->len, body->data, MHD_RESPMEM_MUST_FREE);

	if (!response)
		abort();
	*body = (struct buf){ 0 };
	web.MHD_add_response_header(response, MHD_HTTP_HEADER_CONTENT_TYPE, type);
	web.MHD_add_response_header(response, MHD_HTTP_HEADER_CONNECTION, "close");
	return response;
}

static enum MHD_Result answer_json(struct MHD_Connection *connection, unsigned int status, json_t *value)
{
	struct buf body = { 0 };

	buf_add_json_line(&body, value);

	struct MHD_Response *response = response_of(&body, "application/json");

	if (status == MHD_HTTP_METHOD_NOT_ALLOWED)
		web.MHD_add_response_header(response, MHD_HTTP_HEADER_ALLOW, "GET, HEAD");

	const enum MHD_Result result = web.MHD_queue_response(connection, status, response);

	web.MHD_destroy_response(response);
	return result;
}

static void snapshot_free(struct metrics_snapshot *snapshot)
{
	arena_free(&snapshot->arena);
}

static enum MHD_Result answer_health(struct http *http, struct MHD_Connection *connection)
{
	AUTO(snapshot_free) struct metrics_snapshot snapshot = { 0 };

	http->fill(&snapshot, false, http->context);
	if (!snapshot.ailment)
		return answer_json(connection, MHD_HTTP_OK, json_pack("{ss}", "status", "ok"));
	return answer_json(
		connection, MHD_HTTP_SERVICE_UNAVAILABLE,
		json_pack("{ss so}", "status", "unhealthy", "reason", json_of_text(snapshot.ailment)));
}

static json_t *json_of_version(const struct version *version)
{
	return json_sprintf("%" PRIu64 ".%" PRIu64 ".%" PRIu64, version->part[0], version->part[1],
			    version->part[2]);
}

static enum MHD_Result answer_versions(struct http *http, struct MHD_Connection *connection)
{
	AUTO(snapshot_free) struct metrics_snapshot snapshot = { 0 };

	http->fill(&snapshot, false, http->context);
	return answer_json(connection, MHD_HTTP_OK,
			   json_pack("{so ss so so s{so}}", "picket_version", json_of_text(snapshot.version),
				     "backend", backend_name(snapshot.backend), "engine_version",
				     json_sprintf("%" PRIu64, engine_version.part[1]),
				     "engine_version_semver", json_of_version(&engine_version),
				     "plugin_versions", "container", json_of_version(&container_version)));
}

static void forget_metrics(struct http *http)
{
	if (http->metrics)
		web.MHD_destroy_response(http->metrics);
	http->metrics = NULL;
}

static void make_metrics(struct http *http)
{
	const int64_t began = read_clock(CLOCK_THREAD_CPUTIME_ID);
	AUTO(snapshot_free) struct metrics_snapshot snapshot = { 0 };
	struct buf body = { 0 };

	forget_metrics(http);
	http->fill(&snapshot, true, http->context);
	metrics_format(&snapshot, &body);
	http->metrics_bytes = body.len;
	http->metrics = response_of(&body, "text/plain; version=0.0.4; charset=utf-8");

	const int64_t cost = read_clock(CLOCK_THREAD_CPUTIME_ID) - began;

	http->metrics_until = cost > CHEAP_NS ? read_clock(CLOCK_MONOTONIC) + (cost * REUSE_FACTOR) : 0;
}

static enum MHD_Result answer_metrics(struct http *http, struct MHD_Connection *connection)
{
	if (!http->metrics || read_clock(CLOCK_MONOTONIC) >= http->metrics_until)
		make_metrics(http);
	note_held(http, connection, http->metrics_bytes);
	return web.MHD_queue_response(connection, MHD_HTTP_OK, http->metrics);
}

/* It answers as soon as the headers are in, so no body is ever read. */
static enum MHD_Result answer(void *context, struct MHD_Connection *connection, const char *path,
			      const char *method, const char *version, const char *upload,
			      size_t *upload_size, void **own)
{
	struct http *http = context;

	(void)version, (void)upload, (void)upload_size, (void)own;
	if (strcmp(method, MHD_HTTP_METHOD_GET) != 0 && strcmp(method, MHD_HTTP_METHOD_HEAD) != 0)
		return answer_json(connection, MHD_HTTP_METHOD_NOT_ALLOWED,
				   json_pack("{ss}", "error", "use GET"));
	if (strcmp(path, http->settings.health_path) == 0)
		return answer_health(http, connection);
	if (strcmp(path, "/versions") == 0)
		return answer_versions(http, connection);
	if (strcmp(path, "/metrics") != 0)
		return answer_json(connection, MHD_HTTP_NOT_FOUND, json_pack("{ss}", "error", "not found"));
	if (http->settings.has_metrics)
		return answer_metrics(http, connection);
	return answer_json(connection, MHD_HTTP_NOT_FOUND,
			   json_pack("{ss}", "error",
				     "metrics.enabled or webserver.prometheus_metrics_enabled is false"));
}

static int listen_at(const struct http_settings *settings, int *listener, uint16_t *port)
{
	const bool is_v6 = strchr(settings->address, ':');
	union endpoint at = { .v6 = { .sin6_family = AF_INET6, .sin6_port = htons(settings->port) } };
	socklen_t size = is_v6 ? sizeof(at.v6) : sizeof(at.v4);

	if (!is_v6)
		at.v4 = (struct sockaddr_in){ .sin_family = AF_INET, .sin_port = htons(settings->port) };
	if (inet_pton(at.any.sa_family, settings->address,
		      is_v6 ? (void *)&at.v6.sin6_addr : &at.v4.sin_addr) != 1)
		return -EINVAL;

	AUTO(close_fd) int fd = socket(at.any.sa_family, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);

	if (fd < 0 || setsockopt(fd, SOL_SOCKET, SO_REUSEADDR, &(int){ 1 }, sizeof(int)) < 0 ||
	    bind(fd, &at.any, size) < 0 || listen(fd, SOMAXCONN) < 0 || getsockname(fd, &at.any, &size) < 0)
		return -errno;
	*port = ntohs(is_v6 ? at.v6.sin6_port : at.v4.sin_port);
	*listener = move_fd(&fd);
	return 0;
}

static int server_fd(struct MHD_Daemon *server)
{
	return web.MHD_get_daemon_info(server, MHD_DAEMON_INFO_EPOLL_FD)->epoll_fd;
}

static void stop(struct http *http)
{
	if (http->server) {
		epoll_ctl(http->epoll, EPOLL_CTL_DEL, server_fd(http->server), NULL);
		web.MHD_stop_daemon(http->server);
	}
	forget_metrics(http);
	http->server = NULL;
	http->port = 0;
}

/* The old server goes only once the new one stands. */
static int serve(struct http *http, const struct http_settings *settings)
{
	int listener = -1;
	uint16_t port = 0;
	int err = listen_at(settings, &listener, &port);

	if (err < 0)
		return err;

	/* It takes the socket, and closes it if it fails. */
	struct MHD_Daemon *server =
		web.MHD_start_daemon(MHD_USE_EPOLL, 0, NULL, NULL, answer, http, MHD_OPTION_LISTEN_SOCKET,
				     listener, MHD_OPTION_CONNECTION_LIMIT, (unsigned int)CLIENTS_ROOM,
				     MHD_OPTION_CONNECTION_TIMEOUT, (unsigned int)IDLE_SECONDS,
				     MHD_OPTION_NOTIFY_CONNECTION, note_connection, http, MHD_OPTION_END);

	if (!server)
		return -EIO;
	if (epoll_ctl(http->epoll, EPOLL_CTL_ADD, server_fd(server),
		      &(struct epoll_event){ .events = EPOLLIN }) < 0) {
		err = -errno;
		web.MHD_stop_daemon(server);
		return err;
	}
	stop(http);
	http->server = server;
	http->port = port;
	return 0;
}

static const char *url_of(struct arena *arena, const char *address, uint16_t port)
{
	return strchr(address, ':') ? arena_printf(arena, "http://[%s]:%u", address, port)
				    : arena_printf(arena, "http://%s:%u", address, port);
}

static int move_to(struct http *http, const struct http_settings *settings)
{
	static const char *const names[] = { WEB_FUNCTIONS(LIBRARY_NAME) NULL };
	AUTO(arena_free) struct arena arena = { 0 };
	AUTO(buf_free) struct buf why = { 0 };
	const char *wanted = url_of(&arena, settings->address, settings->port);

	if (library_load("libmicrohttpd.so.12", "libmicrohttpd12", names, &web, &why) < 0) {
		log_line("cannot serve %s: %s", wanted, why.data);
		return -ENOENT;
	}

	int err = serve(http, settings);

	/* As from 127.0.0.1 to 0.0.0.0, our own socket may be the one in the way. */
	if (err == -EADDRINUSE && http->server && http->port == settings->port) {
		struct http_settings old = http->settings;

		old.port = http->port;
		stop(http);
		err = serve(http, settings);
		if (err < 0 && serve(http, &old) < 0)
			log_line("no longer serving %s", url_of(&arena, old.address, old.port));
	}
	if (err == -EADDRINUSE && !settings->port_is_given) {
		stop(http);
		log_line("not serving %s, because the port is taken; set webserver.listen_port to another",
			 wanted);
		return 0;
	}
	if (err < 0)
		return log_errno(err, "cannot serve %s", wanted);
	log_line("serving %s", url_of(&arena, settings->address, http->port));
	return 0;
}

int http_configure(struct http *http, const struct http_settings *settings)
{
	const bool stays = http->server && settings->enabled && settings->port == http->settings.port &&
			   strcmp(settings->address, http->settings.address) == 0;
	const int err = settings->enabled && !stays ? move_to(http, settings) : 0;

	if (err < 0)
		return err;
	if (!settings->enabled) {
		stop(http);
		return 0;
	}

	AUTO(arena_free) struct arena old = http->arena;

	http->arena = (struct arena){ 0 };
	http->settings = *settings;
	http->settings.address = arena_str(&http->arena, str_of(settings->address)).data;
	http->settings.health_path = arena_str(&http->arena, str_of(settings->health_path)).data;
	forget_metrics(http);
	return 0;
}

int http_open(struct http **http, const struct http_settings *settings, snapshot_filler *fill, void *context)
{
	AUTO(http_close) struct http *made = must_realloc(NULL, 1, sizeof(*made));

	*made = (struct http){ .fill = fill,
			       .context = context,
			       .epoll = epoll_create1(EPOLL_CLOEXEC),
			       .timer = timerfd_create(CLOCK_MONOTONIC, TFD_NONBLOCK | TFD_CLOEXEC) };
	if (made->epoll < 0 || made->timer < 0 ||
	    epoll_ctl(made->epoll, EPOLL_CTL_ADD, made->timer, &(struct epoll_event){ .events = EPOLLIN }) <
		    0)
		return log_errno(-errno, "cannot wait for HTTP clients");

	const int err = http_configure(made, settings);

	if (err < 0)
		return err;
	*http = made;
	made = NULL;
	return 0;
}

int http_fd(const struct http *http)
{
	return http->epoll;
}

void http_poll(struct http *http)
{
	struct itimerspec next = { 0 };
	MHD_UNSIGNED_LONG_LONG ms = 0;

	if (http->server)
		web.MHD_run(http->server);
	/* A time of zero would stop the timer. Setting it also clears what has expired. */
	if (http->server && web.MHD_get_timeout(http->server, &ms) == MHD_YES)
		next.it_value = (struct timespec){ (time_t)(ms / 1000), (long)(ms % 1000 * 1000000) + 1 };
	timerfd_settime(http->timer, 0, &next, NULL);
}

uint16_t http_port(const struct http *http)
{
	return http->port;
}

void http_close(struct http **http)
{
	struct http *gone = *http;

	if (!gone)
		return;
	stop(gone);
	close_fd(&gone->epoll);
	close_fd(&gone->timer);
	arena_free(&gone->arena);
	free(gone);
	*http = NULL;
}
