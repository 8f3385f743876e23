#include "policy/widening.h"

#include "base/escape.h"
#include "base/mountinfo.h"
#include "compile/file_verdict.h"
#include "compile/path_entries.h"
#include "lang/permits.h"

#include <sys/stat.h>

/* A push then makes a copy, and leaves the items that are in force alone. */
#define BORROW(vec) ((vec)->room = (vec)->count)

void widening_begin(struct widening *widening, const struct profile *in_force,
		    const struct profile_request *request)
{
	struct profile *profile = &widening->profile;

	*widening = (struct widening){ .profile = *in_force, .request = request };
	profile->arena = (struct arena){ 0 };
	for (enum path_list_kind list = 0; list < PATH_LISTS; list++)
		BORROW(&profile->paths[list].entries);
	BORROW(&profile->opened.entries);
	BORROW(&profile->network.allow);
	BORROW(&profile->network.listen);
}

void widening_free(struct widening *widening)
{
	profile_free(&widening->plain);
	diagnostics_free(&widening->plain_warnings);
	profile_free(&widening->profile);
}

static const char *kept(struct profile *profile, const char *text)
{
	return text ? arena_printf(&profile->arena, "%s", text) : NULL;
}

static struct entry_origin kept_origin(struct profile *profile, struct entry_origin origin)
{
	return (struct entry_origin){ .text = kept(profile, origin.text),
				      .where = { .file = kept(profile, origin.where.file),
						 .line = origin.where.line },
				      .is_builtin = origin.is_builtin };
}

static void add_path(struct profile *profile, struct path_list *list, const struct path_entry *entry)
{
	VEC_PUSH(&profile->arena, &list->entries,
		 { .origin = kept_origin(profile, entry->origin),
		   .path = kept(profile, entry->path),
		   .is_glob = entry->is_glob,
		   .is_file = entry->is_file,
		   .opener = entry->opener });
}

/* NULL, or the first error. */
static const char *load(struct widening *widening, const struct extra *extra, struct profile *into,
			struct diagnostics *diagnostics)
{
	AUTO(arena_free) struct arena arena = { 0 };
	struct profile_request request = *widening->request;

	BORROW(&request.additions);
	if (extra)
		VEC_PUSH(&arena, &request.additions, { .item = extra_item(*extra, &arena) });
	if (profile_load(into, &request, diagnostics) == 0)
		return NULL;
	VEC_EACH(diagnostic, &diagnostics->list)
		if (diagnostic->severity == SEVERITY_ERROR)
			return kept(&widening->profile, diagnostic->message);
	return "the profile no longer loads";
}

static bool could_have_planted(const struct profile *profile, const char *link)
{
	struct stat status;

	if (profile->paths[PATHS_WRITE].confines)
		return path_list_find(&profile->paths[PATHS_WRITE], link);
	return lstat(link, &status) < 0 || status.st_uid == profile->privileges.user.uid;
}

/* NULL once the path is the real one. */
static const char *make_real(struct profile *profile, struct extra *extra)
{
	struct arena *arena = &profile->arena;

	if (*extra->text != '/')
		return "is no absolute path";

	const struct resolved real = resolve_links(NULL, arena, extra->text);

	if (real.is_per_process)
		return "leads through /proc/self, which differs for each process";
	VEC_EACH(link, &real.links)
		if (could_have_planted(profile, *link))
			return arena_printf(
				arena,
				"leads to %s by the link %s, which the sandbox could have planted; name that path if it is meant",
				real.path, *link);
	extra->text = real.path;
	return NULL;
}

static bool is_printable(const char *text)
{
	AUTO(buf_free) struct buf shown = { 0 };

	buf_add_printable(&shown, str_of(text));
	return str_is(buf_str(&shown), text);
}

static const char *naming(const struct path_entry *entry, enum path_list_kind list, struct arena *arena)
{
	return arena_printf(arena, "'%s' of %s in %s", entry->origin.text, path_list_key(list),
			    entry->origin.where.file);
}

static const enum path_list_kind winners[] = { PATHS_DENY, PATHS_PROTECTED, PATHS_READ_ONLY };

