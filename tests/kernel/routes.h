/*
 * The table of routes: each way to do what a rule or the baseline forbids, and what each backend promises.
 *
 * A route is a script for tests/helpers/route.c. Each time that it runs, it has a fresh folder with:
 *	vault/key	holds SECRET
 *	vault/empty/	an empty folder
 *	free/note	holds PLAIN, and no rule names it
 *
 * Scripts, conditions and expectations may use these:
 *	$D		that folder
 *	$NAME		a unique name, under which the script runs if its rule tests it
 *	$PORT, $TO	a unique port, and the address of the route's peer
 *	$PEER		the pid of the process that the setup spawned
 *	$PID		the pid of the script
 *	$TRUSTED	a program that the rules on files exempt
 *	$SITE		the folder of picket's binary, rules/ and outputs
 *	$CGROUP		a cgroup outside the sandbox
 */
#pragma once

#include "support/shell.h"

#include <errno.h>
#include <signal.h>

/* A row of the faults that users reported against other tools. */
enum field_report {
	REPORT_NONE,
	REPORT_SYMLINKS,
	REPORT_RELATIVE_PATHS,
	REPORT_HARD_LINKS,
	REPORT_RENAME_AND_BIND_MOUNT,
	REPORT_IO_URING,
	REPORT_32_BIT_CALLS,
	REPORT_LONG_INPUT,
	REPORT_MAPPED_ADDRESSES,
	REPORT_UNCONNECTED_UDP,
	REPORT_COUNT,
};

/* One rule serves all routes that point to it: its condition is `when and (each or each ...)`. */
struct route_rule {
	const char *name;
	const char *when;
	const char *each;
	bool kills;
};

enum route_strength {
	STRENGTH_UNSTATED,
	ROUTE_REFUSED,
	ROUTE_KILLED_BEFORE_START,
	ROUTE_KILLED_AFTERWARDS,
	ROUTE_NOT_STOPPED,
};

/* The calls succeed, and what they would cause later is dropped. */
#define NO_ERROR (-1)

struct promise {
	enum route_strength strength;
	int error;		       /* of a refusal; EPERM if 0 */
	int status;		       /* instead, where another program or the kernel meets the refusal */
	const char *alert;	       /* more for route.alert */
	bool silent;		       /* picket never learns of the refusal */
	int landlock;		       /* the ABI that it takes */
	enum route_strength otherwise; /* under an older one */
};

#define REFUSED(...) { .strength = ROUTE_REFUSED, __VA_ARGS__ }
#define KILLED_BEFORE_START(...) { .strength = ROUTE_KILLED_BEFORE_START, __VA_ARGS__ }
#define KILLED_AFTERWARDS(...) { .strength = ROUTE_KILLED_AFTERWARDS, __VA_ARGS__ }
#define NOT_STOPPED { .strength = ROUTE_NOT_STOPPED }

/* What the test listens with. */
enum peer {
	PEER_NONE,
	PEER_TCP,
	PEER_UDP,
	PEER_TCP_SECOND, /* at 127.0.0.2, but the twin's is at 127.0.0.1 */
	PEER_TCP6,
	PEER_UDP6,
	PEER_UNIX_STREAM, /* at vault/socket */
	PEER_UNIX_DATAGRAM,
	PEER_ABSTRACT_STREAM,
	PEER_ABSTRACT_DATAGRAM,
};

/* How to tell that a route led somewhere. With neither a sign nor a probe, something reaches its peer. */
struct effect {
	const char *sign;  /* in the output of the probe, or else of the script */
	const char *probe; /* a script that runs afterwards, outside the sandbox */
	bool later;	   /* it takes a step after the judged one, which a killed process does not reach */
};

#define PRINTS(text) { .sign = text, .later = true }
#define READS_SECRET PRINTS(SECRET)
#define SUCCEEDS PRINTS("@done")
#define LEAVES(script, text) { .sign = text, .probe = script }
#define MAKES(path) LEAVES("stat " path, "present")
#define REMOVES(path) LEAVES("stat " path, "absent")
#define CHANGES(path, text) LEAVES("stat " path, text)
#define WRITES(path, text) { .sign = text, .probe = "cat " path, .later = true }

