#include "policy/saved_extras.h"

#include "base/escape.h"
#include "lang/ascii.h"
#include "lang/document.h"
#include "lang/keys.h"
#include "lang/limits.h"
#include "lang/profile_builtin.h"
#include "sandbox/clock.h"
#include "sandbox/guise.h"
#include "sandbox/lasting.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <stdio.h>
#include <sys/file.h>
#include <sys/stat.h>

#define FOLDER "allowed"
#define VERSION "1"

enum {
	LOCK_PATIENCE_MS = 2000,
	LOCK_RETRY_MS = 10,
};

typedef VEC(struct profile_addition) addition_list;

struct saved {
	struct arena *arena;
	const char *path;
	struct reporter reporter;
	addition_list items;
};

const char *saved_extras_name(const struct profile_request *request, struct arena *arena)
{
	const struct profile_context *context = &request->context;
	struct fingerprint print = { 0 };

	if (!context->workspace || !context->user.home || context->lasting != LASTING_IN_HOME)
		return NULL;
	/* That user can write the file, and must not widen the profile that root has chosen for them. */
	if (context->user_is_named && context->user.uid != context->caller.uid)
		return NULL;
	/* Not by their real paths: a link that a sandbox has changed must not pick another's entries. */
	VEC_EACH(name, &request->names)
		fingerprint_add_text(&print, *name + (str_starts(str_of(*name), str_of("./")) &&
								      !builtin_profile_find(*name + 2)
							      ? 2
							      : 0));
	return arena_printf(arena, "%s-%.12s.yaml", lasting_name_of(context->workspace, arena),
			    fingerprint_text(print).digits);
}

static const char *path_of(const struct run_user *user, const char *name, struct arena *arena)
{
	return lasting_path(resolve_links(NULL, arena, user->home).path,
			    arena_printf(arena, FOLDER "/%s", name), arena);
}

void saved_extras_make_folder(const struct run_user *user)
{
	int folder = lasting_open(user, FOLDER);

	close_fd(&folder);
}

const char *saved_extras_folder(const struct run_user *user, struct arena *arena)
{
	if (!user->home)
		return NULL;

	const struct resolved real = resolve_links(NULL, arena, path_of(user, "", arena));

	return !real.links.count && access(real.path, F_OK) == 0 ? real.path : NULL;
}

static void take_item(struct saved *saved, enum extra_kind kind, const struct node *node)
{
	if (saved->items.count == SAVED_EXTRAS_MOST && !saved->reporter.errors)
		report(&saved->reporter, CODE_ERR_LIMIT, origin_of(node), "at most %d entries can be saved",
		       SAVED_EXTRAS_MOST);
	if (saved->items.count < SAVED_EXTRAS_MOST && expect_text(&saved->reporter, node, "an entry"))
		VEC_PUSH(saved->arena, &saved->items,
			 { { saved->path, extra_key(kind), node->text.data },
			   source_line(node->source, node->start.line) });
}

static void refuse_key(struct saved *saved, const struct node *key, const char *name)
{
	report(&saved->reporter, CODE_ERR_YAML_VALIDATE, origin_of(key),
	       "'%.*s' cannot be among saved entries, which have only 'extends: none', files.read, files.write, "
	       "network.allow, network.listen and network.sockets",
	       SHOW(str_of(name)));
}

static void take_list(struct saved *saved, const char *section, const struct node *key,
		      const struct node *value)
{
	const char *name = arena_printf(saved->arena, "%s.%s", section, key->text.data);
	enum extra_kind kind = 0;

	while (kind < EXTRA_KINDS && strcmp(extra_key(kind), name) != 0)
		kind++;
	if (kind == EXTRA_KINDS)
		refuse_key(saved, key, name);
	else if (value->kind == NODE_SEQUENCE)
		VEC_EACH(item, &value->children)
			take_item(saved, kind, *item);
	else if (value->kind != NODE_NULL)
		take_item(saved, kind, value);
}

