/* The JSON that Claude Code gives to a hook, and takes from it. */
#pragma once

#include "base/json.h"
#include "why/protocol.h"

enum {
	HOOK_INPUT_MOST = 32 << 20,
	HOOK_TEXT_MOST = 8000,
};

struct hook_event {
	const char *name; /* NULL unless it is one that picket acts on */
	struct desk_question question;
};

/* It may change the input. */
struct hook_event hook_event_read(struct buf *input);
/* Appends nothing if nothing was refused. The oldest refusals are dropped from an answer that is too long. */
void hook_output_write(const struct hook_event *event, json_t *answer, struct buf *out);
