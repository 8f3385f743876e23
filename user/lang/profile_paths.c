/* Reads the items of the lists of files, programs and Unix sockets. */
#include "lang/ascii.h"
#include "lang/profile_listing.h"

#include <sys/un.h>

#define ANYWHERE "/**/"

static bool exists(const struct listing *listing, const char *path)
{
	return view_has(listing->reading->context->container_files, path);
}

static const char *unquoted(struct arena *arena, struct str pattern)
{
	char *text = NEW_ARRAY(arena, char, pattern.len + 1);

	for (size_t i = 0, len = 0; i < pattern.len; i++) {
		i += pattern.data[i] == '\\' && i + 1 < pattern.len;
		text[len++] = pattern.data[i];
	}
	return text;
}

/* The first of `set` that is not quoted, or the end. */
static size_t find_unquoted(struct str pattern, const char *set)
{
	size_t at = 0;

	while (at < pattern.len && !is_one_of(pattern.data[at], set))
		at += pattern.data[at] == '\\' ? 2 : 1;
	return MIN(at, pattern.len);
}

/* NULL if one name of a pattern is sound. */
static const char *fault_of_name(struct str name)
{
	if (str_is(name, ".."))
		return "has '..' after a wildcard";
	for (size_t at = 0; at < name.len; at++) {
		const char *here = name.data + at;

		if (*here == '\\' && ++at == name.len)
			return "has a '\\' that quotes nothing";
		if (*here == '*' && at + 1 < name.len && here[1] == '*' && name.len > 2)
			return "has '**' within a name; it stands alone between slashes, as in **/*.pem";
		if (*here != '[')
			continue;
		at += 1 + is_one_of(here[1], "!^");
		if (at < name.len)
			at += name.data[at] == ']';
		if (at < name.len)
			at += find_unquoted(str_slice(name, at, name.len), "]");
		if (at >= name.len)
			return "has a '[' that is not closed; \\[ is the character itself";
	}
	return NULL;
}

/* The names from the first wildcard on, each after a slash. A last `**` says no more than the entry does. */
static bool tidy_wild(struct listing *listing, const char *rest, struct buf *out)
{
	bool after_any = false;

	while (*rest) {
		const struct str name = { rest, strcspn(rest, "/") };
		const char *fault = fault_of_name(name);

		rest += name.len + strspn(rest + name.len, "/");
		if (fault)
			return complain(listing->reading, listing->item, CODE_ERR_VALIDATE, "%s", fault);
		if (!name.len || str_is(name, "."))
			continue;
		if (!str_is(name, "**"))
			buf_printf(out, "%s/%.*s", after_any ? "/**" : "", (int)name.len, name.data);
		after_any = str_is(name, "**");
	}
	return true;
}

static void add_pattern(struct listing *listing, struct str pattern)
{
	const char *literal = unquoted(&listing->scratch, pattern);
	size_t fixed = find_unquoted(pattern, "*?[");
	AUTO(buf_free) struct buf wild = { 0 };

	if (strlen(literal) >= PATH_MAX) {
		complain(listing->reading, listing->item, CODE_ERR_LIMIT, "is longer than %d bytes",
			 PATH_MAX - 1);
		return;
	}
	if (fixed == pattern.len) {
		add_resolved(listing, literal, "");
		return;
	}
	while (pattern.data[fixed] != '/')
		fixed--;
	if (!tidy_wild(listing, pattern.data + fixed, &wild))
		return;

	const struct str names = buf_str(&wild);

	add_resolved(listing, unquoted(&listing->scratch, str_slice(pattern, 0, fixed + 1)), names.data);
	/* Such as app/[id], which as a pattern does not match itself. */
	if (strchr(literal, '[') && exists(listing, literal))
		add_resolved(listing, literal, "");
	if (!fixed && refuses(listing->kind) && str_starts(names, str_of(ANYWHERE)) &&
	    !strpbrk(names.data + strlen(ANYWHERE), "*?[\\"))
		add_link_targets(listing, names.data + strlen(ANYWHERE));
}

