/* The formats of a record. */
#pragma once

#include "base/buf.h"
#include "exporters/record.h"

enum format {
	FORMAT_FALCO,
	FORMAT_TEXT,
	FORMAT_OCSF,
	FORMAT_ECS,
	FORMAT_CEF,
	FORMAT_OTLP,
	FORMAT_COUNT,
};

#define FORMAT_BIT(format) (1U << (format))
#define FORMATS_JSON (FORMAT_BIT(FORMAT_FALCO) | FORMAT_BIT(FORMAT_OCSF) | FORMAT_BIT(FORMAT_ECS))
#define FORMATS_LINES (FORMATS_JSON | FORMAT_BIT(FORMAT_TEXT) | FORMAT_BIT(FORMAT_CEF))

/* Falco's time_format_iso_8601 and json_include_* keys. A zeroed struct has their defaults. */
struct alert_style {
	bool iso_time;
	bool omits_output, omits_fields, omits_tags;
	bool adds_message;
	bool flattens_keys; /* of output_fields: fd.sip.name is fd_sip_name, which no mapping takes for a path
			     */
};

/* What one output adds to a record. */
struct framing {
	struct alert_style style;
	/* Its place in that output's chain. A format writes `chain` as it is, and has neither if it is NULL.
	 */
	uint64_t sequence;
	const char *chain;
};

/*
 * Appends the record as one printable line, without its newline. Whatever the workload chose stays text. The
 * same input gives the same bytes, so that a record that is sent again has the same hash. Any thread may call
 * it.
 */
typedef void record_format(const Feed__Record *record, const struct framing *framing, struct buf *out);

/* Falco's JSON. picket's own keys are in output_fields, since Falco's consumers drop others. */
record_format format_falco;
/* Falco's text line, followed by the rule and the outcome. */
record_format format_text;
record_format format_ocsf, format_ecs, format_cef;
/* No line, but an ExportLogsServiceRequest with one log record. Several in a row are one too. */
record_format format_otlp;

const char *format_name(enum format format); /* "ocsf" */
record_format *format_writer(enum format format);
/* "HH:MM:SS.nnnnnnnnn: Priority message", in the node's local time, and not yet escaped. */
const char *falco_headline(const Feed__Record *record, struct alert_style style, struct arena *arena);
