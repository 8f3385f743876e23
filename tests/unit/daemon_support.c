#include "unit/daemon_support.h"

#include <fcntl.h>

static void free_config(void *config)
{
	config_free(config);
}

struct configured *configure_request(const struct config_request *request)
{
	struct configured *made = NEW(test_arena(), struct configured);

	made->loaded = new_loaded();
	made->loaded->err = config_load(&made->config, request, &made->loaded->diagnostics);
	at_test_end(free_config, &made->config);
	return made;
}

struct configured *configure_text(const char *text, const char *const *options)
{
	struct config_request request = { .file = write_file("picket.yaml", text) };

	for (; *options; options++)
		VEC_PUSH(test_arena(), &request.settings, *options);
	return configure_request(&request);
}

const struct config *quiet_config(const struct configured *configured)
{
	assert_quiet(configured->loaded);
	return &configured->config;
}

void catch_stderr(void)
{
	AUTO(close_fd) int fd = open(write_file("stderr", ""), O_WRONLY | O_APPEND | O_CLOEXEC);

	cr_assert_geq(fd, 0);
	cr_assert_eq(dup2(fd, STDERR_FILENO), STDERR_FILENO);
}
