/* Where each format puts each value of a record, and which it leaves out. docs/formats.md says the same. */
#pragma once

enum form {
	SAME,
	DECIMAL,      /* a number as text */
	MILLISECONDS, /* of nanoseconds; as text or as a number */
	DATE,
	TIME_OF_DAY, /* local */
	MINUTES,
	ZONE,
	PAIRS,	  /* an object's values as texts */
	ANCESTRY, /* the names and pids of ancestors in one text */
	SPOKEN,	  /* the fields that the text format puts into words */
	LEFT_OUT,
};

struct row {
	const char *in_record;
	const char *in_output; /* alternatives are separated by spaces */
	enum form form;
};

/* Each ends with a zeroed row. */
extern const struct row ecs_rows[], ocsf_rows[], cef_rows[], otlp_rows[], falco_rows[], text_rows[];
