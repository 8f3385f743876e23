#include "container/own_files.h"

#include "base/escape.h"
#include "container/host_files.h"
#include "exporters/thread.h"

#include <errno.h>
#include <fcntl.h>
#include <linux/openat2.h>
#include <semaphore.h>
#include <stdatomic.h>

enum {
	OWN_FILES = 4,
	PATIENCE_MS = 2000,
};

/* A volume may be served by the workload's author, so a thread reads, and is left behind if it hangs. */
struct errand {
	struct arena arena;
	atomic_int owners;
	sem_t done;
	int host_root;
	struct {
		const char *base; /* on the host; NULL for a file system that only the container has */
		const char *rest; /* below it, or empty */
		struct buf text;
	} files[OWN_FILES];
};

static void leave(struct errand *errand)
{
	if (atomic_fetch_sub(&errand->owners, 1) > 1)
		return;
	for (size_t i = 0; i < OWN_FILES; i++)
		buf_free(&errand->files[i].text);
	close_fd(&errand->host_root);
	sem_destroy(&errand->done);
	arena_free(&errand->arena);
	free(errand);
}

static void read_file(int host_root, const char *base, const char *rest, struct buf *text)
{
	AUTO(close_fd) int top = base ? host_open(host_root, base, 0) : -1;
	AUTO(close_fd) int below = top >= 0 && *rest ? host_open(top, rest, RESOLVE_NO_XDEV) : -1;
	const int file = *rest ? below : top;

	if (file >= 0 && host_read_opened(file, OWN_FILE_BYTES_MOST, text) < 0)
		buf_cut(text, 0);
}

static void *run_errand(void *context)
{
	struct errand *errand = context;

	for (size_t i = 0; i < OWN_FILES; i++)
		read_file(errand->host_root, errand->files[i].base, errand->files[i].rest,
			  &errand->files[i].text);
	sem_post(&errand->done);
	leave(errand);
	return NULL;
}

static void plan(struct errand *errand, size_t index, const struct container *container, const char *path)
{
	const char *base = container->root, *rest = path;

	VEC_EACH(mount, &container->mounts) {
		size_t len = strlen(mount->destination);

		while (len && mount->destination[len - 1] == '/')
			len--;
		if (strncmp(path, mount->destination, len) == 0 && (!path[len] || path[len] == '/')) {
			base = mount->source;
			rest = path + len;
		}
	}
	errand->files[index].base = base ? arena_str(&errand->arena, str_of(base)).data : NULL;
	errand->files[index].rest = rest;
}

static bool is_run(struct errand *errand)
{
	const struct timespec due = thread_deadline(PATIENCE_MS);
	pthread_t thread;
	int waited;

	if (thread_start(&thread, run_errand, errand) < 0) {
		run_errand(errand);
		return true;
	}
	do
		waited = sem_clockwait(&errand->done, CLOCK_MONOTONIC, &due);
	while (waited < 0 && errno == EINTR);
	if (waited < 0)
		pthread_detach(thread);
	else
		pthread_join(thread, NULL);
	return waited == 0;
}

void own_files_read(struct container *container, int host_root)
{
	static const char *const paths[OWN_FILES] = { "/etc/passwd", "/etc/group", "/etc/resolv.conf",
						      "/etc/hosts" };
	struct str *const places[OWN_FILES] = { &container->passwd, &container->group,
						&container->resolv_conf, &container->hosts };
	struct errand *errand = must_realloc(NULL, 1, sizeof(*errand));

	*errand = (struct errand){ .owners = 2, .host_root = fcntl(host_root, F_DUPFD_CLOEXEC, 0) };
	sem_init(&errand->done, 0, 0);
	for (size_t i = 0; i < OWN_FILES; i++)
		plan(errand, i, container, paths[i]);

	const bool is_read = is_run(errand);

	for (size_t i = 0; is_read && i < OWN_FILES; i++) {
		AUTO(buf_free) struct buf valid = { 0 };

		buf_add_utf8(&valid, buf_str(&errand->files[i].text));
		*places[i] = arena_str(&container->arena, buf_str(&valid));
	}
	leave(errand);
}
