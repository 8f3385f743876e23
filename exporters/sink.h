/*
 * The one interface of all sinks. A sink is used by one thread, which is its own, so it may block; it shares
 * nothing and never logs. No text that it gives back holds a credential. That thread has every signal
 * blocked.
 */
#pragma once

#include "exporters/exporter.h"

enum parcel_fate {
	PARCEL_WAITING, /* it is sent again, later */
	PARCEL_DELIVERED,
	PARCEL_REJECTED, /* for good, and for a fault of its own: it is set aside */
};

struct parcel {
	const Feed__Record *record;
	struct str text; /* in the exporter's format */
	enum parcel_fate fate;
};

/* One call of `send`. */
struct delivery {
	struct parcel *parcels; /* at least one, in order, and all waiting */
	size_t count;
	struct buf why;		 /* if any is left waiting or is rejected: the cause, and what to check */
	uint32_t retry_after_ms; /* if the receiver has asked for a pause */
	size_t rejected_unnamed; /* of those marked delivered, the receiver has dropped so many */
};

/* A sink's own state starts with this. The caller allocates it, zeroed, and sets these members. */
struct sink {
	const struct exporter_settings *settings;
	int stop; /* becomes readable when `send` has to return at once */
};

struct sink_type {
	size_t size;	  /* of its state */
	uint32_t formats; /* the FORMAT_BITs that it can carry */
	enum format format;
	uint32_t batch;
	/*
	 * Loads its library and checks its settings, quickly and without the network. After a failure, which
	 * gives a negative errno and appends the cause, `close` is called too. This alone runs on the
	 * caller's thread.
	 */
	int (*open)(struct sink *sink, struct buf *why);
	/* Connects if need be, and tries once. Sets the fate of each parcel that it has settled. */
	void (*send)(struct sink *sink, struct delivery *delivery);
	void (*close)(struct sink *sink);
};

extern const struct sink_type stdout_sink, file_sink, program_sink, journald_sink, syslog_sink, http_sink,
	splunk_sink, bulk_sink, otlp_sink, kafka_sink;

const char *sink_name(enum sink_kind kind); /* "http" */
const struct sink_type *sink_type_of(enum sink_kind kind);
/* The settings must outlive it. NULL after appending the cause. */
struct sink *sink_open(const struct exporter_settings *settings, int stop, struct buf *why);
void sink_send(struct sink *sink, struct delivery *delivery);
/* Accepts a pointer to NULL. */
void sink_close(struct sink **sink);
