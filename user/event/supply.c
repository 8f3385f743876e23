#include "event/supply.h"

#include "base/memo.h"
#include "event/identity.h"

enum {
	OPEN = EVENTS_OPEN,
	EXEC = EVENT_BIT(EVENT_EXEC),
	CONNECT = EVENT_BIT(EVENT_CONNECT),
	FORK = EVENT_BIT(EVENT_FORK),
	EXIT = EVENT_BIT(EVENT_EXIT),
	HOOKED_FD = OPEN | CONNECT,
	HOOKED_CALLS = OPEN | EXEC | CONNECT | FORK,
	CALL = EVENT_BIT(EVENT_CALL),
	ALL = EVENTS_ALL,

	/* What a call may have. */
	DESCRIPTOR = 1 << 8,
	FAILURE = 1 << 9,
	FAILED_OPEN = 1 << 10,
	ONE_PATH = 1 << 11,
	TWO_PATHS = 1 << 12,
	BUFFER = 1 << 13,
	RECEIVING = 1 << 14,
	CHANGES_FILE = 1 << 15, /* by its descriptor */
	UNDECODED = 1 << 16,
	CONNECTING = 1 << 17,

	ANY_OPEN = OPEN | FAILED_OPEN,
	FD = HOOKED_FD | DESCRIPTOR | FAILED_OPEN,
	SOCKET = CONNECT | DESCRIPTOR,

	BY_INDEX = DEPTH_EACH, /* the field's index, or all ancestors without one */
};

/* A field with no row is a gap. One with rows is missing on the events that they leave out. */
struct row {
	enum field_id field;
	uint32_t events;
	struct supply supply;
};

/* clang-format off */
#define ONLY(what) { .kind = SUPPLY_##what }
#define FIXED(value) { .kind = SUPPLY_CONSTANT, .number = (value), .text = "" }
#define SAYS(value) { .kind = SUPPLY_CONSTANT, .text = (value) }
#define NUMBER(fact) { .kind = SUPPLY_NUMBER, .source = FACT_##fact }
#define ADDRESS(fact) { .kind = SUPPLY_ADDRESS, .source = FACT_##fact }
#define WORD(fact, words) { .kind = SUPPLY_WORD, .source = FACT_##fact, .vocabulary = &(words) }
#define ACCOUNT(fact, part) { .kind = SUPPLY_ACCOUNT, .source = FACT_##fact, .number = ACCOUNT_##part }
#define PID(at) { .kind = SUPPLY_PID, .depth = (at) }
#define TEXT(from, at, form) { .kind = SUPPLY_TEXT, .source = TEXT_##from, .depth = (at), .shape = SHAPE_##form }
/* clang-format on */

