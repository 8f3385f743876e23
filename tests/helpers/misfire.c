/*
 * Usage: misfire CALL | misfire unix PATH | misfire stdin PORT
 * Makes a dangerous system call with arguments that every kernel rejects, and exits with 0 if it did fail.
 * The other forms connect to a Unix socket, and make a connection to 127.0.0.1 the standard input.
 */
#include "base/macros.h"

#include <netinet/in.h>
#include <stdbool.h>
#include <stdio.h>
#include <string.h>
#include <sys/ptrace.h>
#include <sys/syscall.h>
#include <sys/un.h>

static const struct {
	const char *name;
	long number, first;
} calls[] = {
	{ "bpf", SYS_bpf, 9999 },		  /* no such command */
	{ "chroot", SYS_chroot, 0 },		  /* no path */
	{ "finit_module", SYS_finit_module, -1 }, /* no descriptor */
	{ "iopl", SYS_iopl, 4 },		  /* the levels end at 3 */
	{ "mount", SYS_mount, 0 },		  /* no target */
	{ "ptrace", SYS_ptrace, PTRACE_ATTACH },  /* no process has the id 0 */
	{ "reboot", SYS_reboot, 0 },		  /* no magic numbers */
	{ "setns", SYS_setns, -1 },		  /* no descriptor */
};

static bool misfire(const char *name)
{
	for (size_t i = 0; i < ARRAY_SIZE(calls); i++)
		if (strcmp(calls[i].name, name) == 0)
			return syscall(calls[i].number, calls[i].first, 0L, 0L, 0L, 0L) < 0;
	return false;
}

static bool connect_unix(const char *path)
{
	struct sockaddr_un address = { .sun_family = AF_UNIX };
	const int fd = socket(AF_UNIX, SOCK_STREAM, 0);

	return fd >= 0 &&
	       (size_t)snprintf(address.sun_path, sizeof(address.sun_path), "%s", path) <
		       sizeof(address.sun_path) &&
	       connect(fd, (const struct sockaddr *)&address, sizeof(address)) == 0;
}

static bool connect_stdin(const char *port)
{
	const struct sockaddr_in address = { .sin_family = AF_INET,
					     .sin_port = htons((uint16_t)strtol(port, NULL, 10)),
					     .sin_addr.s_addr = htonl(INADDR_LOOPBACK) };
	const int fd = socket(AF_INET, SOCK_STREAM, 0);

	return fd >= 0 && connect(fd, (const struct sockaddr *)&address, sizeof(address)) == 0 &&
	       dup2(fd, STDIN_FILENO) == STDIN_FILENO;
}

int main(int argc, char **argv)
{
	if (argc == 3 && strcmp(argv[1], "unix") == 0)
		return !connect_unix(argv[2]);
	if (argc == 3 && strcmp(argv[1], "stdin") == 0)
		return !connect_stdin(argv[2]);
	return argc != 2 || !misfire(argv[1]);
}
