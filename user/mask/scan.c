#include "mask/scan.h"

#include "mask/look.h"
#include "mask/shapes.h"
#include "mask/values.h"

enum {
	KEY_GAP_MOST = 160, /* between two lines of a private key, or before its first */
};

/* Whether the argument that ends at scan->at is like the -c of a shell. */
static bool announces_script(const struct scan *scan)
{
	const size_t len = scan->at - scan->line_at;

	return len >= 2 && len <= 5 && behind(scan, scan->at) == 'c' &&
	       behind(scan, scan->line_at + 1) == '-';
}

static void end_line(struct scan *scan, char byte)
{
	const bool goes_on =
		byte ? came(scan, scan->at, "\\") || came(scan, scan->at, "\\\r") || is_literal(scan)
		     : scan->form == SCAN_ARGUMENTS;

	if (!goes_on && byte != '\r')
		scan->tool = NULL;
	if (!byte) {
		scan->in_script = scan->form == SCAN_ARGUMENTS && announces_script(scan);
		scan->key_until = 0;
	}
	if (!byte || !is_literal(scan))
		scan->line_at = scan->at + 1;
	scan->text_at = scan->at + 1;
	scan->in_single = scan->in_double = false;
}

static void note_dash(struct scan *scan)
{
	if (came(scan, scan->at, "PRIVATE KEY----") || came(scan, scan->at, "PRIVATE KEY BLOCK----")) {
		size_t at = scan->at;

		while (scan->at - at < 40 && !came(scan, at, "BEGIN ") && !came(scan, at, "END "))
			at--;
		scan->key_until = came(scan, at, "BEGIN ") ? scan->at + KEY_GAP_MOST : 0;
		scan->has_key_line = false;
	} else if (scan->key_until && came(scan, scan->at, "---")) {
		scan->key_until = scan->has_key_line ? 0 : scan->key_until;
	}
}

static void note_mark(struct scan *scan)
{
	scan->floor = scan->at + 1;
	scan->key_until = 0;
}

/* Takes a byte that is no secret. */
static void pass(struct scan *scan)
{
	const char byte = ahead(scan, scan->at);

	if (is_name_byte(byte)) {
		scan->at++;
		return;
	}
	if (is_gap(byte) && scan->at >= scan->pair_at)
		scan->pair_at = 0;
	if (scan->authority_at && (is_gap(byte) || is_one_of(byte, "/?#[\"'")))
		scan->authority_at = 0;
	if (is_line_end(byte))
		end_line(scan, byte);
	else if (scan->at == scan->text_at && (is_gap(byte) || byte == '>' || byte == '<'))
		scan->text_at++;
	else if (byte == '-')
		note_dash(scan);
	else if (byte == '/' && came(scan, scan->at, ":/"))
		scan->authority_at = scan->at + 1;
	else if (byte == '"' && behind(scan, scan->at) != '\\')
		scan->in_double = !scan->in_double;
	else if (byte == '\'')
		scan->in_single = !scan->in_single;
	else if (byte == ']' && came(scan, scan->at, "[masked"))
		note_mark(scan);
	else if ((byte == ';' || byte == '|' || byte == '&') && !is_literal(scan) && !scan->in_single &&
		 !scan->in_double)
		scan->tool = NULL;
	scan->at++;
}

static bool closes_quote(struct scan *scan, char byte)
{
	return is_open_quote(scan, byte) ||
	       (byte == '\\' && scan->in_double && ahead(scan, scan->at + 1) == '"');
}

/* How many bytes from scan->at on belong to the secret at least: 2 for an escape, and 0 at its end. */
static size_t secret_bytes(struct scan *scan)
{
	const struct secret *secret = &scan->secret;
	const char byte = ahead(scan, scan->at);

	switch (secret->reach) {
	case REACH_NOWHERE:
		return 0;
	case REACH_ARGUMENT:
		return byte != 0;
	case REACH_LINE:
		return !is_line_end(byte) && !closes_quote(scan, byte);
	case REACH_TOKEN:
		return is_alnum(byte) || is_one_of(byte, secret->others);
	case REACH_USERINFO:
		return secret->to ? scan->at < secret->to : !is_gap(byte) && byte != '@';
	case REACH_QUOTE:
		if (is_line_end(byte) || (byte == secret->quote && !secret->is_escaped))
			return 0;
		if (byte != '\\' || is_line_end(ahead(scan, scan->at + 1)))
			return 1;
		return secret->is_escaped && ahead(scan, scan->at + 1) == secret->quote ? 0 : 2;
	case REACH_ITEM:
	case REACH_QUERY:
		if (is_one_of(byte, secret->reach == REACH_ITEM ? ",}]" : "&#"))
			return 0;
		break;
	case REACH_WORD:
		break;
	}
	if (is_gap(byte) || closes_quote(scan, byte) ||
	    (is_one_of(byte, ";,)") && is_gap(ahead(scan, scan->at + 1))))
		return 0;
	return byte == '\\' && ahead(scan, scan->at + 1) == ' ' ? 2 : 1;
}

static bool must_wait(const struct scan *scan)
{
	return scan->starved && scan->window->end == WINDOW_OPEN;
}

/* False if the window ends first. */
static bool take_secret(struct scan *scan, span_list *spans, struct arena *arena)
{
	while (scan->at < scan->secret.from)
		pass(scan);

	const size_t from = scan->at;

	scan->starved = false;
	for (size_t step; (step = secret_bytes(scan)) && !must_wait(scan);)
		scan->at += step;
	if (scan->at > from) {
		VEC_PUSH(arena, spans, { from, scan->at, scan->secret.kind });
		scan->floor = scan->at;
	}
	if (must_wait(scan))
		return false;
	if (scan->key_until > scan->secret.from)
		scan->key_until = scan->at + KEY_GAP_MOST;
	/* An empty value: what announced it must not do so again. */
	if (scan->at == scan->secret.from && scan->at < window_end(scan->window))
		pass(scan);
	scan->secret.reach = REACH_NOWHERE;
	return true;
}

/* Most bytes are inside a word, where only a token's prefix or a joined option can end. */
static bool may_start_secret(struct scan *scan)
{
	return !is_word_byte(ahead(scan, scan->at)) ||
	       (scan->tool && scan->at > 1 && behind(scan, scan->at - 1) == '-') || shape_may_start(scan);
}

size_t scan_on(struct scan *scan, const struct window *window, span_list *spans, struct arena *arena)
{
	shapes_prepare();
	scan->window = window;
	while ((!scan->secret.reach || take_secret(scan, spans, arena)) && scan->at < window_end(window)) {
		if (!may_start_secret(scan)) {
			pass(scan);
			continue;
		}

		const struct scan before = *scan;

		scan->starved = false;

		const bool found = shape_starts(scan) || (!must_wait(scan) && value_follows(scan));

		if (must_wait(scan)) {
			const size_t clear = scan->clear;

			*scan = before;
			scan->clear = clear;
			break;
		}
		if (!found)
			pass(scan);
	}
	scan->window = NULL;
	return MAX(scan->at, MIN(scan->clear, window_end(window)));
}
