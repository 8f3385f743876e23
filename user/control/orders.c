/* Answers the operator's requests. */
#include "base/log.h"
#include "control/approval.h"
#include "control/member_rights.h"
#include "control/outsider.h"
#include "control/warden.h"
#include "control/widener.h"
#include "kernel/sandboxes.h"
#include "kernel/tallies.h"
#include "lang/profile.h"
#include "why/answer.h"

#include <inttypes.h>

enum {
	GRANT_DAYS_MOST = 366,
};

struct errand {
	struct arena arena;
	struct warden *warden;
	struct client *client;
	const Control__Request *request;
	const char *who;
	VEC(struct ward *) wards;
};

static Control__Status refuse(struct client *client, const char *why)
{
	client_say(client, "%s", why);
	return CONTROL__STATUS__FAILED;
}

/* The cgroup is that of the socket, which the kernel noted as it was made: a pid could have been used again.
 */
static const char *objection_to(const struct warden *warden, const struct client *client)
{
	AUTO(cgroup_close) struct cgroup cgroup = CGROUP_NONE;
	struct file_query query;

	if (client->peer.uid != 0)
		return "only root may ask";
	if (guard_identify(warden->guard, client->fd, &query) < 0 ||
	    cgroup_open_id(&warden->top, query.peer_cgroup, &cgroup) < 0)
		return "the caller's cgroup cannot be found";
	if (is_in_sandbox(&warden->top, cgroup.path, client->peer.pid, guard_process_map(warden->guard)))
		return "nobody inside a sandbox may ask";
	return NULL;
}

/* NAMESPACE/POD stands for one of its containers, since they share a level. */
static bool is_named(struct errand *errand, const struct ward *ward, const char *name)
{
	const struct identity *identity = ward->identity;
	const struct container *container = identity->container;

	if (container && container->pod && container->pod_namespace && !container->is_pause) {
		const char *pod =
			arena_printf(&errand->arena, "%s/%s", container->pod_namespace, container->pod);

		if (strcmp(name, pod) == 0)
			return !errand->wards.count;
		if (strcmp(name, arena_printf(&errand->arena, "%s/%s", pod, identity->name)) == 0)
			return true;
	}
	if (container && strcmp(name, container->id) == 0)
		return true;
	if (strcmp(identity->name, name) == 0 ||
	    (strlen(name) >= ID_PREFIX_LEAST && str_starts(str_of(identity->id), str_of(name))))
		return true;

	const char *cgroup = *name == '/' ? ward_cgroup(errand->warden, ward, &errand->arena) : NULL;

	return cgroup &&
	       (strcmp(cgroup, name) == 0 ||
		strcmp(arena_printf(&errand->arena, "%s%s", errand->warden->top.path, cgroup), name) == 0);
}

/* To release one that has ended would only let its sockets send what they hold. */
static void choose_wards(struct errand *errand)
{
	/* A whole id means that sandbox alone, even if another has taken it for a name. */
	for (size_t i = 0; errand->request->sandbox && i < errand->warden->count; i++) {
		struct ward *ward = errand->warden->wards[i];

		if (ward->id < HOST_ID && !ward->has_ended &&
		    strcmp(ward->identity->id, errand->request->sandbox) == 0)
			VEC_PUSH(&errand->arena, &errand->wards, ward);
	}
	if (errand->wards.count)
		return;
	for (size_t i = 0; i < errand->warden->count; i++) {
		struct ward *ward = errand->warden->wards[i];

		if (ward->id < HOST_ID && !ward->has_ended &&
		    (!errand->request->sandbox || is_named(errand, ward, errand->request->sandbox)))
			VEC_PUSH(&errand->arena, &errand->wards, ward);
	}
}

/* Tells the client what became of the ward. */
static Control__Status conclude(struct errand *errand, struct ward *ward, int err)
{
	const struct warden_host *host = &errand->warden->host;
	struct sandbox box;

	if (!err)
		err = sandboxes_read(errand->warden->guard, ward->id, &box);
	if (err) {
		client_say(errand->client, "cannot change the level of %s: %s", ward->identity->name,
			   strerror(-err));
		return CONTROL__STATUS__FAILED;
	}
	warden_reconcile(errand->warden, ward, &box, errand->who);
	if (host->after_order)
		host->after_order(host->context, ward,
				  errand->request->command == CONTROL__COMMAND__RAISE ? ORDER_RAISE
				  : errand->request->rule			      ? ORDER_RELEASE_RULE
										      : ORDER_RELEASE);
	client_say(errand->client, "%s (%s) is %s", ward->identity->name, ward->identity->id,
		   level_name(MAX(ward->level, warden_escort_level(errand->warden, ward))));
	return CONTROL__STATUS__DONE;
}

