/*
 * A receiver that has taken nothing yet may be refusing the settings, and so every record. A few are rejected
 * all the same, and then one now and then, so that bad records at the head of the spool cannot block it for
 * good.
 */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#define PROBATION_REMARK "it has refused every record so far, so the rest wait"

/* A zeroed struct is at its start. */
struct probation {
	bool is_over; /* the sink sets it with its first delivery */
	uint32_t rejections;
	int64_t last_rejection_ms;
};

/* Whether a refused record is rejected now. If not, it waits. */
bool probation_rejects(struct probation *probation);