static const struct row rows[] = {
	{ FIELD_EVT_TYPE, ALL, ONLY(EVENT_NAME) },
	{ FIELD_EVT_TYPE_IS, ALL, ONLY(EVENT_NAME) },
	{ FIELD_SYSCALL_TYPE, HOOKED_CALLS | CALL, ONLY(EVENT_NAME) },
	{ FIELD_EVT_NUM, ALL, ONLY(SERIAL) },
	{ FIELD_EVT_DIR, ALL, SAYS("<") },
	{ FIELD_EVT_SOURCE, ALL, SAYS("syscall") },
	{ FIELD_EVT_COUNT, ALL, FIXED(1) },
	{ FIELD_EVT_IS_ASYNC, ALL, FIXED(false) },
	{ FIELD_EVT_IS_IO, BUFFER, FIXED(true) },
	{ FIELD_EVT_IS_IO, UNDECODED, ONLY(GAP) },
	{ FIELD_EVT_IS_IO, ALL, FIXED(false) },
	{ FIELD_EVT_IS_IO_READ, RECEIVING, FIXED(true) },
	{ FIELD_EVT_IS_IO_READ, UNDECODED, ONLY(GAP) },
	{ FIELD_EVT_IS_IO_READ, ALL, FIXED(false) },
	{ FIELD_EVT_IS_IO_WRITE, RECEIVING, FIXED(false) },
	{ FIELD_EVT_IS_IO_WRITE, BUFFER, FIXED(true) },
	{ FIELD_EVT_IS_IO_WRITE, UNDECODED, ONLY(GAP) },
	{ FIELD_EVT_IS_IO_WRITE, ALL, FIXED(false) },
	{ FIELD_EVT_BUFFER, BUFFER, TEXT(BUFFER, 0, PLAIN) },
	{ FIELD_EVT_BUFFER, UNDECODED, ONLY(GAP) },
	{ FIELD_EVT_ARGS, ALL, ONLY(LATE) },
	{ FIELD_EVT_TIME, ALL, ONLY(LATE) },
	{ FIELD_EVT_TIME_S, ALL, ONLY(LATE) },
	{ FIELD_EVT_TIME_ISO8601, ALL, ONLY(LATE) },
	{ FIELD_EVT_DATETIME, ALL, ONLY(LATE) },
	{ FIELD_EVT_DATETIME_S, ALL, ONLY(LATE) },
	{ FIELD_EVT_OUTPUTTIME, ALL, ONLY(LATE) },
	{ FIELD_EVT_RAWTIME, ALL, ONLY(LATE) },
	{ FIELD_EVT_RAWTIME_S, ALL, ONLY(LATE) },
	{ FIELD_EVT_RAWTIME_NS, ALL, ONLY(LATE) },
	{ FIELD_EVT_HOSTNAME, ALL, ONLY(LATE) },
	{ FIELD_EVT_RES, HOOKED_CALLS, ONLY(RESULT) },
	{ FIELD_EVT_RES, CALL, WORD(ERRNO, result_names) },
	{ FIELD_EVT_RAWRES, HOOKED_CALLS, ONLY(RESULT) },
	{ FIELD_EVT_RAWRES, CALL, NUMBER(RESULT) },
	{ FIELD_EVT_FAILED, HOOKED_CALLS, ONLY(RESULT) },
	{ FIELD_EVT_FAILED, FAILURE, FIXED(true) },
	{ FIELD_EVT_FAILED, CALL, NUMBER(FAILED) },
	{ FIELD_EVT_IS_OPEN_READ, ANY_OPEN, NUMBER(OPEN_READ) },
	{ FIELD_EVT_IS_OPEN_READ, ALL, FIXED(false) },
	{ FIELD_EVT_IS_OPEN_WRITE, ANY_OPEN, NUMBER(OPEN_WRITE) },
	{ FIELD_EVT_IS_OPEN_WRITE, ALL, FIXED(false) },
	{ FIELD_EVT_IS_OPEN_EXEC, ANY_OPEN, NUMBER(OPEN_EXEC) },
	{ FIELD_EVT_IS_OPEN_EXEC, ALL, FIXED(false) },
	{ FIELD_EVT_IS_OPEN_CREATE, OPEN, NUMBER(OPEN_CREATED) },
	{ FIELD_EVT_IS_OPEN_CREATE, ALL, FIXED(false) },

	{ FIELD_PROC_NAME, ALL, TEXT(NAME, 0, PLAIN) },
	{ FIELD_PROC_PNAME, ALL, TEXT(NAME, 1, PLAIN) },
	{ FIELD_PROC_ANAME, ALL, TEXT(NAME, BY_INDEX, PLAIN) },
	{ FIELD_PROC_EXE, ALL, TEXT(EXE, 0, PLAIN) },
	{ FIELD_PROC_PEXE, ALL, TEXT(EXE, 1, PLAIN) },
	{ FIELD_PROC_AEXE, ALL, TEXT(EXE, BY_INDEX, PLAIN) },
	{ FIELD_PROC_EXEPATH, ALL, TEXT(EXEPATH, 0, PLAIN) },
	{ FIELD_PROC_PEXEPATH, ALL, TEXT(EXEPATH, 1, PLAIN) },
	{ FIELD_PROC_AEXEPATH, ALL, TEXT(EXEPATH, BY_INDEX, PLAIN) },
	{ FIELD_PROC_ARGS, ALL, TEXT(ARGS, 0, ARGS) },
	{ FIELD_PROC_AARGS, ALL, TEXT(ARGS, BY_INDEX, ARGS) },
	{ FIELD_PROC_CMDLINE, ALL, TEXT(ARGS, 0, CMDLINE) },
	{ FIELD_PROC_PCMDLINE, ALL, TEXT(ARGS, 1, CMDLINE) },
	{ FIELD_PROC_ACMDLINE, ALL, TEXT(ARGS, BY_INDEX, CMDLINE) },
	{ FIELD_PROC_EXELINE, ALL, TEXT(ARGS, 0, EXELINE) },
	{ FIELD_PROC_ENV, ALL, TEXT(ENV, 0, ENV) },
	{ FIELD_PROC_AENV, ALL, TEXT(ENV, BY_INDEX, ENV) },
	{ FIELD_PROC_CWD, ALL, TEXT(CWD, 0, PLAIN) },
	{ FIELD_PROC_SNAME, ALL, TEXT(SESSION, 0, PLAIN) },
	{ FIELD_PROC_PID, ALL, NUMBER(PID) },
	{ FIELD_PROC_PPID, ALL, PID(1) },
	{ FIELD_PROC_APID, ALL, PID(BY_INDEX) },
	{ FIELD_PROC_VPID, ALL, NUMBER(VPID) },
	{ FIELD_PROC_SID, ALL, NUMBER(SID) },
	{ FIELD_PROC_PGID, ALL, NUMBER(PGID) },
	{ FIELD_PROC_VPGID, ALL, NUMBER(VPGID) },
	{ FIELD_PROC_IS_SID_LEADER, ALL, NUMBER(SID_LEADER) },
	{ FIELD_PROC_IS_PGID_LEADER, ALL, NUMBER(PGID_LEADER) },
	{ FIELD_PROC_IS_VPGID_LEADER, ALL, NUMBER(PGID_LEADER) },
	{ FIELD_PROC_TTY, ALL, NUMBER(TTY) },
	{ FIELD_PROC_PID_TS, ALL, NUMBER(STARTED) },
	{ FIELD_PROC_DURATION, ALL, NUMBER(DURATION) },
	{ FIELD_PROC_IS_EXE_WRITABLE, ALL, NUMBER(EXE_WRITABLE) },
	{ FIELD_PROC_IS_EXE_UPPER_LAYER, ALL, NUMBER(EXE_UPPER) },
	{ FIELD_PROC_IS_EXE_LOWER_LAYER, ALL, NUMBER(EXE_LOWER) },
	{ FIELD_PROC_IS_EXE_FROM_MEMFD, ALL, NUMBER(EXE_MEMFD) },
	{ FIELD_PROC_EXE_INO, ALL, NUMBER(EXE_INO) },
	{ FIELD_PROC_EXE_INO_CTIME, ALL, NUMBER(EXE_CTIME) },
	{ FIELD_PROC_EXE_INO_MTIME, ALL, NUMBER(EXE_MTIME) },
	{ FIELD_PROC_EXE_INO_CTIME_DURATION_PROC_START, ALL, NUMBER(EXE_AGE) },
	{ FIELD_THREAD_TID, ALL, NUMBER(TID) },
	{ FIELD_THREAD_VTID, ALL, NUMBER(VTID) },
	{ FIELD_THREAD_ISMAIN, ALL, NUMBER(MAIN_THREAD) },
	{ FIELD_THREAD_CAP_EFFECTIVE, ALL, WORD(CAP_EFFECTIVE, capabilities) },
	{ FIELD_THREAD_CAP_PERMITTED, ALL, WORD(CAP_PERMITTED, capabilities) },
	{ FIELD_THREAD_CAP_INHERITABLE, ALL, WORD(CAP_INHERITABLE, capabilities) },

	{ FIELD_USER_UID, ALL, NUMBER(UID) },
	{ FIELD_USER_NAME, ALL, ACCOUNT(UID, USER) },
	{ FIELD_USER_HOMEDIR, ALL, ACCOUNT(UID, HOME) },
	{ FIELD_USER_SHELL, ALL, ACCOUNT(UID, SHELL) },
	{ FIELD_USER_LOGINUID, ALL, NUMBER(LOGINUID) },
	{ FIELD_USER_LOGINNAME, ALL, ACCOUNT(LOGINUID, USER) },
	{ FIELD_GROUP_GID, ALL, NUMBER(GID) },
	{ FIELD_GROUP_NAME, ALL, ACCOUNT(GID, GROUP) },

	{ FIELD_FD_NUM, HOOKED_FD, ONLY(RESULT) },
	{ FIELD_FD_NUM, FAILED_OPEN, FIXED(-1) },
	{ FIELD_FD_NUM, DESCRIPTOR, NUMBER(FD_NUMBER) },
	{ FIELD_FD_TYPE, HOOKED_FD | DESCRIPTOR, WORD(FD_TYPE, fd_types) },
	{ FIELD_FD_TYPECHAR, FD, WORD(FD_TYPE, fd_type_letters) },
	{ FIELD_FD_NAME, FD, TEXT(FD_NAME, 0, PLAIN) },
	{ FIELD_FD_NAMERAW, ANY_OPEN, TEXT(TYPED_PATH, 0, SQUEEZED) },
	{ FIELD_FD_DIRECTORY, ANY_OPEN | DESCRIPTOR, TEXT(DIRECTORY, 0, PLAIN) },
	{ FIELD_FD_FILENAME, OPEN | DESCRIPTOR, TEXT(FILENAME, 0, PLAIN) },
	{ FIELD_FD_INO, OPEN | DESCRIPTOR, NUMBER(FD_INO) },
	{ FIELD_FD_DEV, OPEN | DESCRIPTOR, NUMBER(FD_DEV) },
	{ FIELD_FD_IS_UPPER_LAYER, OPEN | DESCRIPTOR, NUMBER(FD_UPPER) },
	{ FIELD_FD_IS_LOWER_LAYER, OPEN | DESCRIPTOR, NUMBER(FD_LOWER) },
	{ FIELD_FD_L4PROTO, SOCKET, WORD(PROTOCOL, protocols) },
	{ FIELD_FD_L4PROTO, ANY_OPEN, SAYS("<NA>") },
	{ FIELD_FD_SOCKFAMILY, CONNECT, SAYS("ip") },
	{ FIELD_FD_SOCKFAMILY, DESCRIPTOR, WORD(FAMILY, families) },
	{ FIELD_FD_IS_SERVER, DESCRIPTOR, NUMBER(IS_SERVER) },
	{ FIELD_FD_IS_SERVER, FD, FIXED(false) },
	{ FIELD_FD_CONNECTED, CONNECT, FIXED(true) },
	{ FIELD_FD_CONNECTED, DESCRIPTOR, NUMBER(CONNECTED) },
	{ FIELD_FD_CONNECTED, FD, FIXED(false) },
	{ FIELD_FD_NAME_CHANGED, CONNECT, FIXED(true) },
	{ FIELD_FD_NAME_CHANGED, DESCRIPTOR, NUMBER(NEW_PEER) },
	{ FIELD_FD_NAME_CHANGED, FD, FIXED(false) },
	{ FIELD_FD_IP, SOCKET, ADDRESS(SERVER) },
	{ FIELD_FD_SIP, SOCKET, ADDRESS(SERVER) },
	{ FIELD_FD_RIP, CONNECT, ADDRESS(SERVER) },
	{ FIELD_FD_RIP, DESCRIPTOR, ADDRESS(REMOTE) },
	{ FIELD_FD_CIP, SOCKET, ADDRESS(CLIENT) },
	{ FIELD_FD_LIP, CONNECT, ADDRESS(CLIENT) },
	{ FIELD_FD_LIP, DESCRIPTOR, ADDRESS(LOCAL) },
	{ FIELD_FD_NET, SOCKET, ADDRESS(SERVER) },
	{ FIELD_FD_SNET, SOCKET, ADDRESS(SERVER) },
	{ FIELD_FD_RNET, CONNECT, ADDRESS(SERVER) },
	{ FIELD_FD_RNET, DESCRIPTOR, ADDRESS(REMOTE) },
	{ FIELD_FD_CNET, SOCKET, ADDRESS(CLIENT) },
	{ FIELD_FD_LNET, CONNECT, ADDRESS(CLIENT) },
	{ FIELD_FD_LNET, DESCRIPTOR, ADDRESS(LOCAL) },
	{ FIELD_FD_PORT, SOCKET, NUMBER(SERVER_PORT) },
	{ FIELD_FD_PROTO, SOCKET, NUMBER(SERVER_PORT) },
	{ FIELD_FD_SPORT, SOCKET, NUMBER(SERVER_PORT) },
	{ FIELD_FD_RPORT, CONNECT, NUMBER(SERVER_PORT) },
	{ FIELD_FD_RPORT, DESCRIPTOR, NUMBER(REMOTE_PORT) },
	{ FIELD_FD_CPORT, SOCKET, NUMBER(CLIENT_PORT) },
	{ FIELD_FD_LPORT, CONNECT, NUMBER(CLIENT_PORT) },
	{ FIELD_FD_LPORT, DESCRIPTOR, NUMBER(LOCAL_PORT) },
	{ FIELD_FD_SIP_NAME, SOCKET, TEXT(SERVER_NAMES, 0, NAMES) },
	{ FIELD_FD_CIP_NAME, SOCKET, ONLY(GAP) },
	{ FIELD_FD_LIP_NAME, SOCKET, ONLY(GAP) },
	{ FIELD_FD_RIP_NAME, CONNECT | CONNECTING, TEXT(SERVER_NAMES, 0, NAMES) },
	{ FIELD_FD_RIP_NAME, DESCRIPTOR, ONLY(GAP) },
	{ FIELD_FS_PATH_NAME, OPEN, TEXT(FD_NAME, 0, PLAIN) },
	{ FIELD_FS_PATH_NAME, ONE_PATH, TEXT(PATH, 0, PLAIN) },
	{ FIELD_FS_PATH_NAME, CHANGES_FILE, TEXT(FD_NAME, 0, PLAIN) },
	{ FIELD_FS_PATH_NAMERAW, OPEN | ONE_PATH, TEXT(TYPED_PATH, 0, PLAIN) },
	{ FIELD_FS_PATH_NAMERAW, CHANGES_FILE, TEXT(FD_NAME, 0, PLAIN) },
	{ FIELD_FS_PATH_SOURCE, TWO_PATHS, TEXT(PATH, 0, PLAIN) },
	{ FIELD_FS_PATH_SOURCERAW, TWO_PATHS, TEXT(TYPED_PATH, 0, PLAIN) },
	{ FIELD_FS_PATH_TARGET, TWO_PATHS, TEXT(SECOND_PATH, 0, PLAIN) },
	{ FIELD_FS_PATH_TARGETRAW, TWO_PATHS, TEXT(SECOND_TYPED, 0, PLAIN) },

	{ FIELD_CONTAINER_ID, ALL, ONLY(SANDBOX) },
	{ FIELD_CONTAINER_FULL_ID, ALL, ONLY(SANDBOX) },
	{ FIELD_CONTAINER_NAME, ALL, ONLY(SANDBOX) },
	{ FIELD_CONTAINER_TYPE, ALL, ONLY(SANDBOX) },
	{ FIELD_CONTAINER_START_TS, ALL, ONLY(SANDBOX) },
	{ FIELD_CONTAINER_LABEL, ALL, ONLY(SANDBOX) },
	{ FIELD_CONTAINER_LABELS, ALL, ONLY(SANDBOX) },
	{ FIELD_CONTAINER_DURATION, ALL, ONLY(LATE) },
	{ FIELD_K8S_NS_NAME, ALL, ONLY(SANDBOX) },
	{ FIELD_K8S_POD_NAME, ALL, ONLY(SANDBOX) },
	{ FIELD_K8S_POD_ID, ALL, ONLY(SANDBOX) },
	{ FIELD_K8S_POD_UID, ALL, ONLY(SANDBOX) },
};