static const char *defeat_of(struct profile *profile, struct extra extra)
{
	const enum deed deed = extra.kind == EXTRA_WRITE ? DEED_WRITE : DEED_READ;

	for (size_t i = 0; i < ARRAY_SIZE(winners); i++)
		if (list_refuses(profile, winners[i], deed, extra.text))
			return arena_printf(&profile->arena, "stays refused, since %s wins",
					    naming(path_list_find(&profile->paths[winners[i]], extra.text),
						   winners[i], &profile->arena));
	return NULL;
}

static const char *defeat_below(struct profile *profile, struct extra extra)
{
	for (size_t i = 0; i < (extra.kind == EXTRA_WRITE ? ARRAY_SIZE(winners) : 1); i++)
		VEC_EACH(entry, &profile->paths[winners[i]].entries)
			if (path_within(entry->path, extra.text))
				return arena_printf(&profile->arena,
						    "what is denied or protected in it stays so, such as %s",
						    naming(entry, winners[i], &profile->arena));
	return NULL;
}

static bool has_path(const struct path_list *list, const struct path_entry *wanted)
{
	VEC_EACH(entry, &list->entries)
		if (entry->is_glob == wanted->is_glob && entry->is_file == wanted->is_file &&
		    strcmp(entry->path, wanted->path) == 0)
			return true;
	return false;
}

/* A new place can bring protections of its own. NULL unless they would take the workspace away. */
static const char *add_protections(struct widening *widening, const struct profile *loaded)
{
	struct profile *profile = &widening->profile;

	for (size_t i = 0; i < ARRAY_SIZE(winners); i++) {
		VEC_EACH(entry, &loaded->paths[winners[i]].entries) {
			if (has_path(&widening->plain.paths[winners[i]], entry) ||
			    has_path(&profile->paths[winners[i]], entry))
				continue;
			if (profile->workspace && path_entry_covers(entry, profile->workspace))
				return arena_printf(&profile->arena, "would put the workspace under %s",
						    naming(entry, winners[i], &profile->arena));
			add_path(profile, &profile->paths[winners[i]], entry);
		}
	}
	/* What a permit leaves to git is still shut to other programs. */
	VEC_EACH(entry, &loaded->opened.entries) {
		if (has_path(&widening->plain.opened, entry) || has_path(&profile->opened, entry))
			continue;
		if (opens_only_to_git(loaded) && profile->workspace &&
		    path_entry_covers(entry, profile->workspace))
			return arena_printf(&profile->arena, "would put the workspace under %s",
					    naming(entry, PATHS_PROTECTED, &profile->arena));
		add_path(profile, &profile->opened, entry);
	}
	return NULL;
}

static bool is_open(const struct profile *profile, struct extra extra)
{
	if (extra.kind == EXTRA_SOCKET)
		return has_path(&profile->paths[PATHS_SOCKETS], &(struct path_entry){ .path = extra.text });
	return !list_refuses(profile, PATHS_READ, DEED_READ, extra.text) &&
	       (extra.kind == EXTRA_READ || !list_refuses(profile, PATHS_WRITE, DEED_WRITE, extra.text));
}

static bool is_needless(const struct profile *profile, enum extra_kind kind)
{
	if (kind == EXTRA_SOCKET)
		return !(profile->refused & BASELINE_BIT(BASELINE_OUTSIDE_SOCKETS));
	if (extra_list(kind) == PATH_LISTS)
		return !profile->network.confines;
	return !profile->paths[extra_list(kind)].confines && !profile->paths[PATHS_READ].confines;
}

static enum extra_fate add_place(struct widening *widening, const struct profile *loaded, struct extra extra,
				 const char **remark)
{
	struct profile *profile = &widening->profile;
	const bool is_file = extra.kind != EXTRA_SOCKET;
	const struct path_entry entry = { .origin = { .text = extra.text, .where.file = "picket allow" },
					  .path = extra.text };

	*remark = has_path(&loaded->paths[extra_list(extra.kind)], &entry) ? add_protections(widening, loaded)
									   : "has become a link just now";
	if (!*remark && is_file)
		*remark = defeat_of(profile, extra);
	if (*remark)
		return EXTRA_REFUSED;
	*remark = is_file ? defeat_below(profile, extra) : NULL;
	if (is_needless(profile, extra.kind))
		return EXTRA_NEEDLESS;
	if (is_open(profile, extra))
		return EXTRA_PRESENT;
	add_path(profile, &profile->paths[extra_list(extra.kind)], &entry);
	return EXTRA_ADDED;
}

