#include "exporters/verifier.h"

#include "exporters/feed.h"

#include <inttypes.h>

enum {
	/* After a crash an exporter sends its last batch again. */
	REMEMBERED = 2 * BATCH_MOST,
};

struct stream {
	struct chain last;
	uint64_t first; /* the number of the first record in `recent` */
	VEC(struct fingerprint) recent;
};

/* NULL if it is too long ago. A zeroed one stands for a record that was not seen. */
static struct fingerprint *remembered(const struct stream *stream, uint64_t sequence)
{
	return sequence >= stream->first && sequence <= stream->last.sequence &&
			       stream->last.sequence - sequence < REMEMBERED
		       ? &stream->recent.items[(sequence - stream->first) % REMEMBERED]
		       : NULL;
}

static void advance(struct verifier *verifier, struct stream *stream, struct chain to)
{
	if (!stream->first || to.sequence - stream->last.sequence > REMEMBERED) {
		stream->first = to.sequence;
		stream->last.sequence = to.sequence - 1;
	}
	while (stream->last.sequence < to.sequence) {
		if (stream->recent.count < REMEMBERED)
			VEC_PUSH(&verifier->arena, &stream->recent, (struct fingerprint){ 0 });
		stream->last.sequence++;
		*remembered(stream, stream->last.sequence) = (struct fingerprint){ 0 };
	}
	stream->last = to;
	*remembered(stream, to.sequence) = to.hash;
}

static const char *check_earlier(struct verifier *verifier, const struct stream *stream, struct chain chain,
				 struct arena *arena)
{
	const struct fingerprint *known = remembered(stream, chain.sequence);

	if (known && fingerprint_equal(*known, chain.hash)) {
		verifier->repeats++;
		return NULL;
	}
	if (known && !fingerprint_equal(*known, (struct fingerprint){ 0 }))
		return arena_printf(
			arena, "record %" PRIu64 " has changed: an earlier line with that number differs",
			chain.sequence);
	return arena_printf(arena, "record %" PRIu64 " is out of order: it comes after record %" PRIu64,
			    chain.sequence, stream->last.sequence);
}

static const char *check_later(struct verifier *verifier, const struct stream *stream,
			       const struct chain_link *link, struct arena *arena)
{
	const uint64_t due = stream->last.sequence + 1;
	const uint64_t sequence = link->chain.sequence;

	if (sequence > due && due == 1 && verifier->takes_any_start) {
		verifier->unseen += sequence - 1;
		return NULL;
	}
	if (sequence == due + 1)
		return arena_printf(arena, "record %" PRIu64 " is missing before this line", due);
	if (sequence > due)
		return arena_printf(arena, "records %" PRIu64 " to %" PRIu64 " are missing before this line",
				    due, sequence - 1);
	if (fingerprint_equal(link->previous, stream->last.hash))
		return NULL;
	return arena_printf(arena,
			    "record %" PRIu64 " does not follow from the one before: either has changed",
			    sequence);
}

const char *verifier_check(struct verifier *verifier, struct str line, struct arena *arena)
{
	struct chain_link link;
	const enum link_finding finding = chain_find_link(line, &link);

	if (finding == LINK_NONE)
		return "this line has no picket.chain: it was added, changed or cut short";

	struct stream *stream = table_get(&verifier->streams, KEY_OF(link.chain.stream));

	if (!stream) {
		stream = NEW(&verifier->arena, struct stream);
		*table_slot(&verifier->arena, &verifier->streams, KEY_OF(link.chain.stream)) = stream;
	}
	if (finding == LINK_BROKEN) {
		/* It keeps its place, so that its neighbours are not blamed. */
		if (link.chain.sequence == stream->last.sequence + 1)
			advance(verifier, stream, link.chain);
		return arena_printf(arena, "record %" PRIu64 " has changed: its hash is not that of its text",
				    link.chain.sequence);
	}
	if (link.chain.sequence <= stream->last.sequence)
		return check_earlier(verifier, stream, link.chain, arena);

	const char *problem = check_later(verifier, stream, &link, arena);

	advance(verifier, stream, link.chain);
	verifier->records++;
	verifier->last = link.chain;
	return problem;
}

void verifier_free(struct verifier *verifier)
{
	arena_free(&verifier->arena);
	*verifier = (struct verifier){ 0 };
}