static uint32_t find_traits(enum event_kind kind)
{
	const struct call_info *info = kind < EVENT_CALL ? NULL : call_info_of(kind);
	uint32_t traits = EVENT_BIT(kind);

	if (!info)
		return kind < EVENT_CALL ? traits : traits | UNDECODED;

	const struct call_shape *shape = &info->shape;

	traits |= shape->fd ? DESCRIPTOR : 0;
	traits |= shape->flags & CALL_FAILURES ? FAILURE : 0;
	traits |= shape->flags & CALL_OPENS ? FAILED_OPEN : 0;
	traits |= shape->flags & CALL_CONNECTS ? CONNECTING : 0;
	traits |= shape->buffer ? BUFFER : 0;
	traits |= shape->flags & CALL_RECEIVES ? RECEIVING : 0;
	traits |= strcmp(info->name, "fchmod") == 0 || strcmp(info->name, "fchown") == 0 ||
				  str_starts(str_of(info->name), str_of("ftruncate"))
			  ? CHANGES_FILE
			  : 0;
	for (const struct call_argument *arg = info->arguments; arg->name; arg++)
		traits |= arg->form == FORM_PATH && !shape->paths[1] ? ONE_PATH : 0;
	return traits | (shape->paths[1] ? TWO_PATHS : 0);
}

