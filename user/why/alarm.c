#include "why/alarm.h"

#include <unistd.h>

enum {
	PERIOD_NANOSECONDS = 1000000,
};

static void wake(int number)
{
	(void)number;
}

struct alarm alarm_set(void)
{
	const struct itimerspec period = { { 0, PERIOD_NANOSECONDS }, { 0, PERIOD_NANOSECONDS } };
	struct sigevent event = { .sigev_notify = SIGEV_THREAD_ID, .sigev_signo = SIGURG };
	struct alarm alarm = { 0 };
	sigset_t only;

	/* SIGURG is ignored by default, so one that comes late does no harm. */
	event._sigev_un._tid = gettid();
	if (timer_create(CLOCK_MONOTONIC, &event, &alarm.timer) < 0)
		return alarm;
	alarm.is_set = true;
	sigemptyset(&only);
	sigaddset(&only, SIGURG);
	sigaction(SIGURG, &(struct sigaction){ .sa_handler = wake }, &alarm.action);
	pthread_sigmask(SIG_UNBLOCK, &only, &alarm.mask);
	timer_settime(alarm.timer, 0, &period, NULL);
	return alarm;
}

void alarm_clear(struct alarm *alarm)
{
	if (!alarm->is_set)
		return;
	timer_delete(alarm->timer);
	pthread_sigmask(SIG_SETMASK, &alarm->mask, NULL);
	sigaction(SIGURG, &alarm->action, NULL);
	alarm->is_set = false;
}
