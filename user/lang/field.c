#include "lang/field.h"

#include "base/suggest.h"
#include "lang/ascii.h"
#include "lang/event_type.h"

static const struct field_info fields[] = {
#define FIELD_INFO(id, name, type, takes, flags, description) \
	[FIELD_##id] = { name, TYPE_##type, TAKES_##takes, flags, description },
	FIELD_TABLE(FIELD_INFO)
#undef FIELD_INFO
};

static const uint8_t name_lengths[] = {
#define FIELD_LENGTH(id, name, ...) sizeof(name) - 1,
	FIELD_TABLE(FIELD_LENGTH)
#undef FIELD_LENGTH
};

/* Loading looks up thousands of names, and memchr finds the few with the right hash. */
#define NAME_HASH(name, len) \
	(uint8_t)(((len) * 61) + ((size_t)(uint8_t)(name)[(len) - 2] * 7) + (uint8_t)(name)[(len) - 1])

static const uint8_t name_hashes[] = {
#define FIELD_HASH(id, name, ...) NAME_HASH(name, sizeof(name) - 1),
	FIELD_TABLE(FIELD_HASH)
#undef FIELD_HASH
};

union any_name {
#define FIELD_ROOM(id, name, ...) char id[sizeof(name)];
	FIELD_TABLE(FIELD_ROOM)
#undef FIELD_ROOM
};

/* The arguments of all events, by the type of their undecoded value. */
/* clang-format off */
static const char *const text_arguments[] = {
	"arg2_str", "args", "cgroups", "comm", "cwd", "data", "desc", "dir", "env", "exe", "fds", "filename",
	"image", "img", "json", "kind", "linkpath", "msgcontrol", "name", "newpath", "oldpath", "path", "pathname",
	"signal", "special", "stream", "summary", "target", "trusted_exepath", "tuple", "uargs",
};
static const char *const number_arguments[] = {
	"addr", "arg2_int", "argument", "backlog", "cap_effective", "cap_inheritable", "cap_permitted", "cmd",
	"core", "count", "cq_entries", "creat_flags", "cur", "dev", "dirfd", "domain", "dpid", "egid", "entries",
	"error", "euid", "exe_ino", "exe_ino_ctime", "exe_ino_mtime", "fd", "fd1", "fd2", "fd_in", "fd_out",
	"fdlimit", "features", "flags", "gid", "how", "id", "in_fd", "initval", "ino", "interval", "ip", "len",
	"length", "level", "linkdirfd", "loginuid", "mask", "max", "maxevents", "min_complete", "mode",
	"mountfd", "nativeID", "newcur", "newdir", "newdirfd", "newfd", "newmax", "next", "nr_args", "nsems",
	"nsops", "nstype", "offset", "oldcur", "olddir", "olddirfd", "oldfd", "oldmax", "op", "opcode",
	"operation", "option", "optlen", "optname", "out_fd", "peer", "pgft_maj", "pgft_min", "pgid", "pgoffset",
	"pid", "pid_fd", "pidns_init_start_ts", "pos", "prot", "proto", "ptid", "queuelen", "queuemax",
	"queuepct", "quota_fmt", "ratio", "reaper_tid", "request", "res", "resolve", "resource", "ret", "rgid",
	"ruid", "seconds", "semflg", "semid", "semnum", "sgid", "sig", "size", "source", "spid", "sq_entries", "status",
	"suid", "target_fd", "tid", "timeout", "to_submit", "tty", "type", "uid", "usual", "val", "vm_rss", "vm_size",
	"vm_swap", "vpgid", "vpid", "vtid", "whence",
};
/* clang-format on */

const struct field_info *field_info(enum field_id id)
{
	return &fields[id];
}

const char *field_name(enum field_id id)
{
	return fields[id].name;
}

const char *type_name(enum type type)
{
	static const char *const names[] = {
		[TYPE_TEXT] = "text",	      [TYPE_BYTES] = "bytes",	 [TYPE_NUMBER] = "a number",
		[TYPE_PORT] = "a port",	      [TYPE_BOOL] = "a boolean", [TYPE_ADDRESS] = "an address",
		[TYPE_NETWORK] = "a network", [TYPE_LIST] = "a list",
	};

	return names[type];
}

static bool is_text_argument(struct str name)
{
	return index_of(name, text_arguments, ARRAY_SIZE(text_arguments)) < ARRAY_SIZE(text_arguments);
}

static bool is_argument(struct str name)
{
	return is_text_argument(name) ||
	       index_of(name, number_arguments, ARRAY_SIZE(number_arguments)) < ARRAY_SIZE(number_arguments);
}

enum type field_type(const struct field_ref *ref)
{
	if (ref->id == FIELD_EVT_RAWARG && ref->argument == ARGUMENT_KEY &&
	    is_text_argument(str_of(ref->key)))
		return TYPE_TEXT;
	return fields[ref->id].type;
}

enum spread field_spread(const struct field_ref *ref)
{
	if (fields[ref->id].flags & FLAG_ENDS)
		return SPREAD_ENDS;
	if (fields[ref->id].flags & FLAG_NAMES)
		return SPREAD_NAMES;
	if (fields[ref->id].flags & FLAG_ANCESTORS && ref->argument == ARGUMENT_NONE)
		return SPREAD_ANCESTORS;
	return SPREAD_NONE;
}

static bool is_dotted(enum field_id id)
{
	return fields[id].takes == TAKES_DOTTED || fields[id].takes == TAKES_MAYBE_DOTTED;
}

static enum field_id field_named(struct str name)
{
	const uint8_t hash = NAME_HASH(name.data, name.len);

	for (const uint8_t *at = name_hashes;
	     (at = memchr(at, hash, FIELD_COUNT - (size_t)(at - name_hashes))); at++)
		if (str_equal(name,
			      (struct str){ fields[at - name_hashes].name, name_lengths[at - name_hashes] }))
			return (enum field_id)(at - name_hashes);
	return FIELD_COUNT;
}

enum field_id field_starting(struct str text)
{
	enum field_id id = FIELD_COUNT;

	if (!text.len || !is_letter(text.data[0]))
		return id;
	for (size_t len = MIN(text.len, sizeof(union any_name)); id == FIELD_COUNT && len >= 2; len--)
		id = field_named(str_slice(text, 0, len));
	return id;
}

static size_t longest_starting(struct str text, const char *const *names, size_t count)
{
	size_t longest = 0;

	for (size_t i = 0; i < count; i++)
		if (str_starts(text, str_of(names[i])))
			longest = MAX(longest, strlen(names[i]));
	return longest;
}

/* The longest argument name that starts `text`; failing that, the whole word, for the error to quote. */
static size_t dotted_length(enum field_id id, struct str text)
{
	size_t len = 0;

	if (id == FIELD_EVT_ARG || id == FIELD_EVT_RAWARG) {
		const size_t of_texts = longest_starting(text, text_arguments, ARRAY_SIZE(text_arguments));
		const size_t of_numbers =
			longest_starting(text, number_arguments, ARRAY_SIZE(number_arguments));

		if (of_texts || of_numbers)
			return MAX(of_texts, of_numbers);
	}
	while (len < text.len && is_name_byte(text.data[len]))
		len++;
	return len;
}

size_t field_prefix(struct str text)
{
	const enum field_id id = field_starting(text);

	if (id == FIELD_COUNT)
		return 0;

	const size_t len = name_lengths[id];

	if (!is_dotted(id) || len == text.len || text.data[len] != '.')
		return len;

	const size_t argument = dotted_length(id, str_slice(text, len + 1, text.len));

	return argument ? len + 1 + argument : len;
}

size_t field_before_dotted_key(struct str name)
{
	const enum field_id id = field_starting(name);

	if (id == FIELD_COUNT || fields[id].takes != TAKES_KEY)
		return 0;
	return name.len > name_lengths[id] + 1U && name.data[name_lengths[id]] == '.' &&
			       is_name_byte(name.data[name_lengths[id] + 1])
		       ? name_lengths[id]
		       : 0;
}

static const char *no_such_name(struct arena *arena, struct str name, enum field_id start)
{
	struct suggestion near = { .word = name };

	if (start != FIELD_COUNT && name.data[name_lengths[start]] == '.' &&
	    (fields[start].takes == TAKES_KEY || fields[start].takes == TAKES_MAYBE_KEY)) {
		const struct str key = str_slice(name, name_lengths[start] + 1U, name.len);

		near.best = arena_printf(arena, "%s[%.*s]", fields[start].name, SHOW(key));
	}
	for (enum field_id id = 0; id < FIELD_COUNT; id++)
		suggest_offer(&near, fields[id].name);
	return arena_printf(arena, "unknown field '%.*s'%s", SHOW(name), suggest_phrase(arena, &near));
}

/* What is wrong with the key of a field whose keys are a closed set, or NULL. */
static const char *check_key(struct arena *arena, enum field_id id, struct str key)
{
	struct suggestion near = { .word = key };
	size_t type;

	if (id == FIELD_EVT_TYPE_IS && !event_type_find(key, &type))
		return event_type_unknown(arena, key);
	if (id == FIELD_EVT_ABSPATH && !str_is(key, "src") && !str_is(key, "dst"))
		return "evt.abspath takes only .src or .dst";
	if ((id != FIELD_EVT_ARG && id != FIELD_EVT_RAWARG) || is_argument(key))
		return NULL;
	for (size_t i = 0; i < ARRAY_SIZE(text_arguments); i++)
		suggest_offer(&near, text_arguments[i]);
	for (size_t i = 0; i < ARRAY_SIZE(number_arguments); i++)
		suggest_offer(&near, number_arguments[i]);
	return arena_printf(arena, "no event has an argument '%.*s'%s", SHOW(key),
			    suggest_phrase(arena, &near));
}

static const char *read_argument(struct arena *arena, const struct str *argument, struct field_ref *ref)
{
	const char *name = fields[ref->id].name;
	const enum takes takes = fields[ref->id].takes;
	uint64_t index;

	if (!argument && takes == TAKES_DOTTED)
		return arena_printf(arena, "%s needs an argument: %s.NAME", name, name);
	if (!argument && (takes == TAKES_KEY || takes == TAKES_EITHER))
		return arena_printf(arena, "%s needs an argument: %s[NAME]", name, name);
	if (!argument)
		return NULL;
	if (takes == TAKES_NOTHING)
		return arena_printf(arena, "%s takes no argument", name);
	if (!argument->len || str_has(*argument, '\0'))
		return arena_printf(arena, "the argument of %s is empty or holds NUL", name);
	if ((takes == TAKES_MAYBE_INDEX || takes == TAKES_EITHER || takes == TAKES_MAYBE_EITHER ||
	     ref->id == FIELD_EVT_ARG) &&
	    read_decimal(*argument, INT32_MAX, &index)) {
		ref->argument = ARGUMENT_INDEX;
		ref->index = (uint32_t)index;
		return NULL;
	}
	if (takes == TAKES_MAYBE_INDEX)
		return arena_printf(arena, "%s takes an index from 0, not '%.*s'", name, SHOW(*argument));
	ref->argument = ARGUMENT_KEY;
	ref->key = arena_str(arena, *argument).data;
	return check_key(arena, ref->id, *argument);
}

enum field_match field_resolve(struct arena *arena, struct str name, const struct str *argument,
			       struct field_ref *ref, const char **cause)
{
	const enum field_id id = field_starting(name);
	struct str dotted;

	if (id != FIELD_COUNT && name.len > name_lengths[id] + 1U && is_dotted(id) && !argument &&
	    name.data[name_lengths[id]] == '.') {
		dotted = str_slice(name, name_lengths[id] + 1U, name.len);
		argument = &dotted;
	} else if (id == FIELD_COUNT || name.len != name_lengths[id]) {
		*cause = no_such_name(arena, name, id);
		return FIELD_NO_SUCH_NAME;
	}
	*ref = (struct field_ref){ .id = id };
	*cause = read_argument(arena, argument, ref);
	return *cause ? FIELD_BAD_ARGUMENT : FIELD_MATCHED;
}
