/* One recorded event on its way to acts, and the parts of the reader that make them. */
#pragma once

#include "learn/recorded_acts.h"

struct act_draft {
	struct act_reader *reader;
	const struct recorded_event *recorded;
	const struct event *event;
	struct arena arena;
	struct act act;
};

/* act_draft.c */

/* NULL unless it is present and whole. It lasts as the draft does. */
const char *draft_text(struct act_draft *draft, const struct value *value);
bool draft_is_call(const struct act_draft *draft, const char *name);
/* Hands the act to the reader's taker. */
void draft_give(struct act_draft *draft, struct act act);

/* file_acts.c */

void give_file(struct act_draft *draft, const struct value *value, enum deed deed, bool is_typed);
void take_open(struct act_draft *draft, bool has_failed);
void take_exec(struct act_draft *draft);
void take_change(struct act_draft *draft, uint64_t hooks);

/* socket_acts.c */

void give_socket(struct act_draft *draft, const struct value *name);
/* Of the network's programs. */
void take_report(struct act_draft *draft);
void take_outgoing(struct act_draft *draft, enum act_kind kind);
void take_ip_call(struct act_draft *draft, uint64_t hooks);
void take_unix_call(struct act_draft *draft, uint64_t hooks);
