#include "alert/repeats.h"

#include "base/buf.h"
#include "base/log.h"

#include <inttypes.h>

enum {
	REPEATS_MOST = 4096, /* kinds; alerts of any further one are all shown */
	TOLD_MOST = 10,
};

struct repeat {
	const char *what;
	uint64_t count;
};

bool repeats_has(struct repeats *repeats, const Feed__Record *record)
{
	AUTO(buf_free) struct buf what = { 0 };
	const char *target = record_field_text(record, "picket.target");

	if (target)
		buf_printf(&what, "%s by \"%s\": %s", record->outcome, record->rule, target);
	else if (record_field(record, "picket.budget"))
		buf_printf(&what, "%s by \"%s\", past its budget", record->outcome, record->rule);
	if (!what.len)
		return false;

	struct repeat *repeat = table_get(&repeats->known, buf_str(&what));

	if (repeat) {
		repeat->count++;
	} else if (repeats->list.count < REPEATS_MOST) {
		const struct repeat first = { .what = arena_str(&repeats->arena, buf_str(&what)).data };

		VEC_PUSH(&repeats->arena, &repeats->list, arena_copy(&repeats->arena, &first, sizeof(first)));
		*table_slot(&repeats->arena, &repeats->known, buf_str(&what)) =
			repeats->list.items[repeats->list.count - 1];
	}
	return repeat;
}

void repeats_tell(const struct repeats *repeats)
{
	size_t told = 0;
	uint64_t others = 0;

	VEC_EACH(repeat, &repeats->list) {
		const uint64_t count = (*repeat)->count;

		if (count && told++ < TOLD_MOST)
			log_line("%" PRIu64 " more time%s %s", count, count == 1 ? "" : "s", (*repeat)->what);
		else
			others += count;
	}
	if (others)
		log_line("%" PRIu64 " other refusals were repeats too", others);
}

void repeats_free(struct repeats *repeats)
{
	arena_free(&repeats->arena);
	*repeats = (struct repeats){ 0 };
}
