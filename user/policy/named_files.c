#include "policy/named_files.h"

#include "base/log.h"
#include "compile/walk.h"
#include "delegate/rights.h"
#include "sandbox/folder.h"

#include <fcntl.h>
#include <fnmatch.h>
#include <linux/openat2.h>
#include <sys/stat.h>
#include <sys/syscall.h>

struct choice {
	struct arena *arena;
	enum event_kind kind;
	named_places places;
	struct table chosen[OP_PMATCH + 1][2]; /* constants, by the operator and whether they are folders */
	struct table met;		       /* their arrays, which many tests share */
};

/* No real path has an empty name or dots for one, so such a constant matches nothing. */
static bool is_tidy(const char *path)
{
	if (strcmp(path, "/") == 0)
		return true;
	while (*path == '/') {
		const struct str name = { path + 1, (size_t)(strchrnul(path + 1, '/') - path - 1) };

		if (!name.len || str_is(name, ".") || str_is(name, ".."))
			return false;
		path += 1 + name.len;
	}
	return !*path;
}

/* All that starts with the first `len` bytes of an absolute path. */
static struct named_place place_starting(struct arena *arena, struct str text, size_t len)
{
	const size_t slash = (size_t)((const char *)memrchr(text.data, '/', len) - text.data);

	return (struct named_place){
		.path = arena_str(arena, str_slice(text, 0, slash ? slash : 1)).data,
		.coverage = COVERS_TREE,
		.stem = slash + 1 < len ? arena_str(arena, str_slice(text, slash + 1, len)).data : NULL,
	};
}

/* Its path is NULL if the operator names no place. */
static struct named_place place_of(struct arena *arena, struct str text, enum op op, bool is_folder)
{
	const bool is_glob = op == OP_GLOB || op == OP_IGLOB;
	const size_t plain = is_glob || op == OP_PMATCH ? strcspn(text.data, "*?[\\") : text.len;

	if (op == OP_STARTSWITH)
		return place_starting(arena, text, text.len);
	if (plain < text.len) {
		struct named_place place = place_starting(arena, text, plain);

		place.glob = op == OP_GLOB ? text.data : NULL;
		return place;
	}
	if (op == OP_PMATCH) {
		while (text.len > 1 && text.data[text.len - 1] == '/')
			text.len--;
		return (struct named_place){ .path = arena_str(arena, text).data, .coverage = COVERS_TREE };
	}
	if (is_glob || op == OP_EQ || op == OP_NE || op == OP_IN || op == OP_INTERSECTS)
		return (struct named_place){ .path = text.data,
					     .coverage = is_folder ? COVERS_CHILDREN : COVERS_ITSELF };
	return (struct named_place){ 0 };
}

/* Whether it is the path of what the event acts on, and not of who acts. */
static bool names_object(const struct supply *supply, enum event_kind kind)
{
	if (!supplies_real_path(supply, kind) || supply->source == TEXT_CWD)
		return false;
	return supply->source != TEXT_EXEPATH || (kind == EVENT_EXEC && supply->depth == 0);
}

static void choose_places(const struct test *test, bool wanted, void *context)
{
	struct choice *choice = context;
	struct arena *arena = choice->arena;
	const struct operand *subject = test->left;

	while (subject->kind == OPERAND_TOLOWER || subject->kind == OPERAND_TOUPPER)
		subject = subject->args.items[0];
	if (subject->kind != OPERAND_FIELD || wanted == (test->op == OP_NE))
		return;

	const struct supply supply = supply_of(&subject->field, choice->kind);
	const bool is_folder = supply.source == TEXT_DIRECTORY;

	if (!names_object(&supply, choice->kind))
		return;

	const uintptr_t key[] = { (uintptr_t)test->constants.items, test->constants.count, test->op,
				  is_folder };
	void **met = table_slot(arena, &choice->met, KEY_OF(key));

	if (*met)
		return;
	*met = choice;
	VEC_EACH(constant, &test->constants) {
		const struct str text = constant->value.text;
		void **chosen = table_slot(arena, &choice->chosen[test->op][is_folder], text);

		if (*chosen || text.data[0] != '/')
			continue;
		*chosen = choice;

		const struct named_place place = place_of(arena, text, test->op, is_folder);

		if (place.path && is_tidy(place.path))
			VEC_PUSH(arena, &choice->places, place);
	}
}

named_places named_places_of(const struct policy *policy, struct arena *arena)
{
	struct choice choice = { .arena = arena };

	VEC_EACH(plan, &policy->plans) {
		VEC_EACH(kind, &plan->kinds) {
			choice.kind = *kind;
			if (plan->rule->enabled && plan_enforces(plan, *kind))
				each_test(plan->conditions[*kind], choose_places, &choice);
		}
	}
	return choice.places;
}

struct pending_folder {
	struct named_place place;
	uint64_t mount; /* on which it must lie */
};

struct scanner {
	struct arena *arena;
	const struct file_scan *scan;
	size_t entries;
	VEC(struct pending_folder) queue;
};

/* A path through a symbolic link is not a real one, and O_PATH sets off no automount at the last name. */
static int open_real(int at, const char *path, uint64_t resolve)
{
	const struct open_how how = { .flags = O_PATH | O_CLOEXEC, .resolve = RESOLVE_NO_SYMLINKS | resolve };

	return (int)syscall(SYS_openat2, at, path, &how, sizeof(how));
}

