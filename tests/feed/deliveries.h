/* What the tests of the sinks for logs share. */
#pragma once

#include "support/records.h"
#include "support/support.h"

/* Closes structured data, starts a message and a journal field, and has an escape code and an invalid byte.
 */
#define HOSTILE "a\"] [x y=\"\\\n12 <0>1 - - - - - - forged\nPRIORITY=0\r\x1b[2J|\xff\xc3\xa9"

/* Sends the parcels that still wait, with the same bytes, and updates their fates and `why`. */
struct delivery *send_waiting(struct test_sink *sink, struct delivery *delivery);
size_t count_fate(const struct delivery *delivery, enum parcel_fate fate);
/* The lines of the parcels that were delivered. */
const char *delivered_lines(const struct delivery *delivery);
/* All wait, and `why` has this part. */
void assert_waiting(const struct delivery *delivery, const char *part);
/* Sends, makes `stop` readable soon after, and expects the last record back, waiting, long before the
 * timeout. */
void assert_stops(struct test_sink *sink, Feed__Record *const *records, size_t count);
/* Its path has this many bytes, and is in the record several times. */
Feed__Record *long_record(const char *id, size_t bytes);
/* As on an exporter's thread. */
void block_signals(void);
