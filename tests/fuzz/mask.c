/* The first byte says how the rest is split. It is masked as a text, as a stream, and as vectors that were
 * cut. */
#include "mask/stream.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

static void require(bool holds)
{
	if (!holds)
		abort();
}

static size_t count_nuls(struct str text)
{
	size_t count = 0;

	for (size_t i = 0; i < text.len; i++)
		count += !text.data[i];
	return count;
}

static struct str streamed(const struct masker *masker, struct str text, size_t step, struct arena *arena)
{
	AUTO(mask_stream_free) struct mask_stream stream = { .masker = masker };
	AUTO(buf_free) struct buf out = { 0 };

	for (size_t at = 0; at < text.len; at += step)
		mask_stream_add(&stream, str_slice(text, at, MIN(at + step, text.len)), &out);
	mask_stream_end(&stream, false, &out);
	return arena_str(arena, buf_str(&out));
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	static struct masker patterns;
	AUTO(arena_free) struct arena arena = { 0 };

	if (!size)
		return 0;
	if (!patterns.count)
		require(masker_add(&patterns, str_of("\\bACME-([0-9]{3,})"), &(struct buf){ 0 }) == 0);

	const struct masker *masker = data[0] & 0x80 ? &patterns : NULL;
	const struct str text = { (const char *)data + 1, size - 1 };
	const struct str whole = streamed(masker, text, size, &arena);
	const struct str masked = mask_text(NULL, text, &arena);
	struct kin kin = { 0 };

	require(str_equal(whole, streamed(masker, text, 1 + (data[0] & 7), &arena)));
	require(masker || memchr(text.data, '\033', text.len) ||
		str_equal(mask_text(NULL, whole, &arena), masked));
	require(mask_text(NULL, masked, &arena).data == masked.data);
	kin.texts[TEXT_ARGS] = kin.texts[TEXT_ENV] =
		(struct value){ .presence = VALUE_PRESENT, .cut = data[0] & 0x40, .text = text };
	kin_mask(masker, &kin, &arena);
	require(count_nuls(kin.texts[TEXT_ARGS].text) == count_nuls(text));
	require(count_nuls(kin.texts[TEXT_ENV].text) == count_nuls(text));
	return 0;
}
