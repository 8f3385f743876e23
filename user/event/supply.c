#include "event/supply.h"

#include "event/identity.h"

enum {
	OPEN = EVENTS_OPEN,
	EXEC = EVENT_BIT(EVENT_EXEC),
	CONNECT = EVENT_BIT(EVENT_CONNECT),
	FORK = EVENT_BIT(EVENT_FORK),
	EXIT = EVENT_BIT(EVENT_EXIT),
	FD = OPEN | CONNECT,
	CALLS = EVENTS_ALL & ~EXIT,
	ALL = EVENTS_ALL,
	NEVER = 0,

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
	{ FIELD_SYSCALL_TYPE, CALLS, ONLY(EVENT_NAME) },
	{ FIELD_EVT_NUM, ALL, ONLY(SERIAL) },
	{ FIELD_EVT_DIR, ALL, SAYS("<") },
	{ FIELD_EVT_SOURCE, ALL, SAYS("syscall") },
	{ FIELD_EVT_COUNT, ALL, FIXED(1) },
	{ FIELD_EVT_IS_ASYNC, ALL, FIXED(false) },
	{ FIELD_EVT_IS_IO, ALL, FIXED(false) },
	{ FIELD_EVT_IS_IO_READ, ALL, FIXED(false) },
	{ FIELD_EVT_IS_IO_WRITE, ALL, FIXED(false) },
	{ FIELD_EVT_BUFFER, NEVER, ONLY(MISSING) },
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
	{ FIELD_EVT_RES, CALLS, ONLY(RESULT) },
	{ FIELD_EVT_RAWRES, CALLS, ONLY(RESULT) },
	{ FIELD_EVT_FAILED, CALLS, ONLY(RESULT) },
	{ FIELD_EVT_IS_OPEN_READ, OPEN, NUMBER(OPEN_READ) },
	{ FIELD_EVT_IS_OPEN_READ, ALL, FIXED(false) },
	{ FIELD_EVT_IS_OPEN_WRITE, OPEN, NUMBER(OPEN_WRITE) },
	{ FIELD_EVT_IS_OPEN_WRITE, ALL, FIXED(false) },
	{ FIELD_EVT_IS_OPEN_EXEC, OPEN, NUMBER(OPEN_EXEC) },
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

