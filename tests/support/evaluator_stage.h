/* A made-up event and a policy, laid out as the kernel would hold them. */
#pragma once

#include "bpf/scratch.h"
#include "compile/policy.h"
#include "event/event.h"
#include "support/generate_dice.h"

enum {
	STAGED_PID = 7,
};

struct stage {
	struct scratch scratch; /* first: the host's port finds the stage from it */
	struct process process;
	struct program programs[LINEAGE_ROOM]; /* the one with id N is at N - 1 */
	struct environment environments[LINEAGE_ROOM];
	struct buf arena; /* a power of two, and the slack */
	uint32_t arena_mask;
};

/* Runs a build of the evaluator. It leaves its results in the stage's scratch. */
typedef void evaluator(struct stage *stage);

evaluator evaluate_on_host;

enum precedence {
	PRECEDENCE_NONE,
	PRECEDENCE_FOUND,
	PRECEDENCE_REPEATED, /* in the quick way */
};

/* bpf/precedent.h, for an open whose occasion and subject are in the scratch. */
enum precedence precedence_on_host(struct stage *stage);
void note_precedent_on_host(struct stage *stage);

struct stage *stage_new(void);
void stage_free(struct stage **stage);
void stage_policy(struct stage *stage, const struct policy *policy, const struct identity *identity);
/* Texts are cut where they find no room. With dice, some are cut much earlier. The stage borrows the event.
 */
void stage_event(struct stage *stage, const struct event *event, struct dice *cutting);
/* What the evaluator made of an enforced rule. */
enum truth staged_truth(const struct stage *stage, size_t rule);
