/* Errors and warnings about rule files. */
#pragma once

#include "base/arena.h"
#include "base/json.h"

#include <stdint.h>

struct location {
	const char *file;      /* NULL for the command line */
	uint32_t line, column; /* from 1; 0 for the whole file */
	struct str snippet;    /* that line of the file; of a long one, the part around the column */
	uint32_t caret;	       /* the column's byte in the snippet */
};

enum severity {
	SEVERITY_WARNING,
	SEVERITY_ERROR,
};

/* Falco's LOAD_* codes, and ours. */
enum code {
	CODE_ERR_FILE_READ,
	CODE_ERR_YAML_PARSE,
	CODE_ERR_YAML_VALIDATE,
	CODE_ERR_VALIDATE,
	CODE_ERR_COMPILE_CONDITION,
	CODE_ERR_COMPILE_OUTPUT,
	CODE_ERR_LIMIT,	  /* ours: input past a stated limit */
	CODE_ERR_ENFORCE, /* ours: an action that cannot hold */
	CODE_UNKNOWN_SOURCE,
	CODE_UNKNOWN_ITEM,
	CODE_UNKNOWN_KEY,
	CODE_UNKNOWN_FILTER,
	CODE_NO_EVTTYPE,
	CODE_UNUSED_MACRO,
	CODE_UNUSED_LIST,
	CODE_DEPRECATED_ITEM,
	CODE_APPEND_NO_VALUES,
	CODE_EXCEPTION_NAME_NOT_UNIQUE,
	CODE_INVALID_MACRO_NAME,
	CODE_INVALID_LIST_NAME,
	CODE_COMPILE_CONDITION,
	CODE_WEAK_RULE, /* ours: a rule may hold less than it seems to */
	CODE_SPELLING,	/* ours: read as it was plainly meant */
	CODE_COUNT,
};

struct diagnostic {
	enum severity severity; /* follows from the code */
	enum code code;
	struct location where;
	const char *message;
};

/* A zeroed struct is empty. It owns copies of everything in it. */
struct diagnostics {
	struct arena arena;
	VEC(struct diagnostic) list;
	size_t errors;
};

void diagnose(struct diagnostics *diagnostics, enum code code, const struct location *where,
	      const char *format, ...) PRINTF(4, 5);
const char *code_name(enum code code); /* "LOAD_ERR_VALIDATE" */
enum severity code_severity(enum code code);
/* "FILE:LINE:COLUMN: error: cause", the snippet and a caret; printable, and ending in a newline. */
void diagnostic_format(const struct diagnostic *diagnostic, struct buf *out);
json_t *json_of_diagnostic(const struct diagnostic *diagnostic);
void diagnostics_free(struct diagnostics *diagnostics);
