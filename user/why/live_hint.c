#include "why/live_hint.h"

#define FLAG_START "--allow-"
#define QUOTE_IN_QUOTES "'\\''"

/* A flag takes a pattern, in which a backslash quotes. `picket allow` takes the path itself. */
static void add_unquoted(struct buf *out, const char *word)
{
	while (*word) {
		const bool is_quote = str_starts(str_of(word), str_of(QUOTE_IN_QUOTES));
		const size_t len = is_quote ? strlen(QUOTE_IN_QUOTES) : 1;

		word += word[0] == '\\' && word[1];
		buf_add(out, word, len);
		word += len;
	}
}

static bool has_flag(const char *hint, const char *flag)
{
	return str_starts(str_of(hint), str_of(flag));
}

const char *live_hint(const struct ward *ward, const char *hint, struct arena *arena)
{
	AUTO(buf_free) struct buf command = { 0 };

	if (!hint || !ward->is_launched || strstr(hint, MASK_MARK))
		return NULL;

	const bool is_path = has_flag(hint, FLAG_START "read ") || has_flag(hint, FLAG_START "write ");

	if (is_path ? ward->fenced_files != NULL
		    : !has_flag(hint, FLAG_START "net ") && !has_flag(hint, FLAG_START "listen "))
		return NULL;
	buf_printf(&command, "picket allow %s --", ward->identity->id);
	add_unquoted(&command, hint + strlen(FLAG_START));
	return arena_str(arena, buf_str(&command)).data;
}
