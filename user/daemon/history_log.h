/* The recent past of one sandbox. It holds the kernel's reports as they came, and nothing of a policy. */
#pragma once

#include "alert/own_alerts.h"
#include "daemon/history_ring.h"
#include "record/recording.h"

/* A zeroed struct is empty. */
struct history_log {
	struct history_ring ring;
	struct arena arena;
	VEC(const char *) rules; /* a kept report has places in this list for the rules that it matched */
	bool kinds[EVENT_KINDS]; /* that it has seen */
	int64_t late_start;	 /* nanoseconds since 1970; 0 if it began with the sandbox */
};

/* Starts a HISTORY_EVENT. The pieces of the report follow it. */
struct history_event {
	int64_t serial;
	uint64_t by_level; /* the level stopped it, as a new program */
	struct report report;
};

/* Makes it a match of IMAGE_RULES, by its place in `rules`. False if there are too many names. */
bool history_log_name(struct history_log *log, const char *rule, struct match *match);
void history_log_event(struct history_log *log, const struct history_event *event, struct str pieces);
/* One that user space has made, such as an anomaly. */
void history_log_own_event(struct history_log *log, const struct event *event, int64_t boot_time);
void history_log_alert(struct history_log *log, const Feed__Record *record);
/* Only the event's time and level are kept. */
void history_log_news(struct history_log *log, const struct event *event, const struct news *news);
void history_log_losses(struct history_log *log, const struct recorded_losses *losses);
/* The inverse of history_log_news(). The texts point into the entry. */
void history_news_decode(struct str entry, struct event *event, struct news *news);

size_t history_log_bytes(const struct history_log *log);
struct history_log history_log_copy(const struct history_log *log);
void history_log_free(struct history_log *log);