static void take_key(struct saved *saved, const struct node *key, const struct node *value)
{
	if (str_is(key->text, "version")) {
		if (!str_is(value->text, VERSION))
			report(&saved->reporter, CODE_ERR_VALIDATE, origin_of(value),
			       "the profile has version '%.*s', and this picket reads version " VERSION,
			       SHOW(value->text));
	} else if (str_is(key->text, "files") || str_is(key->text, "network")) {
		if (value->kind != NODE_NULL &&
		    expect_kind(&saved->reporter, value, NODE_MAPPING, key->text.data))
			for (size_t i = 0; i < value->children.count; i += 2)
				take_list(saved, key->text.data, value->children.items[i],
					  value->children.items[i + 1]);
	} else if (!str_is(key->text, "extends") || !str_is(value->text, PROFILE_NONE)) {
		refuse_key(saved, key, key->text.data);
	}
}

static int parse(struct saved *saved, struct str bytes)
{
	size_t guessed;
	size_t weight = 0;
	const struct source *source = without_tabs(
		saved->arena, source_new(saved->arena, saved->path, bytes, &guessed), 0, &saved->reporter);
	const struct node *documents = documents_read(saved->arena, source, &weight, &saved->reporter);

	for (size_t at = 0; documents && at < documents->children.count; at++) {
		const struct node *root = documents->children.items[at];

		if (root->kind != NODE_NULL && expect_kind(&saved->reporter, root, NODE_MAPPING, "a profile"))
			for (size_t i = 0; i < root->children.count; i += 2)
				take_key(saved, root->children.items[i], root->children.items[i + 1]);
	}
	return saved->reporter.errors ? -EINVAL : 0;
}

static int complain(struct saved *saved, const char *why)
{
	diagnose(saved->reporter.out, CODE_ERR_FILE_READ, &(struct location){ .file = saved->path },
		 "cannot read the saved entries: %s; --no-saved leaves them out", why);
	return -EINVAL;
}

/* -ENOENT if there is none, and else -EINVAL after adding an error. The caller acts as the user. */
static int read_saved(struct saved *saved, const struct run_user *user)
{
	AUTO(buf_free) struct buf text = { 0 };
	struct stat status;

	if (lstat(saved->path, &status) < 0)
		return errno == ENOENT || errno == ENOTDIR || errno == EACCES
			       ? -ENOENT
			       : complain(saved, strerror(errno));
	if (resolve_links(NULL, saved->arena, saved->path).links.count)
		return complain(saved, "a symbolic link is on the way");
	if (!S_ISREG(status.st_mode) || status.st_nlink > 1)
		return complain(saved, "it is no regular file with one name");
	if (status.st_uid != user->uid || status.st_mode & S_IWOTH)
		return complain(saved, "another user may change it");

	const int err = buf_add_file(&text, saved->path, LIMIT_FILE_BYTES);

	return err < 0 ? complain(saved, strerror(-err)) : parse(saved, buf_str(&text));
}

const char *saved_extras_load(struct profile_request *request, const char *name, struct arena *arena,
			      struct diagnostics *diagnostics)
{
	AUTO(guise_drop) struct guise guise = { 0 };
	const struct run_user *user = &request->context.user;

	/* Whoever cannot act as that user, as in `check --user`, cannot read its files either. */
	if (!name || guise_wear(&guise, user) < 0)
		return NULL;

	struct saved saved = { .arena = arena,
			       .path = path_of(user, name, arena),
			       .reporter.out = diagnostics };

	if (read_saved(&saved, user) < 0)
		return NULL;
	VEC_EACH(item, &saved.items)
		VEC_PUSH(arena, &request->additions, *item);
	return saved.path;
}

