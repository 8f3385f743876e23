/* Describes sandboxes for `picket ps`. */
#include "base/json.h"
#include "control/approval.h"
#include "control/warden.h"
#include "kernel/activity.h"
#include "kernel/sandboxes.h"
#include "kernel/store.h"
#include "kernel/tallies.h"
#include "sandbox/clock.h"

const char *ward_cgroup(const struct warden *warden, const struct ward *ward, struct arena *arena)
{
	AUTO(cgroup_close) struct cgroup cgroup = CGROUP_NONE;

	if (cgroup_open_id(&warden->top, ward->id, &cgroup) < 0 ||
	    !str_starts(str_of(cgroup.path), str_of(warden->top.path)))
		return NULL;
	return arena_printf(arena, "%s", cgroup.path + strlen(warden->top.path));
}

const char *rule_name_in(const struct guard *guard, const struct sandbox *box, uint64_t key,
			 const struct rule_terms **terms)
{
	for (size_t place = 0; key != BY_HAND && place < SANDBOX_IMAGES; place++) {
		const uint32_t image = box->terms[terms_slot(guard)].images[place].image;
		const struct rule_terms *rule;

		for (uint32_t number = 0; (rule = store_rule(guard, image, number)); number++) {
			if (rule->key != key)
				continue;
			if (terms)
				*terms = rule;
			return store_rule_name(guard, image, rule);
		}
	}
	return key == BY_HAND ? NULL : "a rule that has gone";
}

struct listing {
	struct arena arena;
	const struct warden *warden;
	const struct guard *guard;
	tally_list tallies;
	request_list requests;
};

static void add_tallies(const struct listing *listing, const struct sandbox *box, json_t *row)
{
	const tally_list tallies = tallies_within(&listing->tallies, box->id);
	json_t *causes = json_object_get(row, "causes");
	json_t *budgets = json_object_get(row, "budgets");

	VEC_EACH(tally, &tallies) {
		const struct rule_terms *terms = NULL;
		const char *name = rule_name_in(listing->guard, box, tally_rule_key(tally), &terms);

		/* A raise by hand is in both tables. */
		if (tally->tally.level && (name || listing->guard != listing->warden->escort))
			json_array_append_new(causes,
					      json_pack("{so ss}", "rule", json_of_text(name), "level",
							level_name((enum level)tally->tally.level)));
		if (terms && terms->after)
			json_array_append_new(
				budgets,
				json_pack("{so sI sI}", "rule", json_of_text(name), "spent",
					  (json_int_t)MIN(tally_spent(&tally->tally, terms->period / 1000000),
							  terms->after),
					  "after", (json_int_t)terms->after));
	}
}

static json_t *json_of_requests(struct listing *listing, const struct ward *ward, const struct sandbox *box)
{
	const uint64_t now = boot_nanoseconds();
	const request_list requests = requests_within(&listing->requests, box->id);
	json_t *list = json_array();

	VEC_EACH(row, &requests) {
		json_array_append_new(
			list,
			json_pack("{ss so so sI}", "id",
				  request_id(ward->identity, row->request.number, &listing->arena), "rule",
				  json_of_text(rule_name_in(listing->guard, box, row->request.rule, NULL)),
				  "object", json_of_text(request_text(&row->key, &listing->arena)),
				  "granted_seconds",
				  (json_int_t)(row->request.granted > now
						       ? ((row->request.granted - now) / 1000000000) + 1
						       : 0)));
	}
	return list;
}

static json_t *json_of_activity(const struct guard *guard, uint64_t sandbox)
{
	const struct activity activity = activity_read(guard, sandbox);
	json_t *counts = json_object();
	struct call_counts calls;

	for (enum act act = 0; act < ACT_KINDS; act++)
		json_object_set_new(counts, act_name(act), json_integer((json_int_t)activity.acts[act]));
	if (activity_read_calls(guard, sandbox, &calls))
		json_object_set_new(counts, "syscalls", json_integer((json_int_t)call_counts_sum(&calls)));
	return counts;
}

