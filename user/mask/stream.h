/* Masks a stream. However it is split, the result is the same, and memory is bounded. */
#pragma once

#include "mask/patterns.h"
#include "mask/scan.h"

/* A zeroed struct is ready. */
struct mask_stream {
	const struct masker *masker;
	void (*on_secret)(const char *kind, void *context); /* before its mark is put out; or NULL */
	void *context;

	struct buf text; /* without colours: what is held back, and some history */
	size_t start;	 /* the offset of `text` */
	size_t sent;
	size_t masked_to; /* the end of the last secret, or 0 */
	struct scan scan;
	struct pattern_search searches[MASK_PATTERNS_MOST];
	struct buf spans;   /* a struct span for each that starts after `sent` */
	struct buf colours; /* a struct colour for each that lies after `sent` */
	struct buf escape;  /* what may become a colour */
	size_t colour_run;  /* how many have come since the last text */
};

/* Appends all that is decided. Only what may be a secret, or half a colour code, is held back. */
void mask_stream_add(struct mask_stream *stream, struct str bytes, struct buf *out);
/* Appends the rest. `is_cut` if the writer had more to say. */
void mask_stream_end(struct mask_stream *stream, bool is_cut, struct buf *out);
void mask_stream_free(struct mask_stream *stream);
