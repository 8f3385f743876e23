#include "event/names.h"

#include "lang/event_type.h"

#define CALL_PREFIX "call:"

static const char *const hook_names[] = {
	[EVENT_OPEN] = "open",	     [EVENT_CREATE] = "create", [EVENT_EXEC] = "exec",
	[EVENT_CONNECT] = "connect", [EVENT_FORK] = "fork",	[EVENT_EXIT] = "exit",
};

const char *event_kind_name(enum event_kind kind, struct arena *arena)
{
	if (kind < ARRAY_SIZE(hook_names))
		return hook_names[kind];

	const size_t type = kind - ARRAY_SIZE(hook_names);

	return arena_printf(arena, CALL_PREFIX "%s", type < event_type_count() ? event_type_name(type) : "");
}

bool event_kind_find(struct str name, enum event_kind *kind)
{
	size_t type;

	for (*kind = 0; *kind < ARRAY_SIZE(hook_names); ++*kind)
		if (str_is(name, hook_names[*kind]))
			return true;
	if (!str_starts(name, str_of(CALL_PREFIX)) ||
	    !event_type_find(str_slice(name, strlen(CALL_PREFIX), name.len), &type))
		return false;
	*kind += type;
	return *kind < EVENT_KINDS;
}

const char *fact_name(enum fact fact)
{
	static const char *const names[FACT_COUNT] = {
		[FACT_RESULT] = "result",
		[FACT_FD_TYPE] = "fd_type",
		[FACT_OPEN_READ] = "open_read",
		[FACT_OPEN_WRITE] = "open_write",
		[FACT_OPEN_CREATED] = "open_created",
		[FACT_PROTOCOL] = "protocol",
		[FACT_SERVER] = "server",
		[FACT_SERVER_LOW] = "server_low",
		[FACT_SERVER_PORT] = "server_port",
		[FACT_CLIENT] = "client",
		[FACT_CLIENT_LOW] = "client_low",
		[FACT_CLIENT_PORT] = "client_port",
		[FACT_LOCAL] = "local",
		[FACT_LOCAL_LOW] = "local_low",
		[FACT_LOCAL_PORT] = "local_port",
		[FACT_REMOTE] = "remote",
		[FACT_REMOTE_LOW] = "remote_low",
		[FACT_REMOTE_PORT] = "remote_port",
		[FACT_FAMILY] = "family",
		[FACT_IS_SERVER] = "is_server",
		[FACT_CONNECTED] = "connected",
		[FACT_NEW_PEER] = "new_peer",
		[FACT_FD_NUMBER] = "fd_number",
		[FACT_ERRNO] = "errno",
		[FACT_FAILED] = "failed",
		[FACT_ARG0] = "arg0",
		[FACT_ARG1] = "arg1",
		[FACT_ARG2] = "arg2",
		[FACT_ARG3] = "arg3",
		[FACT_ARG4] = "arg4",
		[FACT_ARG5] = "arg5",
		[FACT_OPEN_MODE] = "open_mode",
		[FACT_CALL] = "call",
		[FACT_OPEN_FLAGS] = "open_flags",
		[FACT_OPEN_EXEC] = "open_exec",
		[FACT_FD_INO] = "fd_ino",
		[FACT_FD_DEV] = "fd_dev",
		[FACT_FD_UPPER] = "fd_upper",
		[FACT_FD_LOWER] = "fd_lower",
		[FACT_PID] = "pid",
		[FACT_TID] = "tid",
		[FACT_VPID] = "vpid",
		[FACT_VTID] = "vtid",
		[FACT_SID] = "sid",
		[FACT_PGID] = "pgid",
		[FACT_VPGID] = "vpgid",
		[FACT_SID_LEADER] = "sid_leader",
		[FACT_PGID_LEADER] = "pgid_leader",
		[FACT_MAIN_THREAD] = "main_thread",
		[FACT_TTY] = "tty",
		[FACT_STARTED] = "started",
		[FACT_DURATION] = "duration",
		[FACT_UID] = "uid",
		[FACT_GID] = "gid",
		[FACT_LOGINUID] = "loginuid",
		[FACT_CAP_EFFECTIVE] = "cap_effective",
		[FACT_CAP_PERMITTED] = "cap_permitted",
		[FACT_CAP_INHERITABLE] = "cap_inheritable",
		[FACT_EXE_FLAGS] = "exe_flags",
		[FACT_EXE_WRITABLE] = "exe_writable",
		[FACT_EXE_UPPER] = "exe_upper",
		[FACT_EXE_MEMFD] = "exe_memfd",
		[FACT_EXE_LOWER] = "exe_lower",
		[FACT_EXE_INO] = "exe_ino",
		[FACT_EXE_CTIME] = "exe_ctime",
		[FACT_EXE_MTIME] = "exe_mtime",
		[FACT_EXE_AGE] = "exe_age",
	};

	return names[fact];
}

const char *text_name(enum text_source source)
{
	static const char *const names[TEXT_COUNT] = {
		[TEXT_FD_NAME] = "fd_name",
		[TEXT_DIRECTORY] = "directory",
		[TEXT_FILENAME] = "filename",
		[TEXT_TYPED_PATH] = "typed_path",
		[TEXT_CWD] = "cwd",
		[TEXT_SESSION] = "session",
		[TEXT_PATH] = "path",
		[TEXT_SECOND_TYPED] = "second_typed",
		[TEXT_SECOND_PATH] = "second_path",
		[TEXT_BUFFER] = "buffer",
		[TEXT_SERVER_NAMES] = "server_names",
		[TEXT_NAME] = "name",
		[TEXT_EXE] = "exe",
		[TEXT_EXEPATH] = "exepath",
		[TEXT_ARGS] = "args",
		[TEXT_ENV] = "env",
	};

	return names[source];
}

const char *route_name(enum route route)
{
	static const char *const names[ROUTE_COUNT] = {
		[ROUTE_LINK] = "link",
		[ROUTE_RENAME] = "rename",
		[ROUTE_SYMLINK] = "symlink",
		[ROUTE_MKNOD] = "mknod",
		[ROUTE_TRUNCATE] = "truncate",
		[ROUTE_ALIAS] = "alias",
		[ROUTE_INTERPRETER] = "interpreter",
		[ROUTE_SCRIPT] = "script",
		[ROUTE_MAPPING] = "mapping",
		[ROUTE_MEMFD] = "memfd",
		[ROUTE_DATAGRAM] = "datagram",
	};

	return names[route];
}

const char *net_refusal_name(enum net_refusal refusal)
{
	static const char *const names[NET_REFUSALS] = {
		[NET_REFUSED_ADDRESS] = "network.address", [NET_REFUSED_PROTOCOL] = "network.protocol",
		[NET_REFUSED_NAME] = "network.name",	   [NET_REFUSED_QUESTION] = "network.question",
		[NET_REFUSED_POSING] = "network.posing",   [NET_REFUSED_CLIENT] = "network.client",
		[NET_REFUSED_LEVEL] = "network.level",
	};

	return names[refusal];
}

bool net_refusal_find(const char *name, enum net_refusal *refusal)
{
	for (enum net_refusal each = 0; each < NET_REFUSALS; each++) {
		if (strcmp(name, net_refusal_name(each)) == 0) {
			*refusal = each;
			return true;
		}
	}
	return false;
}
