#include "cli/check_entries.h"

#include "base/escape.h"
#include "compile/git_paths.h"
#include "lang/ascii.h"
#include "lang/permits.h"
#include "sandbox/fence_files.h"

#include <arpa/inet.h>

#define APPLIED "applied"

struct row {
	const char *key, *value;
	const struct entry_origin *origin; /* NULL for what follows from the profile as a whole */
	const char *strength, *reason;
	bool is_name_only;
	bool allows; /* the strength is that for what is not listed */
};

struct rows {
	struct arena arena;
	VEC(struct row) list;
};

static void rows_free(struct rows *rows)
{
	arena_free(&rows->arena);
}

static void add_row(struct rows *rows, struct row row)
{
	if (!row.strength)
		row.strength = strength_name(STRENGTH_REFUSED);
	VEC_PUSH(&rows->arena, &rows->list, row);
}

static void add_paths(struct rows *rows, const struct profile *profile, enum path_list_kind kind,
		      enum backend backend)
{
	const struct path_list *list = &profile->paths[kind];
	const bool excepts = kind == PATHS_UNPROTECTED || kind == PATHS_SOCKETS ||
			     ((kind == PATHS_READ || kind == PATHS_WRITE) && !list->confines);

	if (list->confines && !list->entries.count)
		add_row(rows, (struct row){ .key = path_list_key(kind),
					    .value = "(nothing)",
					    .strength = APPLIED });
	VEC_EACH(entry, &list->entries) {
		struct row row = { .key = path_list_key(kind),
				   .value = entry->path,
				   .origin = &entry->origin,
				   .strength = excepts ? APPLIED : NULL,
				   .is_name_only = entry->is_file,
				   .allows = list->confines };

		if (!excepts && !backend_uses_hooks(backend)) {
			const struct fence_hold hold = fence_hold_of_entry(profile, kind, entry);

			row.strength =
				hold.strength == STRENGTH_NONE ? "not held" : strength_name(hold.strength);
			row.reason = hold.why;
		}
		add_row(rows, row);
		VEC_EACH(hole, &entry->holes)
			add_row(rows, (struct row){ .key = "files.except",
						    .value = *hole,
						    .origin = &entry->origin,
						    .strength = APPLIED });
	}
}

/* No mount can tell one program from another. */
static void add_left_to_git(struct rows *rows, const struct profile *profile, enum backend backend)
{
	if (!opens_only_to_git(profile))
		return;
	VEC_EACH(entry, &profile->opened.entries)
		add_row(rows, (struct row){ .key = path_list_key(PATHS_PROTECTED),
					    .value = entry->path,
					    .origin = &entry->origin,
					    .strength = backend_uses_hooks(backend) ? NULL
							: is_git_lock_entry(entry)
								? "not held"
								: strength_name(STRENGTH_KILLED_AFTERWARDS),
					    .reason = arena_printf(&rows->arena,
								   "'%s' lets the system's git change it",
								   file_permit_name(entry->opener)),
					    .is_name_only = entry->is_file });
}

static const char *host_text(const struct net_entry *entry, struct arena *arena)
{
	static const uint8_t mapped[12] = { [10] = 0xff, [11] = 0xff };
	const bool is_four =
		entry->prefix >= sizeof(mapped) * 8 && memcmp(entry->address, mapped, sizeof(mapped)) == 0;
	const size_t skipped = is_four ? sizeof(mapped) : 0;
	char text[INET6_ADDRSTRLEN];

	if (entry->host == HOST_PUBLIC)
		return "*";
	if (entry->host != HOST_ADDRESSES)
		return arena_printf(arena, "%s%s", entry->host == HOST_SUBDOMAINS ? "*." : "", entry->name);
	inet_ntop(is_four ? AF_INET : AF_INET6, entry->address + skipped, text, sizeof(text));
	return arena_printf(arena, "%s%s%s%s", is_four ? "" : "[", text,
			    entry->prefix == sizeof(entry->address) * 8
				    ? ""
				    : arena_printf(arena, "/%zu", entry->prefix - (skipped * 8)),
			    is_four ? "" : "]");
}

static const char *endpoint_text(const struct net_entry *entry, struct arena *arena)
{
	static const char *const transports[] = {
		[TRANSPORT_TCP] = "/tcp", [TRANSPORT_UDP] = "/udp", [TRANSPORT_TCP | TRANSPORT_UDP] = ""
	};

	return arena_printf(
		arena, "%s:%u%s%s%s", host_text(entry, arena), entry->first_port,
		entry->last_port == entry->first_port ? "" : arena_printf(arena, "-%u", entry->last_port),
		transports[entry->transports], entry->is_private ? " private" : "");
}

static void add_endpoints(struct rows *rows, const net_entries *list, struct row row)
{
	VEC_EACH(entry, list) {
		row.value = endpoint_text(entry, &rows->arena);
		row.origin = &entry->origin;
		add_row(rows, row);
	}
}

static void add_proxy(struct rows *rows, const struct network_policy *network)
{
	const struct proxy_setting *proxy = &network->proxy;
	struct row row = { .key = "network.proxy",
			   .value = proxy->for_tunnels.endpoint,
			   .origin = &proxy->origin,
			   .strength = proxy->is_bypassed || !network->confines ? "names not enforced"
										: "names checked" };

	if (!proxy->is_used)
		return;
	add_row(rows, row);
	row.value = arena_printf(&rows->arena, "%s, for plain HTTP", proxy->for_plain.endpoint);
	if (strcmp(proxy->for_plain.endpoint, proxy->for_tunnels.endpoint) != 0)
		add_row(rows, row);
}

