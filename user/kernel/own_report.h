/* Writes a record as the kernel's ring has them, for an act that only user space has seen. */
#pragma once

#include "base/buf.h"
#include "kernel/guard.h"

/* A zeroed struct is empty, and all that is not added is unknown. */
struct own_report {
	struct report head;
	struct buf pieces;
};

void own_report_set(struct own_report *report, enum fact fact, uint64_t number);
/* A text without data is missing. */
void own_report_add(struct own_report *report, enum text_source source, struct str text);
/* With its ancestors, as the kernel remembers them. `pid` is 0 for an unknown one. */
void own_report_add_process(struct own_report *report, const struct guard *guard, pid_t pid);
struct str own_report_record(const struct own_report *report, struct arena *arena);
void own_report_free(struct own_report *report);
