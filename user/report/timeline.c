#include "report/timeline.h"

#include "base/macros.h"

static void widen(struct timeline *timeline)
{
	for (size_t i = 1; i < timeline->count; i++) {
		const struct time_slot slot = timeline->slots[i];
		struct time_slot *into = &timeline->slots[i / 2];

		timeline->slots[i] = (struct time_slot){ 0 };
		for (enum verb verb = 0; verb < VERBS; verb++)
			into->verbs.of[verb] += slot.verbs.of[verb];
		add_capped(&into->lost, slot.lost);
	}
	timeline->count = (timeline->count + 1) / 2;
	timeline->slot_ms *= 2;
}

int64_t timeline_ms(const struct timeline *timeline, int64_t time)
{
	return time > timeline->start ? (time - timeline->start) / 1000000 : 0;
}

void timeline_begin(struct timeline *timeline, int64_t time)
{
	if (timeline->slot_ms)
		return;
	timeline->start = timeline->end = time;
	timeline->slot_ms = 1;
	timeline->count = 1;
}

struct time_slot *timeline_at(struct timeline *timeline, int64_t time)
{
	if (!timeline->slot_ms)
		return timeline->slots;
	timeline->end = MAX(timeline->end, time);
	while (timeline_ms(timeline, time) / timeline->slot_ms >= TIMELINE_SLOTS)
		widen(timeline);

	const size_t place = (size_t)(timeline_ms(timeline, time) / timeline->slot_ms);

	timeline->count = MAX(timeline->count, place + 1);
	return &timeline->slots[place];
}