static void add_network(struct rows *rows, const struct network_policy *network)
{
	if (network->confines && !network->allow.count)
		add_row(rows, (struct row){ .key = "network.allow", .value = "(nothing)", .allows = true });
	add_endpoints(rows, &network->allow, (struct row){ .key = "network.allow", .allows = true });
	add_endpoints(rows, &network->listen, (struct row){ .key = "network.listen", .allows = true });
	add_endpoints(rows, &network->restricted,
		      (struct row){ .key = "network.restricted",
				    .strength = "not in force",
				    .reason = "a sandbox stays at the level 'normal'" });
}

/* Names only: the value of a variable may be a secret. */
static void add_named(struct rows *rows, const char *key, const named_entries *list, const char *strength)
{
	VEC_EACH(entry, list)
		add_row(rows, (struct row){ .key = key,
					    .value = entry->name,
					    .origin = &entry->origin,
					    .strength = strength });
}

static void add_privileges(struct rows *rows, const struct privileges *privileges)
{
	const struct run_user *user = &privileges->user;

	add_named(rows, "syscalls.deny", &privileges->denied_calls, NULL);
	add_named(rows, "syscalls.profile", &privileges->seccomp_files, NULL);
	if (privileges->filters_env && !privileges->kept.count)
		add_row(rows, (struct row){ .key = "env.keep", .value = "(nothing)", .strength = APPLIED });
	add_named(rows, "env.keep", &privileges->kept, APPLIED);
	add_named(rows, "env.set", &privileges->set, APPLIED);
	if (privileges->are_dropped)
		add_row(rows, (struct row){ .key = "user",
					    .strength = APPLIED,
					    .value = arena_printf(&rows->arena, "%u:%u, without capabilities",
								  user->uid, user->gid) });
}

static void add_all(struct rows *rows, const struct profile *profile, enum backend backend)
{
	for (enum path_list_kind kind = 0; kind < PATH_LISTS; kind++)
		add_paths(rows, profile, kind, backend);
	VEC_EACH(folder, &profile->lasting.list)
		add_row(rows,
			(struct row){ .key = folder->variable, .value = folder->path, .strength = APPLIED });
	if (profile->has_private_terminals)
		add_row(rows, (struct row){ .key = "terminals", .value = "private", .strength = APPLIED });
	add_left_to_git(rows, profile, backend);
	add_network(rows, &profile->network);
	add_proxy(rows, &profile->network);
	for (enum limit_kind kind = 0; kind < LIMIT_KINDS; kind++)
		if (profile->limits[kind].amount)
			add_row(rows,
				(struct row){
					.key = arena_printf(&rows->arena, "limits.%s", limit_key(kind)),
					.value = limit_text(kind, profile->limits[kind].amount, &rows->arena),
					.origin = &profile->limits[kind].origin,
					.strength = APPLIED });
	add_privileges(rows, &profile->privileges);
}

static void print_origin(const struct location *where, struct buf *out)
{
	buf_add_text(out, "  (");
	buf_add_printable(out, str_of(where->file));
	if (where->line)
		buf_printf(out, ":%u", where->line);
	buf_add_char(out, ')');
}

/* Many entries share a reason, so each is given once, below the table. */
void print_entries(const struct profile *profile, enum backend backend, struct buf *out)
{
	AUTO(rows_free) struct rows rows = { 0 };
	VEC(const char *) notes = { 0 };

	add_all(&rows, profile, backend);
	if (rows.list.count)
		buf_printf(out, "\n%-18s  %-28s  %s\n", "KEY", "STRENGTH", "ENTRY");
	VEC_EACH(row, &rows.list) {
		const char *strength =
			arena_printf(&rows.arena, "%s%s", row->allows ? "others " : "", row->strength);

		if (row->reason) {
			const size_t note = index_of(str_of(row->reason), notes.items, notes.count);

			if (note == notes.count)
				VEC_PUSH(&rows.arena, &notes, row->reason);
			strength = arena_printf(&rows.arena, "%s [%zu]", strength, note + 1);
		}
		buf_printf(out, "%-18s  %-28s  ", row->key, strength);
		buf_add_printable(out, str_of(row->value));
		if (row->is_name_only)
			buf_add_text(out, ", but not below it");
		if (row->origin && row->origin->where.file)
			print_origin(&row->origin->where, out);
		buf_add_char(out, '\n');
	}
	for (size_t i = 0; i < notes.count; i++) {
		buf_printf(out, "[%zu] ", i + 1);
		buf_add_printable(out, str_of(notes.items[i]));
		buf_add_char(out, '\n');
	}
}

json_t *json_of_entries(const struct profile *profile, enum backend backend)
{
	AUTO(rows_free) struct rows rows = { 0 };
	json_t *entries = json_array();

	add_all(&rows, profile, backend);
	VEC_EACH(row, &rows.list) {
		const struct entry_origin origin = row->origin ? *row->origin : (struct entry_origin){ 0 };

		json_array_append_new(
			entries, json_pack("{ss so so so sI ss s[o*]}", "key", row->key, "value",
					   json_of_text(row->value), "written", json_of_text(origin.text),
					   "file", json_of_text(origin.where.file), "line",
					   (json_int_t)origin.where.line, "strength", row->strength,
					   "reasons", row->reason ? json_of_text(row->reason) : NULL));
	}
	return entries;
}
