#include "exporters/sink_wait.h"

#include "sandbox/clock.h"

#include <errno.h>

enum {
	NS_IN_MS = 1000 * 1000,
	NS_IN_SECOND = 1000 * NS_IN_MS,
	FIRST_PAUSE_NS = 50 * 1000,
	MOST_DOUBLINGS = 9,
};

struct patience patience_for(int stop, uint32_t ms)
{
	return (struct patience){ stop, boot_nanoseconds() + ((uint64_t)ms * NS_IN_MS) };
}

struct patience patience_of(const struct sink *sink)
{
	return patience_for(sink->stop, sink->settings->timeout_ms);
}

static int wait_at_most(struct patience patience, int fd, short events, uint64_t most_ns)
{
	struct pollfd watched[] = { { .fd = patience.stop, .events = POLLIN },
				    { .fd = fd, .events = events } };
	const uint64_t now = boot_nanoseconds();

	if (now >= patience.until)
		return -ETIMEDOUT;

	const uint64_t ns = MIN(most_ns, patience.until - now);
	const struct timespec span = { (time_t)(ns / NS_IN_SECOND), (long)(ns % NS_IN_SECOND) };

	if (ppoll(watched, ARRAY_SIZE(watched), &span, NULL) < 0)
		return errno == EINTR ? 0 : -errno;
	return watched[0].revents ? -ECANCELED : watched[1].revents;
}

int patience_left(struct patience patience)
{
	return wait_at_most(patience, -1, 0, 0);
}

int patience_wait(struct patience patience, int fd, short events)
{
	int got = 0;

	while (!got)
		got = wait_at_most(patience, fd, events, UINT64_MAX);
	return got;
}

int patience_pause(struct patience patience, int fd, short events, unsigned *rounds)
{
	const unsigned doublings = MIN(*rounds, (unsigned)MOST_DOUBLINGS);

	*rounds = doublings + 1;
	return wait_at_most(patience, fd, events, (uint64_t)FIRST_PAUSE_NS << doublings);
}
