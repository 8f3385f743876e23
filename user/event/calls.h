/* The system calls whose arguments picket decodes, and the names by which rules know each kind of event. */
#pragma once

#include "bpf/abi.h"
#include "event/vocabulary.h"

enum form {
	FORM_RESULT,
	FORM_NEW_FD, /* the result, as a descriptor */
	FORM_FD,
	FORM_INT,
	FORM_ID, /* 32 bits without a sign */
	FORM_LONG,
	FORM_HEX,
	FORM_OCTAL,
	FORM_WORD, /* spelt by `vocabulary` */
	FORM_USER,
	FORM_PATH, /* the first path, absolute */
	FORM_SECOND_PATH,
	FORM_TYPED, /* the first path, as typed */
	FORM_SECOND_TYPED,
	FORM_REAL_PATH,
	FORM_DATA,
	FORM_TUPLE,
	FORM_FIELD,  /* as the field `field` */
	FORM_ABSENT, /* Falco has it, and picket does not */
};

struct call_argument {
	const char *name;
	enum form form;
	uint8_t fact; /* for a number */
	const struct vocabulary *vocabulary;
	int field; /* enum field_id */
};

struct call_info {
	const char *name;
	struct call_shape shape; /* but for its kind, and the widths that the arguments tell */
	bool bulk; /* only watched for rules that name it: it is frequent, or another call stands for it */
	const struct call_argument *arguments; /* in Falco's order, ended by one without a name */
};

/* What `run --redact` finds in the output. It has a kind like a call, but no process, and borrows two texts.
 */
#define SECRET_EVENT "wrote_secret"
#define TEXT_SECRET_KIND TEXT_TYPED_PATH
#define TEXT_SECRET_STREAM TEXT_SECOND_TYPED

/* What user/anomaly finds, likewise. Some have the process whose act completed them. */
#define ANOMALY_EVENT "anomaly"
#define TEXT_ANOMALY_KIND TEXT_TYPED_PATH
#define TEXT_ANOMALY_SIGNAL TEXT_SECOND_TYPED
#define TEXT_ANOMALY_NAME TEXT_PATH
#define TEXT_ANOMALY_SUMMARY TEXT_SECOND_PATH
#define FACT_ANOMALY_COUNT FACT_ARG0
#define FACT_ANOMALY_USUAL FACT_ARG1
#define FACT_ANOMALY_SECONDS FACT_ARG2

enum event_kind secret_event_kind(void);
enum event_kind anomaly_event_kind(void);
/* NULL unless it is one of those two, which the kernel never sees. */
const char *own_event_name(enum event_kind kind);

/* NULL for a call that is only known by name. */
const struct call_info *call_info_of(enum event_kind kind);
const struct call_argument *arguments_of(enum event_kind kind);
struct call_shape call_shape_of(enum event_kind kind);

/* The kind of event for a system call of this name, under any of its names. False if the machine has no such
 * call. */
bool call_kind(const char *name, enum event_kind *kind);
/* Those that a rule without evt.type sees, and that a recording holds. */
bool is_usual_kind(enum event_kind kind);
/* Calls of which a hook sees the successes, so that only their failures are events of this kind. */
bool is_failure_kind(enum event_kind kind);

/* The names that rules use for a kind of event, ended by NULL. A rule matches if it would under any of them.
 * A kind that no call has gets none.
 */
struct event_names {
	const char *of[8];
};

struct event_names event_names(enum event_kind kind);
