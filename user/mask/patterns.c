#include "mask/patterns.h"

#include "exporters/library.h"
#include "mask/look.h"

#include <errno.h>

#define PCRE2_CODE_UNIT_WIDTH 8
#include <pcre2.h>

#define PCRE2_FUNCTIONS(each)                                                                          \
	each(pcre2_compile_8) each(pcre2_code_free_8) each(pcre2_get_error_message_8)                  \
		each(pcre2_pattern_info_8) each(pcre2_match_8) each(pcre2_match_data_create_8)         \
			each(pcre2_match_data_free_8) each(pcre2_get_ovector_pointer_8)                \
				each(pcre2_get_startchar_8) each(pcre2_match_context_create_8)         \
					each(pcre2_match_context_free_8) each(pcre2_set_match_limit_8) \
						each(pcre2_set_heap_limit_8)

enum {
	STEPS_MOST = 20000, /* from one starting place */
	HEAP_KIB_MOST = 4096,
	GROUPS_MOST = 31,
};

static struct {
	PCRE2_FUNCTIONS(LIBRARY_MEMBER)
} pcre;

struct mask_pattern {
	pcre2_code *code;
	pcre2_match_context *limits;
	uint32_t groups;
};

static uint32_t about(const pcre2_code *code, uint32_t what)
{
	uint32_t answer = 0;

	pcre.pcre2_pattern_info_8(code, what, &answer);
	return answer;
}

static const char *fault_of(const pcre2_code *code)
{
	if (about(code, PCRE2_INFO_MATCHEMPTY))
		return "it can match where there is no text";
	if (about(code, PCRE2_INFO_CAPTURECOUNT) > GROUPS_MOST)
		return "it has more than 31 groups";
	return about(code, PCRE2_INFO_MAXLOOKBEHIND) >= SCAN_HISTORY ? "it looks back more than 255 bytes"
								     : NULL;
}

/* The cause never quotes the pattern, which may be the secret itself. */
int masker_add(struct masker *masker, struct str pattern, struct buf *why)
{
	static const char *const names[] = { PCRE2_FUNCTIONS(LIBRARY_NAME) NULL };
	PCRE2_UCHAR message[160];
	PCRE2_SIZE offset;
	int error;

	if (masker->count == MASK_PATTERNS_MOST || pattern.len > MASK_PATTERN_BYTES_MOST) {
		buf_printf(why, "there may be %d patterns, of %d bytes each", MASK_PATTERNS_MOST,
			   MASK_PATTERN_BYTES_MOST);
		return -E2BIG;
	}
	if (str_has(pattern, '\n')) {
		buf_add_text(why, "it has a line break, and a pattern matches within one line");
		return -EINVAL;
	}
	if (library_load("libpcre2-8.so.0", "libpcre2-8-0", names, &pcre, why) < 0)
		return -ENOENT;

	pcre2_code *code = pcre.pcre2_compile_8((PCRE2_SPTR)pattern.data, pattern.len, PCRE2_NEVER_UTF,
						&error, &offset, NULL);

	if (!code) {
		pcre.pcre2_get_error_message_8(error, message, sizeof(message));
		buf_printf(why, "%s, after byte %zu", (const char *)message, offset);
		return -EINVAL;
	}

	const char *fault = fault_of(code);
	pcre2_match_context *limits = fault ? NULL : pcre.pcre2_match_context_create_8(NULL);

	if (!limits) {
		buf_add_text(why, fault ?: strerror(ENOMEM));
		pcre.pcre2_code_free_8(code);
		return -EINVAL;
	}
	pcre.pcre2_set_match_limit_8(limits, STEPS_MOST);
	pcre.pcre2_set_heap_limit_8(limits, HEAP_KIB_MOST);
	masker->patterns[masker->count] = must_realloc(NULL, 1, sizeof(struct mask_pattern));
	*masker->patterns[masker->count++] =
		(struct mask_pattern){ code, limits, about(code, PCRE2_INFO_CAPTURECOUNT) };
	return 0;
}

