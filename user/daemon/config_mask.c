/* The key `mask`. */
#include "daemon/config_reading.h"

static void read_pattern(struct config_reading *reading, const struct key_value *given)
{
	AUTO(buf_free) struct buf why = { 0 };
	const char *pattern = text_of(reading, given);

	if (pattern && masker_add(&reading->config->masker, str_of(pattern), &why) < 0)
		refuse_value(reading, given->node, "cannot use this entry of mask.patterns: %s", why.data);
}

static void read_patterns(struct config_reading *reading, const struct key_value *given)
{
	read_each(reading, given, read_pattern);
}

const struct setting mask_settings[] = { { .key = "patterns", .read = read_patterns }, { 0 } };