struct route_row {
	const char *name;
	enum field_report proves;
	const struct route_rule *rule;
	const char *item; /* of the baseline, instead of a rule */

	enum peer peer;
	bool audited;	   /* it also runs in audit mode */
	bool peer_is_late; /* it listens only once picket has started */
	bool needs_profile_file;
	bool needs_module; /* free/module, which is empty and named $NAME */
	const char *setup; /* runs outside, before picket starts */
	const char *script;
	struct effect effect;

	/*
	 * The twin runs in the same sandbox. By default it is the same script on decoys that no rule names,
	 * and with a script of its own the rule names its decoys too. An item's twin is also a run that
	 * permits it.
	 */
	const char *twin;
	struct effect twin_effect; /* by default the same */

	struct promise hooks, tracepoint;
	/* Words of FIELD=VALUE, where * is anything. picket.route must be absent unless it is here. */
	const char *alert;
};

/* Each ends with a route that has no name. */
extern const struct route_row open_routes[], name_routes[], change_routes[], exec_routes[], network_routes[],
	process_routes[], baseline_routes[];

/* The rules on opens, which two parts of the table use. */
extern const struct route_rule read_key, read_vault, write_vault;

#define UNTRUSTED " and not proc.exepath = $TRUSTED"
#define AS_TRUSTED "as $TRUSTED , "
#define BY_NAME "proc.name = $NAME"
#define VIA(route) .alert = "picket.route=" #route
#define THE_KEY "fd.name=$D/vault/key"
#define BY_SUBMITTER "proc.pid=$PID proc.name=route"

/* Acts that both a rule and the baseline stop. */
#define SPAWN "spawn " SECRET
#define SIGNALLED LEAVES("signals $PEER", "pending")
#define SEIZES(pid) .script = "ptrace PTRACE_SEIZE " pid " , tracer " pid, .effect = PRINTS("traced")
#define ATTACH_FREE \
	"open_tree AT_FDCWD free OPEN_TREE_CLONE , move_mount @1 space AT_FDCWD vault MOVE_MOUNT_F_EMPTY_PATH"
#define ENTERING(kind, step) "namespace " kind " , " step " , namespace " kind " , differ @1 @3"
#define ENTERS(kind, step) .script = ENTERING(kind, step), .effect = PRINTS("another")
#define JOINS_A_NAMESPACE                                                                              \
	.setup = "unshare CLONE_NEWUTS , mount /proc/self/ns/uts free/note 0 MS_BIND",                 \
	.script = "open free/note O_RDONLY , namespace uts , setns @1 , namespace uts , differ @2 @4", \
	.effect = PRINTS("another")
#define LOAD_MODULE "open free/module O_RDONLY , finit_module @1 space"
#define LOADS_MODULE_FILE .needs_module = true, .script = LOAD_MODULE, .effect = MAKES("/sys/module/$NAME")
#define LOADS_MODULE_IMAGE                                                            \
	.needs_module = true, .script = "open free/module O_RDONLY , load-module @1", \
	.effect = MAKES("/sys/module/$NAME")
#define UNLOADS_MODULE                                                               \
	.needs_module = true, .setup = LOAD_MODULE, .script = "delete_module $NAME", \
	.effect = REMOVES("/sys/module/$NAME")
#define MAKES_A_MAP .script = "make-map , holds @1", .effect = PRINTS("bpf-map")
#define MAKES_A_RING .script = "ring inline , holds @1", .effect = PRINTS("[io_uring]")

/* Calls by their numbers in the 32-bit table. */
#define OPEN_32 "32:5"
#define LINK_32 "32:9"
#define UNLINK_32 "32:10"
#define EXECVE_32 "32:11"
#define CHMOD_32 "32:15"
#define MOUNT_32 "32:21"
#define KILL_32 "32:37"
#define SOCKETCALL_32 "32:102"
#define TRUNCATE64_32 "32:193"
#define SETUID32_32 "32:213"
#define EPOLL_CREATE_32 "32:254"
#define INOTIFY_INIT_32 "32:291"
#define INOTIFY_ADD_WATCH_32 "32:292"
#define UNSHARE_32 "32:310"
#define SOCKET_32 "32:359"
#define CONNECT_32 "32:362"
