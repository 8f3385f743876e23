/* Takes secrets out of text before it is stored or sent. docs/secrets.md says what counts as one. */
#pragma once

#include "base/buf.h"
#include "event/event.h"

enum {
	MASK_PATTERNS_MOST = 64,
	MASK_PATTERN_BYTES_MOST = 1024,
};

/* A zeroed struct has the built-in patterns, and NULL stands for one. Threads may share it. */
struct masker {
	struct mask_pattern *patterns[MASK_PATTERNS_MOST];
	size_t count;
};

/* Takes a PCRE2 expression. Gives a negative errno after appending the cause. */
int masker_add(struct masker *masker, struct str pattern, struct buf *why);
void masker_free(struct masker *masker);

/* Gives `text` itself when there is nothing to mask, and otherwise a copy that a NUL follows. */
struct str mask_text(const struct masker *masker, struct str text, struct arena *arena);
/* The same for a C string, or NULL. */
const char *mask_string(const struct masker *masker, const char *text, struct arena *arena);
/* The same for a program and its arguments, with NULs between. */
struct str mask_command(const struct masker *masker, struct str words, struct arena *arena);
/* `out` borrows from the event and the arena, and may be the event. Its identity is the event's. */
void event_mask(const struct masker *masker, const struct event *event, struct event *out,
		struct arena *arena);
/* The two halves of that, in place: the event's own texts, and those of one process. */
void event_texts_mask(const struct masker *masker, struct value texts[static EVENT_TEXTS],
		      struct arena *arena);
void kin_mask(const struct masker *masker, struct kin *kin, struct arena *arena);
/* A copy that gives its name, labels and container masked. It borrows from the others, and is never freed. */
const struct identity *identity_mask(const struct masker *masker, const struct identity *identity,
				     struct arena *arena);