static uint32_t traits_of(enum event_kind kind)
{
	static MEMO(uint32_t) traits[EVENT_KINDS];

	return kind < EVENT_KINDS ? MEMO_GET(&traits[kind], find_traits(kind)) : find_traits(kind);
}

/* Where a field's rows lie, and what its name says. */
struct field_rows {
	uint8_t first, end;
	bool is_of_files, is_of_runtime;
};

_Static_assert(ARRAY_SIZE(rows) <= UINT8_MAX, "struct field_rows is too small");

static struct field_rows find_rows(enum field_id field)
{
	const struct str name = str_of(field_info(field)->name);
	struct field_rows found = {
		.is_of_files = str_starts(name, str_of("fd.")) || str_starts(name, str_of("fs.")),
		.is_of_runtime = str_starts(name, str_of("container.")) || str_starts(name, str_of("k8s.")),
	};

	for (size_t i = 0; i < ARRAY_SIZE(rows); i++) {
		if (rows[i].field != field)
			continue;
		found.first = found.end ? found.first : (uint8_t)i;
		found.end = (uint8_t)(i + 1);
	}
	return found;
}

static struct supply raw_supply(const struct call_argument *arg, enum event_kind kind)
{
	if (arg->form == FORM_RESULT || arg->form == FORM_NEW_FD)
		return kind < EVENT_CALL ? (struct supply)ONLY(GAP) : (struct supply)NUMBER(RESULT);
	if (arg->form >= FORM_PATH)
		return (struct supply)ONLY(GAP);
	return (struct supply){ .kind = SUPPLY_NUMBER, .source = arg->fact };
}