static Control__Status raise_ward(struct errand *errand, struct ward *ward)
{
	const struct warden_host *host = &errand->warden->host;
	enum level level;

	if (!errand->request->level || !level_find(str_of(errand->request->level), &level))
		return refuse(errand->client, "there is no such level");
	if (host->prepare_raise && host->prepare_raise(host->context) < 0)
		return refuse(errand->client, errand->warden->guard->failure);
	log_line("%s raises %s to %s", errand->who, ward->identity->name, level_name(level));

	const struct guard *escort = errand->warden->escort;
	const int err = tallies_raise(errand->warden->guard, ward->id, BY_HAND, level);

	return conclude(errand, ward, err ?: escort ? tallies_raise(escort, ward->id, BY_HAND, level) : 0);
}

static Control__Status release_rule_in(struct errand *errand, const struct guard *guard)
{
	const uint64_t key = rule_key(errand->request->rule);
	const tally_list tallies = tallies_list(guard, 0, &errand->arena);
	Control__Status status = CONTROL__STATUS__NOTHING;

	VEC_EACH(ward, &errand->wards) {
		const tally_list own = tallies_within(&tallies, (*ward)->id);
		bool is_cause = false;

		VEC_EACH(row, &own)
			is_cause |= row->tally.level && tally_rule_key(row) == key;
		if (!is_cause || status == CONTROL__STATUS__FAILED)
			continue;
		log_line("%s releases %s from the rule \"%s\"", errand->who, (*ward)->identity->name,
			 errand->request->rule);
		status = conclude(errand, *ward, tallies_release(guard, (*ward)->id, &key, &tallies));
	}
	return status;
}

/* Of the two answers a failure counts most, and NOTHING least. */
static Control__Status release_rule(struct errand *errand)
{
	const struct warden *warden = errand->warden;
	const Control__Status daemons =
		warden->escort ? release_rule_in(errand, warden->escort) : CONTROL__STATUS__NOTHING;
	const Control__Status own = release_rule_in(errand, warden->guard);

	return own == CONTROL__STATUS__NOTHING || daemons == CONTROL__STATUS__FAILED ? daemons : own;
}

static int release_in(struct errand *errand, const struct guard *guard, const struct ward *ward)
{
	const tally_list tallies = tallies_list(guard, ward->id, &errand->arena);

	return tallies_release(guard, ward->id, NULL, &tallies);
}

static Control__Status release_ward(struct errand *errand, struct ward *ward)
{
	const struct warden *warden = errand->warden;

	log_line("%s releases %s", errand->who, ward->identity->name);

	const int err = warden->escort ? release_in(errand, warden->escort, ward) : 0;

	return conclude(errand, ward, err ?: release_in(errand, warden->guard, ward));
}

static Control__Status grant(struct errand *errand, const struct guard *guard, const struct ward *ward,
			     const struct request_row *row)
{
	struct arena *arena = &errand->arena;
	const uint64_t milliseconds = errand->request->milliseconds;
	const struct masker *masker = errand->warden->alerter->origin.masker;
	const char *protected = request_protected_path(errand->warden, ward, &row->key);

	if (protected) {
		log_line("%s may not approve a change to %s", errand->who,
			 mask_string(masker, protected, arena));
		return refuse(errand->client,
			      arena_printf(arena,
					   "%s is protected configuration, which can never be approved",
					   protected));
	}
	if (!milliseconds || milliseconds > UINT64_C(86400000) * GRANT_DAYS_MOST)
		return refuse(errand->client, "a grant lasts for at most a year");

	/* A grant passes every rule that asks. So no rule of a member's is in the daemon's programs. */
	if (errand->request->member && guard->needs.joins) {
		log_line("%s may not approve what the daemon's rules ask", errand->who);
		return refuse(errand->client, "a rule of the operator's has asked, so only root may approve");
	}

	const int err = requests_grant(guard, row, milliseconds);
	const char *id = request_id(ward->identity, row->request.number, arena);
	const char *object = request_masked_text(&row->key, masker, arena);
	const char *text = arena_printf(arena, "%s may %s for %s", ward->identity->name, object,
					limit_text(LIMIT_TIME, milliseconds, arena));

	if (err < 0)
		return refuse(errand->client, strerror(-err));
	log_line("%s approves: %s", errand->who, text);
	warden_announce(errand->warden, ward,
			&(struct news){ .rule = "Request approved",
					.priority = PRIORITY_NOTICE,
					.text = arena_printf(arena, "%s, by %s", text, errand->who),
					.extras = { { "picket.approved", id, 0 },
						    { "picket.object", object, 0 },
						    { "picket.cause", errand->who, 0 } } });
	client_say(errand->client, "%s", text);
	return CONTROL__STATUS__DONE;
}

