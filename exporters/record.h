/* A record, as every format gets it. feed.proto says what it holds. */
#pragma once

#include "base/arena.h"
#include "feed.pb-c.h"

enum {
	RECORD_KINDS = FEED__KIND__TEST + 1,
	RECORD_BYTES_MOST = 256 << 10, /* packed */
};

const char *record_kind_name(Feed__Kind kind); /* "alert" */
/* A copy that a record can hold: each NUL and each invalid byte becomes U+FFFD. */
char *record_string(struct arena *arena, struct str text);
/* NULL if it has none. */
const Feed__Field *record_field(const Feed__Record *record, const char *key);
const char *record_field_text(const Feed__Record *record, const char *key);
/* "sh(12) < make(11) < bash(7)", of its ancestors. NULL if it has none. */
const char *record_ancestry(const Feed__Record *record, struct arena *arena);
/* NULL if the bytes are no record. All of it lies in the arena. */
Feed__Record *record_unpack(struct arena *arena, struct str packed);
