#include "support/puppet.h"

#include "support/support.h"

#include <signal.h>

struct decoy make_decoy(const char *name)
{
	const char *path = write_file(name, "not a real secret\n");

	return (struct decoy){ path, deny_open_rule(name, path) };
}

struct footprint *puppet_await(struct child *child)
{
	return footprint_of(number_in(child_await_line(child, "ready ")));
}

const char *puppet_read(struct child *child, const char *path)
{
	child_send(child, "read %s\n", path);
	return child_await_line(child, "read ");
}

void puppet_assert_responds(struct child *child)
{
	child_send(child, "say hello\n");
	cr_assert_str_eq(child_await_line(child, "said "), "hello");
}

size_t puppet_caught(struct child *child, pid_t picket, int number)
{
	const int value = 42;

	/* Pending signals are taken lowest first, so the highest one comes through after all others. */
	cr_assert_eq(sigqueue(picket, SIGRTMAX, (union sigval){ .sival_int = value }), 0);
	cr_assert_eq(number_in(child_await_line(child, textf("signal %d ", SIGRTMAX))), value);
	return count_in(child->out, textf("signal %02d ", number));
}
