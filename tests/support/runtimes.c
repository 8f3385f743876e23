#include "support/runtimes.h"

#include "base/buf.h"
#include "support/scratch.h"
#include "support/wire.h"

#include <criterion/criterion.h>
#include <fcntl.h>
#include <signal.h>
#include <stdint.h>
#include <stdio.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <sys/wait.h>

enum {
	ID_DIGITS = 64,
	ANSWER_BYTES_MOST = 64 << 20,
	/* HTTP/2's. */
	PREFACE_BYTES = 24,
	FRAME_HEAD_BYTES = 9,
	FRAME_BYTES_MOST = 16384,
	FRAME_DATA = 0,
	FRAME_HEADERS = 1,
	FRAME_SETTINGS = 4,
	END_STREAM = 1,
	END_HEADERS = 4,
};

const char *made_up_id(unsigned int number)
{
	return textf("%08xc0de%052x", number, number);
}

static void release_json(void *value)
{
	json_decref(value);
}

json_t *loose_json(const char *format, ...)
{
	json_error_t error;
	va_list args;

	va_start(args, format);

	char *text = arena_vprintf(test_arena(), format, args);

	va_end(args);
	for (char *quote = text; (quote = strchr(quote, '\''));)
		*quote = '"';

	json_t *value = json_loads(text, JSON_ALLOW_NUL, &error);

	cr_assert_not_null(value, "%s in %s", error.text, text);
	at_test_end(release_json, value);
	return value;
}

const char *write_json(const char *name, const json_t *value)
{
	AUTO(free_text) char *text = json_dumps(value, JSON_COMPACT);

	return write_file(name, text);
}

const char *no_runtimes(void)
{
	return textf("containers.host_root=%s", make_folder("bare-host"));
}

json_t *containerd_annotations(const struct pod_member *member)
{
	json_t *notes = json_pack(
		"{ss ss* ss* ss* ss* ss* ss*}", "io.kubernetes.cri.container-type",
		strcmp(member->id, member->sandbox_id) == 0 ? "sandbox" : "container",
		"io.kubernetes.cri.container-name", member->name, "io.kubernetes.cri.image-name",
		member->image, "io.kubernetes.cri.sandbox-id", member->sandbox_id,
		"io.kubernetes.cri.sandbox-name", member->pod, "io.kubernetes.cri.sandbox-namespace",
		member->pod_namespace, "io.kubernetes.cri.sandbox-uid", member->pod_uid);

	at_test_end(release_json, notes);
	return notes;
}

void stand_in_add_member(const struct stand_in *cri, const struct pod_member *member)
{
	const struct str pods =
		WIRE_MESSAGE(1, wire_text(1, member->sandbox_id),
			     WIRE_MESSAGE(2, wire_text(1, member->pod), wire_text(2, member->pod_uid),
					  wire_text(3, member->pod_namespace)),
			     wire_map(5, member->pod_labels), wire_map(6, member->pod_annotations),
			     wire_text(7, member->handler));
	const struct str containers =
		WIRE_MESSAGE(1, wire_text(1, member->id), wire_text(2, member->sandbox_id),
			     WIRE_MESSAGE(3, wire_text(1, member->name)),
			     WIRE_MESSAGE(4, wire_text(1, member->image), wire_text(18, member->asked_image)),
			     wire_text(5, member->image_ref), wire_map(8, member->labels));

	stand_in_answer(cri, member->sandbox_id, pods.data, pods.len);
	stand_in_answer(cri, member->id, containers.data, containers.len);
}

void stand_in_answer(const struct stand_in *stand_in, const char *id, const void *body, size_t size)
{
	const char *draft = textf("%s.draft", stand_in->socket);
	AUTO(close_fd) int fd = open(draft, O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0600);

	cr_assert(fd >= 0 && write_all(fd, (struct str){ body, size }) == 0);
	cr_assert_eq(rename(draft, textf("%s.%s", stand_in->socket, id)), 0);
}

const char *stand_in_requests(const struct stand_in *docker)
{
	return try_read_file(textf("%s.log", docker->socket)) ?: "";
}

/* The id ends the text. */
static bool find_answer(const struct stand_in *stand_in, struct str text, struct buf *answer)
{
	AUTO(buf_free) struct buf path = { 0 };

	if (text.len < ID_DIGITS)
		return false;
	buf_printf(&path, "%s.%.*s", stand_in->socket, ID_DIGITS, text.data + text.len - ID_DIGITS);
	return buf_add_file(answer, path.data, ANSWER_BYTES_MOST) == 0;
}

static void serve_docker(const struct stand_in *stand_in, int peer)
{
	AUTO(buf_free) struct buf path = { 0 };
	AUTO(buf_free) struct buf body = { 0 };
	char request[4096] = "";

	for (size_t len = 0; !strstr(request, "\r\n\r\n"); len = strlen(request))
		if (read(peer, request + len, sizeof(request) - 1 - len) <= 0)
			return;
	request[strcspn(request, "\r")] = '\0';
	buf_printf(&path, "%s.log", stand_in->socket);

	AUTO(close_fd) int log = open(path.data, O_WRONLY | O_CREAT | O_APPEND | O_CLOEXEC, 0600);
	const char *end = strstr(request, "%22%3Atrue");

	if (log >= 0)
		dprintf(log, "%s\n", request);
	if (str_starts(str_of(request), str_of("GET /version ")))
		buf_add_text(&body, "{\"Version\":\"27.0.1\"}");
	else if (!end || !find_answer(stand_in, (struct str){ request, (size_t)(end - request) }, &body))
		buf_add_text(&body, "[]");
	dprintf(peer, "HTTP/1.1 200 OK\r\nContent-Length: %zu\r\n\r\n", body.len);
	write_all(peer, buf_str(&body));
}

