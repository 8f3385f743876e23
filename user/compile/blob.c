#include "compile/blob.h"

#include "base/hash.h"

enum {
	ALIGNMENT = 8,
	WORD_MOST = 4096,
	LONG_ROOM = 1 << 20, /* Pages that stay untouched cost nothing, and each move of the bytes does. */
	SAMPLE_BYTES = 4096,
};

struct blob blob_new(struct arena *arena, size_t header_size)
{
	struct blob blob = { .arena = arena };

	blob_append(&blob, arena_alloc(arena, 1, header_size), header_size);
	return blob;
}

void blob_free(struct blob *blob)
{
	buf_free(&blob->bytes);
}

static void pad(struct blob *blob)
{
	static const char padding[ALIGNMENT];

	if (blob->bytes.len % ALIGNMENT)
		buf_add(&blob->bytes, padding, -blob->bytes.len % ALIGNMENT);
}

uint32_t blob_append(struct blob *blob, const void *data, size_t size)
{
	const size_t offset = blob->bytes.len;

	buf_add(&blob->bytes, data, size);
	pad(blob);
	return (uint32_t)offset;
}

uint32_t blob_add(struct blob *blob, const void *data, size_t size)
{
	void **slot = table_slot(blob->arena, &blob->parts, (struct str){ size ? data : "", size });

	if (!*slot) {
		const uint32_t offset = blob_append(blob, data, size);

		*slot = arena_copy(blob->arena, &offset, sizeof(offset));
	}
	return *(const uint32_t *)*slot;
}

void *blob_extend(struct blob *blob, size_t size)
{
	struct buf *bytes = &blob->bytes;

	if (bytes->room - bytes->len <= size) {
		bytes->room = MAX((bytes->len + size) * 2, (size_t)LONG_ROOM);
		bytes->data = must_realloc(bytes->data, 1, bytes->room);
	}
	bytes->len += size;
	bytes->data[bytes->len] = '\0';
	return bytes->data + bytes->len - size;
}

uint32_t blob_close_part(struct blob *blob, size_t offset)
{
	const struct str part = str_slice(buf_str(&blob->bytes), offset, blob->bytes.len);
	const size_t sample = MIN(part.len, (size_t)SAMPLE_BYTES);
	const uint64_t key[] = { hash_of(str_slice(part, 0, sample)),
				 hash_of(str_slice(part, part.len - sample, part.len)), part.len };
	void **slot = table_slot(blob->arena, &blob->long_parts, KEY_OF(key));
	const uint32_t *earlier = *slot;

	if (earlier && memcmp(blob->bytes.data + *earlier, part.data, part.len) == 0) {
		buf_cut(&blob->bytes, offset);
		return *earlier;
	}
	*slot = arena_copy(blob->arena, &(uint32_t){ (uint32_t)offset }, sizeof(uint32_t));
	pad(blob);
	return (uint32_t)offset;
}

static int compare_keys(const struct key *a, const struct key *b)
{
	if (a->high != b->high)
		return a->high < b->high ? -1 : 1;
	return a->low < b->low ? -1 : a->low > b->low;
}

static int compare_ranges(const void *a, const void *b)
{
	return compare_keys(&((const struct range *)a)->first, &((const struct range *)b)->first);
}

/* Ranges that only touch stay apart, since a dictionary has a word for each. */
uint32_t blob_add_ranges(struct blob *blob, struct range *ranges, size_t count)
{
	AUTO(buf_free) struct buf bytes = { 0 };
	struct ranges head = { 0 };

	if (count)
		qsort(ranges, count, sizeof(*ranges), compare_ranges);
	for (size_t i = 0; i < count; i++) {
		if (!head.count || compare_keys(&ranges[head.count - 1].last, &ranges[i].first) < 0)
			ranges[head.count++] = ranges[i];
		else if (compare_keys(&ranges[head.count - 1].last, &ranges[i].last) < 0)
			ranges[head.count - 1].last = ranges[i].last;
	}
	buf_add(&bytes, &head, sizeof(head));
	buf_add(&bytes, ranges, head.count * sizeof(*ranges));
	return blob_add(blob, bytes.data, bytes.len);
}

struct word blob_word(struct blob *blob, const struct value *value)
{
	static const enum held held[] = {
		[VALUE_MISSING] = HELD_MISSING,
		[VALUE_UNKNOWN] = HELD_UNKNOWN,
		[VALUE_PRESENT] = HELD_PRESENT,
	};
	const size_t len = MIN(value->text.len, (size_t)WORD_MOST);

	return (struct word){
		.number = (uint64_t)value->number,
		.text = blob_add(blob, value->text.data, len),
		.extent = { .len = (uint16_t)len,
			    .held = held[value->presence],
			    .cut = len < value->text.len },
	};
}

uint32_t blob_add_dictionary(struct blob *blob, const int64_t *numbers, const struct word *words,
			     size_t count)
{
	struct range *ranges = NEW_ARRAY(blob->arena, struct range, count);

	for (size_t i = 0; i < count; i++)
		ranges[i].first = ranges[i].last = number_key(numbers[i]);

	const struct dictionary dictionary = {
		.count = (uint32_t)count,
		.ranges = blob_add_ranges(blob, ranges, count),
		.words = blob_add(blob, words, (count + 1) * sizeof(*words)),
	};

	return blob_add(blob, &dictionary, sizeof(dictionary));
}

uint32_t blob_add_vocabulary(struct blob *blob, const struct vocabulary *vocabulary)
{
	const size_t count = vocabulary->count;
	struct word *words = NEW_ARRAY(blob->arena, struct word, count + 1);
	int64_t *numbers = NEW_ARRAY(blob->arena, int64_t, count);

	for (size_t i = 0; i < count; i++) {
		const struct term *term = &vocabulary->terms[i];

		numbers[i] = (int64_t)(vocabulary->separator ? i : term->number);
		words[i] = blob_word(
			blob, &(struct value){ .presence = VALUE_PRESENT, .text = str_of(term->text) });
		words[i].number = term->number;
		words[i].mask = term->mask;
	}
	words[count] =
		blob_word(blob, &(struct value){ .presence = VALUE_PRESENT,
						 .text = str_of(vocabulary->none ? vocabulary->none : "") });
	return blob_add_dictionary(blob, numbers, words, count);
}
