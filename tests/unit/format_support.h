/* Random records, and a reader for each format that shares no code with its writer. */
#pragma once

#include "exporters/format.h"
#include "support/generate_dice.h"
#include "support/scratch.h"

#include <criterion/criterion.h>
#include <jansson.h>

#define SOME_CHAIN "pk1:0123456789ab:7:00ff:ee11"

/* PICKET_TEST_SEED replaces the seed. */
struct dice seeded_dice(uint64_t seed);
/*
 * Fills whatever feed.proto declares. A text is random bytes and delimiters, or a word that some format looks
 * for. It lasts until the round ends.
 */
Feed__Record *random_record(struct dice *dice);
/* Where a message keeps the value of one of its fields, or the array of its values. */
void *member_at(const ProtobufCMessage *message, const ProtobufCFieldDescriptor *field);
/* The count of a repeated field, the case of a oneof, or the has_ flag of a number. */
void *quantifier_at(const ProtobufCMessage *message, const ProtobufCFieldDescriptor *field);

/* Releases the value when the round ends. */
json_t *kept(json_t *value);
/* By a path such as "evidences/0/file/path". NULL if there is none. */
json_t *value_at(const json_t *tree, const char *path);
/* A string as it is, and any other value as JSON. "absent" for NULL. */
const char *shown(const json_t *value);

/*
 * Writes the record and reads it back. Fails the test unless that is well formed, and printable if it is a
 * line.
 *
 * cef:  the keys of the extension, and "header", an array. Lists in JSON are parsed.
 * otlp: "resource", "attributes" and "scope"; and time, observed_time, severity, severity_text, body,
 * event_name. text: time, priority, message, outcome, rule, count, id, chain and "fields".
 */
json_t *read_back(enum format format, const Feed__Record *record, const struct framing *framing);
json_t *read_otlp(struct str bytes);
