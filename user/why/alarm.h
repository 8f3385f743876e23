/*
 * Keeps this thread from sleeping in a call that cannot be made non-blocking. A peer can send descriptors
 * along, and dropping the last one of a socket waits for as long as its SO_LINGER says, unless a signal is
 * pending.
 */
#pragma once

#include <signal.h>
#include <stdbool.h>
#include <time.h>

struct alarm {
	bool is_set;
	timer_t timer;
	struct sigaction action; /* as they were before */
	sigset_t mask;
};

/* A signal comes each millisecond until alarm_clear(). */
struct alarm alarm_set(void);
void alarm_clear(struct alarm *alarm);