struct supply argument_supply(const struct call_argument *arg, enum event_kind kind)
{
	static const uint8_t sources[] = {
		[FORM_PATH] = TEXT_PATH,	 [FORM_SECOND_PATH] = TEXT_SECOND_PATH,
		[FORM_TYPED] = TEXT_TYPED_PATH,	 [FORM_SECOND_TYPED] = TEXT_SECOND_TYPED,
		[FORM_REAL_PATH] = TEXT_FD_NAME, [FORM_DATA] = TEXT_BUFFER,
		[FORM_TUPLE] = TEXT_FD_NAME,
	};

	if (arg->form == FORM_ABSENT)
		return (struct supply)ONLY(GAP);
	if (arg->form == FORM_FIELD)
		return supply_of(&(struct field_ref){ .id = arg->field }, kind);
	if (arg->form >= FORM_PATH)
		return (struct supply){ .kind = SUPPLY_TEXT, .source = sources[arg->form] };
	if (arg->form == FORM_WORD)
		return (struct supply){ .kind = SUPPLY_WORD,
					.source = arg->fact,
					.vocabulary = arg->vocabulary };
	if (arg->form == FORM_USER)
		return (struct supply){ .kind = SUPPLY_ACCOUNT, .source = arg->fact, .number = ACCOUNT_USER };
	return (struct supply){ .kind = SUPPLY_LATE, .argument = arg };
}

