/*
 * Decides what comes of a match whose rule has hours or a budget, escalates, asks or is audited. A hook may
 * evaluate one act under many names and forms, so each rule is weighed once. A match that refuses nothing is
 * reported on the spot, and leaves the search to go on as if it had not been.
 */
#pragma once

#include "bpf/report.h"
#include "bpf/requests.h"

#define NANOSECONDS_A_SECOND 1000000000ULL

enum {
	MINUTES_A_DAY = 24 * 60,
	PERIOD_SHIFT = 32,
};

struct {
	__uint(type, BPF_MAP_TYPE_HASH);
	__uint(map_flags, BPF_F_NO_PREALLOC);
	__uint(max_entries, 1024); /* The loader sets a daemon's size. */
	__type(key, struct tally_key);
	__type(value, struct tally);
} tallies SEC(".maps");

INLINE const struct rule_terms *terms_of_rule(const struct frame *frame, const struct match *match)
{
	const __u32 image_at = frame->s->images[at_most(match->image, SANDBOX_IMAGES - 1)].image;
	const struct image *image = arena_at(frame, image_at);

	return arena_at(frame, image_at + image->rules + match->rule * (__u32)sizeof(struct rule_terms));
}

INLINE __u64 tally_rule(const struct rule_terms *rule, const struct match *match)
{
	return rule->key | (match->image == IMAGE_DAEMON);
}

ROUTINE int is_in_hours(__u32 from, __u32 until)
{
	const __s64 now = (__s64)(bpf_ktime_get_tai_ns() / NANOSECONDS_A_SECOND);
	__s64 offset = 0;

	for (__u32 i = 0; i < ZONE_SPANS && guard_state.zone[i].from <= now; i++)
		offset = guard_state.zone[i].offset;

	const __u32 minute = (__u32)((__u64)(now + offset) / 60 % MINUTES_A_DAY);

	return from < until ? minute >= from && minute < until : minute >= from || minute < until;
}

/* Made if there is none. NULL if there is no room. */
INLINE struct tally *tally_of(__u64 sandbox, __u64 rule)
{
	const struct tally_key key = { sandbox, rule };
	struct tally *tally = bpf_map_lookup_elem(&tallies, &key);

	if (tally)
		return tally;
	bpf_map_update_elem(&tallies, &key, &(struct tally){ .first = bpf_ktime_get_boot_ns() }, BPF_NOEXIST);
	return bpf_map_lookup_elem(&tallies, &key);
}

/* Tells whether the match is within the budget. One that cannot be counted is not. */
ROUTINE int spend(__u64 sandbox, __u64 rule, __u32 after, __u64 period, __u32 peeks)
{
	struct tally *tally = tally_of(sandbox, rule);

	if (!tally)
		return false;

	__u64 spent = 0;

	/*
	 * The first match of a period starts the count anew, as does the first after a reload has changed its
	 * length. The clock is read last, so that no other CPU's period is the later one.
	 */
	for (int attempt = 0; attempt < 4; attempt++) {
		spent = __sync_fetch_and_add(&tally->spent, 0);

		const __u64 number = period ? (__u32)((bpf_ktime_get_boot_ns() - tally->first) / period) : 0;

		if (spent >> PERIOD_SHIFT == number)
			break;
		__sync_val_compare_and_swap(&tally->spent, spent, number << PERIOD_SHIFT);
		spent = 0;
	}
	if ((__u32)spent >= after)
		return false;
	return peeks || (__u32)__sync_fetch_and_add(&tally->spent, 1) < after;
}

/* What the rule does, if it is in force. A taint that only may match cannot be left to chance. */
INLINE enum verdict verdict_of(const struct rule_terms *rule, const struct match *match)
{
	if (match->certain)
		return rule->verdict;
	return rule->verdict != VERDICT_ALLOW || rule->escalate ? VERDICT_DENY : VERDICT_ALLOW;
}

INLINE enum fate fate_of(struct scratch *s, const struct rule_terms *rule, const struct match *match)
{
	const bool refuses = verdict_of(rule, match) != VERDICT_ALLOW;
	const bool is_audited = rule->flags & RULE_AUDITS;

	if (s->level < rule->least_level || (!refuses && !match->certain) ||
	    (s->peeks && (!refuses || is_audited)) ||
	    (rule->from != rule->until && !is_in_hours(rule->from, rule->until)) ||
	    (rule->after && spend(s->sandbox, tally_rule(rule, match), rule->after, rule->period, s->peeks)))
		return FATE_PASSES;
	if (!refuses)
		return FATE_ALERTS;
	if (is_audited)
		return FATE_AUDITED;
	if (rule->flags & RULE_ASKS && match->certain &&
	    is_granted(s, rule->key, rule->flags & RULE_SEES_ARGUMENTS))
		return FATE_PASSES;
	return FATE_REFUSES;
}

