/*
 * What the kernel programs and user space exchange about events. sandbox_abi.h has the sandboxes, and image.h
 * the layout of a compiled policy.
 */
#pragma once

#ifdef __bpf__
#include "vmlinux/kernel.h"
#else
#include <linux/types.h>
#include <stdbool.h>
#include <stddef.h>
#endif

#define SPREAD 0x9e3779b97f4a7c15ULL /* a factor that mixes the bits of a word */

enum event_kind {
	EVENT_OPEN,
	EVENT_CREATE, /* an open with O_CREAT, which `creat` names too */
	EVENT_EXEC,
	EVENT_CONNECT,
	EVENT_FORK,
	EVENT_EXIT,
	EVENT_CALL, /* a system call that has returned. Its kind is this, plus the index of its name */
	EVENT_COUNT,
};

#define EVENT_KINDS (EVENT_CALL + 576)

/* All calls share one bit. */
#define EVENT_BIT(kind) (1U << ((kind) < EVENT_CALL ? (kind) : EVENT_CALL))
#define EVENTS_OPEN (EVENT_BIT(EVENT_OPEN) | EVENT_BIT(EVENT_CREATE))
#define EVENTS_ALL ((1U << EVENT_COUNT) - 1)

/* The call that caused an event. Hooks also see routes that have no name here, such as io_uring. */
enum call {
	CALL_OTHER,
	CALL_OPEN,
	CALL_OPENAT,
	CALL_OPENAT2,
	CALL_OPEN_BY_HANDLE_AT,
	CALL_CREAT,
	CALL_CLONE,
	CALL_CLONE3,
	CALL_FORK,
	CALL_VFORK,
	CALL_COUNT,
};

enum held {
	HELD_UNREAD, /* gathered when a test first asks for it */
	HELD_MISSING,
	HELD_UNKNOWN,
	HELD_PRESENT,
};

/* The numbers of an event. An address takes two, the high half first. */
enum fact {
	FACT_RESULT,
	FACT_FD_TYPE,
	FACT_OPEN_READ,
	FACT_OPEN_WRITE,
	FACT_OPEN_CREATED,
	FACT_PROTOCOL,
	FACT_SERVER,
	FACT_SERVER_LOW,
	FACT_SERVER_PORT,
	FACT_CLIENT,
	FACT_CLIENT_LOW,
	FACT_CLIENT_PORT,
	FACT_LOCAL,
	FACT_LOCAL_LOW,
	FACT_LOCAL_PORT,
	FACT_REMOTE,
	FACT_REMOTE_LOW,
	FACT_REMOTE_PORT,
	FACT_FAMILY,
	FACT_IS_SERVER,
	FACT_CONNECTED,
	FACT_NEW_PEER,
	FACT_FD_NUMBER,
	FACT_ERRNO,
	FACT_FAILED,
	FACT_ARG0,
	FACT_ARG1,
	FACT_ARG2,
	FACT_ARG3,
	FACT_ARG4,
	FACT_ARG5,

	FACT_CALL, /* from here on gathered on demand, from the call and its file */
	FACT_OPEN_FLAGS,
	FACT_OPEN_MODE,
	FACT_OPEN_EXEC,
	FACT_FD_INO,
	FACT_FD_DEV,
	FACT_FD_UPPER,
	FACT_FD_LOWER,

	FACT_PID, /* from here on gathered on demand, from the task */
	FACT_TID,
	FACT_VPID,
	FACT_VTID,
	FACT_SID,
	FACT_PGID,
	FACT_VPGID,
	FACT_SID_LEADER,
	FACT_PGID_LEADER,
	FACT_MAIN_THREAD,
	FACT_TTY,
	FACT_STARTED,
	FACT_DURATION,
	FACT_UID,
	FACT_GID,
	FACT_LOGINUID,
	FACT_CAP_EFFECTIVE,
	FACT_CAP_PERMITTED,
	FACT_CAP_INHERITABLE,
	FACT_EXE_FLAGS,
	FACT_EXE_WRITABLE,
	FACT_EXE_UPPER,
	FACT_EXE_MEMFD,
	FACT_EXE_LOWER,
	FACT_EXE_INO,
	FACT_EXE_CTIME,
	FACT_EXE_MTIME,
	FACT_EXE_AGE,
	FACT_COUNT,
};

