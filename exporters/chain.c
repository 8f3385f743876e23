#include "exporters/chain.h"

#include <inttypes.h>
#include <stdio.h>
#include <sys/random.h>
#include <time.h>

#define MARK "pk1:"

enum {
	SEQUENCE_DIGITS_MOST = 19,
	LINK_ROOM = sizeof(MARK) + STREAM_DIGITS + SEQUENCE_DIGITS_MOST + (2 * FINGERPRINT_DIGITS) + 8,
};

struct link_text {
	char text[LINK_ROOM];
};

static struct link_text text_of_link(const struct chain_link *link)
{
	struct link_text made;

	(void)snprintf(made.text, sizeof(made.text), MARK "%0*" PRIx64 ":%" PRIu64 ":%s:%s", STREAM_DIGITS,
		       link->chain.stream, link->chain.sequence, fingerprint_text(link->previous).digits,
		       fingerprint_text(link->chain.hash).digits);
	return made;
}

/* The two have the same length. */
static void replace_each(char *text, size_t len, const char *old, const char *new)
{
	const size_t size = strlen(old);

	for (char *at = text; (at = memmem(at, len - (size_t)(at - text), old, size)); at += size)
		memcpy(at, new, size);
}

void chain_start(struct chain *chain)
{
	if (!chain->stream && getrandom(&chain->stream, STREAM_DIGITS / 2, 0) < 0)
		chain->stream = (uint64_t)time(NULL);
}

void chain_write(struct chain *chain, enum format format, struct alert_style style,
		 const Feed__Record *record, struct buf *out)
{
	chain_start(chain);

	struct chain_link link = { .chain = { .stream = chain->stream, .sequence = chain->sequence + 1 },
				   .previous = chain->hash };
	const struct link_text blank = text_of_link(&link);
	const size_t start = out->len;

	format_writer(format)(record, &(struct framing){ style, link.chain.sequence, blank.text }, out);
	fingerprint_add(&link.chain.hash, str_slice(buf_str(out), start, out->len));
	replace_each(out->data + start, out->len - start, blank.text, text_of_link(&link).text);
	*chain = link.chain;
}

static bool parse_link(struct str rest, struct chain_link *link)
{
	struct link_text found = { 0 };
	char *end;

	memcpy(found.text, rest.data, MIN(rest.len, sizeof(found.text) - 1));
	link->chain.stream = strtoull(found.text + strlen(MARK), &end, 16);
	if (*end != ':' || link->chain.stream >> (4 * STREAM_DIGITS))
		return false;
	link->chain.sequence = strtoull(end + 1, &end, 10);
	return *end == ':' && link->chain.sequence && link->chain.sequence < INT64_MAX &&
	       fingerprint_parse(str_of(end + 1), &link->previous) && end[FINGERPRINT_DIGITS + 1] == ':' &&
	       fingerprint_parse(str_of(end + FINGERPRINT_DIGITS + 2), &link->chain.hash) &&
	       str_starts(rest, str_of(text_of_link(link).text));
}

static bool is_sound(struct str text, const struct chain_link *link)
{
	AUTO(buf_free) struct buf copy = { 0 };
	struct chain_link blank = *link;
	struct fingerprint hash = { 0 };

	blank.chain.hash = hash;
	buf_add_str(&copy, text);
	replace_each(copy.data, copy.len, text_of_link(link).text, text_of_link(&blank).text);
	fingerprint_add(&hash, buf_str(&copy));
	return fingerprint_equal(hash, link->chain.hash);
}

/* A workload can put what looks like a link into a record, but not one whose hash is that record's. */
enum link_finding chain_find_link(struct str text, struct chain_link *link)
{
	enum link_finding finding = LINK_NONE;
	const char *const end = text.data + text.len;

	for (const char *at = text.data; (at = memmem(at, (size_t)(end - at), MARK, strlen(MARK))); at++) {
		struct chain_link found;

		if (!parse_link((struct str){ at, (size_t)(end - at) }, &found))
			continue;
		*link = found;
		if (is_sound(text, link))
			return LINK_SOUND;
		finding = LINK_BROKEN;
	}
	return finding;
}
