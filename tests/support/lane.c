#include "support/lane.h"

#include "sandbox/clock.h"
#include "support/scratch.h"

#include <criterion/criterion.h>
#include <poll.h>

enum {
	HOST_PATIENCE_MS = 30000,
	GUEST_PATIENCE_MS = 120000,
	PAUSE_MS = 10,
};

static const char *setting(const char *name, const char *otherwise)
{
	const char *value = getenv(name);

	return value && *value ? value : otherwise;
}

static bool is_on(const char *name)
{
	return strcmp(setting(name, "0"), "0") != 0;
}

static const char *built(const char *name)
{
	const char *path = textf("%s/%s", setting("PICKET_BUILD", "build"), name);
	const char *real = real_path(path);

	cr_assert(real, "%s is not built", path);
	return real;
}

const char *picket_path(void)
{
	return built("picket");
}

const char *helper_path(const char *name)
{
	return built(textf("tests/helpers/%s", name));
}

const char *shared_path(const char *name)
{
	const char *real = real_path(textf("../shared/%s", name));

	if (!real)
		cr_skip_test("../shared/%s is absent", name);
	return real;
}

const char *test_backend(void)
{
	return setting("PICKET_TEST_BACKEND", "tracepoint");
}

bool backend_is(const char *name)
{
	return strcmp(test_backend(), name) == 0;
}

bool backend_has_hooks(void)
{
	return backend_is("lsm") || backend_is("fmod_ret");
}

bool in_guest(void)
{
	return is_on("PICKET_TEST_GUEST");
}

void require_guest(const char *because)
{
	if (!in_guest())
		cr_skip_test("runs only in a guest: %s", because);
}

size_t counted_here(size_t whole)
{
	return counted(in_guest() ? whole / 10 : whole);
}

size_t counted(size_t whole)
{
	return is_on("PICKET_TEST_LONG") ? whole : MAX(whole / 100, 1);
}

int64_t test_deadline(void)
{
	return monotonic_ms() + (in_guest() ? GUEST_PATIENCE_MS : HOST_PATIENCE_MS);
}

void pause_before(int64_t deadline, const char *format, ...)
{
	if (ms_until(deadline)) {
		poll(NULL, 0, PAUSE_MS);
		return;
	}

	va_list args;

	va_start(args, format);

	const char *message = arena_vprintf(test_arena(), format, args);

	va_end(args);
	cr_assert_fail("waited in vain: %s", message);
}
