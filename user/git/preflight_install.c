/* The preflight's files in the private folder. */
#include "base/log.h"
#include "compile/policy.h"
#include "git/preflight.h"
#include "git/repository.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/stat.h>

#define LISTS "lists"

enum {
	LISTS_VERSION = 1,
	LISTS_BYTES_MOST = 64 << 20,
	LIST_OPENED = PATH_LISTS,
	LIST_HOLES = PATH_LISTS + 1, /* of the last entry of PATHS_DENY */
};

/* The file is a head, the workspace with a NUL, and then each record with its path and a NUL. */
struct head {
	uint32_t version, file_permits, confining;
};

struct record {
	uint8_t list, opener, is_glob, is_file, is_builtin;
};

static const char bash_env[] = "case $PATH in \"${BASH_SOURCE%/*}\":* | *:\"${BASH_SOURCE%/*}\":*) ;;\n"
			       "*) PATH=${BASH_SOURCE%/*}:$PATH ;;\n"
			       "esac\n";

const char *preflight_program(struct arena *arena)
{
	AUTO(free_text) char *path = realpath("/proc/self/exe", NULL);

	return path ? arena_str(arena, str_of(path)).data : NULL;
}

static void add_text(struct buf *out, const char *text)
{
	buf_add(out, text, strlen(text) + 1);
}

static void add_entries(struct buf *out, const struct path_list *list, uint8_t number)
{
	const struct record head_of_hole = { .list = LIST_HOLES };

	VEC_EACH(entry, &list->entries) {
		const struct record record = { number, (uint8_t)entry->opener, entry->is_glob, entry->is_file,
					       entry->origin.is_builtin };

		buf_add_str(out, KEY_OF(record));
		add_text(out, entry->path);
		VEC_EACH(hole, &entry->holes) {
			buf_add_str(out, KEY_OF(head_of_hole));
			add_text(out, *hole);
		}
	}
}

static void write_lists(const struct profile *profile, struct buf *out)
{
	struct head head = { .version = LISTS_VERSION, .file_permits = profile->file_permits };

	for (size_t list = 0; list < PATH_LISTS; list++)
		head.confining |= (uint32_t)profile->paths[list].confines << list;
	buf_add_str(out, KEY_OF(head));
	add_text(out, profile->workspace ?: "");
	for (size_t list = 0; list < PATH_LISTS; list++)
		add_entries(out, &profile->paths[list], (uint8_t)list);
	add_entries(out, &profile->opened, LIST_OPENED);
}

bool preflight_read_lists(struct profile *profile, const char *folder)
{
	AUTO(buf_free) struct buf file = { 0 };
	struct arena *arena = &profile->arena;
	struct path_list *denied = &profile->paths[PATHS_DENY];
	struct head head;
	struct record record;

	if (buf_add_file(&file, arena_printf(arena, "%s/" LISTS, folder), LISTS_BYTES_MOST) < 0 ||
	    file.len <= sizeof(head))
		return false;

	const char *at = arena_copy(arena, file.data, file.len);
	const char *const end = at + file.len;

	memcpy(&head, at, sizeof(head));
	profile->file_permits = head.file_permits;
	profile->workspace = at + sizeof(head);
	for (size_t list = 0; list < PATH_LISTS; list++)
		profile->paths[list].confines = head.confining >> list & 1;
	for (at = strchr(profile->workspace, 0) + 1; end - at > (ptrdiff_t)sizeof(record);
	     at = strchr(at, 0) + 1) {
		memcpy(&record, at, sizeof(record));
		at += sizeof(record);
		if (record.list == LIST_HOLES && denied->entries.count) {
			VEC_PUSH(arena, &denied->entries.items[denied->entries.count - 1].holes, at);
			continue;
		}
		if (record.list > LIST_OPENED || record.opener >= FILE_PERMITS)
			return false;

		struct path_list *list =
			record.list == LIST_OPENED ? &profile->opened : &profile->paths[record.list];

		VEC_PUSH(arena, &list->entries,
			 { .origin = { .text = at, .is_builtin = record.is_builtin },
			   .path = at,
			   .is_glob = record.is_glob,
			   .is_file = record.is_file,
			   .opener = record.opener });
	}
	return head.version == LISTS_VERSION && at == end;
}

static int put_file(int folder, const char *name, struct str text)
{
	AUTO(close_fd) int file = openat(folder, name, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0644);

	return file < 0 || fchmod(file, 0644) < 0 ? -errno : write_all(file, text);
}

/* The private folder is the user's already, so no link in it is followed. */
static int install(const struct profile *profile)
{
	AUTO(buf_free) struct buf lists = { 0 };
	AUTO(close_fd) int tmp = open(profile->tmp, O_PATH | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);

	/* A nested run has its lasting folders there already. */
	if (tmp < 0 || (mkdirat(tmp, PREFLIGHT_FOLDER, 0755) < 0 && errno != EEXIST))
		return -errno;

	const struct run_user *user = &profile->privileges.user;
	AUTO(close_fd) int folder = openat(tmp, PREFLIGHT_FOLDER, O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);

	if (folder < 0 || fchmod(folder, 0755) < 0 ||
	    (user->differs && fchown(folder, user->uid, user->gid) < 0))
		return -errno;
	write_lists(profile, &lists);

	int err = put_file(folder, LISTS, buf_str(&lists));

	if (!err)
		err = put_file(folder, PREFLIGHT_BASH_ENV, str_of(bash_env));
	return err ?: symlinkat(profile->preflight, folder, "git") < 0 ? -errno : 0;
}

/* The preflight's own start would use up a budget, or need an approval of its own. */
static const struct rule *rule_counting_programs(const struct policy *rules)
{
	VEC_EACH(plan, &rules->plans) {
		const struct response *response = &plan->rule->response;

		if (plan->conditions[EVENT_EXEC] && (response->after || response->action == ACTION_ASK))
			return plan->rule;
	}
	return NULL;
}

void preflight_install(const struct profile *profile, const struct policy *rules)
{
	const struct rule *counting = rule_counting_programs(rules);

	if (!profile->preflight)
		return;
	if (counting) {
		log_line(
			"a refusal may stop git halfway: it has no preflight, since the rule \"%s\" counts or asks about programs",
			counting->name);
		return;
	}

	const int err = install(profile);

	if (err < 0)
		log_errno(err, "a refusal may stop git halfway: cannot put its preflight in %s",
			  profile->tmp);
}
