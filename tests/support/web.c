#include "support/web.h"

#include "sandbox/clock.h"
#include "support/scratch.h"

#define ZLIB_CONST
#include <criterion/criterion.h>
#include <microhttpd.h>
#include <netinet/in.h>
#include <poll.h>
#include <pthread.h>
#include <sys/eventfd.h>
#include <zlib.h>

enum {
	GZIP_WINDOW = MAX_WBITS + 16,
	PROBE_PAUSE_MS = 10,
};

struct server {
	struct web web;
	struct web_options options;
	struct MHD_Daemon *daemon;
	int stopping; /* ends each delay */
	pthread_mutex_t lock;
	struct arena arena;
	VEC(struct web_request *) requests;
	size_t count;
};

struct upload {
	struct buf target, head, body;
	bool has_begun;
};

static void *begin_upload(void *context, const char *target, struct MHD_Connection *connection)
{
	struct upload *upload = must_realloc(NULL, 1, sizeof(*upload));

	(void)context;
	(void)connection;
	*upload = (struct upload){ 0 };
	buf_add_text(&upload->target, target);
	return upload;
}

static void end_upload(void *context, struct MHD_Connection *connection, void **state,
		       enum MHD_RequestTerminationCode code)
{
	struct upload *upload = *state;

	(void)context;
	(void)connection;
	(void)code;
	buf_free(&upload->target);
	buf_free(&upload->head);
	buf_free(&upload->body);
	free(upload);
}

static enum MHD_Result add_header(void *head, enum MHD_ValueKind kind, const char *name, const char *value)
{
	(void)kind;
	buf_printf(head, "%s: %s\n", name, value ?: "");
	return MHD_YES;
}

/* Leaves nothing of a body that is no whole gzip stream. */
static void gunzip(struct buf *body)
{
	z_stream stream = { .next_in = (const Bytef *)body->data, .avail_in = (uInt)body->len };
	struct buf plain = { 0 };
	Bytef chunk[16384];
	int state = inflateInit2(&stream, GZIP_WINDOW);

	while (state == Z_OK) {
		stream.next_out = chunk;
		stream.avail_out = sizeof(chunk);
		state = inflate(&stream, Z_NO_FLUSH);
		buf_add(&plain, chunk, sizeof(chunk) - stream.avail_out);
	}
	inflateEnd(&stream);
	if (state != Z_STREAM_END)
		buf_cut(&plain, 0);
	buf_free(body);
	*body = plain;
}

static void keep(struct server *server, const struct web_request *request)
{
	struct web_request *copy = arena_copy(&server->arena, request, sizeof(*request));

	copy->target = arena_str(&server->arena, str_of(request->target)).data;
	copy->head = arena_str(&server->arena, str_of(request->head)).data;
	copy->body = arena_str(&server->arena, request->body);
	VEC_PUSH(&server->arena, &server->requests, copy);
}

static void run_script(struct server *server, struct MHD_Connection *connection, struct upload *upload,
		       struct web_answer *answer)
{
	const struct sockaddr_in *peer =
		(const void *)MHD_get_connection_info(connection, MHD_CONNECTION_INFO_CLIENT_ADDRESS)
			->client_addr;

	MHD_get_connection_values(connection, MHD_HEADER_KIND, add_header, &upload->head);
	if (strstr(buf_str(&upload->head).data, "Content-Encoding: gzip\n"))
		gunzip(&upload->body);
	web_lock(&server->web);

	const struct web_request request = {
		.number = server->count++,
		.target = buf_str(&upload->target).data,
		.head = buf_str(&upload->head).data,
		.body = buf_str(&upload->body),
		.peer_port = ntohs(peer->sin_port),
	};

	if (!server->options.forgets)
		keep(server, &request);
	if (server->options.script)
		server->options.script(&request, answer, server->options.context);
	web_unlock(&server->web);
}

static enum MHD_Result respond(struct MHD_Connection *connection, const struct web_answer *answer)
{
	struct MHD_Response *response =
		MHD_create_response_from_buffer(answer->body.len, answer->body.data, MHD_RESPMEM_MUST_COPY);

	if (answer->header)
		MHD_add_response_header(response, answer->header, answer->value);

	const enum MHD_Result result = MHD_queue_response(connection, answer->status, response);

	MHD_destroy_response(response);
	return result;
}

