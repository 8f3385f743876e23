/* Drives tests/helpers/toil.c. */
#pragma once

#include "support/support.h"

#define TOIL .argv = ARGS(helper_path("toil")), .folder = test_folder()

/* Tells whether it succeeded. */
static inline bool toil_does(struct child *toil, const char *line)
{
	child_send(toil, "%s\n", line);
	return strcmp(child_await_line(toil, "toil: "), "ok") == 0;
}

#define TOIL_MUST(toil, ...) toil_expect(toil, true, ARGS(__VA_ARGS__))
#define TOIL_CANNOT(toil, ...) toil_expect(toil, false, ARGS(__VA_ARGS__))

static inline void toil_expect(struct child *toil, bool succeeds, const char *const *lines)
{
	for (; *lines; lines++)
		cr_assert_eq(toil_does(toil, *lines), succeeds, "%s: %s", *lines, child_report(toil));
}
