#include "why/answer.h"

#include "kernel/requests.h"
#include "kernel/sandboxes.h"
#include "mask/mask.h"
#include "sandbox/clock.h"
#include "why/live_hint.h"

struct inquiry {
	struct arena arena;
	const struct warden *warden;
	const struct ward *ward;
	struct sandbox box;
	bool has_requests;
	request_list requests;
};

static bool is_granted(struct inquiry *inquiry, uint64_t number)
{
	if (!inquiry->has_requests) {
		const request_list all = requests_list(inquiry->warden->guard, &inquiry->arena);

		inquiry->requests = requests_within(&all, inquiry->ward->id);
		inquiry->has_requests = true;
		if (inquiry->warden->escort) {
			const request_list daemons = requests_list(inquiry->warden->escort, &inquiry->arena);

			VEC_EACH(row, &daemons)
				if (row->key.sandbox == inquiry->ward->id)
					VEC_PUSH(&inquiry->arena, &inquiry->requests, *row);
		}
	}
	VEC_EACH(row, &inquiry->requests)
		if (row->request.number == number)
			return row->request.granted > boot_nanoseconds();
	return false;
}

/* The operator may have acted since. */
static enum retry retry_now(struct inquiry *inquiry, const struct refusal_note *note)
{
	if (note->is_lifted || (note->retry == RETRY_IF_APPROVED && is_granted(inquiry, note->request)))
		return RETRY_YES;
	return note->retry == RETRY_IF_RELEASED && inquiry->box.level < note->level ? RETRY_YES : note->retry;
}

static json_t *json_of_note(struct inquiry *inquiry, const struct refusal_note *note, enum why_reader reader)
{
	json_t *object = refusal_note_json(note, retry_now(inquiry, note), reader);
	const char *command = live_hint(inquiry->ward, json_text_at(object, "hint"), &inquiry->arena);

	if (command && !note->is_lifted)
		json_object_set_new(object, "live_hint", json_of_text(command));
	return object;
}

json_t *why_answer(const struct warden *warden, const struct ward *ward, enum why_reader reader,
		   uint64_t since)
{
	struct inquiry inquiry = { .warden = warden, .ward = ward };
	const struct dossier *dossier = dossiers_find(&warden->dossiers, ward->identity);
	const struct counters *counters = &inquiry.box.counters;
	json_t *refusals = json_array();

	if (sandboxes_read(warden->guard, ward->id, &inquiry.box) < 0)
		inquiry.box = (struct sandbox){ .level = ward->level };
	inquiry.box.level = MAX(inquiry.box.level, warden_escort_level(warden, ward));
	for (size_t i = 0; dossier && i < dossier->refusal_count; i++) {
		const struct refusal_note *note = &dossier->refusals[i];

		if (note->serial > since &&
		    (reader != WHY_AFTER_CALL || retry_now(&inquiry, note) != RETRY_YES))
			json_array_append_new(refusals, json_of_note(&inquiry, note, reader));
	}

	/* The kernel's count also has those that were lost, or told to an earlier daemon. */
	const uint64_t total = MAX(dossier ? dossier->total : 0,
				   counters->outcomes[OUTCOME_DENIED] + counters->outcomes[OUTCOME_KILLED]);
	const struct terms *terms = &inquiry.box.terms[terms_slot(warden->guard)];
	json_t *answer = json_pack(
		"{ss so ss sb sb sI sI so}", "id", ward->identity->id, "name",
		json_of_text(
			mask_string(warden->alerter->origin.masker, ward->identity->name, &inquiry.arena)),
		"level", level_name(inquiry.box.level), "joined", inquiry.box.kind == SANDBOX_JOINED,
		"baseline", terms->baseline && terms->mode == MODE_ENFORCE, "lost",
		(json_int_t)(warden->guard->needs.joins ? counters->unheard : counters->lost), "total",
		(json_int_t)total, "refusals", refusals);

	arena_free(&inquiry.arena);
	return answer;
}

void why_list(const struct warden *warden, struct client *client, struct ward *const *wards, size_t count,
	      bool by_name)
{
	if (warden->host.catch_up)
		warden->host.catch_up(warden->host.context);
	for (size_t i = 0; i < count; i++) {
		AUTO(buf_free) struct buf line = { 0 };
		const struct dossier *dossier = dossiers_find(&warden->dossiers, wards[i]->identity);

		if (!by_name && (!dossier || !dossier->total))
			continue;
		buf_add_json_line(&line, why_answer(warden, wards[i], WHY_FOR_OPERATOR, 0));
		client_reply(client, buf_str(&line));
	}
}
