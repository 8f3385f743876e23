#include "door/seats.h"

#include "kernel/pinned.h"
#include "sandbox/folder.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/file.h>

/* A seat that cannot be read still counts, as one of a nested run that is nobody's. */
static void look_at(struct seats *seats, const char *name)
{
	AUTO(close_fd) int fd = openat(seats->folder, name, O_RDONLY | O_CLOEXEC);
	struct seat_record record;

	if (fd >= 0 && flock(fd, LOCK_EX | LOCK_NB) == 0) {
		unlinkat(seats->folder, name, 0);
		return;
	}
	if (read(fd, &record, sizeof(record)) != sizeof(record) || record.version != SEAT_VERSION)
		record = (struct seat_record){ .outermost = UINT64_MAX };
	record.run[SANDBOX_ID_DIGITS] = 0;
	VEC_PUSH(&seats->arena, &seats->taken, record);
}

int seats_open(struct seats *seats)
{
	const char *path = state_make_folder(&seats->arena, SEATS_FOLDER);

	seats->folder = path ? open(path, O_RDONLY | O_DIRECTORY | O_CLOEXEC) : -1;
	if (seats->folder < 0 || TEMP_FAILURE_RETRY(flock(seats->folder, LOCK_EX)) < 0)
		return -errno;

	AUTO(folder_close) DIR *list = folder_list(seats->folder, ".");

	if (!list)
		return -errno;
	for (const char *name; (name = folder_next(list, DT_REG));)
		look_at(seats, name);
	return 0;
}

int seat_write(const struct seat *seat)
{
	const ssize_t size = pwrite(seat->fd, &seat->record, sizeof(seat->record), 0);

	return size < 0 ? -errno : size == sizeof(seat->record) ? 0 : -ENOSPC;
}

int seats_take(const struct seats *seats, struct seat_record record, struct seat *seat)
{
	char name[SANDBOX_ID_DIGITS + 1];
	const int err = identity_new_id(name);

	if (err < 0)
		return err;
	record.version = SEAT_VERSION;
	*seat = (struct seat){ openat(seats->folder, name, O_RDWR | O_CREAT | O_EXCL | O_CLOEXEC, 0600),
			       record };
	return seat->fd < 0 || flock(seat->fd, LOCK_EX) < 0 ? -errno : seat_write(seat);
}

uint32_t seats_owner_of(const struct seats *seats, const char *run)
{
	VEC_EACH(record, &seats->taken)
		if (run && *run && strcmp(record->run, run) == 0)
			return record->owner;
	return 0;
}

void seats_close(struct seats *seats)
{
	close_fd(&seats->folder);
	arena_free(&seats->arena);
}
