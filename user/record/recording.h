/* What a recording holds, in this build's terms. docs/recordings.md describes the file. */
#pragma once

#include "bpf/net_abi.h"
#include "event/event.h"
#include "record/setting.h"

enum {
	RECORDING_VERSION = 1,
	NEWS_FIELDS_MOST = 3,
};

/* A rule of the run. */
struct live_rule {
	const char *name;
	uint64_t digest;	 /* see condition_digest() */
	bool kinds[EVENT_KINDS]; /* on which the kernel judged it */
};

struct recording_header {
	const struct identity *identity;
	const char *hostname, *backend;
	bool kinds[EVENT_KINDS]; /* of which every event was recorded */
	bool environments;
	bool alerts;	/* each alert of the run is an entry */
	bool has_marks; /* set by the reader: the name or a label was masked */
	VEC(struct live_rule) rules;
	const struct run_setting *setting; /* NULL if the file has none */
};

struct live_match {
	uint32_t rule; /* its place in the header */
	bool certain;
	enum fate fate;
};

/* What the run's alert rules made of an event before it was masked, by their places in the header. */
struct findings {
	VEC(uint32_t) matched, unknown;
};

struct recorded_event {
	struct event event;
	/* The texts of which only the start was kept, by depth. Those of the event itself are at depth 0. */
	bool cut[LINEAGE_ROOM][TEXT_COUNT];
	int32_t utc_offset; /* of local time, in seconds to the east */
	enum outcome outcome;
	struct live_match matches[MATCH_ROOM];
	size_t match_count;
	bool of_baseline; /* the baseline reported it for `item`, and it is not for rules */
	enum baseline_item item;
	bool of_network; /* likewise, for `refusal` */
	enum net_refusal refusal;
	bool by_level;			 /* the level stopped it, as a new program */
	bool fenced;			 /* the call failed because the fence held the profile's lists */
	const struct findings *findings; /* set by the reader; NULL if the file has none */
};

/* Something that picket or its operator did. */
struct recorded_news {
	int64_t time;
	enum level level;
	const char *rule, *text;
	uint32_t priority;
	struct {
		const char *key, *text;
	} fields[NEWS_FIELDS_MOST]; /* those that have a key come first */
};

/* A secret in the command's output. */
struct recorded_secret {
	int64_t time;
	enum level level;
	const char *kind, *stream;
};

/* The busiest second of one of the kernel's counts. */
struct recorded_peak {
	const char *name;
	uint64_t count;
};

/* See struct counters. */
struct recorded_losses {
	uint64_t lost, unjudged, untracked, skipped;
	int64_t time; /* when they were noticed, in nanoseconds since 1970; 0 if the file does not say */
};
