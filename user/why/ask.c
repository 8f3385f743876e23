#include "why/ask.h"

#include "control/server.h"
#include "event/identity.h"
#include "sandbox/cgroup.h"

#include <errno.h>
#include <stdio.h>
#include <sys/time.h>
#include <sys/un.h>

enum {
	PATIENCE_SECONDS = 5,
};

static ssize_t exchange(const char *path, const struct desk_question *question, char *packet)
{
	AUTO(close_fd) int fd = socket(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0);
	const struct timeval patience = { .tv_sec = PATIENCE_SECONDS };
	struct sockaddr_un address = { .sun_family = AF_UNIX };

	(void)snprintf(address.sun_path, sizeof(address.sun_path), "%s", path);
	if (fd < 0 || setsockopt(fd, SOL_SOCKET, SO_SNDTIMEO, &patience, sizeof(patience)) < 0 ||
	    setsockopt(fd, SOL_SOCKET, SO_RCVTIMEO, &patience, sizeof(patience)) < 0 ||
	    connect(fd, (const struct sockaddr *)&address, sizeof(address)) < 0)
		return -errno;
	/* A stranger is answered before it has asked. The reset then comes ahead of that answer. */
	if (send(fd, question, sizeof(*question), MSG_NOSIGNAL) < 0 && errno != EPIPE && errno != ECONNRESET)
		return -errno;

	ssize_t size = recv(fd, packet, DESK_ANSWER_MOST, 0);

	if (size < 0 && errno == ECONNRESET)
		size = recv(fd, packet, DESK_ANSWER_MOST, 0);
	return size < 0 ? -errno : size ?: -ECONNRESET;
}

static struct asking ask_at(const char *warden, const struct desk_question *question, struct arena *arena)
{
	const char *path = desk_path(warden, arena);
	AUTO(free_text) char *packet = must_realloc(NULL, 1, DESK_ANSWER_MOST);
	const ssize_t size = access(path, F_OK) < 0 ? -errno : exchange(path, question, packet);

	if (size == -ENOENT && strcmp(warden, CONTROL_DAEMON) == 0)
		return (struct asking){ 0 };
	if (size < 0)
		return (struct asking){ .failure = arena_printf(
						arena, "picket does not answer at %s: %s", path,
						strerror(size == -EAGAIN ? ETIMEDOUT : (int)-size)) };

	json_t *answer = json_loadb(packet, (size_t)size, 0, NULL);
	const char *error = json_string_value(json_object_get(answer, "error")) ?: "its answer is malformed";
	const char *failure =
		strcmp(error, DESK_STRANGER) == 0 ? NULL : arena_printf(arena, "%s: %s", path, error);

	if (json_is_array(json_object_get(answer, "refusals")))
		return (struct asking){ .answer = answer };
	json_decref(answer);
	return (struct asking){ .failure = failure };
}

/* The id after the last `mark`, or NULL. It only says where to ask. */
static const char *id_after(const char *text, const char *mark, struct arena *arena)
{
	const char *id = NULL;

	for (; text && (text = strstr(text, mark));) {
		text += strlen(mark);
		if (strspn(text, "0123456789abcdef") == SANDBOX_ID_DIGITS &&
		    strchr("/\n", text[SANDBOX_ID_DIGITS]))
			id = arena_printf(arena, "%.*s", SANDBOX_ID_DIGITS, text);
	}
	return id;
}

static bool has_joined(const json_t *answer)
{
	return json_is_true(json_object_get(answer, "joined"));
}

static struct asking ask_run(const char *id, const struct desk_question *question, struct arena *arena)
{
	return id ? ask_at(id, question, arena) : (struct asking){ 0 };
}

/* /proc comes last, since a profile may refuse it. */
struct asking why_ask(struct desk_question question, struct arena *arena)
{
	const char *by_folder = id_after(getenv("TMPDIR"), "/picket-", arena)
					?: id_after(getenv("TMPDIR"), "/run/picket-tmp/", arena);

	question.version = DESK_VERSION;

	struct asking run = ask_run(by_folder, &question, arena);

	if (run.answer && !has_joined(run.answer))
		return run;

	const struct asking daemon = ask_at(CONTROL_DAEMON, &question, arena);

	if (!run.answer && (!daemon.answer || has_joined(daemon.answer))) {
		const char *id = daemon.answer ? json_string_value(json_object_get(daemon.answer, "id"))
					       : id_after(cgroup_read(arena, "/proc/self", "cgroup"),
							  "/picket-", arena);

		if (id && (!by_folder || strcmp(id, by_folder) != 0))
			run = ask_run(id, &question, arena);
	}
	if (!run.answer)
		return daemon.answer || !run.failure ? daemon : run;
	why_merge(run.answer, daemon.answer);
	json_decref(daemon.answer);
	return run;
}

static bool agree(const json_t *a, const json_t *b, const char *key)
{
	return json_equal(json_object_get(a, key), json_object_get(b, key));
}

void why_merge(json_t *answer, const json_t *daemons)
{
	const json_t *own = json_object_get(answer, "refusals");
	const json_t *theirs = json_object_get(daemons, "refusals");

	for (size_t i = 0; agree(answer, daemons, "id") && i < json_array_size(own); i++) {
		json_t *refusal = json_array_get(own, i);

		for (size_t k = 0; k < json_array_size(theirs) && !json_object_get(refusal, "tests"); k++) {
			json_t *other = json_array_get(theirs, k);

			if (!json_object_get(other, "tests") || !agree(refusal, other, "rule") ||
			    !agree(refusal, other, "what") || !agree(refusal, other, "outcome"))
				continue;
			json_object_update_missing(refusal, other);
			json_object_set(refusal, "retry", json_object_get(other, "retry"));
		}
	}
}