static bool describe(int at, const char *name, struct statx *status)
{
	return statx(at, name, AT_EMPTY_PATH | AT_SYMLINK_NOFOLLOW | AT_NO_AUTOMOUNT | AT_STATX_DONT_SYNC,
		     STATX_TYPE | STATX_NLINK | STATX_MNT_ID, status) == 0;
}

static bool is_wanted(const struct scanner *scanner, const struct statx *status)
{
	return !scanner->scan->only_linked || (!S_ISDIR(status->stx_mode) && status->stx_nlink > 1);
}

static bool may_list(const struct named_place *place)
{
	return place->coverage != COVERS_ITSELF && !path_within(place->path, "/dev") &&
	       (place->stem || strcmp(place->path, "/") != 0);
}

static void take_place(struct scanner *scanner, const struct named_place *place)
{
	if (path_within(place->path, "/proc") || path_within(place->path, "/sys"))
		return;

	AUTO(close_fd) int fd = open_real(AT_FDCWD, place->path, 0);
	struct statx status;

	if (fd < 0 || !describe(fd, "", &status))
		return;
	if (!place->stem && strcmp(place->path, "/") != 0 && is_wanted(scanner, &status))
		scanner->scan->visit(fd, place->path, scanner->scan->context);
	if (S_ISDIR(status.stx_mode) && may_list(place))
		VEC_PUSH(scanner->arena, &scanner->queue,
			 (struct pending_folder){ *place, status.stx_mnt_id });
}

static void take_entry(struct scanner *scanner, const struct pending_folder *folder, int at, const char *name)
{
	const struct named_place *place = &folder->place;
	const struct named_place below = {
		.path = arena_printf(scanner->arena, "%s/%s", place->path[1] ? place->path : "", name),
		.coverage = place->coverage,
		.glob = place->glob,
	};
	struct statx status;

	if (place->stem) {
		take_place(scanner, &below);
		return;
	}
	if (!describe(at, name, &status) || status.stx_mnt_id != folder->mount)
		return;
	if (S_ISDIR(status.stx_mode)) {
		if (place->coverage == COVERS_TREE)
			VEC_PUSH(scanner->arena, &scanner->queue,
				 (struct pending_folder){ below, folder->mount });
		return;
	}
	if (!is_wanted(scanner, &status) ||
	    (place->glob && fnmatch(place->glob, below.path, FNM_LEADING_DIR) != 0))
		return;

	AUTO(close_fd) int fd = open_real(at, name, RESOLVE_NO_XDEV);

	if (fd >= 0)
		scanner->scan->visit(fd, below.path, scanner->scan->context);
}

/* False if the entries ran out. */
static bool list_folder(struct scanner *scanner, const struct pending_folder *folder)
{
	const char *stem = folder->place.stem;
	AUTO(close_fd) int fd = open_real(AT_FDCWD, folder->place.path, 0);
	AUTO(folder_close) DIR *list = fd < 0 ? NULL : folder_list(fd, ".");

	for (const struct dirent *entry; list && (entry = readdir(list));) {
		const char *name = entry->d_name;

		if (strcmp(name, ".") == 0 || strcmp(name, "..") == 0 ||
		    (stem && !str_starts(str_of(name), str_of(stem))))
			continue;
		if (scanner->entries++ == scanner->scan->entries_most)
			return false;
		take_entry(scanner, folder, fd, name);
	}
	return true;
}

const char *scan_places(const named_places *places, const struct file_scan *scan, struct arena *arena)
{
	struct scanner scanner = { .arena = arena, .scan = scan };

	VEC_EACH(place, places)
		take_place(&scanner, place);
	for (size_t next = 0; next < scanner.queue.count; next++) {
		const struct pending_folder folder = scanner.queue.items[next];

		if (!list_folder(&scanner, &folder))
			return folder.place.path;
	}
	return NULL;
}

struct destination {
	struct homes *homes;
	struct guard *guard;
};

static void give_home(int fd, const char *path, void *context)
{
	const struct destination *to = context;

	homes_add_file(to->homes, to->guard, fd, path);
}

void follow_named_files(struct homes *homes, struct guard *guard, const struct policy *const *policies,
			size_t count)
{
	follow_named_files_for(NULL, homes, guard, policies, count);
}

void follow_named_files_for(const struct caller *caller, struct homes *homes, struct guard *guard,
			    const struct policy *const *policies, size_t count)
{
	AUTO(arena_free) struct arena arena = { 0 };
	named_places places = { 0 };
	uint32_t enforced = 0;

	for (size_t i = 0; i < count; i++) {
		const named_places named = named_places_of(policies[i], &arena);

		enforced |= policies[i]->enforced;
		VEC_EACH(place, &named)
			VEC_PUSH(&arena, &places, *place);
	}
	if (!(enforced & (EVENTS_OPEN | EVENT_BIT(EVENT_EXEC) | EVENT_BIT(EVENT_CALL))))
		return;

	/* Hooks refuse a new link or a rename, so there only the links that exist already matter. */
	const struct file_scan scan = {
		.only_linked = guard->backend != BACKEND_TRACEPOINT,
		.entries_most = SCANNED_ENTRIES_MOST,
		.visit = give_home,
		.context = &(struct destination){ homes, guard },
	};

	homes_add_mounts(homes, guard);
	rights_borrow(caller);

	const char *last = scan_places(&places, &scan, &arena);

	rights_return(caller);
	if (last)
		log_line(
			"enforced rules name folders with over %d entries; from %s on, their files are not followed %s",
			SCANNED_ENTRIES_MOST, last,
			scan.only_linked ? "to hard links that exist already" : "through links and renames");
	homes_tell(homes);
}
