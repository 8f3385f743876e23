/* Made-up events, from so few letters and numbers that random tests often hold on them. */
#pragma once

#include "event/event.h"
#include "support/generate_dice.h"

/* Labels `a` and a namespace, and a few accounts. */
void generate_identity(struct identity *identity);
struct str generate_word(struct dice *dice, struct arena *arena);
/* Texts are whole, or else unknown. */
struct event *generate_event(struct dice *dice, enum event_kind kind, const struct identity *identity,
			     struct arena *arena);
