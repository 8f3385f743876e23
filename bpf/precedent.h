/*
 * Lets an act pass without an evaluation, because the thread's last such act did, and they differ in nothing
 * that the rules looked at. A path may differ, if it passes the same tests. It is compared and scanned as
 * text, each time, so no rename or mount can make a precedent wrong. This builds on the evaluator's port.
 */
#pragma once

#include "bpf/eval_scan.h"

#define NO_FOLDER (~0U)
#define TEXT_BIT(source) (1U << (source))
#define NAME_TEXTS (TEXT_BIT(TEXT_FD_NAME) | TEXT_BIT(TEXT_DIRECTORY) | TEXT_BIT(TEXT_FILENAME))

INLINE struct precedent *precedent_in_hand(struct scratch *s)
{
	return (struct precedent *)moved_by(s->precedents,
					    s->subject.slot % PRECEDENTS * sizeof(struct precedent));
}

INLINE bool knows_occasion(const struct scratch *s, const struct precedent *precedent)
{
	const struct occasion *a = &s->occasion, *b = &precedent->occasion;

	return !((a->sandbox ^ b->sandbox) | (a->epoch ^ b->epoch) | (a->started ^ b->started) |
		 (a->thread ^ b->thread) | (a->act[0] ^ b->act[0]) | (a->act[1] ^ b->act[1]) |
		 (a->act[2] ^ b->act[2]));
}

INLINE bool is_same_set(const struct test_set *a, const struct test_set *b)
{
	return !((a->words[0] ^ b->words[0]) | (a->words[1] ^ b->words[1]) | (a->words[2] ^ b->words[2]) |
		 (a->words[3] ^ b->words[3]));
}

/*
 * Takes scan `index` from cursor.state over a part of the subject, and adds to the slot of that number. Tells
 * whether more text could make a difference.
 */
ROUTINE int scan_part(struct scratch *s, __u32 index, __u32 at, __u32 end, __u32 is_last)
{
	struct frame frame;

	if (!enter(&frame, s))
		return false;

	const struct text_scan *of = &precedent_in_hand(s)->scans[masked(index, PRECEDENT_SCANS - 1)].of;

	s->slot = (__u8)index;
	s->current.image = of->image;
	s->cursor.table = of->automaton;
	s->cursor.at = at;
	s->cursor.end = end;
	s->cursor.rest.len = 0;
	current_scan(s)->wanted = 0;
	port_loop(TURNS_MOST, scan_bytes, &frame);
	if (s->cursor.at != s->cursor.end)
		return false;

	const struct view view = view_of(&frame);
	const struct state *last = state_at(&view, seen_at(&view, s->cursor.table), s->cursor.state);

	if (is_last)
		add_tests(&current_scan(s)->passed, seen_at(&view, last->at_end));
	return last->open != 0;
}

/* The leaf scans go on from there, so they go too. */
INLINE void forget_folders(struct precedent *precedent)
{
	precedent->is_settled = false;
	precedent->folders[0].len = precedent->folders[1].len = NO_FOLDER;
}

INLINE struct kept_folder *latest_folder(struct precedent *precedent)
{
	return &precedent->folders[masked(precedent->latest, 1)];
}

/* Folders that leave every scan alike, as most do, are as good as one. */
static long scan_folder(__u32 index, void *context)
{
	struct scratch *s = ((const struct frame *)context)->s;
	struct precedent *precedent = precedent_in_hand(s);
	struct kept_scan *kept = &precedent->scans[masked(index, PRECEDENT_SCANS - 1)];
	struct test_set *passed = &s->scans[masked(index, PRECEDENT_SCANS - 1)].passed;
	const struct subject_text *subject = &s->subject;
	const bool is_all = kept->of.text == PATH_FOLDER; /* which has no last slash, unless it is the root */
	const __u32 end = subject->leaf - (is_all && subject->leaf - subject->at > 1);

	*passed = (struct test_set){ 0 };
	s->cursor.state = 0;

	const bool goes_on =
		kept->of.text == PATH_LEAF || (scan_part(s, index, subject->at, end, is_all) && !is_all);
	const __u16 state = goes_on ? (__u16)s->cursor.state : 0;

	if (goes_on != kept->goes_on || state != kept->state || !is_same_set(passed, &kept->passed))
		forget_folders(precedent);
	kept->goes_on = goes_on;
	kept->state = state;
	kept->passed = *passed;
	return TURN_AGAIN;
}

