/* What a profile lists, once it is read: variables are expanded, and what it extends is merged in. */
#pragma once

#include "base/arena.h"
#include "lang/diagnostic.h"

#include <stdint.h>
#include <sys/types.h>

/* For telling the user which entry decided. A flag has its name as `where.file`, and line 0. */
struct entry_origin {
	const char *text; /* as written */
	struct location where;
	bool is_builtin;
};

/* Items of `permit` that change the lists of files. */
enum file_permit {
	PERMIT_NONE,
	PERMIT_GIT_CONFIGURATION,
	PERMIT_TRACKED_SETTINGS,
	PERMIT_CONFIGURATION,
	PERMIT_GIT_REPOSITORY,
	PERMIT_SECRETS,
	FILE_PERMITS,
};

/* An entry stands for what it names, and for all below that. */
struct path_entry {
	struct entry_origin origin;
	/*
	 * Absolute, tidy, and with no slash at its end unless it is "/". Links are resolved as far as it
	 * exists, and up to the first wildcard. A list that refuses has the path as written too, if that
	 * differs.
	 */
	const char *path;
	/* `*`, `?` and `[...]` match within one name, and `**` any number of names. `\` quotes a byte. */
	bool is_glob;
	bool is_file;		 /* it does not stand for what is below a folder that it names */
	enum file_permit opener; /* of one that is protected: the narrowest permit that opens it */
	/* Of PATHS_DENY. The holes are paths below it that it leaves out, with all below them. */
	bool is_lasting; /* it keeps the sandbox from the lasting folders of others, whatever is permitted */
	VEC(const char *) holes;
};

enum path_list_kind {
	PATHS_READ,
	PATHS_WRITE,	 /* which may be read too */
	PATHS_READ_ONLY, /* which may be read, and not changed even inside PATHS_WRITE */
	PATHS_PROTECTED, /* configuration that runs later: it may not be changed, and is not opened to reading
			  */
	PATHS_UNPROTECTED, /* exceptions to PATHS_PROTECTED */
	PATHS_DENY,	   /* wins over all others */
	PATHS_EXEC_ALLOW,
	PATHS_EXEC_DENY,
	PATHS_SOCKETS, /* Unix sockets outside that may be reached. An abstract one starts with @ */
	PATH_LISTS,
};

struct path_list {
	VEC(struct path_entry) entries;
	bool confines; /* of PATHS_READ, PATHS_WRITE and PATHS_EXEC_ALLOW: what is not listed is refused */
};

enum host_kind {
	HOST_ADDRESSES,
	HOST_NAME,
	HOST_SUBDOMAINS, /* *.example.org, at any depth, but not example.org */
	HOST_PUBLIC,	 /* `*`: any name, and any public address */
};

enum transport {
	TRANSPORT_TCP = 1 << 0,
	TRANSPORT_UDP = 1 << 1,
};

struct net_entry {
	struct entry_origin origin;
	enum host_kind host;
	const char *name;    /* in lower case, without "*." and without a last dot */
	uint8_t address[16]; /* IPv4 is mapped, and its prefix counts from the start of that */
	uint8_t prefix;
	uint16_t first_port, last_port;
	uint8_t transports; /* enum transport */
	bool is_private;    /* an answer for the name may open a private or loopback address */
};

typedef VEC(struct net_entry) net_entries;

enum {
	PROXY_CREDENTIALS_ROOM = 1024,
};

struct proxy_server {
	const char *endpoint;	 /* HOST:PORT, or NULL */
	const char *credentials; /* USER:PASSWORD, or NULL */
};

struct proxy_setting {
	struct entry_origin origin; /* has no text unless one was asked for */
	struct proxy_server for_tunnels, for_plain;
	uint16_t relay_port; /* of 127.0.0.1, once a run has one */
	bool is_used;	     /* there are both servers, and the run needs a relay */
	bool is_bypassed;    /* network.allow opens a proxy itself */
};

struct network_policy {
	bool confines; /* what is not listed is refused */
	net_entries allow;
	net_entries restricted; /* what is left at the level `restricted` */
	net_entries listen;	/* HOST_ADDRESSES, where others may connect to the sandbox */
	struct proxy_setting proxy;
};

enum limit_kind {
	LIMIT_MEMORY,	 /* bytes, swap included */
	LIMIT_CPUS,	 /* thousandths of a CPU */
	LIMIT_PIDS,	 /* processes and threads */
	LIMIT_DISK_READ, /* bytes a second */
	LIMIT_DISK_WRITE,
	LIMIT_FILE_SIZE, /* bytes */
	LIMIT_OUTPUT,	 /* bytes, on stdout and stderr together */
	LIMIT_TIME,	 /* milliseconds */
	LIMIT_TMP,	 /* bytes in the private temporary folder */
	LIMIT_KINDS,
};

struct profile_limit {
	struct entry_origin origin;
	uint64_t amount; /* 0 for no limit */
};

struct named_entry {
	struct entry_origin origin;
	const char *name;
	const char *value; /* of a variable that is set */
};

typedef VEC(struct named_entry) named_entries;

struct run_user {
	uid_t uid;
	gid_t gid;
	const gid_t *groups; /* the supplementary ones, if it differs */
	size_t group_count;
	const char *name, *home; /* NULL where unknown */
	bool differs;		 /* from the caller */
};

struct privileges {
	struct run_user user; /* whom the command runs as */
	bool are_dropped;     /* the user, capabilities and no_new_privs */
	bool filters_env;     /* only what is kept or set is passed on */
	named_entries kept;   /* variables; a name may end in `*` */
	named_entries set;
	named_entries denied_calls;
	named_entries seccomp_files; /* Docker's JSON, by a path that can be opened */
};