	{ FIELD_FD_NUM, FD, ONLY(RESULT) },
	{ FIELD_FD_TYPE, FD, WORD(FD_TYPE, fd_types) },
	{ FIELD_FD_TYPECHAR, FD, WORD(FD_TYPE, fd_type_letters) },
	{ FIELD_FD_NAME, FD, TEXT(FD_NAME, 0, PLAIN) },
	{ FIELD_FD_NAMERAW, OPEN, TEXT(TYPED_PATH, 0, SQUEEZED) },
	{ FIELD_FD_DIRECTORY, OPEN, TEXT(DIRECTORY, 0, PLAIN) },
	{ FIELD_FD_FILENAME, OPEN, TEXT(FILENAME, 0, PLAIN) },
	{ FIELD_FD_INO, OPEN, NUMBER(FD_INO) },
	{ FIELD_FD_DEV, OPEN, NUMBER(FD_DEV) },
	{ FIELD_FD_IS_UPPER_LAYER, OPEN, NUMBER(FD_UPPER) },
	{ FIELD_FD_IS_LOWER_LAYER, OPEN, NUMBER(FD_LOWER) },
	{ FIELD_FD_L4PROTO, CONNECT, WORD(PROTOCOL, protocols) },
	{ FIELD_FD_L4PROTO, OPEN, SAYS("<NA>") },
	{ FIELD_FD_SOCKFAMILY, CONNECT, SAYS("ip") },
	{ FIELD_FD_IS_SERVER, FD, FIXED(false) },
	{ FIELD_FD_CONNECTED, CONNECT, FIXED(true) },
	{ FIELD_FD_CONNECTED, OPEN, FIXED(false) },
	{ FIELD_FD_NAME_CHANGED, CONNECT, FIXED(true) },
	{ FIELD_FD_NAME_CHANGED, OPEN, FIXED(false) },
	{ FIELD_FD_IP, CONNECT, ADDRESS(SERVER) },
	{ FIELD_FD_SIP, CONNECT, ADDRESS(SERVER) },
	{ FIELD_FD_RIP, CONNECT, ADDRESS(SERVER) },
	{ FIELD_FD_CIP, CONNECT, ADDRESS(CLIENT) },
	{ FIELD_FD_LIP, CONNECT, ADDRESS(CLIENT) },
	{ FIELD_FD_NET, CONNECT, ADDRESS(SERVER) },
	{ FIELD_FD_SNET, CONNECT, ADDRESS(SERVER) },
	{ FIELD_FD_RNET, CONNECT, ADDRESS(SERVER) },
	{ FIELD_FD_CNET, CONNECT, ADDRESS(CLIENT) },
	{ FIELD_FD_LNET, CONNECT, ADDRESS(CLIENT) },
	{ FIELD_FD_PORT, CONNECT, NUMBER(SERVER_PORT) },
	{ FIELD_FD_PROTO, CONNECT, NUMBER(SERVER_PORT) },
	{ FIELD_FD_SPORT, CONNECT, NUMBER(SERVER_PORT) },
	{ FIELD_FD_RPORT, CONNECT, NUMBER(SERVER_PORT) },
	{ FIELD_FD_CPORT, CONNECT, NUMBER(CLIENT_PORT) },
	{ FIELD_FD_LPORT, CONNECT, NUMBER(CLIENT_PORT) },
	{ FIELD_FD_SIP_NAME, CONNECT, ONLY(GAP) },
	{ FIELD_FD_CIP_NAME, CONNECT, ONLY(GAP) },
	{ FIELD_FD_LIP_NAME, CONNECT, ONLY(GAP) },
	{ FIELD_FD_RIP_NAME, CONNECT, ONLY(GAP) },
	{ FIELD_FS_PATH_NAME, OPEN, TEXT(FD_NAME, 0, PLAIN) },
	{ FIELD_FS_PATH_NAMERAW, OPEN, TEXT(TYPED_PATH, 0, PLAIN) },
	{ FIELD_FS_PATH_SOURCE, NEVER, ONLY(MISSING) },
	{ FIELD_FS_PATH_SOURCERAW, NEVER, ONLY(MISSING) },
	{ FIELD_FS_PATH_TARGET, NEVER, ONLY(MISSING) },
	{ FIELD_FS_PATH_TARGETRAW, NEVER, ONLY(MISSING) },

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

/* evt.arg.NAME, in the same way. */
static const struct {
	const char *name;
	uint32_t events;
	struct supply supply;
} arguments[] = {
	{ "flags", OPEN, WORD(OPEN_FLAGS, open_flags) },
	{ "flags", EXEC, WORD(EXE_FLAGS, exe_flags) },
	{ "flags", FORK, ONLY(GAP) },
	{ "name", OPEN, TEXT(FD_NAME, 0, PLAIN) },
	{ "path", OPEN, TEXT(FD_NAME, 0, PLAIN) },
	{ "exe", EXEC | FORK, TEXT(EXE, 0, PLAIN) },
	{ "comm", EXEC | FORK, TEXT(NAME, 0, PLAIN) },
	{ "trusted_exepath", EXEC, TEXT(EXEPATH, 0, PLAIN) },
	{ "filename", EXEC, ONLY(GAP) },
	{ "mode", OPEN, ONLY(GAP) },
	{ "oldpath", NEVER, ONLY(MISSING) },
	{ "newpath", NEVER, ONLY(MISSING) },
	{ "linkpath", NEVER, ONLY(MISSING) },
	{ "target", NEVER, ONLY(MISSING) },
};

static struct supply argument_supply(const struct field_ref *field, enum event_kind kind)
{
	struct supply supply = ONLY(GAP);

	for (size_t i = 0; field->argument == ARGUMENT_KEY && i < ARRAY_SIZE(arguments); i++) {
		if (strcmp(arguments[i].name, field->key) != 0)
			continue;
		if (arguments[i].events & EVENT_BIT(kind))
			return arguments[i].supply;
		supply.kind = SUPPLY_MISSING;
	}
	return supply;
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
	const struct field_info *info = field_info(field->id);
	struct supply supply = ONLY(GAP);

	if (field->id == FIELD_EVT_ARG)
		return argument_supply(field, kind);
	for (size_t i = 0; i < ARRAY_SIZE(rows); i++) {
		if (rows[i].field != field->id)
			continue;
		if (rows[i].events & EVENT_BIT(kind))
			return with_argument(rows[i].supply, field);
		supply.kind = SUPPLY_MISSING;
	}
	if (info->flags & FLAG_RETIRED)
		supply.kind = SUPPLY_MISSING;
	else if (str_starts(str_of(info->name), str_of("container.")) ||
		 str_starts(str_of(info->name), str_of("k8s.")))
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
		return EVENT_BIT(kind) & EVENTS_OPEN;
	return supply->source == TEXT_DIRECTORY || supply->source == TEXT_EXEPATH ||
	       supply->source == TEXT_CWD;
}

const char *const *event_names(enum event_kind kind)
{
	static const char *const names[EVENT_COUNT][6] = {
		[EVENT_OPEN] = { "openat", "open", "openat2", "open_by_handle_at" },
		[EVENT_CREATE] = { "openat", "open", "openat2", "open_by_handle_at", "creat" },
		[EVENT_EXEC] = { "execve", "execveat" },
		[EVENT_CONNECT] = { "connect" },
		[EVENT_FORK] = { "clone", "clone3", "fork", "vfork" },
		[EVENT_EXIT] = { "procexit" },
	};

	return names[kind];
}
