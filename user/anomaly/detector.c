#include "anomaly/detector.h"

#include "anomaly/series.h"
#include "base/machine.h"
#include "base/mountinfo.h"
#include "kernel/activity.h"

#include <seccomp.h>

#define SECOND INT64_C(1000000000)

enum {
	LEARNING_SECONDS = 2 + SERIES_DELAY, /* the first is left out, and the second has to reach the past */
	SWEEP_FOLDERS = 40,
	SWEEP_SECONDS = 10,
	CALLS_LEAST = 250,
	KNOWN_BYTES_MOST = 2 << 20,
};

/* After those of enum act. */
enum measure {
	MEASURE_CPU = ACT_KINDS,
	MEASURE_MEMORY,
	MEASURE_COUNT,
};

struct scale {
	enum signal signal;
	uint32_t least;
	const char *unit;
};

static const struct scale scales[MEASURE_COUNT] = {
	[ACT_READ] = { SIGNAL_FILES, 4, "files read a second" },
	[ACT_WRITE] = { SIGNAL_FILES, 4, "files written a second" },
	[ACT_DELETION] = { SIGNAL_FILES, 4, "files deleted a second" },
	[ACT_PROCESS] = { SIGNAL_PROCESSES, 2, "processes started a second" },
	[ACT_PROGRAM] = { SIGNAL_PROCESSES, 2, "programs run a second" },
	[ACT_CONNECTION] = { SIGNAL_CONNECTIONS, 2, "connections a second" },
	[ACT_DATAGRAM] = { SIGNAL_CONNECTIONS, 4, "datagrams a second" },
	[MEASURE_CPU] = { SIGNAL_RESOURCES, 100, "ms of CPU time a second" },
	[MEASURE_MEMORY] = { SIGNAL_RESOURCES, 64, "MiB of memory" },
};

struct gauge {
	const char *name;
	struct scale scale;
	struct recorded_peak *peak;
	uint64_t total;
	struct series series;
};

/* One sample, as it is taken. */
struct round {
	struct detector *detector;
	const struct outlook *outlook;
	int64_t time;
	uint64_t milliseconds; /* since the last; 0 for the first */
};

static uint64_t seconds_at(const struct detector *detector, int64_t time)
{
	return detector->started && time > detector->started ? (uint64_t)((time - detector->started) / SECOND)
							     : 0;
}

static void tell(const struct detector *detector, const struct outlook *outlook, int64_t time,
		 struct anomaly anomaly)
{
	anomaly.seconds = seconds_at(detector, time);
	outlook->on_anomaly(&anomaly, outlook->context);
}

/* NULL unless the recording has counts of that signal. */
static const struct habits *recorded_for(const struct outlook *outlook, enum signal signal)
{
	const struct habits *recorded = outlook->recorded;

	return recorded && (signal == SIGNAL_SYSCALLS ? recorded->has_calls : recorded->peaks.count)
		       ? recorded
		       : NULL;
}

static void take_value(const struct round *round, struct gauge *gauge, uint64_t value)
{
	const struct detector *detector = round->detector;
	const uint64_t samples =
		gauge->scale.signal == SIGNAL_SYSCALLS ? detector->call_samples : detector->samples;
	const struct habits *recorded = recorded_for(round->outlook, gauge->scale.signal);
	const struct recorded_peak *peak = recorded ? habits_peak(recorded, gauge->peak->name) : NULL;
	/* Most values are too small for the past to matter, and sorting it costs. */
	const uint64_t usual = recorded			    ? (peak ? peak->count : 0)
			       : value > gauge->scale.least ? series_usual(&gauge->series)
							    : 0;

	if ((recorded || samples > LEARNING_SECONDS) &&
	    series_jumps(&gauge->series, value, usual, gauge->scale.least))
		tell(detector, round->outlook, round->time,
		     (struct anomaly){ .kind = ANOMALY_JUMP,
				       .signal = gauge->scale.signal,
				       .name = gauge->name,
				       .unit = gauge->scale.unit,
				       .count = value,
				       .usual = usual,
				       .by_recording = recorded });
	series_add(&gauge->series, samples > 1 ? value : 0);
	gauge->peak->count = MAX(gauge->peak->count, value);
}

/* A total falls only when the kernel has dropped it, at the sandbox's end. */
static void take_total(const struct round *round, struct gauge *gauge, uint64_t total)
{
	const uint64_t growth = total - MIN(total, gauge->total);

	gauge->total += growth;
	if (round->milliseconds)
		take_value(round, gauge, growth * 1000 / round->milliseconds);
}

static void make_gauges(struct detector *detector)
{
	detector->gauges = NEW_ARRAY(&detector->own.arena, struct gauge, MEASURE_COUNT);
	for (size_t i = 0; i < MEASURE_COUNT; i++) {
		const char *name = i < ACT_KINDS      ? act_name((enum act)i)
				   : i == MEASURE_CPU ? "cpu"
						      : "memory";

		detector->gauges[i] = (struct gauge){ .name = name,
						      .scale = scales[i],
						      .peak = habits_add_peak(&detector->own, name) };
	}
}

/* Whether a program makes these depends on how it happens to be scheduled. */
static bool is_by_chance(const char *call)
{
	static const char *const names[] = { "futex", "restart_syscall", "rt_sigreturn", "sched_yield" };

	for (size_t i = 0; i < ARRAY_SIZE(names); i++)
		if (strcmp(call, names[i]) == 0)
			return true;
	return false;
}

