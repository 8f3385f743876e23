/* The clock of deadlines. */
#pragma once

#include <stdint.h>
#include <time.h>

static inline int64_t monotonic_ms(void)
{
	struct timespec now;

	clock_gettime(CLOCK_MONOTONIC, &now);
	return ((int64_t)now.tv_sec * 1000) + (now.tv_nsec / 1000000);
}

/* A timeout for poll(): never negative. */
static inline int ms_until(int64_t deadline)
{
	const int64_t left = deadline - monotonic_ms();

	return left > 0 ? (int)left : 0;
}
