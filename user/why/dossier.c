#include "why/dossier.h"

#include "sandbox/clock.h"

#include <search.h>

/* The identity is a dossier's first member, so its address serves as a key. */
static int by_identity(const void *a, const void *b)
{
	const uintptr_t left = (uintptr_t)*(const struct identity *const *)a;
	const uintptr_t right = (uintptr_t)*(const struct identity *const *)b;

	return (left > right) - (left < right);
}

struct dossier *dossiers_find(const struct dossiers *all, const struct identity *identity)
{
	struct dossier **found = (struct dossier **)tfind((const void *)&identity, &all->tree, by_identity);

	return found ? *found : NULL;
}

struct dossier *dossiers_get(struct dossiers *all, const struct identity *identity)
{
	struct dossier *dossier = dossiers_find(all, identity);

	if (dossier)
		return dossier;
	dossier = must_realloc(NULL, 1, sizeof(*dossier));
	*dossier = (struct dossier){ .identity = identity };
	if (!tsearch(dossier, &all->tree, by_identity))
		abort();
	return dossier;
}

static void dossier_free(void *pointer)
{
	struct dossier *dossier = pointer;

	for (size_t i = 0; i < dossier->refusal_count; i++)
		refusal_note_free(&dossier->refusals[i]);
	free(dossier);
}

void dossiers_forget(struct dossiers *all, const struct identity *identity)
{
	struct dossier *dossier = dossiers_find(all, identity);

	if (!dossier)
		return;
	tdelete(dossier, &all->tree, by_identity);
	dossier_free(dossier);
}

void dossiers_free(struct dossiers *all)
{
	tdestroy(all->tree, dossier_free);
	all->tree = NULL;
}

static void drop_call(struct dossier *dossier, size_t place)
{
	memmove(dossier->calls + place, dossier->calls + place + 1,
		(--dossier->call_count - place) * sizeof(*dossier->calls));
}

void dossiers_tag(const struct dossiers *all, struct alert *alert, struct arena *arena)
{
	struct dossier *dossier =
		alert->kind == FEED__KIND__ALERT ? dossiers_find(all, alert->event->identity) : NULL;

	while (dossier && dossier->call_count && !ms_until(dossier->calls[0].deadline))
		drop_call(dossier, 0);
	if (!dossier || !dossier->call_count)
		return;

	const struct claim *claim = &dossier->calls[dossier->call_count - 1].claim;

	VEC_PUSH(arena, &alert->extras, { CLAIMED_CALL, claim->call, 0 });
	if (*claim->tool)
		VEC_PUSH(arena, &alert->extras, { CLAIMED_TOOL, claim->tool, 0 });
	if (dossier->call_count > 1)
		VEC_PUSH(arena, &alert->extras, { CLAIMED_OPEN_CALLS, NULL, (int64_t)dossier->call_count });
}

static struct refusal_note take_refusal(struct dossier *dossier, size_t place)
{
	const struct refusal_note note = dossier->refusals[place];

	memmove(dossier->refusals + place, dossier->refusals + place + 1,
		(--dossier->refusal_count - place) * sizeof(note));
	return note;
}

void dossiers_note(struct dossiers *all, const struct alert *alert, const Feed__Record *record,
		   const struct masker *masker)
{
	if (alert->outcome == OUTCOME_ALLOWED || alert->event->identity->kind == IDENTITY_HOST)
		return;

	struct dossier *dossier = dossiers_get(all, alert->event->identity);
	const struct fingerprint print = refusal_print(alert, record);
	size_t place = 0;

	while (place < dossier->refusal_count && !fingerprint_equal(dossier->refusals[place].print, print))
		place++;

	struct refusal_note note = place < dossier->refusal_count ? take_refusal(dossier, place)
								  : refusal_note_of(alert, record, masker);

	if (dossier->refusal_count == DOSSIER_REFUSALS) {
		struct refusal_note oldest = take_refusal(dossier, 0);

		refusal_note_free(&oldest);
	}
	refusal_note_count(&note, record);
	note.print = print;
	note.serial = ++dossier->total;
	dossier->refusals[dossier->refusal_count++] = note;
}

/* What is left needs no escape in any format. */
static void make_plain(char text[static CLAIM_ROOM])
{
	static const char plain[] = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_-.:";

	text[CLAIM_ROOM - 1] = 0;
	for (; *text; text++)
		if (!strchr(plain, *text))
			*text = '?';
}

/* The number of calls if it is not open. */
static size_t place_of_call(const struct dossier *dossier, struct claim *claim)
{
	size_t place = 0;

	make_plain(claim->call);
	make_plain(claim->tool);
	while (place < dossier->call_count && strcmp(dossier->calls[place].claim.call, claim->call) != 0)
		place++;
	return place;
}

void dossier_begin_call(struct dossier *dossier, struct claim claim)
{
	if (place_of_call(dossier, &claim) < dossier->call_count || !*claim.call)
		return;
	if (dossier->call_count == DOSSIER_CALLS)
		drop_call(dossier, 0);
	dossier->calls[dossier->call_count++] =
		(struct open_call){ claim, dossier->total, monotonic_ms() + (CALL_SECONDS * INT64_C(1000)) };
}

uint64_t dossier_end_call(struct dossier *dossier, struct claim claim)
{
	const size_t place = place_of_call(dossier, &claim);
	const uint64_t since = place < dossier->call_count ? dossier->calls[place].since : dossier->told;

	if (place < dossier->call_count)
		drop_call(dossier, place);
	dossier->told = dossier->total;
	return since;
}
