/* Made-up records, and exporters to send them through. All of it lasts until the test ends. */
#pragma once

#include "exporters/chain.h"
#include "exporters/sink.h"

/*
 * A refused read by cat(4242) < sh(4241) < agent(4200), with every part filled, and both fd.sip and
 * fd.sip.name among its fields. The path is in `path`, fd.name, the message and the command line.
 */
Feed__Record *sample_record(const char *id, const char *path);
/* That many, with the ids "r-0" and so on, and the paths "/decoy/0" and so on. */
Feed__Record **sample_records(size_t count);
/* From an entry of `exporters`, such as "{type: http, url: '...'}". Paths count from the test's folder. */
const struct exporter_settings *exporter_of(const char *entry);

struct test_sink {
	struct sink *sink; /* NULL if it did not open */
	const char *why;   /* and then why not */
	int stop;	   /* an eventfd */
	struct chain chain;
};

struct test_sink *test_sink_open(const char *entry);
/* Formats them and calls `send` once, whatever `batch` says. Fails the test if the sink did not open. */
struct delivery *test_sink_send(struct test_sink *sink, Feed__Record *const *records, size_t count);
/* Both in one. */
struct delivery *send_records(const char *entry, Feed__Record *const *records, size_t count);
/* Fails the test, showing `why`, unless each parcel has this fate. */
void assert_fates(const struct delivery *delivery, enum parcel_fate fate);