/* What people write for several paths, and which would name one that never exists. */
static const char *fault_of_spelling(const char *text)
{
	const char *brace = strchr(text, '{');

	for (; brace; brace = strchr(brace + 1, '{'))
		if (brace[strcspn(brace, ",}")] == ',' && strchr(brace, '}'))
			return "has {one,another}, which is not expanded; write an entry for each";
	if (strstr(text, ", ") || strstr(text, ",/") || strstr(text, ",~") || strstr(text, " /") ||
	    strstr(text, " ~/") || strstr(text, " $"))
		return "looks like several paths; write [one, another], or put \\ before a comma or space of the name";
	if (is_blank(text[0]) || is_blank(text[strlen(text) - 1]) || strchr(text, '\n'))
		return "has a line break, or a blank at one end";
	return *text == '!' ? "starts with '!', but an entry cannot be negated; use 'deny'" : NULL;
}

static bool check_spelling(struct listing *listing, struct str pattern)
{
	char *bare = arena_copy(&listing->scratch, listing->item->text, strlen(listing->item->text));

	for (char *at = bare; *at; at++)
		if (at[0] == '\\' && at[1])
			*++at = '_';

	const char *fault = fault_of_spelling(bare);

	return !fault || exists(listing, unquoted(&listing->scratch, pattern)) ||
	       complain(listing->reading, listing->item, CODE_ERR_VALIDATE, "%s", fault);
}

static struct listing listing_of(struct reading *reading, const struct item *item, int which)
{
	const struct entry_origin origin = origin_of_item(reading, item);

	return (struct listing){ .reading = reading,
				 .item = item,
				 .kind = (enum path_list_kind)which,
				 .origin = origin,
				 .opener = which == PATHS_PROTECTED && origin.is_builtin
						   ? file_permit_opening(item->text)
						   : PERMIT_NONE };
}

/* A runtime gives the home "/" to a user who has none, so that is where its secrets are. */
static bool opens_all_as_home(const struct listing *listing, struct str expanded)
{
	return listing->reading->context->container_files && *listing->item->text != '/' && expanded.len &&
	       strspn(expanded.data, "/") == expanded.len && !refuses(listing->kind);
}

void read_path(struct reading *reading, const struct item *item, int which)
{
	AUTO(listing_free) struct listing listing = listing_of(reading, item, which);
	AUTO(buf_free) struct buf expanded = { 0 };
	AUTO(buf_free) struct buf pattern = { 0 };

	if (listing.origin.is_builtin && which == PATHS_DENY &&
	    profile_permits(reading->profile, PERMIT_SECRETS))
		return;
	if (!expand_variables(reading, item, true, &expanded))
		return;
	if (opens_all_as_home(&listing, buf_str(&expanded))) {
		complain(reading, item, CODE_WEAK_RULE, "grants nothing: the container's user has no home");
		return;
	}
	if (*buf_str(&expanded).data != '/') {
		if (!add_workspace(reading, item, &pattern))
			return;
		buf_add_char(&pattern, '/');
	}
	buf_add_str(&pattern, buf_str(&expanded));
	if (check_spelling(&listing, buf_str(&pattern)))
		add_pattern(&listing, buf_str(&pattern));
}

/* The folder and each above it, as patterns that nothing below them matches. */
void read_listed_folder(struct reading *reading, const struct item *item, int which)
{
	const size_t first = reading->drafts.count;

	read_path(reading, item, which);

	const size_t end = reading->drafts.count;

	for (size_t i = first; i < end; i++) {
		struct draft draft = reading->drafts.items[i];
		const char *path = draft.entry.path;

		if (draft.entry.is_glob) {
			complain(reading, item, CODE_ERR_VALIDATE,
				 "has a wildcard, but files.list takes folders");
			return;
		}
		draft.entry.is_glob = draft.entry.is_file = true;
		for (size_t len = 1; path[len - 1]; len++) {
			AUTO(buf_free) struct buf glob = { 0 };

			if (len > 1 && path[len] && path[len] != '/')
				continue;
			add_quoted(&glob, (struct str){ path, len });
			draft.entry.path = arena_str(&reading->arena, buf_str(&glob)).data;
			if (path[len])
				VEC_PUSH(&reading->arena, &reading->drafts, draft);
			else
				reading->drafts.items[i] = draft;
		}
	}
}

