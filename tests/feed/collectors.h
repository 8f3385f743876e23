/* What the tests of the sinks over HTTP and of Kafka share. */
#pragma once

#include "sandbox/clock.h"
#include "support/certificates.h"
#include "support/records.h"
#include "support/support.h"
#include "support/web.h"

#define TOKEN "made-up-Zq7Xw93k"

enum {
	START_SECONDS = 30,
	/* Far longer than a stop takes, and far shorter than the timeout of a test of it. */
	AT_ONCE_MS = 5000,
};

/* Sends that many sample records through the exporter that the rest describes. */
#define SEND(count, ...) send_records(textf(__VA_ARGS__), sample_records(count), count)

/* `fates` has a letter for each parcel: D, R or W. `why` must hold `cause`, or be empty if that is NULL. */
void assert_settled(const struct delivery *delivery, const char *fates, const char *cause);
/* The exporter does not open, for this cause, which does not show TOKEN. */
void assert_unusable(const char *entry, const char *cause);
/* Sample records, of which each one marked with 'x' has the path "/poison". */
Feed__Record **records_like(const char *marks);
/* One that lasts until the test ends. */
json_t *parsed(const char *text);
const char *line_at(const char *text, size_t number);
/* The text of a nested member, such as MEMBER(event, "picket", "id"); "(none)" if there is none. */
#define MEMBER(object, ...) member_text(object, ARGS(__VA_ARGS__))
const char *member_text(const json_t *object, const char *const *keys);

/* A server that gives each request the answer that `*fixed` holds at the time. */
struct fixed_answer {
	unsigned int status;
	const char *body; /* may be NULL */
	const char *header, *value;
};

struct web *fixed_server(struct fixed_answer *fixed);
/* The folder into which `make test-feed` installs a receiver. Skips the test if it is not there. */
const char *receiver_folder(const char *name);
