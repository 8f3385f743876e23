#include "kernel/tallies.h"

#include "kernel/rows.h"
#include "kernel/sandboxes.h"
#include "kernel/store.h"
#include "sandbox/clock.h"

#include <bpf/bpf.h>
#include <errno.h>
#include <picket.skel.h>

enum {
	DAY = 24 * 60 * 60,
	DAYS_AHEAD = 4 * 366,
};

static int map_of(const struct guard *guard)
{
	return bpf_map__fd(guard->bpf->maps.tallies);
}

tally_list tallies_list(const struct guard *guard, uint64_t sandbox, struct arena *arena)
{
	const struct keys_of_map keys = map_keys(guard->bpf->maps.tallies, arena);
	tally_list list = { 0 };

	for (size_t i = 0; i < keys.count; i++) {
		struct tally_row row = { .key = ((const struct tally_key *)keys.items)[i] };

		if ((!sandbox || row.key.sandbox == sandbox) &&
		    bpf_map_lookup_elem(map_of(guard), &row.key, &row.tally) == 0)
			VEC_PUSH(arena, &list, row);
	}
	rows_sort(list.items, list.count, sizeof(*list.items));
	return list;
}

tally_list tallies_within(const tally_list *list, uint64_t sandbox)
{
	const size_t first = rows_find(list->items, list->count, sizeof(*list->items), sandbox);
	const size_t end = rows_find(list->items, list->count, sizeof(*list->items), sandbox + 1);

	return (tally_list){ .items = first < end ? list->items + first : NULL, .count = end - first };
}

uint32_t tally_spent(const struct tally *tally, uint64_t period_ms)
{
	const uint64_t period = period_ms ? (boot_nanoseconds() - tally->first) / (period_ms * 1000000) : 0;

	return tally->spent >> 32 != (uint32_t)period ? 0 : (uint32_t)tally->spent;
}

/* As in the kernel, one that cannot be counted is not. */
bool tallies_spend(const struct guard *guard, uint64_t sandbox, uint64_t cause, const struct rule *rule)
{
	const struct tally_key key = { sandbox, cause };
	const uint64_t period_ms = rule->response.per;
	struct tally tally = { .first = boot_nanoseconds() };

	bpf_map_lookup_elem(map_of(guard), &key, &tally);

	const uint64_t period = period_ms ? (boot_nanoseconds() - tally.first) / (period_ms * 1000000) : 0;
	const uint32_t spent = tally_spent(&tally, period_ms);

	tally.spent = period << 32 | (spent + 1);
	return spent < rule->response.after && bpf_map_update_elem(map_of(guard), &key, &tally, BPF_ANY) == 0;
}

int tallies_raise(const struct guard *guard, uint64_t sandbox, uint64_t cause, enum level level)
{
	const struct tally_key key = { sandbox, cause };
	struct tally tally = { 0 };

	bpf_map_lookup_elem(map_of(guard), &key, &tally);
	tally.level = MAX(tally.level, level);
	/* With no room for the cause, the level still has to rise. */
	bpf_map_update_elem(map_of(guard), &key, &tally, BPF_ANY);
	return sandboxes_raise(guard, sandbox, level);
}

static void add_cause(const struct guard *guard, struct tally_key key, struct arena *arena,
		      tally_list *causes)
{
	struct tally_row row = { .key = key };

	if (bpf_map_lookup_elem(map_of(guard), &key, &row.tally) == 0 && row.tally.level)
		VEC_PUSH(arena, causes, row);
}

tally_list tallies_causes(const struct guard *guard, uint64_t sandbox, const tally_list *listed,
			  struct arena *arena)
{
	const tally_list own = tallies_within(listed, sandbox);
	tally_list causes = { 0 };
	struct sandbox box = { 0 };

	sandboxes_read(guard, sandbox, &box);
	for (size_t place = 0; place < SANDBOX_IMAGES; place++) {
		const uint32_t image = box.terms[terms_slot(guard)].images[place].image;
		const struct rule_terms *rule;

		for (uint32_t number = 0; (rule = store_rule(guard, image, number)); number++)
			if (rule->escalate)
				add_cause(guard,
					  (struct tally_key){ sandbox, rule->key | (place == IMAGE_DAEMON) },
					  arena, &causes);
	}
	add_cause(guard, (struct tally_key){ sandbox, BY_HAND }, arena, &causes);
	VEC_EACH(row, &own)
		add_cause(guard, row->key, arena, &causes);
	return causes;
}

static enum level highest_cause(const struct guard *guard, uint64_t sandbox, const tally_list *listed)
{
	AUTO(arena_free) struct arena arena = { 0 };
	const tally_list causes = tallies_causes(guard, sandbox, listed, &arena);
	uint64_t level = LEVEL_NORMAL;

	VEC_EACH(row, &causes)
		level = MAX(level, row->tally.level);
	return (enum level)level;
}

/* The kernel notes a cause before it raises the level, so the last look finds one that came meanwhile. */
int tallies_release(const struct guard *guard, uint64_t sandbox, const uint64_t *rule,
		    const tally_list *listed)
{
	AUTO(arena_free) struct arena arena = { 0 };
	const tally_list causes = tallies_causes(guard, sandbox, listed, &arena);
	struct sandbox box;
	int err;

	VEC_EACH(row, &causes)
		if (!rule || tally_rule_key(row) == *rule)
			bpf_map_delete_elem(map_of(guard), &row->key);
	do {
		err = sandboxes_read(guard, sandbox, &box);
		if (!err)
			err = sandboxes_lower(guard, sandbox, box.level,
					      MIN(box.level, highest_cause(guard, sandbox, listed)));
	} while (err == -EAGAIN);
	return err < 0 ? err : sandboxes_raise(guard, sandbox, highest_cause(guard, sandbox, listed));
}

static int64_t offset_at(time_t time)
{
	struct tm parts = { 0 };

	localtime_r(&time, &parts);
	return parts.tm_gmtoff;
}

/* The first second with another offset, which is within the day after `time`. */
static time_t change_after(time_t time)
{
	time_t changed = time + DAY;

	while (changed - time > 1) {
		const time_t middle = time + ((changed - time) / 2);

		*(offset_at(middle) == offset_at(time) ? &time : &changed) = middle;
	}
	return changed;
}

void tallies_set_zone(const struct guard *guard)
{
	struct timespec tai = { 0 };
	const int64_t wall = wall_nanoseconds();
	const time_t now = wall / 1000000000;
	size_t count = 0;

	clock_gettime(CLOCK_TAI, &tai);
	tzset();

	const int64_t leap_seconds =
		((tai.tv_sec * 1000000000) + tai.tv_nsec - wall + 500000000) / 1000000000;

	guard->state->zone[count++].offset = offset_at(now) - leap_seconds;
	for (time_t day = now; day < now + ((time_t)DAYS_AHEAD * DAY) && count < ZONE_SPANS; day += DAY) {
		if (offset_at(day + DAY) == offset_at(day))
			continue;
		guard->state->zone[count].from = change_after(day) + leap_seconds;
		guard->state->zone[count++].offset = offset_at(day + DAY) - leap_seconds;
	}
	while (count < ZONE_SPANS)
		guard->state->zone[count++].from = INT64_MAX;
}