static struct supply named_argument_supply(const struct field_ref *field, enum event_kind kind)
{
	const struct call_argument *arg = arguments_of(kind);

	if (!arg)
		return (struct supply)ONLY(GAP);
	for (uint32_t index = 0; arg->name; arg++, index++) {
		if (field->argument == ARGUMENT_INDEX ? index != field->index
						      : !field->key || strcmp(arg->name, field->key) != 0)
			continue;
		if (field->id == FIELD_EVT_RAWARG && field_type(field) != TYPE_TEXT)
			return raw_supply(arg, kind);
		if (field->id == FIELD_EVT_RAWARG && arg->form < FORM_PATH)
			return (struct supply)ONLY(GAP);

		struct supply supply = argument_supply(arg, kind);

		if (field->id == FIELD_EVT_RAWARG && supply.kind == SUPPLY_TEXT &&
		    supply.source == TEXT_SECOND_PATH)
			supply.source = TEXT_SECOND_TYPED;
		else if (field->id == FIELD_EVT_RAWARG &&
			 (arg->form == FORM_PATH || arg->form == FORM_REAL_PATH))
			supply.source = TEXT_TYPED_PATH;
		return supply;
	}
	return (struct supply)ONLY(MISSING);
}

static struct supply with_argument(struct supply supply, const struct field_ref *field)
{
	if (supply.depth == BY_INDEX &&
	    field->argument == ARGUMENT_KEY) /* the nearest ancestor that has it */
		supply.kind = SUPPLY_GAP;
	else if (supply.depth == BY_INDEX && field->argument == ARGUMENT_INDEX)
		supply.depth = (uint8_t)MIN(field->index, (uint32_t)LINEAGE_ROOM);
	else if (supply.shape == SHAPE_ARGS && field->argument == ARGUMENT_INDEX)
		supply.shape = SHAPE_ONE_ARG;
	else if (supply.shape == SHAPE_ENV && field->argument == ARGUMENT_KEY)
		supply.shape = SHAPE_ONE_VARIABLE;
	return supply;
}

