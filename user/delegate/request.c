#include "delegate/request.h"

#include "base/file_tap.h"
#include "base/mountinfo.h"
#include "lang/profile_texts.h"
#include "sandbox/clock.h"

#include <errno.h>
#include <limits.h>

static void queue_setting(struct line *line, enum setting setting, const char *text)
{
	if (text)
		line_queue_marked(line, MESSAGE_SETTING, setting, str_of(text));
}

void request_queue_context(struct line *line, const struct profile_context *context, const char *folder)
{
	queue_setting(line, SETTING_FOLDER, folder);
	queue_setting(line, SETTING_WORKSPACE, context->workspace);
	queue_setting(line, SETTING_TMP, context->tmp);
	queue_setting(line, SETTING_PREFLIGHT, context->preflight);
	queue_setting(line, SETTING_CALLER_NAME, context->caller.name);
	queue_setting(line, SETTING_CALLER_HOME, context->caller.home);
	queue_setting(line, SETTING_USER_NAME, context->user.name);
	queue_setting(line, SETTING_USER_HOME, context->user.home);
	queue_setting(line, SETTING_STDIN, context->streams[STDIN_FILENO]);
	queue_setting(line, SETTING_STDOUT, context->streams[STDOUT_FILENO]);
	queue_setting(line, SETTING_STDERR, context->streams[STDERR_FILENO]);
	VEC_EACH(home, &context->homes)
		line_queue(line, MESSAGE_HOME, str_of(*home));
}

int request_queue_file(struct buf *buf, const char *path, size_t limit, void *line)
{
	AUTO(buf_free) struct buf body = { 0 };
	const size_t start = buf->len;
	const int err = file_read_untapped(buf, path, limit);

	if (err < 0)
		return err;
	buf_add(&body, path, strlen(path) + 1);
	buf_add_str(&body, str_slice(buf_str(buf), start, buf->len));
	line_queue(line, MESSAGE_FILE, buf_str(&body));
	return 0;
}

/* A name such as /dev/fd/63 means another file here, or none, so a profile is not looked for under it. */
static bool take_file(struct run_request *request, struct str body)
{
	const struct str path = str_of(body.data);

	if (path.len == body.len || path.len >= PATH_MAX)
		return false;

	const struct str text = str_slice(body, path.len + 1, body.len);

	*table_slot(&request->arena, &request->files, path) =
		arena_copy(&request->arena, &text, sizeof(text));
	if (path_within(path.data, "/dev/fd") || path_within(path.data, "/proc"))
		profile_texts_add(&request->unnamed_profiles, path.data, text);
	return true;
}

static bool take_setting(struct run_request *request, struct str body)
{
	const enum setting setting = body.len ? (uint8_t)body.data[0] : SETTINGS;
	const bool is_name = setting == SETTING_CALLER_NAME || setting == SETTING_USER_NAME;

	if (setting >= SETTINGS || body.len > PATH_MAX || (!is_name && body.data[1] != '/'))
		return false;
	request->settings[setting] = body.data + 1;
	return true;
}

static bool take_part(struct run_request *request, struct line *line)
{
	struct arena *arena = &request->arena;

	if (line->kind == MESSAGE_RECORDING) {
		buf_add_str(&request->recording, buf_str(&line->body));
		return true;
	}

	const size_t len = line->body.len;
	char *text = arena_copy(arena, buf_str(&line->body).data, len);

	switch (line->kind) {
	case MESSAGE_ARGUMENT:
		VEC_PUSH(arena, &request->arguments, text);
		return true;
	case MESSAGE_VARIABLE:
		VEC_PUSH(arena, &request->variables, text);
		return true;
	case MESSAGE_OWN_PATH:
		VEC_PUSH(arena, &request->own_paths, text);
		return len < PATH_MAX;
	case MESSAGE_HOME:
		VEC_PUSH(arena, &request->homes, text);
		return len < PATH_MAX && *text == '/';
	case MESSAGE_FILE:
		return take_file(request, (struct str){ text, len });
	case MESSAGE_SETTING:
		return take_setting(request, (struct str){ text, len });
	default:
		return false;
	}
}

