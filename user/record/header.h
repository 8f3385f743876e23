/* The header entry, which ties the file's numbers to names. For the writer and the reader only. */
#pragma once

#include "record/recording.h"
#include "recording.pb-c.h"

/* Limits of the format. */
enum {
	NAMES_MOST = 4096, /* of kinds, facts, texts, labels, and the words of a fact */
	LIVE_RULES_MOST = 65536,
	PROGRAM_SLOTS = 1024,
	PROGRAM_BYTES_MOST = 128 << 10,
};

/* The last of the kinds that this build writes. See the message Baseline. */
#define BASELINE_KIND "baseline"

/* In a legend: a name that this build does not know. */
#define UNNAMED UINT32_MAX

/* This build's number for each place in a list of the file. */
struct places {
	uint32_t *numbers;
	size_t count;
};

struct legend {
	struct places kinds, facts, texts;
	struct places *words; /* for each of the file's facts */
};

/* Facts, their words and texts get this build's numbers as their places; `kind_places` gets those of kinds.
 */
Recording__Header *header_encode(const struct recording_header *header,
				 uint32_t kind_places[static EVENT_KINDS], struct arena *arena);
bool header_within_limits(const Recording__Header *message);
/* Copies what it keeps into the identity's arena. False if the message makes no sense. */
bool header_decode(const Recording__Header *message, struct recording_header *header, struct legend *legend,
		   struct identity *identity);

Recording__Setting *setting_encode(const struct run_setting *setting, const struct masker *masker,
				   struct arena *arena);
/* Leaves out what it does not understand. */
const struct run_setting *setting_decode(const Recording__Setting *message, struct arena *arena);

/* A message in an arena, with its defaults. */
#define NEW_MESSAGE(arena, type, ...) ((type *)arena_copy(arena, &(type)__VA_ARGS__, sizeof(type)))