static bool has_endpoint(const net_entries *entries, const struct net_entry *wanted)
{
	VEC_EACH(entry, entries)
		if (entry->host == wanted->host && strcmp(entry->name ?: "", wanted->name ?: "") == 0 &&
		    memcmp(entry->address, wanted->address, sizeof(entry->address)) == 0 &&
		    entry->prefix == wanted->prefix && entry->first_port <= wanted->first_port &&
		    entry->last_port >= wanted->last_port && !(wanted->transports & ~entry->transports) &&
		    entry->is_private >= wanted->is_private)
			return true;
	return false;
}

/* An item may come to several entries, as localhost does. */
static enum extra_fate add_endpoints(struct profile *profile, net_entries *entries, const net_entries *loaded,
				     const char *flag)
{
	enum extra_fate fate = EXTRA_PRESENT;

	VEC_EACH(entry, loaded) {
		if (entry->origin.where.line || strcmp(entry->origin.where.file, flag) != 0 ||
		    has_endpoint(entries, entry))
			continue;

		struct net_entry copy = *entry;

		copy.origin = kept_origin(profile, entry->origin);
		copy.origin.where.file = "picket allow";
		copy.name = kept(profile, entry->name);
		VEC_PUSH(&profile->arena, entries, copy);
		fate = EXTRA_ADDED;
	}
	return fate;
}

/* What a start with the entry would say, and one without it would not; or NULL. */
static const char *new_warning(const struct widening *widening, const struct diagnostics *warnings)
{
	VEC_EACH(warning, &warnings->list) {
		bool is_old = false;

		VEC_EACH(old, &widening->plain_warnings.list)
			is_old |= strcmp(old->message, warning->message) == 0;
		if (!is_old)
			return warning->message;
	}
	return NULL;
}

static const char *fault_of(struct profile *profile, struct extra *extra)
{
	const bool is_path =
		extra_list(extra->kind) != PATH_LISTS && (extra->kind != EXTRA_SOCKET || *extra->text != '@');
	const char *fault = is_path ? make_real(profile, extra) : NULL;

	return fault ?: is_printable(extra->text) ? NULL : "has a control character, or is not UTF-8";
}

struct extra_verdict widening_add(struct widening *widening, struct extra extra)
{
	AUTO(profile_free) struct profile loaded = { 0 };
	AUTO(diagnostics_free) struct diagnostics warnings = { 0 };
	struct profile *profile = &widening->profile;
	struct extra_verdict verdict = { { extra.kind, kept(profile, extra.text) }, EXTRA_REFUSED, NULL };
	const char *flag = extra_flag(extra.kind);
	const char *fault = fault_of(profile, &verdict.extra);

	if (!fault && !widening->has_plain) {
		verdict.remark = load(widening, NULL, &widening->plain, &widening->plain_warnings);
		widening->has_plain = true;
	}
	if (!fault && !verdict.remark)
		verdict.remark = load(widening, &verdict.extra, &loaded, &warnings);
	if (verdict.remark)
		return verdict;
	if (fault)
		verdict.remark = fault;
	else if (extra_list(extra.kind) != PATH_LISTS)
		verdict.fate = add_place(widening, &loaded, verdict.extra, &verdict.remark);
	else if (is_needless(profile, extra.kind))
		verdict.fate = EXTRA_NEEDLESS;
	else if (extra.kind == EXTRA_NET)
		verdict.fate = add_endpoints(profile, &profile->network.allow, &loaded.network.allow, flag);
	else
		verdict.fate = add_endpoints(profile, &profile->network.listen, &loaded.network.listen, flag);
	if (verdict.fate == EXTRA_ADDED && extra.kind == EXTRA_NET) {
		verdict.remark = new_warning(widening, &warnings);
		profile->network.proxy.is_bypassed |= loaded.network.proxy.is_bypassed;
	}
	if (verdict.remark)
		verdict.remark = arena_printf(&profile->arena, "%s '%s'%s %s", flag, verdict.extra.text,
					      verdict.fate == EXTRA_REFUSED ? "" : ":", verdict.remark);
	return verdict;
}