enum fd_type {
	FD_FILE,
	FD_DIRECTORY,
	FD_IPV4,
	FD_IPV6,
	FD_UNIX,
	FD_PIPE,
	FD_EVENT,
	FD_SIGNALFD,
	FD_EVENTPOLL,
	FD_INOTIFY,
	FD_TIMERFD,
	FD_NETLINK,
	FD_BPF,
	FD_USERFAULTFD,
	FD_IO_URING,
	FD_MEMFD,
	FD_PIDFD,
	FD_OTHER,
	FD_TYPE_COUNT,
};

enum family {
	FAMILY_IP,
	FAMILY_UNIX,
};

enum protocol {
	PROTOCOL_OTHER,
	PROTOCOL_TCP,
	PROTOCOL_UDP,
	PROTOCOL_ICMP,
	PROTOCOL_RAW,
	PROTOCOL_COUNT,
};

/* FACT_OPEN_FLAGS holds the kernel's O_* flags, and these. */
#define OPEN_CREATED (1ULL << 32)
#define OPEN_UPPER_LAYER (1ULL << 33)
#define OPEN_LOWER_LAYER (1ULL << 34)

enum exe_flag {
	EXE_WRITABLE = 1 << 0,
	EXE_UPPER_LAYER = 1 << 1,
	EXE_FROM_MEMFD = 1 << 2,
	EXE_LOWER_LAYER = 1 << 3,
};

enum text_source {
	TEXT_FD_NAME, /* the real path of a file, or the ends of a socket */
	TEXT_DIRECTORY,
	TEXT_FILENAME,
	TEXT_TYPED_PATH,
	TEXT_CWD,
	TEXT_SESSION,
	TEXT_PATH, /* TEXT_TYPED_PATH, made absolute and tidied as text */
	TEXT_SECOND_TYPED,
	TEXT_SECOND_PATH,
	TEXT_BUFFER,
	TEXT_SERVER_NAMES, /* a NUL after each; more follows the last NUL if some were not kept */

	TEXT_NAME, /* from here on, one for the process and each ancestor */
	TEXT_EXE,
	TEXT_EXEPATH,
	TEXT_ARGS, /* a NUL before each argument but argv[0], which is left out */
	TEXT_ENV,  /* a NUL between variables */
	TEXT_COUNT,
};

/* While a link or rename is judged, the new name's parts borrow these places. */
#define TEXT_NEW_NAME TEXT_SECOND_PATH
#define TEXT_NEW_DIRECTORY TEXT_SECOND_TYPED
#define TEXT_NEW_FILENAME TEXT_BUFFER

enum {
	FACT_ROOM = 128,
	BUFFER_ROOM = 80, /* of the data of a read or write, as in Falco */
	EVENT_TEXTS = TEXT_NAME,
	NAME_ROOM = 16,
	EXE_ROOM = 512,
	EXEPATH_ROOM = 1024,
	VECTOR_ROOM = 4096, /* arguments, environment */
	PATH_ROOM = 4096,
	HOST_NAME_ROOM = 256,
	SERVER_NAMES_START_MOST = 512,
	SERVER_NAMES_ROOM = SERVER_NAMES_START_MOST + HOST_NAME_ROOM,
	LINEAGE_ROOM = 32,  /* a process and 31 ancestors; older ones are unknown */
	MATCH_ROOM = 32,    /* enforced rules named in one report; the verdict counts them all */
	SANDBOX_IMAGES = 3, /* see enum image_place */
};