/* Whatever has that name, in any folder, but not what is below it. */
static void add_anywhere(struct listing *listing, const char *name)
{
	add_draft(listing->reading, listing->kind,
		  (struct path_entry){ .origin = listing->origin,
				       .path = arena_printf(&listing->scratch, ANYWHERE "%s", name),
				       .is_glob = true,
				       .is_file = true,
				       .opener = listing->opener });
}

void read_protected_name(struct reading *reading, const struct item *item, int which)
{
	AUTO(listing_free) struct listing listing = listing_of(reading, item, which);
	AUTO(buf_free) struct buf names = { 0 };

	if (!tidy_wild(&listing, item->text, &names))
		return;
	if (!names.len || is_one_of(*item->text, "/~$") || names.len >= PATH_MAX)
		complain(reading, item, CODE_ERR_VALIDATE,
			 "is no name such as .git; a path goes under files.protected");
	else
		add_anywhere(&listing, buf_str(&names).data + 1);
}

/* False if no folder of PATH has it. */
static bool add_from_search_path(struct listing *listing, struct str name)
{
	const bool is_glob = find_unquoted(name, "*?[") < name.len;
	bool found = false;

	for (const char *at = listing->reading->context->search_path; at && *at; at += strspn(at, ":")) {
		const struct str folder = { at, strcspn(at, ":") };
		AUTO(buf_free) struct buf pattern = { 0 };

		at += folder.len;
		add_quoted(&pattern, folder);
		buf_printf(&pattern, "/%s", name.data);
		if (*folder.data != '/' ||
		    !(is_glob || exists(listing, unquoted(&listing->scratch, buf_str(&pattern)))))
			continue;
		add_pattern(listing, buf_str(&pattern));
		found = true;
	}
	return found;
}

void read_program(struct reading *reading, const struct item *item, int which)
{
	const struct str name = str_of(item->text);

	if (strpbrk(name.data, "/$") || *name.data == '~' || str_is(name, ".") || str_is(name, "..") ||
	    str_is(name, "**")) {
		read_path(reading, item, which);
		return;
	}

	AUTO(listing_free) struct listing listing = listing_of(reading, item, which);
	const char *fault = strpbrk(name.data, ", \t\n")
				    ? "is not one program's name; write [one, another], and no arguments"
			    : name.len > NAME_MAX ? "is too long for a program's name"
						  : fault_of_name(name);

	if (fault) {
		complain(reading, item, CODE_ERR_VALIDATE, "%s", fault);
		return;
	}
	if (!add_from_search_path(&listing, name) && which == PATHS_EXEC_ALLOW)
		complain(reading, item, CODE_WEAK_RULE,
			 "has no effect: it is not in PATH (%s); write its path",
			 reading->context->search_path ? reading->context->search_path : "");
	if (which == PATHS_EXEC_DENY)
		add_anywhere(&listing, name.data);
}

void read_socket(struct reading *reading, const struct item *item, int which)
{
	const size_t most = sizeof((struct sockaddr_un){ 0 }.sun_path);

	if (*item->text != '@')
		read_path(reading, item, which);
	else if (!item->text[1] || strlen(item->text) > most)
		complain(reading, item, CODE_ERR_VALIDATE,
			 "is no abstract socket, whose name has 1 to %zu bytes", most - 1);
	else
		add_draft(reading, PATHS_SOCKETS,
			  (struct path_entry){ .origin = origin_of_item(reading, item), .path = item->text });
}