static const char *complete(struct run_request *request, const struct line *line)
{
	if (!line_take(line, MESSAGE_SUBMIT, &request->submission, sizeof(request->submission)) ||
	    !request->arguments.count || !request->settings[SETTING_TMP])
		return "is malformed";
	VEC_PUSH(&request->arena, &request->arguments, NULL);
	VEC_PUSH(&request->arena, &request->variables, NULL);
	request->arguments.count--;
	request->variables.count--;
	return NULL;
}

const char *request_receive(struct run_request *request, struct line *line, int timeout_ms)
{
	const int64_t deadline = monotonic_ms() + timeout_ms;
	size_t room = (size_t)REQUEST_MIB_MOST << 20;

	for (size_t parts = 0; parts < REQUEST_PARTS_MOST; parts++) {
		const int err = line_receive(line, room, ms_until(deadline));

		if (err == -EAGAIN)
			return "took too long to arrive";
		if (err == -EMSGSIZE)
			return arena_printf(&request->arena, "has more than %d MiB of files and words",
					    REQUEST_MIB_MOST);
		if (!err && line->kind == MESSAGE_SUBMIT)
			return complete(request, line);
		if (err < 0 || !take_part(request, line))
			return "is malformed";
		room -= line->body.len;
	}
	return arena_printf(&request->arena, "has more than %d files, words and variables",
			    REQUEST_PARTS_MOST);
}

int request_give_file(struct buf *buf, const char *path, size_t limit, void *request)
{
	const struct str *text = table_get(&((struct run_request *)request)->files, str_of(path));

	if (!text)
		return -ENOENT;
	buf_add(buf, text->data, MIN(text->len, limit));
	return text->len > limit ? -EFBIG : 0;
}

void request_describe(const struct run_request *request, struct profile_context *context)
{
	const struct submission *submission = &request->submission;
	const char *const *settings = request->settings;
	struct run_user *user = &context->user;

	context->caller.name = settings[SETTING_CALLER_NAME];
	context->caller.home = settings[SETTING_CALLER_HOME];
	*user = context->caller;
	user->name = settings[SETTING_USER_NAME];
	user->home = settings[SETTING_USER_HOME];
	if (context->caller.uid == 0) {
		user->uid = submission->uid;
		user->gid = submission->gid;
		user->differs = user->uid != context->caller.uid || user->gid != context->caller.gid;
	}
	context->user_is_named = submission->user_is_named != 0;
	context->workspace = settings[SETTING_WORKSPACE];
	context->preflight = settings[SETTING_PREFLIGHT];
	context->homes.items = request->homes.items;
	context->homes.count = request->homes.count;
	for (size_t fd = 0; fd < ARRAY_SIZE(context->streams); fd++)
		context->streams[fd] = settings[SETTING_STDIN + fd];
}

static bool is_safe(const char *variable)
{
	static const char *const starts[] = { "HOME=", "PATH=", "SSH_AUTH_SOCK=", "XDG_" };

	for (size_t i = 0; i < ARRAY_SIZE(starts); i++)
		if (str_starts(str_of(variable), str_of(starts[i])))
			return true;
	return false;
}

char **request_safe_variables(struct run_request *request)
{
	VEC(char *) safe = { 0 };

	for (char **own = environ; *own; own++)
		if (str_starts(str_of(*own), str_of("PICKET_")))
			VEC_PUSH(&request->arena, &safe, *own);
	VEC_EACH(variable, &request->variables)
		if (is_safe(*variable))
			VEC_PUSH(&request->arena, &safe, *variable);
	VEC_PUSH(&request->arena, &safe, NULL);
	return safe.items;
}

void request_free(struct run_request *request)
{
	buf_free(&request->recording);
	arena_free(&request->unnamed_profiles.arena);
	arena_free(&request->arena);
}