_Static_assert((int)FACT_COUNT <= (int)FACT_ROOM, "no room for a fact");

struct facts {
	__u8 held[FACT_ROOM];
	__u64 number[FACT_ROOM];
};

struct extent {
	__u16 len;
	__u8 held;
	__u8 cut; /* only the first `len` bytes were kept */
};

/* What one exec started. Immutable, and shared by all processes that have it in their lineage. */
struct program {
	__u64 users;
	__u64 ino, ctime, mtime;
	__u32 flags; /* enum exe_flag */
	struct extent exe_extent, exepath_extent, args_extent;
	char exe[EXE_ROOM];
	char exepath[EXEPATH_ROOM];
	char args[VECTOR_ROOM];
};

/* Kept under its program's id, and only while a rule asks for it: environments hold secrets. */
struct environment {
	struct extent extent;
	char text[VECTOR_ROOM];
};

struct relative {
	__u64 program; /* 0 when unknown */
	__u32 pid;
	struct extent name_extent;
	char name[NAME_ROOM];
};

/* Copied at fork, so that an ancestor which exits or execs later hides nothing. */
struct process {
	__u64 sandbox; /* stays when the process leaves the cgroup; 0 outside */
	__u32 pid;     /* 0 once its exit is being handled */
	__u8 first;    /* line[] is a ring: the process is at `first`, its parent next */
	__u8 count;
	__u8 cut;	    /* there are more ancestors than `count` tells */
	__u8 doomed;	    /* a program that may not signal wants it killed */
	__u32 refused;	    /* the thread whose call a hook has just refused, or would have, and reported */
	__u16 refused_call; /* the number of that call */
	__u8 is_loader;	    /* it runs a dynamic loader, which has yet to map its program */
	__u8 is_launcher;   /* it is picket, about to become the command */
	struct relative line[LINEAGE_ROOM];
};

/* In a shape: no argument. Otherwise the argument's place, from 1. */
#define NO_ARG 0
#define RESULT_ARG 7

enum call_flag {
	CALL_FAILURES = 1 << 0, /* a hook sees its successes */
	CALL_OPENS = 1 << 1,
	CALL_CONNECTS = 1 << 2, /* a hook sees its successes on IP sockets */
	CALL_SERVES =
		1 << 3, /* the local end is the server, if the call names a peer or the socket has none */
	CALL_MESSAGE = 1 << 4,	   /* `buffer` is a struct msghdr, which has the address too */
	CALL_RECEIVES = 1 << 5,	   /* the result counts the bytes of `buffer` */
	CALL_MULTIPLEXES = 1 << 6, /* socketcall */
	CALL_BINDS = 1 << 7,	   /* in a hook: the address is the local one, and port 0 counts */
};

/* What to read when one system call returns. */
struct call_shape {
	__u16 kind; /* 0 if nothing watches it */
	__u8 flags;
	__u8 as_int, as_unsigned; /* a bit for each argument of which the kernel takes 32 bits */
	__u8 paths[2], folders[2];
	__u8 fd, buffer, size, address;
	__u8 unused[3];
};

enum call_table {
	TABLE_64,
	TABLE_32,
	TABLE_SOCKETCALL,
	CALL_TABLES,
};

#define CALL_NUMBERS 512

/* What judges calls before they have any effect. user/event/hook_table.c has the calls of each. */
enum hook {
	HOOK_UNLINK,
	HOOK_RMDIR,
	HOOK_MKDIR,
	HOOK_MKNOD,
	HOOK_SYMLINK,
	HOOK_LINK,
	HOOK_RENAME,
	HOOK_CHMOD,
	HOOK_CHOWN,
	HOOK_TRUNCATE,
	HOOK_CHROOT,
	HOOK_MOUNT,
	HOOK_MOVE_MOUNT,
	HOOK_UNMOUNT,
	HOOK_PIVOT_ROOT,
	HOOK_SOCKET,
	HOOK_BIND,
	HOOK_LISTEN,
	HOOK_UNIX_CONNECT,
	HOOK_SEND,
	HOOK_ATTACH,
	HOOK_TRACE_ME,
	HOOK_SIGNAL,
	HOOK_SET_USER,
	HOOK_SET_GROUP,
	HOOK_CLONE,
	HOOK_PRIVILEGE,
	HOOK_MODULE,
	HOOK_BPF,
	HOOK_IO_URING,
	HOOK_USERFAULTFD,
	HOOK_MMAP,
	HOOK_MPROTECT,

