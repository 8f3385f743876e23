/* Finds the anomalies of one sandbox in its counts and events. It needs no kernel and reads no clock. */
#pragma once

#include "anomaly/habits.h"
#include "base/buf.h"
#include "bpf/activity_abi.h"
#include "event/anomaly.h"

/* A sandbox's totals at one moment. */
struct sample {
	int64_t time; /* as an event's */
	struct activity activity;
	const struct call_counts *calls; /* NULL unless they are counted */
	uint64_t cpu_microseconds, memory_bytes;
};

/* What a sandbox is held against, and who is told. */
struct outlook {
	const struct habits *recorded; /* NULL for its own past */
	const char *workspace;	       /* or NULL */
	bool ignores_folders;
	void (*on_anomaly)(const struct anomaly *anomaly, void *context);
	void *context;
};

/* A zeroed struct is ready. Its first sample only says where the counts stand. */
struct detector {
	struct habits own;
	int64_t started, sampled; /* the first sign of life, and the last sample; or 0 */
	uint64_t samples;	  /* since that sign */
	uint64_t call_samples;	  /* those that had counts of calls, which a reload can start */
	struct gauge *gauges;
	struct gauge **calls; /* by table and number */
	struct {
		int64_t started;
		uint64_t count;
		struct buf top; /* the folder that holds them all */
	} sweep;
};

/* For about once a second. A shorter time, as at the sandbox's end, counts as a whole second. */
void detector_take_sample(struct detector *detector, const struct outlook *outlook,
			  const struct sample *sample);
void detector_take_event(struct detector *detector, const struct outlook *outlook, const struct event *event);
void detector_free(struct detector *detector);
