/* Writes a recording. The first error ends it: later calls write nothing, and give that error again. */
#pragma once

#include "record/recording.h"

struct recording_writer;

/* Opens a file for a recording, and makes it readable by its owner only. Gives a descriptor. */
int recording_create(const char *path);

/* Borrows the descriptor. An error in writing the header shows at the next call. */
struct recording_writer *recording_start(int fd, const struct recording_header *header);
int recording_add_event(struct recording_writer *writer, const struct recorded_event *recorded);
int recording_add_losses(struct recording_writer *writer, const struct recorded_losses *losses);
int recording_add_news(struct recording_writer *writer, const struct recorded_news *news);
/* Makes all that was added readable, even if nothing more is ever written. */
int recording_flush(struct recording_writer *writer);
/* Writes the end mark. */
int recording_finish(struct recording_writer *writer);
/* How many events have reached the file. */
uint64_t recording_written(const struct recording_writer *writer);
void recording_writer_free(struct recording_writer **writer);
