#include "daemon/notify.h"
#include "sandbox/clock.h"
#include "support/scratch.h"

#include <criterion/criterion.h>
#include <errno.h>
#include <stddef.h>

static int manager = -1;

/* `name` is as in NOTIFY_SOCKET. */
static struct notifier notifier_at(const char *name, const char *watchdog_us, pid_t watched)
{
	struct sockaddr_un address = { .sun_family = AF_UNIX };
	struct notifier notifier = { 0 };
	const size_t len = strlen(name);

	memcpy(address.sun_path, name, len + 1);
	if (*name == '@')
		address.sun_path[0] = '\0';
	manager = socket(AF_UNIX, SOCK_DGRAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);
	cr_assert(manager >= 0 && bind(manager, (struct sockaddr *)&address,
				       (socklen_t)(offsetof(struct sockaddr_un, sun_path) + len)) == 0);
	setenv("NOTIFY_SOCKET", name, true);
	setenv("WATCHDOG_USEC", watchdog_us, true);
	setenv("WATCHDOG_PID", textf("%d", watched), true);
	cr_assert_eq(notify_open(&notifier), 0);
	return notifier;
}

static const char *heard(void)
{
	char message[1024] = "";

	return recv(manager, message, sizeof(message) - 1, 0) < 0 ? "(nothing)" : textf("%s", message);
}

Test(notify, a_reload_lengthens_the_watchdog_until_it_is_over)
{
	AUTO(notify_close) struct notifier notifier = notifier_at(test_path("socket"), "30000000", getpid());

	notify_ready(&notifier, "Well");
	cr_assert_str_eq(heard(), "READY=1\nWATCHDOG_USEC=30000000\nSTATUS=Well\n");
	notify_alive(&notifier, "Well");
	cr_assert_str_eq(heard(), "WATCHDOG=1\n");

	const int64_t before = monotonic_us();

	notify_reloading(&notifier);

	const char *message = heard();
	const int64_t stamp = strtoll(message + strlen("RELOADING=1\nMONOTONIC_USEC="), NULL, 10);

	cr_assert(stamp >= before && stamp <= monotonic_us(), "%s", message);
	assert_has(message, "\nWATCHDOG_USEC=600000000\n");
	notify_ready(&notifier, "Well");
	cr_assert_str_eq(heard(), "READY=1\nWATCHDOG_USEC=30000000\nSTATUS=Well\n");
	notify_stopping(&notifier);
	assert_has(heard(), "STOPPING=1\n");
}

Test(notify, children_do_not_inherit_the_socket_and_anothers_watchdog_is_not_fed)
{
	AUTO(notify_close)
	struct notifier notifier = notifier_at(textf("@%s", test_folder()), "30000000", getpid() + 1);

	cr_assert(!getenv("NOTIFY_SOCKET") && !getenv("WATCHDOG_USEC") && !getenv("WATCHDOG_PID"));
	notify_alive(&notifier, "Well");
	cr_assert_str_eq(heard(), "STATUS=Well\n");
	notify_alive(&notifier, "Well");
	cr_assert_str_eq(heard(), "(nothing)");
}

Test(notify, a_status_stays_one_line_of_whole_characters)
{
	AUTO(notify_close) struct notifier notifier = notifier_at(test_path("socket"), "0", getpid());

	notify_alive(&notifier, "a\nSTOPPING=1");
	cr_assert_str_eq(heard(), "STATUS=a\\nSTOPPING=1\n");
	notify_alive(&notifier, textf("%*s\xc3\xa9", NOTIFY_STATUS_ROOM - 2, ""));
	cr_assert_str_eq(heard(), textf("STATUS=%*s\n", NOTIFY_STATUS_ROOM - 2, ""));
}

Test(notify, an_address_that_cannot_be_used_is_an_error_and_none_is_not)
{
	struct notifier notifier = { 0 };

	setenv("NOTIFY_SOCKET", "relative", true);
	cr_assert_eq(notify_open(&notifier), -EINVAL);
	setenv("NOTIFY_SOCKET", textf("/%200s", ""), true);
	cr_assert_eq(notify_open(&notifier), -EINVAL);
	unsetenv("NOTIFY_SOCKET");
	cr_assert_eq(notify_open(&notifier), 0);
	cr_assert_eq(notifier.address_size, 0);
}
