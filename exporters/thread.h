/* The threads of the feed. */
#pragma once

#include <pthread.h>
#include <signal.h>
#include <time.h>

/* It gets no signal. 0 or a negative errno. */
static inline int thread_start(pthread_t *thread, void *(*run)(void *), void *context)
{
	sigset_t all;
	sigset_t before;

	sigfillset(&all);
	pthread_sigmask(SIG_SETMASK, &all, &before);

	const int err = -pthread_create(thread, NULL, run, context);

	pthread_sigmask(SIG_SETMASK, &before, NULL);
	return err;
}

/* By CLOCK_MONOTONIC. */
static inline struct timespec thread_deadline(int milliseconds)
{
	struct timespec due;

	clock_gettime(CLOCK_MONOTONIC, &due);
	due.tv_nsec += milliseconds * 1000000L;
	due.tv_sec += due.tv_nsec / 1000000000;
	due.tv_nsec %= 1000000000;
	return due;
}
