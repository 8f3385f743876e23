#include "control/warden.h"

#include "base/log.h"
#include "kernel/sandboxes.h"
#include "kernel/tallies.h"
#include "sandbox/clock.h"
#include "sandbox/strays.h"

#include <errno.h>

int warden_open(struct warden *warden, const char *socket_name)
{
	AUTO(free_text) char *top = NULL;
	int err = cgroup_top_path(&top);

	warden->alerter->dossiers = &warden->dossiers;
	if (!err)
		err = cgroup_open(top, &warden->top);
	if (!err)
		err = server_open(&warden->server, socket_name, warden_answer, warden);

	const int desk_err = err < 0 ? 0 : desk_open(&warden->desk, socket_name);

	if (desk_err < 0)
		log_errno(desk_err,
			  "'picket why' will not work inside a sandbox: cannot listen in " DESK_FOLDER);
	return err;
}

void warden_close(struct warden *warden)
{
	server_close(&warden->server);
	desk_close(&warden->desk);
	dossiers_free(&warden->dossiers);
	if (warden->top.path)
		cgroup_close(&warden->top);
	free((void *)warden->wards);
	warden->wards = NULL;
	warden->count = 0;
}

/* The place of the first ward whose id is not less. */
static size_t place_of(const struct warden *warden, uint64_t id)
{
	size_t low = 0;

	for (size_t high = warden->count; low < high;) {
		const size_t middle = (low + high) / 2;

		if (warden->wards[middle]->id < id)
			low = middle + 1;
		else
			high = middle;
	}
	return low;
}

struct ward *warden_find(const struct warden *warden, uint64_t id)
{
	const size_t place = place_of(warden, id);

	return place < warden->count && warden->wards[place]->id == id ? warden->wards[place] : NULL;
}

void warden_add(struct warden *warden, struct ward *ward)
{
	const size_t place = place_of(warden, ward->id);
	struct ward **wards =
		(struct ward **)must_realloc((void *)warden->wards, warden->count + 1, sizeof(struct ward *));

	memmove((void *)(wards + place + 1), (const void *)(wards + place),
		(warden->count++ - place) * sizeof(struct ward *));
	wards[place] = ward;
	warden->wards = wards;
}

void warden_remove(struct warden *warden, uint64_t id)
{
	const size_t place = place_of(warden, id);

	if (!warden_find(warden, id))
		return;
	dossiers_forget(&warden->dossiers, warden->wards[place]->identity);
	memmove((void *)(warden->wards + place), (const void *)(warden->wards + place + 1),
		(--warden->count - place) * sizeof(struct ward *));
}

enum level warden_escort_level(const struct warden *warden, const struct ward *ward)
{
	struct sandbox box;

	return warden->escort && sandboxes_read(warden->escort, ward->id, &box) == 0 ? box.level
										     : LEVEL_NORMAL;
}

void warden_announce(struct warden *warden, const struct ward *ward, const struct news *news)
{
	const struct event event = { .time = wall_nanoseconds(),
				     .hostname = warden->hostname,
				     .identity = ward->identity,
				     .level = ward->level };

	if (warden->on_news)
		warden->on_news(&event, news, warden->news_context);
	alerter_announce(warden->alerter, &event, news);
}

/* A rule comes before the operator. */
static const struct tally_row *cause_among(tally_list tallies, enum level level)
{
	const struct tally_row *cause = NULL;

	VEC_EACH(row, &tallies)
		if (row->tally.level == level && (!cause || cause->key.rule == BY_HAND))
			cause = row;
	return cause;
}

static const char *cause_of(const struct warden *warden, const struct sandbox *box, struct arena *arena)
{
	if (!box->level || box->kind == SANDBOX_TURNED_AWAY)
		return NULL;

	const struct tally_row *cause =
		cause_among(tallies_causes(warden->guard, box->id, &(tally_list){ 0 }, arena), box->level)
			?: cause_among(tallies_list(warden->guard, box->id, arena), box->level);

	return cause ? rule_name_in(warden->guard, box, tally_rule_key(cause), NULL) : NULL;
}

static const char *cause_without_rule(const struct ward *ward, const struct sandbox *box)
{
	if (ward->identity->container && ward->identity->container->pod)
		return "its pod";
	return box->ended ? "its end, since processes had left it" : "the operator";
}

static void announce_level(struct warden *warden, const struct ward *ward, const struct sandbox *box,
			   enum level before, const char *who)
{
	AUTO(arena_free) struct arena arena = { 0 };
	const char *rule = who || box->level < before ? NULL : cause_of(warden, box, &arena);
	const char *cause = rule ? arena_printf(&arena, "the rule \"%s\"", rule) : who ?: cause_without_rule(ward, box);

	if (box->kind == SANDBOX_TURNED_AWAY && !who) {
		warden_announce(
			warden, ward,
			&(struct news){
				.rule = "Sandbox turned away",
				.priority = PRIORITY_CRITICAL,
				.text = "There are max_sandboxes already, or it lies too deep, so nothing may run in this cgroup" });
		return;
	}

	const struct warden_host *host = &warden->host;
	const char *history =
		box->level > before && host->save_on_rise ? host->save_on_rise(host->context, ward) : NULL;

	warden_announce(warden, ward,
			&(struct news){
				.rule = "Level changed",
				.text = arena_printf(&arena, "The sandbox went from %s to %s, by %s%s%s",
						     level_name(before), level_name(box->level), cause,
						     history ? "; its history goes to " : "", history ?: ""),
				.priority = box->level > before ? PRIORITY_WARNING : PRIORITY_NOTICE,
				.extras = { { "picket.previous_level", level_name(before), 0 },
					    { "picket.cause", rule ?: cause, 0 },
					    { history ? "picket.history" : NULL, history, 0 } },
			});
}

/* Done again at each look, since a process can be moved in, or the cgroup thawed by another. */
static int apply_level(const struct warden *warden, const struct sandbox *box, bool has_changed)
{
	AUTO(cgroup_close) struct cgroup cgroup = CGROUP_NONE;
	const int err =
		box->ended || !warden->top.path ? -ENOENT : cgroup_open_id(&warden->top, box->id, &cgroup);

	if (box->level == LEVEL_KILLED && has_changed)
		strays_kill(guard_process_map(warden->guard), box->id, 0);
	if (err < 0)
		return err == -ENOENT && warden->top.path ? 0 : err;
	if (box->level == LEVEL_KILLED)
		return cgroup_write(cgroup.path, "cgroup.kill", "1");
	return cgroup_write(cgroup.path, "cgroup.freeze", box->level == LEVEL_FROZEN ? "1" : "0");
}

void warden_reconcile(struct warden *warden, struct ward *ward, const struct sandbox *box, const char *who)
{
	const enum level before = ward->level;
	const bool has_changed = box->level != before;
	const int err = MAX(box->level, before) >= LEVEL_FROZEN || (who && !box->level)
				? apply_level(warden, box, has_changed)
				: 0;

	if (!has_changed)
		return;
	if (err < 0)
		log_errno(err, "cannot make the cgroup of %s %s", ward->identity->name,
			  level_name(box->level));
	ward->level = box->level;
	announce_level(warden, ward, box, before, who);
}
