/* For each of Falco's official rules, a harmless act that fires it and a twin that does not. */
#pragma once

#include <stddef.h>

/*
 * Both are lines for a shell, and must succeed. In them idle/NAME is a program of that name that does
 * nothing, and as/NAME is tests/helpers/call.c under that name.
 */
struct official_act {
	const char *rule;
	const char *act;
	const char *twin;
	/* The twin raises nothing, or else this rule: a later one, which shows that `rule` was tried. */
	const char *instead;
};

/* Only the first rule that matches alerts, so some rules need a sandbox in which an earlier one is quiet. */
struct official_sandbox {
	const char *const *options;
	const char *switched_off;
	const struct official_act *acts;
	size_t count;
};

extern const struct official_sandbox privileged_sandbox, ordinary_sandbox, unapproved_sandbox,
	trusted_sandbox;

/* The test listens on these, on loopback. */
#define PLAIN_PORT 2222
#define ODD_SSH_PORT 8443
#define NODE_PORT 31000
#define NTP_PORT 123

/* Words for tests/helpers/call.c. */
#define TEXT(number) #number
#define CONNECT(family, type, address, port) \
	" socket " family " " type " 0 , connect @1 " address ":" TEXT(port)
#define TCP4(port) CONNECT("AF_INET", "SOCK_STREAM", "v4", port)
/* The rules exempt 127.0.0.0/8, but not ::1. */
#define TCP6(port) CONNECT("AF_INET6", "SOCK_STREAM", "v6", port)
#define UDP6(port) CONNECT("AF_INET6", "SOCK_DGRAM", "v6", port)
#define LISTEN4 " socket AF_INET SOCK_STREAM 0 , bind @1 v4:2300 , listen @1 1"
#define LISTEN6 " socket AF_INET6 SOCK_STREAM 0 , bind @1 v6:2300 , listen @1 1"
#define RECEIVE(bytes)                                                       \
	" socket AF_INET SOCK_DGRAM 0 , bind @1 v4:0 , sendto @1 hex:" bytes \
	" 0 at:@1 , recvfrom @1 space 64 0 0 0"

#define READ(path) " openat AT_FDCWD " path " O_RDONLY"
#define WRITE(path) " openat AT_FDCWD " path " O_WRONLY"
#define SPAWN " child , run "
#define AS_DAEMON " setresuid 1 1 1 ,"
/* The next program is root's, but has no capability. */
#define POWERLESS " prctl PR_SET_SECUREBITS SECBIT_NOROOT ,"
/* The rules take an exec by the first process of a pid namespace for the start of a container. */
#define FIRST_PROCESS " unshare CLONE_NEWPID , child ,"

/* Makes each FOLDER/NAME of the line a link to the program, which then runs under that name. */
void official_cast(const char *line, const char *folder, const char *program);
/* Puts it at /dev/shm/picket-program and /opt/picket-program. Those and what acts leave go when the test
 * ends. */
void official_place_programs(const char *program);
