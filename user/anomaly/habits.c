#include "anomaly/habits.h"

#include "record/reader.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/stat.h>

enum {
	KEY_OVERHEAD = 192, /* in the table, and in those that it has outgrown */
	RECORDED_MIB_MOST = 64,
	RECORDED_PEAKS_MOST = 2048,
};

bool habits_know(const struct habits *habits, const struct sighting *sighting)
{
	VEC_EACH(key, &sighting->keys)
		if (table_get(&habits->known, *key))
			return true;
	return false;
}

static bool remember(struct habits *habits, struct str key, size_t bytes_most)
{
	if (!key.len || table_get(&habits->known, key))
		return true;
	if (habits->known_bytes >= bytes_most)
		return false;
	habits->known_bytes += key.len + KEY_OVERHEAD;
	*table_slot(&habits->arena, &habits->known, key) = habits;
	return true;
}

bool habits_learn(struct habits *habits, const struct sighting *sighting, size_t bytes_most)
{
	bool fits = remember(habits, sighting->alias, bytes_most);

	VEC_EACH(key, &sighting->keys)
		fits &= remember(habits, *key, bytes_most);
	return fits;
}

const struct recorded_peak *habits_peak(const struct habits *habits, const char *name)
{
	return table_get(&habits->peak_places, str_of(name));
}

struct recorded_peak *habits_add_peak(struct habits *habits, const char *name)
{
	struct recorded_peak *peak = table_get(&habits->peak_places, str_of(name));

	if (peak)
		return peak;
	peak = NEW(&habits->arena, struct recorded_peak);
	peak->name = arena_str(&habits->arena, str_of(name)).data;
	*table_slot(&habits->arena, &habits->peak_places, str_of(name)) = peak;
	VEC_PUSH(&habits->arena, &habits->peaks, peak);
	habits->has_calls |= str_starts(str_of(name), str_of(CALL_PEAK));
	return peak;
}

struct study {
	struct habits *habits;
	const char *workspace;
	bool has_losses, is_too_large;
};

static void on_header(const struct recording_header *header, void *context)
{
	struct study *study = context;

	study->workspace = header->setting ? header->setting->workspace : NULL;
}

static void on_event(const struct recorded_event *recorded, void *context)
{
	AUTO(arena_free) struct arena arena = { 0 };
	struct study *study = context;

	if (recorded->of_network)
		return;

	const struct sighting sighting = sighting_of(&recorded->event, study->workspace, &arena);

	study->is_too_large |= !habits_learn(study->habits, &sighting, (size_t)RECORDED_MIB_MOST << 20);
}

static void on_losses(const struct recorded_losses *losses, void *context)
{
	struct study *study = context;

	study->has_losses |= losses->lost || losses->unjudged || losses->skipped;
}

static void on_peak(const struct recorded_peak *peak, void *context)
{
	struct study *study = context;

	if (study->habits->peaks.count < RECORDED_PEAKS_MOST)
		habits_add_peak(study->habits, peak->name)->count = peak->count;
}

static const char *lack_of(const struct study *study, struct arena *arena)
{
	const char *events =
		study->has_losses ? "has lost events, so what is usual may be reported as new" : NULL;

	if (study->habits->peaks.count)
		return events;
	return arena_printf(arena, "%s%shas no rates, so jumps go by the sandbox's own past", events ?: "",
			    events ? "; and it " : "");
}

bool habits_read(struct habits *habits, const char *recording, const char **remark)
{
	AUTO(close_fd) int fd = open(recording, O_RDONLY | O_CLOEXEC | O_NONBLOCK | O_NOCTTY);
	struct stat status;

	if (fd < 0 || fstat(fd, &status) < 0) {
		*remark = arena_printf(&habits->arena, "cannot be opened: %s", strerror(errno));
		return false;
	}
	if (!S_ISREG(status.st_mode)) {
		*remark = "is not a regular file";
		return false;
	}
	return habits_read_open(habits, fd, remark);
}

bool habits_read_open(struct habits *habits, int fd, const char **remark)
{
	struct study study = { .habits = habits };
	const struct reading reading = recording_read(fd, &(struct recording_visitor){ .on_header = on_header,
										       .on_event = on_event,
										       .on_losses = on_losses,
										       .on_peak = on_peak,
										       .context = &study });

	if (reading.err)
		*remark = reading_problem(&reading, &habits->arena);
	else if (study.is_too_large)
		*remark = arena_printf(&habits->arena,
				       "names more than %d MiB of folders, programs and destinations",
				       RECORDED_MIB_MOST);
	else
		*remark = lack_of(&study, &habits->arena);
	return !reading.err && !study.is_too_large;
}

void habits_free(struct habits *habits)
{
	arena_free(&habits->arena);
	*habits = (struct habits){ 0 };
}
