/* The clock of deadlines. */
#pragma once

#include <stdint.h>
#include <time.h>

static inline int64_t monotonic_us(void)
{
	struct timespec now;

	clock_gettime(CLOCK_MONOTONIC, &now);
	return ((int64_t)now.tv_sec * 1000000) + (now.tv_nsec / 1000);
}

static inline int64_t monotonic_ms(void)
{
	return monotonic_us() / 1000;
}

/* The clock of picket's programs. */
static inline uint64_t boot_nanoseconds(void)
{
	struct timespec now;

	clock_gettime(CLOCK_BOOTTIME, &now);
	return ((uint64_t)now.tv_sec * 1000000000) + (uint64_t)now.tv_nsec;
}

static inline int64_t wall_nanoseconds(void)
{
	struct timespec now;

	clock_gettime(CLOCK_REALTIME, &now);
	return (now.tv_sec * INT64_C(1000000000)) + now.tv_nsec;
}

/* A timeout for poll(): never negative. */
static inline int ms_until(int64_t deadline)
{
	const int64_t left = deadline - monotonic_ms();

	return left > 0 ? (int)left : 0;
}
