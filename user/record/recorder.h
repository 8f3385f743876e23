/* `run --record`, and a saved history. A failure to write is told once and ends the recording, and nothing
 * else. */
#pragma once

#include "alert/own_alerts.h"
#include "compile/profile_rules.h"
#include "record/writer.h"

/* With `fd` at -1 and the rest zero, every call does nothing. */
struct recorder {
	int fd;
	const char *path;
	const struct masker *masker;
	/* Of events that were not all judged by the policy: their kinds or NULL, and the rules that it lacks.
	 * A match numbers those after the policy's own. */
	const bool *other_kinds;
	VEC(const char *) other_rules;

	const struct policy *policy;
	const struct profile *profile;
	const struct profile_rules *profile_rules;
	const struct run_setting *setting; /* or NULL */
	struct recording_writer *writer;
	struct arena arena;
	uint32_t *rule_places; /* in the header, for each enabled rule of the policy */
	size_t rule_count;
	struct recorded_losses losses;
	uint64_t events;
	uint64_t unrecorded; /* set at the end: the events that the file did not take */
	bool keeps_alerts;   /* set before the start, by whoever will add each one */
	bool failed;
};

int recorder_open(struct recorder *recorder, const char *path);
/* What the profile says of the setting. It borrows its texts. */
struct run_setting setting_of_profile(const struct profile *profile);
/* Comes before the start, and borrows all three. */
void recorder_note_profile(struct recorder *recorder, const struct profile *profile,
			   const struct profile_rules *rules, const struct profile_context *context);
void recorder_start(struct recorder *recorder, const struct policy *policy, const struct identity *identity,
		    const char *hostname, enum backend backend);
/* The event and the report are what report_decode() made of `record`. */
void recorder_add_event(struct recorder *recorder, const struct event *event, const struct report *report,
			struct str record, bool by_level);
void recorder_add_news(struct recorder *recorder, const struct event *event, const struct news *news);
void recorder_add_secret(struct recorder *recorder, const struct recorded_secret *secret);
void recorder_add_alert(struct recorder *recorder, const Feed__Record *record);
void recorder_add_peak(struct recorder *recorder, const struct recorded_peak *peak);
/* Takes the totals so far, and marks what is new in them. */
void recorder_add_losses(struct recorder *recorder, struct recorded_losses totals);
void recorder_flush(struct recorder *recorder);
void recorder_finish(struct recorder *recorder);
void recorder_close(struct recorder *recorder);