	/* These have no calls of their own. They guard the other routes to what an enforced rule matches: */
	HOOK_WRITES,	/* an open that writes */
	HOOK_MOVES,	/* a file, by its path */
	HOOK_PROGRAMS,	/* an exec */
	HOOK_DATAGRAMS, /* a connection */
};

/* Of the hooks that have calls. */
#define HOOK_COUNT HOOK_WRITES

#define HOOK_BIT(hook) (1ULL << (hook))
#define FORMS_A_HOOK 8

/* How a hook's act looks as one system call. */
struct call_form {
	__u16 kind;	/* 0 if no enforced rule needs it */
	__u8 only_made; /* it does not stand for its kin */
	__u8 unused;
	/* For each argument, the hook's value, from 1. With 0: the caller's own, or for its kin the constant.
	 */
	__u8 values[6];
	__s16 constants[6];
};

enum mode {
	MODE_ENFORCE,
	MODE_AUDIT,
};

/* Offsets in the arena. Many sandboxes can point at one image; the binding is a sandbox's own. */
struct image_ref {
	__u32 image; /* 0 for none */
	__u32 binding;
};

/* What every profile but `none` refuses, unless it permits the item by name. */
enum baseline_item {
	BASELINE_MOUNTS,
	BASELINE_USER_NAMESPACES,
	BASELINE_JOIN_NAMESPACES,
	BASELINE_MODULES,
	BASELINE_BPF,
	BASELINE_IO_URING,
	BASELINE_RAW_SOCKETS,
	BASELINE_PACKET_SOCKETS,
	BASELINE_LEAVE_CGROUP,
	BASELINE_OUTSIDE_SIGNALS,
	BASELINE_OUTSIDE_PTRACE,
	BASELINE_OUTSIDE_SOCKETS,
	BASELINE_TERMINAL_INPUT,
	BASELINE_KERNEL_SETTINGS,
	BASELINE_DEVICES,
	BASELINE_PICKET_FILES,
	BASELINE_ITEMS,
};

#define BASELINE_BIT(item) (1U << (item))
#define BASELINE_ALL ((1U << BASELINE_ITEMS) - 1)

enum image_place {
	IMAGE_RULES, /* which sandboxes share */
	IMAGE_PROFILE,
	IMAGE_DAEMON, /* the daemon's rules, in the sandbox of a run that has joined it */

	/* Only in a match, whose `rule` is then: */
	IMAGE_BASELINE, /* an enum baseline_item */
	IMAGE_NETWORK,	/* an enum net_refusal */
	IMAGE_LEVEL,	/* nothing: the level refuses a new program */
};

/* A rule can only raise it, and only an operator lowers it. */
enum level {
	LEVEL_NORMAL,
	LEVEL_RESTRICTED,
	LEVEL_ISOLATED,
	LEVEL_FROZEN,
	LEVEL_KILLED,
	LEVEL_COUNT,
};

enum verdict {
	VERDICT_ALLOW,
	VERDICT_DENY,
	VERDICT_KILL,
};

enum outcome {
	OUTCOME_ALLOWED,
	OUTCOME_DENIED,
	OUTCOME_KILLED,
	OUTCOME_WOULD_DENY,
	OUTCOME_COUNT,
};