static void send_frame(int peer, char type, char flags, struct str payload)
{
	const char head[FRAME_HEAD_BYTES] = { 0,
					      (char)(payload.len >> 8),
					      (char)payload.len,
					      type,
					      flags,
					      [8] = (char)(type != FRAME_SETTINGS) };

	write_all(peer, (struct str){ head, sizeof(head) });
	write_all(peer, payload);
}

static bool take_request(int peer, struct buf *request)
{
	char payload[UINT16_MAX];
	uint8_t head[FRAME_HEAD_BYTES];

	if (recv(peer, payload, PREFACE_BYTES, MSG_WAITALL) != PREFACE_BYTES)
		return false;
	send_frame(peer, FRAME_SETTINGS, 0, str_of(""));
	while (recv(peer, head, sizeof(head), MSG_WAITALL) == sizeof(head)) {
		const size_t len = (size_t)head[1] << 8 | head[2];

		if (len && recv(peer, payload, len, MSG_WAITALL) != (ssize_t)len)
			return false;
		if (head[3] == FRAME_DATA)
			buf_add(request, payload, len);
		if (head[3] == FRAME_DATA && head[4] & END_STREAM)
			return true;
	}
	return false;
}

/* Headers are not decoded: the id in a request tells which list is meant, and one without asks for the
 * version. */
static void serve_cri(const struct stand_in *stand_in, int peer)
{
	AUTO(buf_free) struct buf request = { 0 };
	AUTO(buf_free) struct buf body = { 0 };
	char rest[256];

	if (!take_request(peer, &request))
		return;
	if (!find_answer(stand_in, buf_str(&request), &body) && request.len < ID_DIGITS)
		buf_add_str(&body, WIRE(wire_text(2, "cri-o"), wire_text(3, "1.31.0")));

	const char head[] = { 0, (char)(body.len >> 24), (char)(body.len >> 16), (char)(body.len >> 8),
			      (char)body.len };
	static const char trailer[] = "\0\013grpc-status\0010";

	send_frame(peer, FRAME_HEADERS, END_HEADERS, str_of("\210\017\020\020application/grpc"));
	send_frame(peer, FRAME_DATA, 0, (struct str){ head, sizeof(head) });
	for (size_t at = 0; at < body.len; at += FRAME_BYTES_MOST)
		send_frame(peer, FRAME_DATA, 0,
			   str_slice(buf_str(&body), at, MIN(at + FRAME_BYTES_MOST, body.len)));
	send_frame(peer, FRAME_HEADERS, END_HEADERS | END_STREAM,
		   (struct str){ trailer, sizeof(trailer) - 1 });
	while (read(peer, rest, sizeof(rest)) > 0)
		;
}

static void serve(const struct stand_in *stand_in, int listener)
{
	prctl(PR_SET_PDEATHSIG, SIGKILL);
	(void)signal(SIGPIPE, SIG_IGN);
	if (dup2(listener, STDIN_FILENO) < 0)
		return;
	closefrom(STDERR_FILENO + 1);
	for (;;) {
		AUTO(close_fd) int peer = accept(STDIN_FILENO, NULL, NULL);

		if (peer >= 0)
			(stand_in->kind == STAND_IN_CRI ? serve_cri : serve_docker)(stand_in, peer);
	}
}

void stand_in_stop(struct stand_in *stand_in)
{
	if (stand_in->pid > 0 && kill(stand_in->pid, SIGKILL) == 0)
		waitpid(stand_in->pid, NULL, 0);
	stand_in->pid = 0;
}

static void stop_at_end(void *stand_in)
{
	stand_in_stop(stand_in);
}

struct stand_in *stand_in_start(enum stand_in_kind kind, const char *name)
{
	struct stand_in *stand_in = NEW(test_arena(), struct stand_in);
	AUTO(close_fd) int listener = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0);
	struct sockaddr_un address = { .sun_family = AF_UNIX };

	*stand_in = (struct stand_in){ kind, test_path(name), 0 };
	unlink(stand_in->socket);
	unlink(write_file(name, ""));
	cr_assert_lt(strlen(stand_in->socket), sizeof(address.sun_path));
	memcpy(address.sun_path, stand_in->socket, strlen(stand_in->socket));
	cr_assert(listener >= 0 && bind(listener, (struct sockaddr *)&address, sizeof(address)) == 0 &&
		  listen(listener, SOMAXCONN) == 0);
	stand_in->pid = fork();
	cr_assert_geq(stand_in->pid, 0);
	if (!stand_in->pid) {
		serve(stand_in, listener);
		_exit(EXIT_FAILURE);
	}
	at_test_end(stop_at_end, stand_in);
	return stand_in;
}
