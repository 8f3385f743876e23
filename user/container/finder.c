#include "container/finder.h"

#include "base/log.h"
#include "container/bundle.h"
#include "container/places.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/eventfd.h>

struct finder {
	struct arena arena;
	struct finder_settings settings;
	int host_root, news;
};

int finder_open(struct finder **finder, const struct finder_settings *settings)
{
	const int root = open(settings->host_root ?: "/", O_PATH | O_DIRECTORY | O_CLOEXEC);

	if (root < 0)
		return log_errno(-errno, "cannot open the host's root at %s", settings->host_root);
	*finder = must_realloc(NULL, 1, sizeof(**finder));
	**finder = (struct finder){ .host_root = root, .news = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK) };
	finder_configure(*finder, settings);
	return 0;
}

void finder_configure(struct finder *finder, const struct finder_settings *settings)
{
	arena_free(&finder->arena);
	finder->settings = places_complete(&finder->arena, settings);
}

void finder_close(struct finder **finder)
{
	if (*finder) {
		close_fd(&(*finder)->host_root);
		close_fd(&(*finder)->news);
		arena_free(&(*finder)->arena);
	}
	free(*finder);
	*finder = NULL;
}

struct container *finder_ask(struct finder *finder, const char *id)
{
	return bundle_describe(finder->host_root, &finder->settings, id);
}

int finder_fd(const struct finder *finder)
{
	return finder->news;
}

struct container *finder_take(struct finder *finder)
{
	(void)finder;
	return NULL;
}

void finder_forget(struct finder *finder, const char *id)
{
	(void)finder;
	(void)id;
}

void finder_sweep(struct finder *finder)
{
	(void)finder;
}

const char *finder_ailment(struct finder *finder, struct arena *arena)
{
	(void)finder;
	(void)arena;
	return NULL;
}

int finder_host_root(const struct finder *finder)
{
	return finder->host_root;
}