/* What comes of a match. A rule is weighed if it has a budget or hours, escalates, asks or is audited. */
enum fate {
	FATE_REFUSES, /* the outcome is the report's */
	FATE_ALERTS,
	FATE_AUDITED,
	FATE_PASSES, /* from here on, never in a report */
	FATE_UNWEIGHED,
};

struct match {
	__u32 rule; /* its place in the rule set */
	__u8 image;
	__u8 certain; /* 0: it only may match, because something that it tests is unknown */
	__u8 fate;
	__u8 unused;
};

/* How a rule came to match an act that it does not name. */
enum route {
	ROUTE_DIRECT,
	ROUTE_LINK,
	ROUTE_RENAME,
	ROUTE_SYMLINK,
	ROUTE_MKNOD,
	ROUTE_TRUNCATE,
	ROUTE_ALIAS,
	ROUTE_INTERPRETER,
	ROUTE_SCRIPT,
	ROUTE_MAPPING,
	ROUTE_MEMFD,
	ROUTE_DATAGRAM,
	ROUTE_COUNT,
};

/* Starts each record in the ring. Pieces follow, each with its text. */
struct report {
	__u64 time; /* nanoseconds since boot */
	__u64 sandbox;
	__u16 kind;
	__u8 outcome;
	__u8 kill_failed;
	__u8 lineage_count, lineage_cut;
	__u8 match_count;
	__u8 route;
	__u8 only_enforced; /* alert rules get the act, if it happens, in a report of its own */
	__u8 level;	    /* of the sandbox, once the act was judged */
	__u8 unused[6];
	__u32 request;		      /* the number of the one that would let it pass, or 0 */
	__u32 images[SANDBOX_IMAGES]; /* where those lie that judged it */
	struct match matches[MATCH_ROOM];
	__u32 pids[LINEAGE_ROOM];
	struct facts facts;
};

struct piece {
	__u8 source, depth;
	struct extent extent;
};

/* A file, by whichever name. */
struct file_key {
	__u64 ino;
	__u32 device, generation; /* the generation is 0 on file systems that have none */
};

/* The question and the answer of the program that tells what one of picket's descriptors leads to. */
struct file_query {
	__u64 fd;
	struct file_key key;
	__u64 mounts;	   /* stands for the chain of mounts from the file's to the top */
	__u64 mount;	   /* the address of the file's own */
	__u64 peer_cgroup; /* of a connected Unix socket: where the other end was made */
	__u64 depth;	   /* of a cgroup's folder, as the kernel counts */
};

enum {
	HOME_ROOM = 1024,
	HOMES_A_FILE = 8,
	HOME_BITS = 1 << 18,
	PLAIN_SLOTS = 1 << 12,
	PLAIN_WAYS = 2,
};

static inline __u64 home_bit(__u64 ino)
{
	return ino % HOME_BITS;
}

/* The first of the PLAIN_WAYS slots that a chain of mounts may have. */
static inline __u64 plain_slot(__u64 mounts)
{
	return (mounts >> 40) % PLAIN_SLOTS / PLAIN_WAYS * PLAIN_WAYS;
}

struct home_key {
	__u64 owner; /* see struct terms */
	struct file_key file;
	__u64 index; /* from 0, without gaps */
};

/* A name that a file or folder had when the sandbox started. What lies below a folder inherits it. */
struct home {
	__u64 mounts; /* as in file_query if it is the root of that mount, and otherwise 0 */
	__u32 len;    /* 0 for the root folder */
	__u32 unused;
	char path[HOME_ROOM];
};

/* The answer of the program that tells picket where it stands. */
struct whereabouts {
	__u32 pid; /* in the first pid namespace */
	__u32 cgroup_level;
	__u64 cgroup_id;
	__u64 top_mount, top_root, chroot_dentry; /* see struct guard_state */
};

_Static_assert(sizeof(struct program) == 5680, "hidden padding");
_Static_assert(sizeof(struct process) == 1048, "hidden padding");
_Static_assert(sizeof(struct report) == 1584, "hidden padding");
