/* The forms of a report. docs/reports.md describes each. */
#pragma once

#include "report/summary.h"

enum {
	REPORT_JSON_VERSION = 1,
	REPORT_JSON_BYTES = 32 << 20,
	PAGE_BYTES_MOST = 4500000,
};

void report_text(const struct summary *summary, struct buf *out);
/* One object, folded to about `bytes`, if no text needs an escape. */
void report_json(const struct summary *summary, size_t bytes, struct buf *out);
void report_page(const struct summary *summary, struct buf *out);