static enum MHD_Result serve(void *context, struct MHD_Connection *connection, const char *path,
			     const char *method, const char *version, const char *data, size_t *size,
			     void **state)
{
	struct server *server = context;
	struct upload *upload = *state;
	struct web_answer answer = { .status = MHD_HTTP_OK };

	(void)path;
	(void)method;
	(void)version;
	if (!upload->has_begun || *size) {
		upload->has_begun = true;
		buf_add(&upload->body, data, *size);
		*size = 0;
		return MHD_YES;
	}
	run_script(server, connection, upload, &answer);

	const bool is_stopping =
		answer.delay_ms &&
		poll(&(struct pollfd){ .fd = server->stopping, .events = POLLIN }, 1, answer.delay_ms) > 0;
	const enum MHD_Result result = answer.status && !is_stopping ? respond(connection, &answer) : MHD_NO;

	buf_free(&answer.body);
	return result;
}

void web_stop(struct web *web)
{
	struct server *server = (struct server *)web;

	if (!server->daemon)
		return;
	eventfd_write(server->stopping, 1);
	MHD_stop_daemon(server->daemon);
	server->daemon = NULL;
}

static void release(void *argument)
{
	struct server *server = argument;

	web_stop(&server->web);
	close_fd(&server->stopping);
	arena_free(&server->arena);
}

static struct sockaddr_in loopback_at(uint16_t port)
{
	return (struct sockaddr_in){ .sin_family = AF_INET,
				     .sin_port = htons(port),
				     .sin_addr.s_addr = htonl(INADDR_LOOPBACK) };
}

struct web *web_start(struct web_options options)
{
	struct server *server = NEW(test_arena(), struct server);
	const uint16_t port = options.port ?: reserve_port();
	const struct sockaddr_in address = loopback_at(port);

	*server = (struct server){
		.web = { textf("http://127.0.0.1:%u", port), port },
		.options = options,
		.stopping = eventfd(0, EFD_CLOEXEC),
		.lock = PTHREAD_MUTEX_INITIALIZER,
	};
	at_test_end(release, server);
	server->daemon = MHD_start_daemon(
		MHD_USE_THREAD_PER_CONNECTION | MHD_USE_POLL_INTERNAL_THREAD | MHD_USE_ITC, port, NULL, NULL,
		serve, server, MHD_OPTION_SOCK_ADDR, &address, MHD_OPTION_URI_LOG_CALLBACK, begin_upload,
		NULL, MHD_OPTION_NOTIFY_COMPLETED, end_upload, NULL, MHD_OPTION_END);
	cr_assert(server->daemon, "cannot serve at %s", server->web.url);
	return &server->web;
}

void web_lock(struct web *web)
{
	pthread_mutex_lock(&((struct server *)web)->lock);
}

void web_unlock(struct web *web)
{
	pthread_mutex_unlock(&((struct server *)web)->lock);
}

size_t web_count(struct web *web)
{
	web_lock(web);

	const size_t count = ((struct server *)web)->count;

	web_unlock(web);
	return count;
}

const struct web_request *web_request_at(struct web *web, size_t number)
{
	const struct server *server = (struct server *)web;

	web_lock(web);

	const struct web_request *request =
		number < server->requests.count ? server->requests.items[number] : NULL;

	web_unlock(web);
	cr_assert(request, "request %zu has not come", number);
	return request;
}

static void release_fd(void *fd)
{
	close_fd(fd);
}

uint16_t reserve_port(void)
{
	struct sockaddr_in address = loopback_at(0);
	int *fd = NEW(test_arena(), int);

	*fd = socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0);
	at_test_end(release_fd, fd);
	if (*fd < 0 || setsockopt(*fd, SOL_SOCKET, SO_REUSEADDR, &(int){ 1 }, sizeof(int)) < 0 ||
	    bind(*fd, (struct sockaddr *)&address, sizeof(address)) < 0 ||
	    getsockname(*fd, (struct sockaddr *)&address, &(socklen_t){ sizeof(address) }) < 0)
		cr_assert_fail("cannot reserve a port");
	return ntohs(address.sin_port);
}

bool await_port(uint16_t port, int seconds)
{
	const struct sockaddr_in address = loopback_at(port);

	for (const int64_t deadline = monotonic_ms() + ((int64_t)seconds * 1000); ms_until(deadline);
	     poll(NULL, 0, PROBE_PAUSE_MS)) {
		AUTO(close_fd) int fd = socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0);

		if (fd >= 0 && connect(fd, (const struct sockaddr *)&address, sizeof(address)) == 0)
			return true;
	}
	return false;
}
