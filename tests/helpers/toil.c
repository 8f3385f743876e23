/*
 * Usage: toil
 * A steady workload that does exactly what its input says, a line at a time, and answers each with "ok" or
 * "failed". It is static, so it opens nothing else. It ends with its input.
 *
 *	pace N		from now on, read the file "steady" N times in each twentieth of a second
 *	read PATH, write PATH, point PATH (with O_PATH), unlink PATH, unlinkat PATH, rmdir PATH
 *	list PATH	open each of the folders PATH/0, PATH/1 ... that there is
 *	tcp PORT, udp PORT	connect to loopback, or send it one datagram
 *	run PATH	as a child, which gets no arguments
 *	child LINE	do that in a child
 *	sync		make a system call that nothing else here makes
 */
#include <arpa/inet.h>
#include <fcntl.h>
#include <limits.h>
#include <poll.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

enum {
	BEAT_MS = 50,
};

static long reads_a_beat;

static long long now_ms(void)
{
	struct timespec now;

	clock_gettime(CLOCK_MONOTONIC, &now);
	return (now.tv_sec * 1000LL) + (now.tv_nsec / 1000000);
}

static bool touch(const char *path, int flags)
{
	const int fd = open(path, flags, 0644);

	return fd >= 0 && close(fd) == 0;
}

static bool list(const char *top)
{
	char path[PATH_MAX];
	int count = 0;

	while (snprintf(path, sizeof(path), "%s/%d", top, count) > 0 && touch(path, O_RDONLY | O_DIRECTORY))
		count++;
	return count;
}

static bool contact(int type, const char *port)
{
	const struct sockaddr_in peer = { .sin_family = AF_INET,
					  .sin_port = htons((uint16_t)strtol(port, NULL, 10)),
					  .sin_addr = { htonl(INADDR_LOOPBACK) } };
	const int fd = socket(AF_INET, type, 0);

	if (fd < 0)
		return false;

	const bool is_done =
		type == SOCK_STREAM
			? connect(fd, (const struct sockaddr *)&peer, sizeof(peer)) == 0
			: sendto(fd, "x", 1, 0, (const struct sockaddr *)&peer, sizeof(peer)) == 1;

	return close(fd) == 0 && is_done;
}

static bool has_succeeded(pid_t child)
{
	int status;

	return child > 0 && waitpid(child, &status, 0) == child && status == 0;
}

static bool run(const char *path)
{
	const pid_t child = fork();

	if (child == 0)
		_exit(execl(path, path, NULL));
	return has_succeeded(child);
}

static bool perform(char *line)
{
	const char *verb = strsep(&line, " ");
	const char *object = line ?: "";

	if (strcmp(verb, "pace") == 0)
		return (reads_a_beat = strtol(object, NULL, 10)) >= 0;
	if (strcmp(verb, "read") == 0 || strcmp(verb, "point") == 0)
		return touch(object, *verb == 'r' ? O_RDONLY : O_PATH);
	if (strcmp(verb, "write") == 0)
		return touch(object, O_WRONLY | O_CREAT);
	if (strcmp(verb, "unlink") == 0)
		return unlink(object) == 0;
	if (strcmp(verb, "unlinkat") == 0 || strcmp(verb, "rmdir") == 0)
		return unlinkat(AT_FDCWD, object, *verb == 'r' ? AT_REMOVEDIR : 0) == 0;
	if (strcmp(verb, "list") == 0)
		return list(object);
	if (strcmp(verb, "tcp") == 0 || strcmp(verb, "udp") == 0)
		return contact(*verb == 't' ? SOCK_STREAM : SOCK_DGRAM, object);
	if (strcmp(verb, "run") == 0)
		return run(object);
	return strcmp(verb, "sync") == 0 && syscall(SYS_syncfs, -1) < 0;
}

static bool obey(char *line)
{
	static const char in_child[] = "child ";

	if (strncmp(line, in_child, strlen(in_child)) != 0)
		return perform(line);

	const pid_t child = fork();

	if (child == 0)
		_exit(!perform(line + strlen(in_child)));
	return has_succeeded(child);
}

int main(void)
{
	char line[PATH_MAX];

	(void)setvbuf(stdin, NULL, _IONBF, 0);
	(void)setvbuf(stdout, NULL, _IOLBF, 0);
	for (long long beat = now_ms();;) {
		const long long left = beat - now_ms();

		if (poll(&(struct pollfd){ STDIN_FILENO, POLLIN, 0 }, 1, left > 0 ? (int)left : 0) > 0) {
			if (!fgets(line, sizeof(line), stdin))
				return EXIT_SUCCESS;
			line[strcspn(line, "\n")] = '\0';
			printf("toil: %s\n", obey(line) ? "ok" : "failed");
			continue;
		}
		for (long i = 0; i < reads_a_beat; i++)
			touch("steady", O_RDONLY);
		beat += BEAT_MS;
	}
}