/* A routine, since the verifier would follow each of its branches in every turn of the loop. */
ROUTINE int is_other_question(struct scratch *s, __u32 place, __u32 rule, __u32 image, __u32 certain)
{
	if (!s)
		return true;

	const struct match *earlier = &s->weighed.of[masked(place, MATCH_ROOM - 1)];

	return earlier->rule != rule || earlier->image != image ||
	       (!earlier->certain && certain && earlier->fate != FATE_PASSES);
}

/* FATE_UNWEIGHED if this act has not been put to the rule yet. */
ROUTINE int earlier_fate(struct scratch *s, __u32 rule, __u32 image, __u32 certain)
{
	for (__u32 i = 0; s && i < MATCH_ROOM && i < s->weighed.count; i++) {
		const struct match *earlier = &s->weighed.of[i];

		if (!is_other_question(s, i, rule, image, certain))
			return earlier->fate == FATE_REFUSES ? FATE_REFUSES : FATE_PASSES;
	}
	return FATE_UNWEIGHED;
}

/* The matches that are kept move up. */
static long weigh_match(__u32 turn, void *context)
{
	const struct frame *frame = context;
	struct scratch *s = frame->s;
	struct match *match = &s->matches[masked(turn, MATCH_ROOM - 1)];

	if (match->fate == FATE_UNWEIGHED) {
		const struct rule_terms *rule = terms_of_rule(frame, match);

		match->fate = (__u8)earlier_fate(s, match->rule, match->image, match->certain);
		if (match->fate == FATE_UNWEIGHED) {
			match->fate = fate_of(s, rule, match);
			if (!s->peeks && s->weighed.count < MATCH_ROOM &&
			    (match->certain || verdict_of(rule, match)))
				s->weighed.of[masked(s->weighed.count++, MATCH_ROOM - 1)] = *match;
		}
		if (match->fate == FATE_REFUSES && verdict_of(rule, match) > s->verdict)
			s->verdict = verdict_of(rule, match);
		s->escalates |= match->fate != FATE_PASSES && rule->escalate;
	}
	if (match->fate != FATE_PASSES)
		s->matches[masked(s->kept_count++, MATCH_ROOM - 1)] = *match;
	return TURN_AGAIN;
}

ROUTINE int weigh(struct scratch *s)
{
	struct frame frame;

	if (!enter(&frame, s))
		return 0;
	s->kept_count = 0;
	port_rare_loop(s->match_count, weigh_match, &frame);
	s->match_count = s->kept_count;
	return 0;
}

/* The cause is noted first, so that a release which lowers the level meanwhile finds it. */
static long escalate_match(__u32 turn, void *context)
{
	const struct frame *frame = context;
	const struct match *match = &frame->s->matches[masked(turn, MATCH_ROOM - 1)];
	const struct rule_terms *rule = terms_of_rule(frame, match);
	struct sandbox *box = sandbox_of(frame->s->sandbox);

	if (!box || terms_of(box)->mode == MODE_AUDIT || match->image >= SANDBOX_IMAGES || !match->certain ||
	    !rule->escalate || rule->flags & RULE_AUDITS || frame->s->stage >= STAGE_MOVE)
		return TURN_AGAIN;

	struct tally *tally = tally_of(box->id, tally_rule(rule, match));

	if (tally && tally->level < rule->escalate)
		__sync_lock_test_and_set(&tally->level, rule->escalate);
	raise_level(box, rule->escalate);
	return TURN_AGAIN;
}

ROUTINE int escalate(struct scratch *s)
{
	struct frame frame;

	if (!enter(&frame, s))
		return 0;
	port_rare_loop(s->match_count, escalate_match, &frame);
	raise_pod(s->sandbox);
	return 0;
}

/* Follows evaluate(), unless the names were only supposed. Tells whether a rule refuses. */
INLINE bool settle(struct scratch *s)
{
	if (s->unweighed) {
		weigh(s);
		if (s->verdict != VERDICT_ALLOW) {
			s->forward = true;
		} else if (s->match_count) {
			escalate(s);
			send_report(s, OUTCOME_ALLOWED, false);
			s->match_count = 0;
		}
		s->unweighed = false;
	}
	return s->verdict != VERDICT_ALLOW;
}