static json_t *json_of_ward(struct listing *listing, const struct ward *ward, const struct sandbox *box)
{
	const struct warden *warden = listing->warden;
	struct arena *arena = &listing->arena;
	const char *cgroup = ward_cgroup(warden, ward, arena);
	const struct container *container = ward->identity->container;
	const struct counters *counters = &box->counters;
	json_t *counts = json_pack("{sI}", "lost", (json_int_t)counters->lost);
	json_t *labels = json_object();

	for (enum outcome outcome = 0; outcome < OUTCOME_COUNT; outcome++)
		json_object_set_new(
			counts, outcome_name(outcome),
			json_integer((json_int_t)(counters->outcomes[outcome] +
						  (warden->uncounted ? warden->uncounted[outcome] : 0))));
	VEC_EACH(label, &ward->identity->labels)
		json_object_set_new(labels, label->key, json_of_text(label->value));

	json_t *row = json_pack(
		"{ss so ss ss ss so so sI ss so so so}", "id", ward->identity->id, "name",
		json_of_text(ward->identity->name), "kind", box->kind <= SANDBOX_JOINED ? "run" : "selected",
		"level", level_name(box->level), "mode",
		box->terms[terms_slot(warden->guard)].mode == MODE_AUDIT ? "audit" : "enforce", "profile",
		json_of_text(ward->profile_name), "cgroup", json_of_text(cgroup), "processes",
		(json_int_t)(cgroup ? cgroup_population(arena_printf(arena, "%s%s", warden->top.path, cgroup))
				    : 0),
		"started", format_time(ward->identity->started, TIME_RFC3339, arena), "labels", labels,
		"counts", counts, "requests", json_of_requests(listing, ward, box));

	json_object_set_new(row, "daemon", json_boolean(box->kind != SANDBOX_LONE));
	if (warden->guard->needs.counts)
		json_object_set_new(row, "activity", json_of_activity(warden->guard, box->id));
	if (container) {
		json_object_set_new(row, "kind", json_string("container"));
		json_object_set_new(row, "standing", json_string(ward->standing ?: "guarded"));
		json_object_set_new(row, "image", json_of_text(container->image));
		json_object_set_new(row, "pod", json_of_text(container->pod));
		json_object_set_new(row, "namespace", json_of_text(container->pod_namespace));
	}
	json_object_set_new(row, "causes", json_array());
	json_object_set_new(row, "budgets", json_array());
	add_tallies(listing, box, row);
	return row;
}

static struct listing listing_of(const struct warden *warden, const struct guard *guard)
{
	struct listing listing = { .warden = warden, .guard = guard };

	listing.tallies = tallies_list(guard, 0, &listing.arena);
	listing.requests = requests_list(guard, &listing.arena);
	return listing;
}

/* What the daemon's rules have done to a run that has programs of its own. */
static void add_escorts(const struct warden *warden, const struct ward *ward, enum level own, json_t *row)
{
	struct sandbox box;
	json_t *counts = json_object_get(row, "counts");

	if (!warden->escort || sandboxes_read(warden->escort, ward->id, &box) < 0)
		return;

	struct listing listing = listing_of(warden, warden->escort);
	json_t *requests = json_of_requests(&listing, ward, &box);

	json_object_set_new(row, "escorted", json_true());
	json_object_set_new(row, "level", json_string(level_name(MAX(own, (enum level)box.level))));
	for (enum outcome outcome = 0; outcome < OUTCOME_COUNT; outcome++) {
		json_t *count = json_object_get(counts, outcome_name(outcome));

		json_integer_set(count,
				 json_integer_value(count) + (json_int_t)box.counters.outcomes[outcome]);
	}
	json_array_extend(json_object_get(row, "requests"), requests);
	json_decref(requests);
	add_tallies(&listing, &box, row);
	arena_free(&listing.arena);
}

void warden_list(struct warden *warden, struct client *client, struct ward *const *wards, size_t count)
{
	struct listing listing = listing_of(warden, warden->guard);

	for (size_t i = 0; i < count; i++) {
		AUTO(buf_free) struct buf line = { 0 };
		struct sandbox box;

		if (sandboxes_read(warden->guard, wards[i]->id, &box) < 0 || box.ended)
			continue;

		json_t *row = json_of_ward(&listing, wards[i], &box);

		add_escorts(warden, wards[i], box.level, row);
		buf_add_json_line(&line, row);
		client_reply(client, buf_str(&line));
	}
	arena_free(&listing.arena);
}
