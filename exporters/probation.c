#include "exporters/probation.h"

#include "sandbox/clock.h"

enum {
	REJECTIONS_AT_ONCE = 8,
	REJECTION_PAUSE_MS = 60 * 1000,
};

bool probation_rejects(struct probation *probation)
{
	if (probation->is_over)
		return true;
	if (probation->rejections < REJECTIONS_AT_ONCE)
		probation->rejections++;
	else if (monotonic_ms() - probation->last_rejection_ms < REJECTION_PAUSE_MS)
		return false;
	probation->last_rejection_ms = monotonic_ms();
	return true;
}
