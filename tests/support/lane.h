/* Where the tests run, and how long they may wait there. */
#pragma once

#include "base/macros.h"

#include <stdbool.h>
#include <stdint.h>

const char *picket_path(void);
/* The static program built from tests/helpers/NAME.c. */
const char *helper_path(const char *name);
/* A file of the reference material beside the repository. Skips the test when it is absent. */
const char *shared_path(const char *name);

/* "lsm", "fmod_ret" or "tracepoint". */
const char *test_backend(void);
bool backend_is(const char *name);
/* lsm and fmod_ret, which judge an act before it happens. */
bool backend_has_hooks(void);
bool in_guest(void);
/* Skips the test outside a throw-away guest, saying what it would do to the machine. */
void require_guest(const char *because);
/* `whole` in a long run, otherwise a hundredth of it, and at least 1. */
size_t counted(size_t whole);
/* The same, for work whose whole size in a guest, at a twentieth of the speed, is a tenth. */
size_t counted_here(size_t whole);

/* For `picket doctor`, which has the kernel verify every program of every backend. */
enum {
	DOCTOR_SECONDS = 600,
};

/* A time on monotonic_ms() by which any one step should long be done. */
int64_t test_deadline(void);
/* Pauses briefly, or fails the test with this message once the deadline has passed. */
void pause_before(int64_t deadline, const char *format, ...) PRINTF(2, 3);

/* Waits for a state that no descriptor announces. The other arguments are the message on failure. */
#define EVENTUALLY(condition, ...)                                     \
	for (const int64_t deadline_ = test_deadline(); !(condition);) \
	pause_before(deadline_, __VA_ARGS__)