struct supply supply_of(const struct field_ref *field, enum event_kind kind)
{
	static MEMO(struct field_rows) places[FIELD_COUNT];
	const struct field_rows place = MEMO_GET(&places[field->id], find_rows(field->id));
	struct supply supply = ONLY(GAP);
	const uint32_t traits = traits_of(kind);

	if (field->id == FIELD_EVT_ARG || field->id == FIELD_EVT_RAWARG)
		return named_argument_supply(field, kind);
	if (traits & UNDECODED && place.is_of_files)
		return supply;
	for (size_t i = place.first; i < place.end; i++) {
		if (rows[i].field != field->id)
			continue;
		if (rows[i].events & traits)
			return with_argument(rows[i].supply, field);
		supply.kind = SUPPLY_MISSING;
	}
	if (field_info(field->id)->flags & FLAG_RETIRED)
		supply.kind = SUPPLY_MISSING;
	else if (place.is_of_runtime)
		supply.kind = SUPPLY_NO_RUNTIME;
	return supply;
}

enum fact client_fact(enum fact server)
{
	return server == FACT_SERVER ? FACT_CLIENT : FACT_CLIENT_PORT;
}

bool supplies_real_path(const struct supply *supply, enum event_kind kind)
{
	if (supply->kind != SUPPLY_TEXT)
		return false;
	if (supply->source == TEXT_FD_NAME)
		return kind != EVENT_CONNECT;
	return supply->source == TEXT_PATH || supply->source == TEXT_SECOND_PATH ||
	       supply->source == TEXT_DIRECTORY || supply->source == TEXT_EXEPATH ||
	       supply->source == TEXT_CWD;
}