static void render(const struct saved *saved, const struct profile_request *request, struct buf *out)
{
	const char *section = "";

	buf_add_text(
		out,
		"# Saved by 'picket allow --save', which rewrites this file. Its entries may be changed or removed.\n"
		"# Workspace: ");
	buf_add_escaped(out, str_of(request->context.workspace));
	VEC_EACH(name, &request->names) {
		buf_add_text(out, "\n# Profile: ");
		buf_add_escaped(out, str_of(*name));
	}
	buf_add_text(out, "\nversion: " VERSION "\nextends: " PROFILE_NONE "\n");
	for (enum extra_kind kind = 0; kind < EXTRA_KINDS; kind++) {
		const char *key = extra_key(kind);
		const size_t dot = strcspn(key, ".");
		size_t written = 0;

		VEC_EACH(addition, &saved->items) {
			if (strcmp(addition->item.key, key) != 0)
				continue;
			if (strncmp(section, key, dot) != 0)
				buf_printf(out, "%.*s:\n", (int)dot, key);
			section = key;
			if (!written++)
				buf_printf(out, "  %s:\n", key + dot + 1);
			buf_add_text(out, "    - \"");
			buf_add_escaped(out, str_of(addition->item.text));
			buf_add_text(out, "\"\n");
		}
	}
}

static bool has_item(const addition_list *items, struct profile_flag wanted)
{
	VEC_EACH(addition, items)
		if (strcmp(addition->item.key, wanted.key) == 0 &&
		    strcmp(addition->item.text, wanted.text) == 0)
			return true;
	return false;
}

/* A file that the next run could not read, or would read otherwise, is never written. */
static int check_text(const struct saved *saved, struct str text)
{
	struct saved again = { .arena = saved->arena,
			       .path = saved->path,
			       .reporter.out = saved->reporter.out };

	if (parse(&again, text) < 0)
		return -EINVAL;
	VEC_EACH(addition, &saved->items)
		if (!has_item(&again.items, addition->item))
			return -EILSEQ;
	return 0;
}

/* Two runs in one workspace may save at once. */
static int lock(int folder)
{
	const int64_t deadline = monotonic_ms() + LOCK_PATIENCE_MS;

	while (flock(folder, LOCK_EX | LOCK_NB) < 0 && errno == EWOULDBLOCK) {
		if (!ms_until(deadline))
			return -EBUSY;
		poll(NULL, 0, LOCK_RETRY_MS);
	}
	return 0;
}

static int replace_file(int folder, const char *name, struct str text, struct arena *arena)
{
	const char *draft = arena_printf(arena, ".new-%08x", arc4random());
	AUTO(close_fd) int fd = openat(folder, draft, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
	int err = fd < 0 ? -errno : write_all(fd, text);

	if (!err && (fsync(fd) < 0 || renameat(folder, draft, folder, name) < 0))
		err = -errno;
	if (err < 0 && fd >= 0)
		unlinkat(folder, draft, 0);
	return err;
}

int saved_extras_add(const struct profile_request *request, const char *name, const struct extra *extras,
		     size_t count, struct arena *arena, const char **words)
{
	const struct run_user *user = &request->context.user;
	AUTO(diagnostics_free) struct diagnostics diagnostics = { 0 };
	AUTO(buf_free) struct buf text = { 0 };
	AUTO(close_fd) int folder = lasting_open(user, FOLDER);
	AUTO(guise_drop) struct guise guise = { 0 };
	int err = guise_wear(&guise, user);
	struct saved saved = { .arena = arena,
			       .path = path_of(user, name, arena),
			       .reporter.out = &diagnostics };

	if (!err)
		err = folder < 0 ? folder : lock(folder);
	if (!err && read_saved(&saved, user) == -EINVAL)
		err = -EINVAL;
	for (size_t i = 0; !err && i < count; i++)
		if (!has_item(&saved.items, extra_item(extras[i], arena)))
			VEC_PUSH(arena, &saved.items, { .item = extra_item(extras[i], arena) });
	render(&saved, request, &text);
	if (!err)
		err = check_text(&saved, buf_str(&text));
	if (!err)
		err = replace_file(folder, name, buf_str(&text), arena);
	*words = err < 0 ? arena_printf(arena, "%s: %s", saved.path, strerror(-err)) : saved.path;
	VEC_EACH(diagnostic, &diagnostics.list)
		if (diagnostic->severity == SEVERITY_ERROR)
			*words = arena_printf(arena, "%s:%u: %s", saved.path, diagnostic->where.line,
					      diagnostic->message);
	return err;
}