ROUTINE int enter_folder(struct scratch *s)
{
	struct frame frame = { .s = s };

	if (!s)
		return 0;

	struct precedent *precedent = precedent_in_hand(s);
	const __u32 len = s->subject.leaf - s->subject.at;

	port_rare_loop(precedent->scan_count, scan_folder, &frame);
	precedent->latest ^= 1;

	struct kept_folder *folder = latest_folder(precedent);
	const bool fits = len < FOLDER_ROOM &&
			  !port_copy(folder->words, at_most(len, FOLDER_ROOM), text_at(s, s->subject.at));

	folder->len = fits ? len : NO_FOLDER;
	return 0;
}

/* BPF loads a word from any address, but its compiler would copy one byte by byte. */
INLINE __u64 word_of_text(const char *text)
{
#ifdef __bpf__
	return *(const __u64 *)text;
#else
	__u64 word;

	__builtin_memcpy(&word, text, sizeof(word));
	return word;
#endif
}

/* Both processors that picket runs on put the first byte of a word lowest. */
INLINE bool lies_in(struct scratch *s, const struct kept_folder *folder)
{
	const __u32 len = s->subject.leaf - s->subject.at;
	const char *text = text_at(s, s->subject.at);

	if (len != folder->len)
		return false;
	for (__u32 i = 0; i < FOLDER_ROOM / sizeof(__u64); i++) {
		const __u64 difference = word_of_text(text + i * sizeof(__u64)) ^ folder->words[i];

		if (i == len / sizeof(__u64))
			return !(difference & ((1ULL << len % sizeof(__u64) * 8) - 1));
		if (difference)
			break;
	}
	return false;
}

/* Tells whether the subject lies in one of the folders, which is then the latest. */
INLINE bool is_in_folder(struct scratch *s, struct precedent *precedent)
{
#pragma clang loop unroll(disable)
	for (__u32 i = 0; i < 2; i++) {
		if (lies_in(s, latest_folder(precedent)))
			return true;
		precedent->latest ^= 1;
	}
	return false;
}

/*
 * Two leaves with the same ending add the same tests, since equal sets are stored once. 0 for one that passes
 * a test on its way.
 */
INLINE __u64 ending_of(const struct frame *frame, const struct leaf_scan *scan, const __u8 *end, __u64 len)
{
	struct view all = view_of(frame);

	all.image = 0;

	struct pass pass = {
		.arena = all.arena,
		.automaton = seen_at(&all, scan->automaton),
		.end = end,
		.mask = all.mask,
		.rows = scan->rows,
		.row_size = scan->row_size,
		.state = scan->state,
	};
	const __u32 unread = take_bytes(&pass, len);
	const struct state *last =
		seen_at(&all, scan->states + (__u32)(pass.state % STATE_NOTABLE * sizeof(struct state)));

	if (pass.state < STATE_NOTABLE)
		return last->at_end;
	return last->open ? 0 : (__u64)last->passed << 32 | (unread ? 0 : last->at_end);
}

INLINE bool has_short_leaf(const struct scratch *s)
{
	return s->subject.end - s->subject.leaf - 1 < BYTES_A_TURN;
}

/* These two are for a short leaf. */
INLINE __u64 leaf_len(const struct scratch *s)
{
	const volatile struct subject_text *subject =
		&s->subject; /* A length that it knew would fork the verifier. */

	return masked(subject->end - subject->leaf - 1, BYTES_A_TURN - 1) + 1;
}

INLINE const __u8 *leaf_end(const struct scratch *s)
{
	return moved_by(s->text, masked(s->subject.end, TEXT_ROOM - 1));
}

/* A routine, since the verifier would follow the scan of each length in every turn of the loop. */
ROUTINE int ends_alike(struct scratch *s, const struct leaf_scan *scan)
{
	struct frame frame;

	return scan && enter(&frame, s) && ending_of(&frame, scan, leaf_end(s), leaf_len(s)) == scan->ending;
}

