#include "container/runtime_socket.h"

#include "base/arena.h"
#include "base/escape.h"
#include "container/host_files.h"
#include "exporters/library.h"

#define CURL_DISABLE_TYPECHECK
#include <arpa/inet.h>
#include <curl/curl.h>
#include <errno.h>
#include <poll.h>
#include <pthread.h>

/* clang-format off */
#define CURL_FUNCTIONS(each) \
	each(curl_global_init) each(curl_easy_init) each(curl_easy_setopt) each(curl_easy_getinfo) \
	each(curl_easy_strerror) each(curl_easy_cleanup) each(curl_multi_init) each(curl_multi_add_handle) \
	each(curl_multi_perform) each(curl_multi_poll) each(curl_multi_info_read) each(curl_multi_remove_handle) \
	each(curl_multi_cleanup)
/* clang-format on */

static struct {
	CURL_FUNCTIONS(LIBRARY_MEMBER)
} lib;

enum {
	REPLY_BYTES_MOST = 16 << 20,
	FRAME_HEAD_BYTES = 5, /* whether it is compressed, and its length */
	QUOTED_BYTES_MOST = 400,
	GRPC_UNIMPLEMENTED = 12,
};

struct exchange {
	CURL *easy;
	CURLM *multi;
	struct buf *reply;
	long grpc_status;
	struct buf grpc_message;
};

int runtime_failure(struct runtime_socket *socket, int err, const char *format, ...)
{
	AUTO(arena_free) struct arena arena = { 0 };
	va_list args;

	va_start(args, format);
	buf_cut(&socket->why, 0);
	buf_add_printable(&socket->why, str_of(arena_vprintf(&arena, format, args)));
	va_end(args);
	return err;
}

static int load_curl(struct runtime_socket *socket)
{
	static const char *const names[] = { CURL_FUNCTIONS(LIBRARY_NAME) NULL };
	static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
	static bool is_ready;
	AUTO(buf_free) struct buf why = { 0 };

	pthread_mutex_lock(&lock);
	is_ready = is_ready || (library_load("libcurl.so.4", "libcurl4", names, &lib, &why) == 0 &&
				lib.curl_global_init(CURL_GLOBAL_DEFAULT) == CURLE_OK);

	const bool can_ask = is_ready;

	pthread_mutex_unlock(&lock);
	return can_ask ? 0
		       : runtime_failure(socket, -ELIBACC, "cannot be asked: %s",
					 why.data ?: "libcurl cannot start");
}

static size_t take_body(const char *data, size_t size, size_t count, void *context)
{
	struct exchange *exchange = context;

	if (size * count > REPLY_BYTES_MOST - exchange->reply->len)
		return 0;
	buf_add(exchange->reply, data, size * count);
	return size * count;
}

/* Trailers come here too. */
static size_t take_header(const char *data, size_t size, size_t count, void *context)
{
	AUTO(buf_free) struct buf line = { 0 };
	struct exchange *exchange = context;

	buf_add(&line, data, MIN(size * count, (size_t)QUOTED_BYTES_MOST));

	const char *value = line.data + strcspn(line.data, ":");

	value += strspn(value, ": ");
	if (str_starts(buf_str(&line), str_of("grpc-status:")))
		exchange->grpc_status = strtol(value, NULL, 10);
	if (str_starts(buf_str(&line), str_of("grpc-message:")) && !exchange->grpc_message.len)
		buf_add(&exchange->grpc_message, value, strcspn(value, "\r\n"));
	return size * count;
}

/* libcurl's own sockets would pass to each program that picket starts. */
static curl_socket_t open_socket(void *context, curlsocktype purpose, struct curl_sockaddr *address)
{
	(void)context;
	(void)purpose;
	return socket(address->family, address->socktype | SOCK_CLOEXEC, address->protocol);
}

static void exchange_close(struct exchange *exchange)
{
	if (exchange->multi && exchange->easy)
		lib.curl_multi_remove_handle(exchange->multi, exchange->easy);
	if (exchange->easy)
		lib.curl_easy_cleanup(exchange->easy);
	if (exchange->multi)
		lib.curl_multi_cleanup(exchange->multi);
	buf_free(&exchange->grpc_message);
}

static CURLcode await_exchange(struct exchange *exchange, int stop)
{
	struct curl_waitfd also = { .fd = stop, .events = CURL_WAIT_POLLIN };
	int count;

	if (lib.curl_multi_add_handle(exchange->multi, exchange->easy) != CURLM_OK)
		return CURLE_FAILED_INIT;
	while (!also.revents) {
		if (lib.curl_multi_perform(exchange->multi, &count) != CURLM_OK)
			return CURLE_FAILED_INIT;

		const CURLMsg *done = lib.curl_multi_info_read(exchange->multi, &count);

		if (done)
			return done->data.result;
		if (lib.curl_multi_poll(exchange->multi, &also, stop >= 0, INT_MAX, NULL) != CURLM_OK)
			return CURLE_FAILED_INIT;
	}
	return CURLE_ABORTED_BY_CALLBACK;
}

