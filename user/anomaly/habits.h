/* What a sandbox has been seen to do, or a recorded one. */
#pragma once

#include "anomaly/sighting.h"
#include "base/table.h"
#include "record/recording.h"

/* Starts the name of a system call's peak. */
#define CALL_PEAK "syscall "

/* A zeroed struct is empty. */
struct habits {
	struct arena arena;
	struct table known; /* the keys of sightings */
	size_t known_bytes;
	struct table peak_places; /* by name */
	VEC(struct recorded_peak *) peaks;
	bool has_calls; /* some peak is a system call's */
};

bool habits_know(const struct habits *habits, const struct sighting *sighting);
/* Does nothing, and returns false, once the keys take `bytes_most`. */
bool habits_learn(struct habits *habits, const struct sighting *sighting, size_t bytes_most);
/* NULL if it has none. */
const struct recorded_peak *habits_peak(const struct habits *habits, const char *name);
/* Made if there is none. It stays where it is. */
struct recorded_peak *habits_add_peak(struct habits *habits, const char *name);
/* `remark` gets words that follow the file's name: why it failed, or else what it lacks, or NULL. */
bool habits_read(struct habits *habits, const char *recording, const char **remark);
bool habits_read_open(struct habits *habits, int fd, const char **remark);
void habits_free(struct habits *habits);
