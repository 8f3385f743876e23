/* Reads a recording, in bounded memory, whatever the file holds. */
#pragma once

#include "exporters/record.h"
#include "record/recording.h"

/* The header comes first, and lasts until recording_read() returns. The others last for the call. */
struct recording_visitor {
	void (*on_header)(const struct recording_header *header, void *context);
	void (*on_event)(const struct recorded_event *recorded, void *context);
	void (*on_losses)(const struct recorded_losses *losses, void *context);
	void *context;
	void (*on_news)(const struct recorded_news *news, void *context);	/* or NULL */
	void (*on_secret)(const struct recorded_secret *secret, void *context); /* or NULL */
	void (*on_alert)(const Feed__Record *record, void *context);		/* or NULL */
	void (*on_peak)(const struct recorded_peak *peak, void *context);	/* or NULL */
};

struct reading {
	int err;	 /* 0 for a whole recording; otherwise as from block_read() */
	uint64_t offset; /* in the file: all before it was read */
	uint32_t version;
	uint64_t events;  /* handed over */
	uint64_t foreign; /* events and entries of kinds that only a later picket knows */
};

/* Hands over all that comes before any damage. */
struct reading recording_read(int fd, const struct recording_visitor *visitor);
/* What went wrong and where, to follow the file's name. */
const char *reading_problem(const struct reading *reading, struct arena *arena);
