/* The bytes of an image or a binding while it is built. Equal parts are stored once. */
#pragma once

#include "base/buf.h"
#include "base/table.h"
#include "bpf/image.h"
#include "event/vocabulary.h"
#include "lang/value.h"

struct blob {
	struct arena *arena;
	struct buf bytes;
	struct table parts, long_parts; /* by their bytes; by a hash of those */
	struct table automata;		/* by what they were built from */
};

/* Leaves room for a header at offset 0, so that no part has that offset. */
struct blob blob_new(struct arena *arena, size_t header_size);
void blob_free(struct blob *blob);
/* These return the part's offset. */
uint32_t blob_append(struct blob *blob, const void *data, size_t size);
uint32_t blob_add(struct blob *blob, const void *data, size_t size);
/* Adds `size` bytes for the caller to fill, and gives them. They stay there until more are added. */
void *blob_extend(struct blob *blob, size_t size);
/* Makes a part of the bytes that were added from `offset` on, or drops them for an equal one. */
uint32_t blob_close_part(struct blob *blob, size_t offset);
/* Sorts and merges the ranges, in place. */
uint32_t blob_add_ranges(struct blob *blob, struct range *ranges, size_t count);

struct word blob_word(struct blob *blob, const struct value *value);
/* `words` has one more than `numbers`, which are sorted and distinct. */
uint32_t blob_add_dictionary(struct blob *blob, const int64_t *numbers, const struct word *words,
			     size_t count);
uint32_t blob_add_vocabulary(struct blob *blob, const struct vocabulary *vocabulary);

static inline struct key number_key(int64_t number)
{
	return (struct key){ 0, NUMBER_KEY(number) };
}