static Control__Status approve(struct errand *errand, const struct ward *ward)
{
	const struct warden *warden = errand->warden;
	const struct guard *guard = warden->escort && errand->request->request < FIRST_ESCORTED_REQUEST
					    ? warden->escort
					    : warden->guard;
	const request_list requests = requests_list(guard, &errand->arena);

	VEC_EACH(row, &requests)
		if (row->key.sandbox == ward->id && row->request.number == errand->request->request)
			return grant(errand, guard, ward, row);
	return CONTROL__STATUS__NOTHING;
}

static Control__Status reload(struct errand *errand)
{
	const struct warden_host *host = &errand->warden->host;
	AUTO(buf_free) struct buf messages = { 0 };

	if (!host->reload)
		return CONTROL__STATUS__NOTHING;

	const bool is_done = host->reload(host->context, errand->who, &messages);

	client_reply(errand->client, buf_str(&messages));
	return is_done ? CONTROL__STATUS__DONE : CONTROL__STATUS__FAILED;
}

static Control__Status save(const struct errand *errand, const struct ward *ward)
{
	const struct warden_host *host = &errand->warden->host;

	return ward && host->save ? host->save(host->context, ward, errand->client, errand->who)
				  : CONTROL__STATUS__NOTHING;
}

static Control__Status allow(const struct errand *errand, struct ward *ward)
{
	struct warden *warden = errand->warden;

	return warden->widener ? widener_answer(warden->widener, warden, ward, errand->client,
						errand->request, errand->who)
			       : widener_decline(ward, errand->client);
}

static Control__Status obey(struct errand *errand)
{
	const Control__Request *request = errand->request;
	struct ward *only = request->sandbox && errand->wards.count == 1 ? errand->wards.items[0] : NULL;

	switch (request->command) {
	case CONTROL__COMMAND__LIST:
		warden_list(errand->warden, errand->client, errand->wards.items, errand->wards.count);
		return CONTROL__STATUS__DONE;
	case CONTROL__COMMAND__WHY:
		why_list(errand->warden, errand->client, errand->wards.items, errand->wards.count,
			 request->sandbox);
		return CONTROL__STATUS__DONE;
	case CONTROL__COMMAND__FOLLOW:
		if (request->sandbox && !only)
			return CONTROL__STATUS__NOTHING;
		client_follow(errand->client, only ? only->identity->id : NULL, request->json);
		return CONTROL__STATUS__DONE;
	case CONTROL__COMMAND__RAISE:
		return only ? raise_ward(errand, only) : CONTROL__STATUS__NOTHING;
	case CONTROL__COMMAND__RELEASE:
		if (request->rule)
			return release_rule(errand);
		return only ? release_ward(errand, only) : CONTROL__STATUS__NOTHING;
	case CONTROL__COMMAND__APPROVE:
		return only ? approve(errand, only) : CONTROL__STATUS__NOTHING;
	case CONTROL__COMMAND__RELOAD:
		return reload(errand);
	case CONTROL__COMMAND__SAVE:
		return save(errand, only);
	case CONTROL__COMMAND__ALLOW:
		return only ? allow(errand, only) : CONTROL__STATUS__NOTHING;
	case CONTROL__COMMAND__MAKE_ROOM:
		if (errand->warden->host.make_room)
			errand->warden->host.make_room(errand->warden->host.context);
		return CONTROL__STATUS__DONE;
	case CONTROL__COMMAND__GREET:
		return CONTROL__STATUS__DONE;
	default:
		return refuse(errand->client, "this picket does not know the request");
	}
}

Control__Status warden_answer(struct client *client, const Control__Request *request, void *warden)
{
	struct errand errand = { .warden = warden, .client = client, .request = request };
	const struct warden_host *host = &errand.warden->host;
	const char *objection = objection_to(warden, client);
	Control__Status status;

	if (!objection && request->member)
		objection = objection_to_member(request);
	errand.who = request->member && client->peer.uid == 0 ? request->member
							      : describe_peer(&client->peer, &errand.arena);
	if (objection) {
		if (request->command != CONTROL__COMMAND__GREET)
			log_line("refused a request from %s: %s", errand.who, objection);
		status = refuse(client, objection);
	} else {
		if (host->refresh)
			host->refresh(host->context);
		choose_wards(&errand);
		status = obey(&errand);
	}
	arena_free(&errand.arena);
	return status;
}