static int explain(struct runtime_socket *socket, const struct exchange *exchange, CURLcode code)
{
	long status = 0, err = 0;

	lib.curl_easy_getinfo(exchange->easy, CURLINFO_RESPONSE_CODE, &status);
	lib.curl_easy_getinfo(exchange->easy, CURLINFO_OS_ERRNO, &err);
	if (code == CURLE_OPERATION_TIMEDOUT)
		return runtime_failure(socket, -ETIMEDOUT, "gives no answer in %d ms", socket->timeout_ms);
	if (code == CURLE_WRITE_ERROR)
		return runtime_failure(socket, -EFBIG, "answers with more than %d MiB",
				       REPLY_BYTES_MOST >> 20);
	if (exchange->grpc_status == GRPC_UNIMPLEMENTED)
		return runtime_failure(socket, -ENOSYS, "does not serve the CRI's runtime.v1");
	if (exchange->grpc_status)
		return runtime_failure(socket, -EIO, "answers with gRPC status %ld: %s",
				       exchange->grpc_status, buf_str(&exchange->grpc_message).data);
	if (code != CURLE_OK)
		return runtime_failure(socket, -EIO, "does not answer: %s",
				       err ? strerrordesc_np((int)err) : lib.curl_easy_strerror(code));
	return status == 200 ? 0 : runtime_failure(socket, -EIO, "answers with HTTP status %ld", status);
}

/* With a body it is gRPC. */
static int exchange_with(struct runtime_socket *socket, const char *target, const struct buf *body,
			 struct buf *reply)
{
	AUTO(arena_free) struct arena arena = { 0 };
	AUTO(close_fd) int file = host_open(socket->host_root, socket->path, 0);
	struct curl_slist trailers = { .data = "te: trailers" };
	struct curl_slist headers = { .data = "content-type: application/grpc", .next = &trailers };

	if (file < 0)
		return runtime_failure(socket, file, "cannot be opened: %s", strerrordesc_np(-file));
	if (load_curl(socket) < 0)
		return -ELIBACC;

	AUTO(exchange_close)
	struct exchange exchange = { lib.curl_easy_init(), lib.curl_multi_init(), .reply = reply };
	CURL *easy = exchange.easy;

	if (!easy || !exchange.multi)
		return runtime_failure(socket, -ENOMEM, "cannot be asked: libcurl cannot start");
	lib.curl_easy_setopt(easy, CURLOPT_URL, arena_printf(&arena, "http://localhost%s", target));
	/* Without this option the request would go to the host of the URL. */
	if (lib.curl_easy_setopt(easy, CURLOPT_UNIX_SOCKET_PATH,
				 arena_printf(&arena, "/proc/self/fd/%d", file)))
		return runtime_failure(socket, -ENOTSUP, "cannot be asked: libcurl lacks Unix sockets");
	lib.curl_easy_setopt(easy, CURLOPT_PROXY, "");
	lib.curl_easy_setopt(easy, CURLOPT_NOSIGNAL, 1L);
	lib.curl_easy_setopt(easy, CURLOPT_TIMEOUT_MS, (long)socket->timeout_ms);
	lib.curl_easy_setopt(easy, CURLOPT_USERAGENT, "picket/" PICKET_VERSION);
	lib.curl_easy_setopt(easy, CURLOPT_OPENSOCKETFUNCTION, open_socket);
	lib.curl_easy_setopt(easy, CURLOPT_WRITEFUNCTION, take_body);
	lib.curl_easy_setopt(easy, CURLOPT_WRITEDATA, &exchange);
	lib.curl_easy_setopt(easy, CURLOPT_HEADERFUNCTION, take_header);
	lib.curl_easy_setopt(easy, CURLOPT_HEADERDATA, &exchange);
	if (body) {
		if (lib.curl_easy_setopt(easy, CURLOPT_HTTP_VERSION,
					 (long)CURL_HTTP_VERSION_2_PRIOR_KNOWLEDGE))
			return runtime_failure(socket, -ENOTSUP, "cannot be asked: libcurl lacks HTTP/2");
		lib.curl_easy_setopt(easy, CURLOPT_HTTPHEADER, &headers);
		lib.curl_easy_setopt(easy, CURLOPT_POSTFIELDSIZE, (long)body->len);
		lib.curl_easy_setopt(easy, CURLOPT_POSTFIELDS, body->data);
	}
	return explain(socket, &exchange, await_exchange(&exchange, socket->stop));
}

int runtime_get(struct runtime_socket *socket, const char *target, struct buf *reply)
{
	return exchange_with(socket, target, NULL, reply);
}

int runtime_call(struct runtime_socket *socket, const char *method, struct str request, struct buf *reply)
{
	AUTO(arena_free) struct arena arena = { 0 };
	AUTO(buf_free) struct buf sent = { 0 };
	AUTO(buf_free) struct buf got = { 0 };
	uint32_t len = htonl((uint32_t)request.len);

	buf_add_char(&sent, 0);
	buf_add(&sent, &len, sizeof(len));
	buf_add_str(&sent, request);

	const int err = exchange_with(socket, arena_printf(&arena, "/runtime.v1.RuntimeService/%s", method),
				      &sent, &got);

	if (err < 0)
		return err;
	if (got.len >= FRAME_HEAD_BYTES)
		memcpy(&len, got.data + 1, sizeof(len));
	if (got.len < FRAME_HEAD_BYTES || got.data[0] || ntohl(len) != got.len - FRAME_HEAD_BYTES)
		return runtime_failure(socket, -EBADMSG, "answers with something else than gRPC");
	buf_add_str(reply, str_slice(buf_str(&got), FRAME_HEAD_BYTES, got.len));
	return 0;
}
