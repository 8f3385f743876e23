#include "report/clip.h"

void buf_add_clipped(struct buf *out, struct str text, size_t most)
{
	size_t len = MIN(text.len, most);

	while (len && len < text.len && most - len < 3 && (text.data[len] & 0xc0) == 0x80)
		len--;
	buf_add(out, text.data, len);
	if (len < text.len)
		buf_add_text(out, "\xe2\x80\xa6");
}

const char *clipped(const char *text, size_t most, struct arena *arena)
{
	AUTO(buf_free) struct buf copy = { 0 };

	if (!text)
		return NULL;
	buf_add_clipped(&copy, str_of(text), most);
	return arena_str(arena, buf_str(&copy)).data;
}