void masker_free(struct masker *masker)
{
	while (masker->count) {
		struct mask_pattern *pattern = masker->patterns[--masker->count];

		pcre.pcre2_code_free_8(pattern->code);
		pcre.pcre2_match_context_free_8(pattern->limits);
		free(pattern);
	}
}

/* One search of one window. */
struct hunt {
	const struct mask_pattern *pattern;
	struct pattern_search *search;
	const struct window *window;
	pcre2_match_data *match;
	span_list *spans;
	struct arena *arena;
};

static void add(const struct hunt *hunt, size_t from, size_t to)
{
	if (from < to)
		VEC_PUSH(hunt->arena, hunt->spans, { from, to, "pattern" });
}

/* The groups that took part, or else the whole. */
static void add_match(const struct hunt *hunt, size_t base, size_t pairs)
{
	const PCRE2_SIZE *found = pcre.pcre2_get_ovector_pointer_8(hunt->match);

	for (size_t i = pairs > 1; i < pairs; i++)
		if (found[2 * i] != PCRE2_UNSET)
			add(hunt, MAX(base + found[2 * i], base + pcre.pcre2_get_startchar_8(hunt->match)),
			    base + found[2 * i + 1]);
	hunt->search->at = MAX(base + found[1], hunt->search->at + 1);
}

/*
 * Searches up to `end`. Each attempt sees PATTERN_REACH bytes from where it starts and no more, so that the
 * result does not depend on how the text arrives. False if it must wait for more.
 */
static bool search_line(const struct hunt *hunt, size_t end, bool is_whole)
{
	struct pattern_search *search = hunt->search;

	while (search->at < end && !search->gave_up) {
		const size_t base = MAX(search->line_at, search->at - MIN(search->at, (size_t)SCAN_HISTORY));
		const size_t stop = MIN(end, search->at + PATTERN_REACH);
		const bool is_full = stop == search->at + PATTERN_REACH;
		const int result =
			pcre.pcre2_match_8(hunt->pattern->code,
					   (PCRE2_SPTR)hunt->window->text.data + (base - hunt->window->start),
					   stop - base, search->at - base,
					   (is_full || !is_whole ? PCRE2_PARTIAL_HARD : 0) |
						   (base > search->line_at ? PCRE2_NOTBOL : 0),
					   hunt->match, hunt->pattern->limits);

		if (result > 0) {
			add_match(hunt, base, (size_t)result);
		} else if (result == PCRE2_ERROR_NOMATCH) {
			search->at = stop;
		} else if (result != PCRE2_ERROR_PARTIAL) {
			search->gave_up = true;
		} else {
			const size_t start = base + pcre.pcre2_get_startchar_8(hunt->match);

			search->gave_up = is_full ? start == search->at : hunt->window->end == WINDOW_CUT;
			search->at = start;
			if (!is_full && !search->gave_up)
				return false;
		}
	}
	if (search->gave_up)
		add(hunt, search->at, end);
	search->at = end;
	return true;
}

size_t pattern_search_on(const struct mask_pattern *pattern, struct pattern_search *search,
			 const struct window *window, span_list *spans, struct arena *arena)
{
	const struct hunt hunt = { pattern, search,
				   window,  pcre.pcre2_match_data_create_8(pattern->groups + 1, NULL),
				   spans,   arena };
	const size_t last = window_end(window);

	if (!hunt.match)
		abort();
	while (search->at < last) {
		size_t end = search->at;

		while (end < last && !is_line_end(window->text.data[end - window->start]))
			end++;
		if (!search_line(&hunt, end, end < last || window->end == WINDOW_LAST) || end == last)
			break;
		*search = (struct pattern_search){ .at = end + 1, .line_at = end + 1 };
	}
	pcre.pcre2_match_data_free_8(hunt.match);
	return search->at;
}
