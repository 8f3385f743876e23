/*
 * Writes a recording, and masks all that goes into it. The first error ends it: later calls write nothing,
 * and give that error again.
 */
#pragma once

#include "exporters/record.h"
#include "mask/mask.h"
#include "record/recording.h"

struct recording_writer;

/* Opens a file for a recording, and makes it readable by its owner only. Gives a descriptor. */
int recording_create(const char *path);

struct recording_masking {
	const struct masker *masker;
	/* Asked about each event that loses a secret, while it still has it. May be NULL. */
	struct findings (*judge)(const struct event *event, void *context, struct arena *arena);
	void *context;
};

/* As recording_start_with(), with the built-in patterns and no findings. */
struct recording_writer *recording_start(int fd, const struct recording_header *header);
/* Borrows the descriptor and the masker. An error in writing the header shows at the next call. */
struct recording_writer *recording_start_with(int fd, const struct recording_header *header,
					      struct recording_masking masking);
int recording_add_event(struct recording_writer *writer, const struct recorded_event *recorded);
int recording_add_losses(struct recording_writer *writer, const struct recorded_losses *losses);
int recording_add_news(struct recording_writer *writer, const struct recorded_news *news);
int recording_add_secret(struct recording_writer *writer, const struct recorded_secret *secret);
/* A record is masked already. One past RECORD_BYTES_MOST loses its fields and its ancestors' arguments. */
int recording_add_alert(struct recording_writer *writer, const Feed__Record *record);
/* Goes into the end mark. */
void recording_add_peak(struct recording_writer *writer, const struct recorded_peak *peak);
/* Makes all that was added readable, even if nothing more is ever written. */
int recording_flush(struct recording_writer *writer);
/* Writes the end mark. */
int recording_finish(struct recording_writer *writer);
/* How many events have reached the file. */
uint64_t recording_written(const struct recording_writer *writer);
void recording_writer_free(struct recording_writer **writer);
