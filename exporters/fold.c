#include "exporters/fold.h"

#include "base/buf.h"
#include "base/fingerprint.h"

#include <inttypes.h>

enum {
	KINDS_MOST = 4096,	   /* in a period; alerts of any further one all go out */
	HELD_BYTES_MOST = 4 << 20, /* and so do repeats for which there is no room */
};

struct repeats_of {
	uint64_t seen, held;
	int64_t first_time;
	uint8_t *last; /* packed */
	size_t size;
};

static void add_part(struct buf *all, const char *text)
{
	buf_add(all, text ?: "", strlen(text ?: "") + 1);
}

/* All that an analyst would act on, but for the time and the numbers of the processes. */
static struct fingerprint print_of(const Feed__Record *record)
{
	AUTO(buf_free) struct buf all = { 0 };
	const char *const parts[] = { record->rule,   record->outcome,	   record->message,
				      record->policy, record->sandbox->id, record->sandbox->level,
				      record->action, record->path };
	struct fingerprint print = { 0 };

	for (size_t i = 0; i < ARRAY_SIZE(parts); i++)
		add_part(&all, parts[i]);
	for (size_t i = 0; i < record->n_fields; i++) {
		const Feed__Field *field = record->fields[i];

		if (field->value_case == FEED__FIELD__VALUE_NUMBER)
			buf_printf(&all, "%" PRId64, field->number);
		add_part(&all, field->value_case == FEED__FIELD__VALUE_TEXT ? field->text : NULL);
	}
	for (size_t i = 0; i < record->n_lineage; i++) {
		if (record->lineage[i]->user)
			buf_printf(&all, "%" PRIu32, record->lineage[i]->user->uid);
		add_part(&all, record->lineage[i]->executable);
		add_part(&all, record->lineage[i]->command_line);
	}
	if (record->destination)
		buf_printf(&all, "%s %" PRIu32, record->destination->address ?: "",
			   record->destination->port);
	fingerprint_add(&print, buf_str(&all));
	return print;
}

bool fold_in(struct folds *folds, uint32_t after, const Feed__Record *record)
{
	const struct fingerprint print = print_of(record);
	struct repeats_of *repeats = table_get(&folds->known, KEY_OF(print));

	if (!repeats && folds->list.count < KINDS_MOST) {
		repeats = NEW(&folds->arena, struct repeats_of);
		*table_slot(&folds->arena, &folds->known, KEY_OF(print)) = repeats;
		VEC_PUSH(&folds->arena, &folds->list, repeats);
	}
	if (!repeats || repeats->seen++ < after || (!repeats->held && folds->held_bytes > HELD_BYTES_MOST))
		return false;
	if (!repeats->held++)
		repeats->first_time = record->time;
	folds->held_bytes -= repeats->size;
	repeats->size = feed__record__get_packed_size(record);
	folds->held_bytes += repeats->size;
	repeats->last = must_realloc(repeats->last, repeats->size, 1);
	feed__record__pack(record, repeats->last);
	return true;
}

void fold_out(struct folds *folds, record_taker *take, void *context)
{
	VEC_EACH(entry, &folds->list) {
		struct repeats_of *repeats = *entry;
		AUTO(arena_free) struct arena arena = { 0 };
		Feed__Record *record =
			repeats->held
				? record_unpack(&arena, (struct str){ (char *)repeats->last, repeats->size })
				: NULL;

		if (!record)
			continue;
		record->has_count = record->has_first_time = true;
		record->count = repeats->held;
		record->first_time = repeats->first_time;
		take(record, context);
		free(repeats->last);
		*repeats = (struct repeats_of){ .seen = repeats->seen };
	}
	folds->held_bytes = 0;
}

void fold_forget(struct folds *folds)
{
	VEC_EACH(repeats, &folds->list)
		free((*repeats)->last);
	arena_free(&folds->arena);
	*folds = (struct folds){ 0 };
}
