/* Random conditions, as text, with every operator, modifier and transformer. */
#pragma once

#include "base/buf.h"
#include "support/generate_event.h"

/* Many constants are taken from the event, so that tests hold on it. The text is ASCII, on one line. */
void generate_condition(struct dice *dice, const struct event *event, struct buf *out);
