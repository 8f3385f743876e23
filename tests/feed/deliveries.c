#include "deliveries.h"

#include "sandbox/clock.h"

#include <signal.h>
#include <sys/timerfd.h>

struct delivery *send_waiting(struct test_sink *sink, struct delivery *delivery)
{
	struct delivery rest = { .parcels = NEW_ARRAY(test_arena(), struct parcel, delivery->count) };

	for (size_t i = 0; i < delivery->count; i++)
		if (delivery->parcels[i].fate == PARCEL_WAITING)
			rest.parcels[rest.count++] = delivery->parcels[i];
	cr_assert_gt(rest.count, 0, "nothing waits");
	sink_send(sink->sink, &rest);
	for (size_t i = 0, next = 0; i < delivery->count; i++)
		if (delivery->parcels[i].fate == PARCEL_WAITING)
			delivery->parcels[i] = rest.parcels[next++];
	buf_free(&delivery->why);
	delivery->why = rest.why;
	return delivery;
}

size_t count_fate(const struct delivery *delivery, enum parcel_fate fate)
{
	size_t count = 0;

	for (size_t i = 0; i < delivery->count; i++)
		count += delivery->parcels[i].fate == fate;
	return count;
}

const char *delivered_lines(const struct delivery *delivery)
{
	AUTO(buf_free) struct buf lines = { 0 };

	for (size_t i = 0; i < delivery->count; i++)
		if (delivery->parcels[i].fate == PARCEL_DELIVERED)
			buf_printf(&lines, "%s\n", delivery->parcels[i].text.data);
	return arena_str(test_arena(), buf_str(&lines)).data;
}

void assert_waiting(const struct delivery *delivery, const char *part)
{
	assert_fates(delivery, PARCEL_WAITING);
	assert_has(buf_str(&delivery->why).data, part);
}

void assert_stops(struct test_sink *sink, Feed__Record *const *records, size_t count)
{
	AUTO(close_fd) int timer = timerfd_create(CLOCK_MONOTONIC, TFD_CLOEXEC);
	const int64_t deadline = monotonic_ms() + (sink->sink->settings->timeout_ms / 2);

	cr_assert(timer >= 0 && dup2(timer, sink->stop) >= 0 &&
		  timerfd_settime(timer, 0, &(struct itimerspec){ .it_value.tv_nsec = 100000000 }, NULL) ==
			  0);

	const struct delivery *delivery = test_sink_send(sink, records, count);

	cr_assert_gt(ms_until(deadline), 0, "it did not stop");
	cr_assert_eq(delivery->parcels[count - 1].fate, PARCEL_WAITING);
}

Feed__Record *long_record(const char *id, size_t bytes)
{
	return sample_record(id, memset(arena_alloc(test_arena(), bytes + 1, 1), 'x', bytes));
}

void block_signals(void)
{
	sigset_t signals;

	sigemptyset(&signals);
	sigaddset(&signals, SIGPIPE);
	sigaddset(&signals, SIGXFSZ);
	sigaddset(&signals, SIGUSR2);
	cr_assert_eq(sigprocmask(SIG_BLOCK, &signals, NULL), 0);
}