/*
 * The quick part of has_precedent(): for a subject in one of the last two folders. A scratch of the overflow
 * is a torn copy of another.
 */
ROUTINE int repeats_precedent(struct scratch *s)
{
	if (!s || s->borrowed || s->unanswered)
		return false;

	struct precedent *precedent = precedent_in_hand(s);

	if (!knows_occasion(s, precedent))
		return false;
	if (!precedent->scan_count)
		return precedent->finding_count != 0;
	if (!precedent->is_settled || !has_short_leaf(s) || !is_in_folder(s, precedent))
		return false;

	const struct leaf_scan *scan = precedent->leaf_scans;

#pragma clang loop unroll(disable)
	for (__u32 i = 0; i < LEAF_SCANS && scan->ending; i++, scan++)
		if (!ends_alike(s, scan))
			return false;
	return true;
}

static long note_ending(__u32 index, void *context)
{
	const struct frame *frame = context;
	struct precedent *precedent = precedent_in_hand(frame->s);
	const struct kept_scan *kept = &precedent->scans[masked(index, PRECEDENT_SCANS - 1)];
	const struct automaton *automaton = arena_at(frame, kept->of.image + kept->of.automaton);

	if (!kept->goes_on)
		return TURN_AGAIN;
	if (precedent->leaf_scan_count >= LEAF_SCANS) {
		precedent->is_settled = false;
		return TURN_STOP;
	}

	struct leaf_scan *scan =
		&precedent->leaf_scans[at_most(precedent->leaf_scan_count++, LEAF_SCANS - 1)];

	*scan = (struct leaf_scan){
		.automaton = kept->of.image + kept->of.automaton,
		.rows = kept->of.image + automaton->rows,
		.row_size = automaton->row_size,
		.states = kept->of.image + automaton->states,
		.state = kept->state,
	};
	scan->ending = ending_of(frame, scan, leaf_end(frame->s), leaf_len(frame->s));
	scan[1].ending = 0;
	if (!scan->ending)
		precedent->is_settled = false;
	return TURN_AGAIN;
}

/* For a subject that has a precedent, and whose folder has been scanned. */
ROUTINE int settle_folder(struct scratch *s)
{
	struct frame frame;

	if (!enter(&frame, s))
		return 0;

	struct precedent *precedent = precedent_in_hand(s);

	if (!has_short_leaf(s))
		return 0;
	precedent->is_settled = true;
	precedent->leaf_scan_count = 0;
	precedent->leaf_scans[0].ending = 0;
	port_rare_loop(precedent->scan_count, note_ending, &frame);
	return 0;
}

/* Leaves what the whole subject passes in the slot of that number. */
static long scan_leaf(__u32 index, void *context)
{
	struct scratch *s = ((const struct frame *)context)->s;
	const struct kept_scan *kept = &precedent_in_hand(s)->scans[masked(index, PRECEDENT_SCANS - 1)];

	s->scans[masked(index, PRECEDENT_SCANS - 1)].passed = kept->passed;
	s->cursor.state = kept->state;
	if (kept->goes_on)
		scan_part(s, index, s->subject.leaf, s->subject.end, true);
	return TURN_AGAIN;
}

INLINE bool is_found(const struct scratch *s, const struct precedent *precedent,
		     const struct finding *finding)
{
#pragma clang loop unroll(disable)
	for (__u32 i = 0; i < PRECEDENT_SCANS && i < precedent->scan_count; i++)
		if (!is_same_set(&s->scans[i].passed, &finding->passed[i]))
			return false;
	return true;
}

/* Whether no rule can match an act of the scratch's occasion and subject. */
ROUTINE int has_precedent(struct scratch *s)
{
	struct frame frame = { .s = s };

	if (!s || s->borrowed || s->unanswered)
		return false;

	struct precedent *precedent = precedent_in_hand(s);

	if (!knows_occasion(s, precedent))
		return false;
	if (!precedent->scan_count)
		return precedent->finding_count != 0;
	if (s->subject.leaf == s->subject.end)
		return false;
	if (!is_in_folder(s, precedent))
		enter_folder(s);
	if (repeats_precedent(s))
		return true;
	port_rare_loop(precedent->scan_count, scan_leaf, &frame);
#pragma clang loop unroll(disable)
	for (__u32 i = 0; i < PRECEDENT_FINDINGS && i < precedent->finding_count; i++) {
		if (is_found(s, precedent, &precedent->findings[i])) {
			settle_folder(s);
			return true;
		}
	}
	return false;
}

