/* One refusal, as `picket why` tells it. Its texts are masked and bounded, and not escaped. */
#pragma once

#include "alert/alert.h"
#include "base/fingerprint.h"
#include "base/json.h"

#define CLAIMED_CALL "picket.claimed.tool_use_id"
#define CLAIMED_TOOL "picket.claimed.tool_name"
#define CLAIMED_OPEN_CALLS "picket.claimed.open_calls"

enum why_reader {
	WHY_FOR_OPERATOR,
	WHY_FOR_SANDBOX,
	WHY_AFTER_CALL, /* the sandbox, about one tool call */
};

/* Whether the act can succeed if it is tried again. */
enum retry {
	RETRY_NO,
	RETRY_YES,
	RETRY_IF_APPROVED,
	RETRY_IF_RELEASED,
	RETRY_LATER,
	RETRY_WITH_LESS,
	RETRY_KINDS,
};

struct refusal_note {
	struct fingerprint print;
	json_t *facts;	       /* the keys of the answer that do not change */
	json_t *guarded_tests; /* take the place of "tests" for the sandbox; or NULL */
	enum retry retry;      /* as it was refused */
	enum level level;
	uint64_t request; /* 0 if it filed none */

	/* Of its latest repeat: */
	int64_t time;
	uint64_t count, serial;
	char *claimed_call;
	bool is_lifted; /* the profile has since been widened to allow it */
};

const char *retry_name(enum retry retry);
/* Repeats have the same. */
struct fingerprint refusal_print(const struct alert *alert, const Feed__Record *record);
struct refusal_note refusal_note_of(const struct alert *alert, const Feed__Record *record,
				    const struct masker *masker);
/* Adds one occurrence, the first too. */
void refusal_note_count(struct refusal_note *note, const Feed__Record *record);
json_t *refusal_note_json(const struct refusal_note *note, enum retry retry, enum why_reader reader);
void refusal_note_free(struct refusal_note *note);