static struct gauge *meet_call(const struct round *round, enum call_table table, int number)
{
	struct detector *detector = round->detector;
	struct arena *arena = &detector->own.arena;
	AUTO(free_text)
	char *known = seccomp_syscall_resolve_num_arch(table == TABLE_32 ? ARCH_32 : ARCH_64, number);
	const char *plain = known ?: arena_printf(arena, "%d", number);
	const struct habits *recorded = recorded_for(round->outlook, SIGNAL_SYSCALLS);
	struct gauge *gauge = NEW(arena, struct gauge);

	gauge->name = arena_printf(arena, "%s%s", table == TABLE_32 ? "32:" : "", plain);
	gauge->scale = (struct scale){ SIGNAL_SYSCALLS, CALLS_LEAST,
				       arena_printf(arena, "calls of %s a second", gauge->name) };
	gauge->peak = habits_add_peak(&detector->own, arena_printf(arena, CALL_PEAK "%s", gauge->name));
	if (!is_by_chance(plain) && (recorded ? !habits_peak(recorded, gauge->peak->name)
					      : detector->call_samples > LEARNING_SECONDS))
		tell(detector, round->outlook, round->time,
		     (struct anomaly){ .kind = ANOMALY_NEW_SYSCALL,
				       .signal = SIGNAL_SYSCALLS,
				       .name = gauge->name,
				       .count = 1,
				       .by_recording = recorded });
	return gauge;
}

static void take_calls(const struct round *round, const struct call_counts *counts)
{
	struct detector *detector = round->detector;

	if (!detector->calls)
		detector->calls = NEW_ARRAY(&detector->own.arena, struct gauge *,
					    (size_t)COUNTED_TABLES * CALL_NUMBERS);
	detector->call_samples += round->milliseconds > 0;
	for (enum call_table table = 0; table <= TABLE_32; table++) {
		for (int number = 0; number < CALL_NUMBERS; number++) {
			struct gauge **gauge = &detector->calls[(table * CALL_NUMBERS) + number];

			if (!*gauge && counts->of[table][number])
				*gauge = meet_call(round, table, number);
			if (*gauge)
				take_total(round, *gauge, counts->of[table][number]);
		}
	}
}

static bool shows_life(const struct sample *sample)
{
	for (enum act act = 0; act < ACT_KINDS; act++)
		if (sample->activity.acts[act])
			return true;
	return sample->cpu_microseconds;
}

void detector_take_sample(struct detector *detector, const struct outlook *outlook,
			  const struct sample *sample)
{
	struct round round = { detector, outlook, sample->time, 0 };

	if (detector->gauges)
		round.milliseconds = (uint64_t)MAX(sample->time - detector->sampled, SECOND) / 1000000;
	else
		make_gauges(detector);
	if (!detector->started && shows_life(sample))
		detector->started = round.milliseconds ? detector->sampled : sample->time;
	detector->samples += detector->started && round.milliseconds;
	detector->sampled = sample->time;
	for (enum act act = 0; act < ACT_KINDS; act++)
		take_total(&round, &detector->gauges[act], sample->activity.acts[act]);
	take_total(&round, &detector->gauges[MEASURE_CPU], sample->cpu_microseconds / 1000);
	if (round.milliseconds)
		take_value(&round, &detector->gauges[MEASURE_MEMORY], sample->memory_bytes >> 20);
	if (sample->calls)
		take_calls(&round, sample->calls);
}

static void widen(struct buf *top, const char *folder)
{
	while (top->len > 1 && !path_within(folder, top->data)) {
		top->len = MAX((size_t)(strrchr(top->data, '/') - top->data), (size_t)1);
		top->data[top->len] = '\0';
	}
}

/* Tells whether this folder makes it a sweep. */
static bool add_to_sweep(struct detector *detector, const char *folder, int64_t time)
{
	if (!detector->sweep.count || time - detector->sweep.started > SWEEP_SECONDS * SECOND) {
		detector->sweep.started = time;
		detector->sweep.count = 0;
		buf_free(&detector->sweep.top);
		buf_add_text(&detector->sweep.top, folder);
	}
	widen(&detector->sweep.top, folder);
	return ++detector->sweep.count == SWEEP_FOLDERS;
}

void detector_take_event(struct detector *detector, const struct outlook *outlook, const struct event *event)
{
	AUTO(arena_free) struct arena arena = { 0 };
	const struct sighting sighting = sighting_of(event, outlook->workspace, &arena);
	const bool is_new = !habits_know(&detector->own, &sighting) &&
			    !(outlook->recorded && habits_know(outlook->recorded, &sighting));
	struct anomaly anomaly = {
		.name = sighting.name, .count = 1, .by_recording = outlook->recorded, .cause = event
	};

	detector->started = detector->started ?: event->time;
	habits_learn(&detector->own, &sighting, KNOWN_BYTES_MOST);
	if (!is_new || (!outlook->recorded && seconds_at(detector, event->time) < LEARNING_SECONDS))
		return;
	if (sighting.kind == SIGHTING_PROGRAM) {
		anomaly.kind = ANOMALY_NEW_PROGRAM;
		anomaly.signal = SIGNAL_PROCESSES;
	} else if (sighting.kind == SIGHTING_DESTINATION) {
		anomaly.kind = ANOMALY_NEW_DESTINATION;
		anomaly.signal = SIGNAL_CONNECTIONS;
	} else if (sighting.kind == SIGHTING_FOLDER && !outlook->ignores_folders &&
		   add_to_sweep(detector, sighting.name, event->time)) {
		anomaly.kind = ANOMALY_SWEEP;
		anomaly.signal = SIGNAL_FILES;
		anomaly.name = detector->sweep.top.data;
		anomaly.count = detector->sweep.count;
	} else {
		return;
	}
	tell(detector, outlook, event->time, anomaly);
}

void detector_free(struct detector *detector)
{
	habits_free(&detector->own);
	buf_free(&detector->sweep.top);
	*detector = (struct detector){ 0 };
}