/* The same for a precedent that has no scans, as a connection's mostly has not. */
INLINE bool repeats_plain_precedent(struct scratch *s)
{
	const struct precedent *precedent = precedent_in_hand(s);

	return !s->borrowed && !precedent->scan_count && precedent->finding_count &&
	       knows_occasion(s, precedent);
}

/* has_precedent() may lie in another program, and is not worth a call for another thread's. */
INLINE bool finds_precedent(struct scratch *s)
{
	return precedent_in_hand(s)->occasion.thread == s->occasion.thread && has_precedent(s) &&
	       !s->unanswered;
}

INLINE void forget_findings(struct precedent *precedent)
{
	precedent->finding_count = 0;
	forget_folders(precedent);
}

/* Tells whether the precedent has that scan of the grounds, or now has it, or can do without. */
ROUTINE int keep_scan(struct scratch *s, __u32 index, __u32 texts)
{
	if (!s)
		return false;

	struct precedent *precedent = precedent_in_hand(s);
	struct text_scan scan = s->grounds.scans[masked(index, GROUND_SCANS - 1)];
	const bool is_folder = s->texts[TEXT_FILENAME].held == HELD_MISSING;

	if (!(texts & TEXT_BIT(scan.text & 31)))
		return false;
	if (s->texts[masked(scan.text, 15)].held == HELD_MISSING)
		return true;
	scan.text = scan.text == TEXT_FILENAME			? PATH_LEAF
		    : scan.text == TEXT_DIRECTORY && !is_folder ? PATH_FOLDER
								: PATH_WHOLE;
	for (__u32 i = 0; i < PRECEDENT_SCANS && i < precedent->scan_count; i++) {
		const struct text_scan *kept = &precedent->scans[i].of;

		if (!((kept->image ^ scan.image) | (kept->automaton ^ scan.automaton) |
		      (kept->text ^ scan.text)))
			return true;
	}
	forget_findings(precedent);
	if (precedent->scan_count >= PRECEDENT_SCANS) {
		precedent->scan_count = 0;
		return false;
	}
	precedent->scans[masked(precedent->scan_count++, PRECEDENT_SCANS - 1)].of = scan;
	return true;
}

INLINE bool may_set_precedent(const struct scratch *s)
{
	return !s->borrowed && !s->unanswered && !s->forward && !s->grounds.is_peculiar &&
	       s->grounds.count <= GROUND_SCANS;
}

/*
 * Follows the evaluations of an act. `texts` has the TEXT_BITs of those that are the subject or a part of it,
 * or that every act of the occasion lacks.
 */
ROUTINE int set_precedent(struct scratch *s, __u32 texts)
{
	if (!s || !may_set_precedent(s))
		return 0;

	struct precedent *precedent = precedent_in_hand(s);

	if (!knows_occasion(s, precedent)) {
		precedent->occasion = s->occasion;
		precedent->scan_count = 0;
		forget_findings(precedent);
	}
	for (__u32 i = 0; i < GROUND_SCANS && i < s->grounds.count; i++)
		if (!keep_scan(s, i, texts))
			return 0;
	if (precedent->scan_count && s->subject.leaf == s->subject.end)
		return 0;
	if (has_precedent(s))
		return 0;

	struct finding *finding = &precedent->findings[at_most(precedent->finding_count % PRECEDENT_FINDINGS,
							       PRECEDENT_FINDINGS - 1)];

	for (__u32 i = 0; i < PRECEDENT_SCANS; i++)
		finding->passed[i] = s->scans[i].passed;
	precedent->finding_count++;
	return precedent->scan_count ? settle_folder(s) : 0;
}

INLINE void note_precedent(struct scratch *s, __u32 texts)
{
	if (may_set_precedent(s))
		set_precedent(s, texts);
}
