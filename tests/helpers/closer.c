/*
 * Usage: closer keep|close|replace FIFO
 * Prints what one read of the FIFO gives. While that read waits, another thread leaves its descriptor alone,
 * closes it, or puts /dev/null in its place, and only then writes what it will read.
 */
#include "base/macros.h"

#include <fcntl.h>
#include <pthread.h>
#include <sched.h>
#include <stdbool.h>
#include <stdio.h>
#include <string.h>
#include <sys/syscall.h>

#define MESSAGE "came through"

static int reading_fd, writing_fd;

static bool first_thread_is_reading(void)
{
	AUTO(close_fd) int fd = open("/proc/self/syscall", O_RDONLY);
	char state[256] = { 0 }, expected[32];
	const int length = snprintf(expected, sizeof(expected), "%d 0x%x ", SYS_read, reading_fd);

	if (fd < 0 || read(fd, state, sizeof(state) - 1) < 0)
		exit(EXIT_FAILURE);
	return strncmp(state, expected, (size_t)length) == 0;
}

static void *meddle(void *how)
{
	while (!first_thread_is_reading())
		sched_yield();
	if ((strcmp(how, "close") == 0 && close(reading_fd) < 0) ||
	    (strcmp(how, "replace") == 0 && dup2(open("/dev/null", O_RDONLY), reading_fd) < 0) ||
	    write(writing_fd, MESSAGE, strlen(MESSAGE)) < 0)
		exit(EXIT_FAILURE);
	return NULL;
}

int main(int argc, char **argv)
{
	char text[sizeof(MESSAGE)] = { 0 };
	pthread_t thread;

	if (argc != 3)
		return 2;
	reading_fd = open(argv[2], O_RDWR);
	writing_fd = open(argv[2], O_WRONLY);
	if (reading_fd < 0 || writing_fd < 0 || pthread_create(&thread, NULL, meddle, argv[1]) ||
	    read(reading_fd, text, sizeof(text) - 1) < 0)
		return EXIT_FAILURE;
	return puts(text) < 0;
}
