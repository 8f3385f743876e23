/* Where the value of each field comes from, on each kind of event. The compiler and the alerts both follow
 * it. */
#pragma once

#include "bpf/image.h"
#include "event/calls.h"
#include "lang/field.h"

enum supply_kind {
	SUPPLY_GAP,	   /* Falco has it, and picket not yet */
	SUPPLY_NO_RUNTIME, /* from the identity too, which only has it from a container runtime or a label */
	SUPPLY_MISSING,	   /* such events have none in Falco either */
	SUPPLY_CONSTANT,   /* `text` or `number` */
	SUPPLY_EVENT_NAME,
	SUPPLY_RESULT,	/* taken to be a success, since verdicts come before the operation */
	SUPPLY_SERIAL,	/* some number from 1 up */
	SUPPLY_LATE,	/* known in user space only */
	SUPPLY_SANDBOX, /* from the sandbox's identity */
	SUPPLY_NUMBER,	/* fact `source` */
	SUPPLY_ADDRESS, /* fact `source` and the next */
	SUPPLY_WORD,	/* fact `source`, spelt by `vocabulary` */
	SUPPLY_ACCOUNT, /* enum account_part `number` of the id in fact `source` */
	SUPPLY_PID,	/* of the relative at `depth` */
	SUPPLY_TEXT,	/* text `source`, of the relative at `depth`, in `shape` */
};

enum shape {
	SHAPE_PLAIN,
	SHAPE_SQUEEZED,	    /* slashes in a row as one */
	SHAPE_ARGS,	    /* joined by spaces */
	SHAPE_ONE_ARG,	    /* the one at the field's index */
	SHAPE_CMDLINE,	    /* after the name */
	SHAPE_EXELINE,	    /* after argv[0] */
	SHAPE_ENV,	    /* joined by spaces */
	SHAPE_ONE_VARIABLE, /* the one at the field's key */
	SHAPE_NAMES,	    /* several values, with a NUL after each */
};

struct supply {
	enum supply_kind kind;
	uint8_t source;
	uint8_t depth; /* DEPTH_EACH for a field that stands for all ancestors */
	enum shape shape;
	const struct vocabulary *vocabulary;
	const char *text;
	int64_t number;
	const struct call_argument *argument; /* of SUPPLY_LATE: evt.arg, to be spelt by its form */
};

/* For a field that stands for both ends of a socket, this gives the server's. */
struct supply supply_of(const struct field_ref *field, enum event_kind kind);
/* evt.arg of one argument. */
struct supply argument_supply(const struct call_argument *arg, enum event_kind kind);
/* The client's fact for one of the server's. */
enum fact client_fact(enum fact server);
/* Whether symbolic links are resolved in it, or in the folder from which it was typed. */
bool supplies_real_path(const struct supply *supply, enum event_kind kind);
