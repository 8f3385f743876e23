/* Keeps what user space knows of each sandbox in step with the kernel's table. */
#include "base/log.h"
#include "daemon/commit.h"
#include "daemon/daemon.h"
#include "daemon/run_names.h"
#include "daemon/selected_limits.h"
#include "kernel/report.h"
#include "kernel/rows.h"
#include "kernel/sandboxes.h"
#include "kernel/store.h"
#include "sandbox/clock.h"

/* A closed socket gives up sending after about a quarter of an hour. */
#define LINGER_NANOSECONDS (UINT64_C(20) * 60 * 1000000000)

enum {
	DESCRIPTION_PATIENCE_MS = 250, /* for which the first alerts of a container wait for its image */
};

static struct member *member_at(const struct daemon *daemon, size_t place)
{
	return (struct member *)daemon->warden.wards[place];
}

static const char *standing_of(const struct terms *terms, const struct lease *lease)
{
	if (terms->selector == SELECTOR_PENDING || terms->selector == SELECTOR_UNSETTLED)
		return "unknown";
	if (lease->verdict == CONTAINER_OPAQUE)
		return "not guarded";
	return terms->selector == SELECTOR_WATCHED ? "watched" : NULL;
}

static void describe_tenant(struct ward *ward, const struct terms *terms, const struct lease *lease)
{
	ward->standing = standing_of(terms, lease);
	if (lease->verdict == CONTAINER_SELECTED) {
		ward->profile_name = lease->profile_name;
		ward->profile = &lease->pack->profile;
		ward->profile_rules = &lease->pack->rules;
	}
	/* Its image may be that of an earlier policy. */
	if (terms->selector == SELECTOR_UNSETTLED)
		ward->image = 0;
}

static void describe(struct daemon *daemon, struct member *member, const struct sandbox *box,
		     const struct tenant *tenant)
{
	const struct charter *charter = daemon->charter;
	const struct terms *terms = &box->terms[terms_slot(&daemon->guard)];
	const struct selected *selected = terms->holds ? selected_of(charter, box, terms) : NULL;
	const bool is_host = box->kind == SANDBOX_HOST;
	struct ward *ward = &member->ward;

	identity_free(&member->identity);
	charter_identify(charter, selected, &daemon->guard, box, tenant ? tenant->container : NULL,
			 &member->identity);
	*ward = (struct ward){
		.id = box->id,
		.identity = is_host ? &charter->host_identity : &member->identity,
		.policy = is_host ? &charter->host->policy : &charter->rule_sets.items[0]->policy,
		.place = box->kind == SANDBOX_JOINED ? IMAGE_DAEMON : IMAGE_RULES,
		.mode = terms->mode,
		.level = box->id == OVERFLOW_ID ? LEVEL_KILLED : ward->level,
	};
	ward->image = terms->images[ward->place].image;
	if (box->kind == SANDBOX_JOINED)
		ward->profile_name = arena_str(&member->identity.arena,
					       run_names_profile(store_get(&daemon->guard, box->identity)))
					     .data;
	if (selected) {
		ward->policy = &selected->rules->policy;
		ward->profile_name = selected->selector->profile;
		ward->chosen_at = &selected->selector->where;
		ward->profile = &selected->pack->profile;
		ward->profile_rules = &selected->pack->rules;
	}
	if (tenant)
		describe_tenant(ward, terms, &tenant->leases[terms_slot(&daemon->guard)]);
	history_follow_policy(daemon, member, box,
			      member->generation && member->generation != daemon->guard.state->generation);
	anomalies_describe(daemon, member, selected);
	member->tenant_version = tenant ? tenant->version : 0;
	member->generation = daemon->guard.state->generation;
	member->kind = box->kind;
	member->is_bound = false;
	daemon->has_unbound = true;
}

/* A run that is widened leaves its narrower profile behind. */
static void note_widening(struct daemon *daemon, struct member *member, const struct sandbox *box)
{
	const struct terms *terms = &box->terms[terms_slot(&daemon->guard)];
	const uint64_t mark =
		terms->network ^ ((uint64_t)terms->images[IMAGE_PROFILE].image << 32 | terms->sockets);

	daemon->has_litter |= box->kind == SANDBOX_JOINED && member->seen && mark != member->profile_mark;
	member->profile_mark = mark;
}

static struct member *update(struct daemon *daemon, const struct sandbox *box)
{
	struct member *member = (struct member *)warden_find(&daemon->warden, box->id);
	const bool is_new = !member;
	const struct tenant *tenant =
		is_new && box->kind != SANDBOX_JOINED && daemon->charter->config.containers.enabled
			? tenants_meet(&daemon->tenants, box->id, box->name)
			: tenants_find(&daemon->tenants, box->id);

	if (is_new) {
		member = must_realloc(NULL, 1, sizeof(*member));
		*member = (struct member){ .ward.id = box->id };
		warden_add(&daemon->warden, &member->ward);
		daemon->turned_away += box->kind == SANDBOX_TURNED_AWAY && box->id != OVERFLOW_ID;
	}
	/* A run replaces the entry that a selector made for its cgroup. */
	if (member->generation != daemon->guard.state->generation || member->kind != box->kind ||
	    (tenant && member->tenant_version != tenant->version))
		describe(daemon, member, box, tenant);
	if (is_new && daemon->is_verbose && box->id < HOST_ID)
		log_line("guarding %s (%s)", member->identity.name, member->identity.id);
	note_widening(daemon, member, box);
	member->seen = daemon->looks;
	daemon->reports_lost += box->counters.lost - MIN(box->counters.lost, member->reports_lost);
	member->reports_lost = box->counters.lost;
	history_take_losses(daemon, member, &box->counters);
	member->counters = box->counters;
	member->counters.lost += member->crowded_out;
	member->ward.has_ended = box->ended;
	if (box->id < HOST_ID)
		warden_reconcile(&daemon->warden, &member->ward, box, NULL);
	return member;
}

/* NULL if it has gone. */
static struct member *look_at(struct daemon *daemon, uint64_t id)
{
	struct sandbox box;

	return sandboxes_read(&daemon->guard, id, &box) < 0 || box.kind == SANDBOX_PROOF
		       ? NULL
		       : update(daemon, &box);
}

struct ward *members_look_at(struct daemon *daemon, uint64_t id)
{
	return (struct ward *)look_at(daemon, id);
}

static void on_record(struct str record, void *context)
{
	struct daemon *daemon = context;
	struct event event = { .hostname = daemon->warden.hostname };
	struct report report;

	/* The kernel has picked a new cgroup, or holds a start. */
	if (record.len == sizeof(report.sandbox)) {
		memcpy(&report.sandbox, record.data, record.len);
		daemon->has_litter |= !look_at(daemon, report.sandbox);
		daemon->awaits_starts = true;
		return;
	}
	if (report_decode(record, daemon->guard.boot_time, &report, &event) < 0) {
		log_line("a report of the kernel's is malformed");
		return;
	}

	struct member *member = (struct member *)warden_find(&daemon->warden, report.sandbox)
					?: look_at(daemon, report.sandbox);

	if (!member) {
		log_line("a report came from the cgroup %llu, which is no sandbox any more", report.sandbox);
		return;
	}

	const struct tenant *tenant = tenants_find(&daemon->tenants, report.sandbox);

	if (tenant && tenant->container->knowledge != KNOWS_ALL)
		tenants_await(&daemon->tenants, tenant->id, DESCRIPTION_PATIENCE_MS);
	if (tenant && tenant->version != member->tenant_version)
		look_at(daemon, report.sandbox);
	event.identity = member->ward.identity;
	event.serial = (int64_t)daemon->guard.state->last_alert + 1;
	/* After a restart its pid may be another's. */
	if (report.kill_failed && boot_nanoseconds() - report.time < 1000000000)
		finish_kill(&daemon->guard, &event);
	history_take_report(daemon, member, &event, &report, record);
	raise_report(&daemon->alerter, &daemon->guard, &member->ward, &event, &report);
	anomalies_take_report(daemon, member, &event, &report);
	if (report.level <= member->ward.level)
		return;
	look_at(daemon, report.sandbox);
	pods_after_order(daemon, &member->ward, ORDER_RAISE);
}

bool members_read_reports(struct daemon *daemon)
{
	return guard_read_reports(&daemon->guard, on_record, daemon);
}

void members_drain_reports(struct daemon *daemon)
{
	ring_drain(&daemon->guard.ring, on_record, daemon);
}

static void forget(struct daemon *daemon, struct member *member)
{
	status_keep_losses(daemon, member);
	history_end(daemon, member);
	warden_remove(&daemon->warden, member->ward.id);
	identity_free(&member->identity);
	lookout_free(&member->lookout);
	free(member);
	daemon->has_litter = true;
}

static bool is_over(const struct guard *guard, const struct sandbox *box)
{
	const bool may_hold_data = box->level && box->kind != SANDBOX_TURNED_AWAY;

	if (box->ended)
		return !may_hold_data || box->ended + LINGER_NANOSECONDS < boot_nanoseconds();
	return box->kind == SANDBOX_PROOF || !box->terms[terms_slot(guard)].holds;
}

void members_look(struct daemon *daemon)
{
	AUTO(arena_free) struct arena arena = { 0 };
	const sandbox_list boxes = sandboxes_list(&daemon->guard, &arena);

	daemon->looks++;
	VEC_EACH(box, &boxes) {
		daemon->has_litter |= is_over(&daemon->guard, box);
		if (box->kind != SANDBOX_PROOF)
			update(daemon, box);
	}
	for (size_t place = daemon->warden.count; place-- > 0;)
		if (member_at(daemon, place)->seen != daemon->looks)
			forget(daemon, member_at(daemon, place));
}

/* Their memory stays when the daemon stops. One that is no sandbox is met again at the next reload. */
static void forget_tenants(struct daemon *daemon)
{
	for (size_t place = daemon->tenants.count; place-- > 0;)
		if (!warden_find(&daemon->warden, daemon->tenants.all[place].id))
			tenants_remove(&daemon->tenants, daemon->tenants.all[place].id);
}

static void bind_member(struct daemon *daemon, struct member *member)
{
	struct guard *guard = &daemon->guard;
	AUTO(cgroup_close) struct cgroup cgroup = CGROUP_NONE;
	const struct ward *ward = &member->ward;
	struct sandbox box;

	member->is_bound = true;
	if (sandboxes_read(guard, ward->id, &box) < 0 || box.ended)
		return;

	struct terms terms = box.terms[terms_slot(guard)];
	const uint16_t lifted = box.terms[!terms_slot(guard)].limits & ~terms.limits;

	if ((lifted || terms.limits) && cgroup_open_id(&daemon->grounds.top, box.id, &cgroup) == 0) {
		lift_limits(lifted, cgroup.path);
		if (terms.limits && ward->profile)
			apply_limits(ward->profile, cgroup.path);
	}
	if (!terms.holds)
		return;
	if (bind_terms(daemon->charter, guard, &box, tenants_find(&daemon->tenants, box.id), &terms) < 0)
		log_line("the rules take the name of %s for unknown: %s", ward->identity->name,
			 guard->failure);
	else
		sandboxes_set_terms(guard, box.id, terms_slot(guard), &terms);
}

void members_bind(struct daemon *daemon)
{
	if (!daemon->has_unbound || pinned_lock(&daemon->pinned, 0) < 0)
		return;
	daemon->has_unbound = false;
	for (size_t place = 0; place < daemon->warden.count; place++)
		if (!member_at(daemon, place)->is_bound)
			bind_member(daemon, member_at(daemon, place));
	pinned_unlock(&daemon->pinned);
}

/* No selector picks it any more, so it must not stay frozen. */
static void let_go(struct daemon *daemon, struct sandbox box)
{
	struct ward *ward = warden_find(&daemon->warden, box.id);

	box.level = LEVEL_NORMAL;
	if (ward && ward->level)
		warden_reconcile(&daemon->warden, ward, &box, "a policy that no longer selects it");
}

/* The list comes first, so that the reports of all who have ended in it are read. */
static void remove_those_over(struct daemon *daemon)
{
	AUTO(arena_free) struct arena arena = { 0 };
	const sandbox_list boxes = sandboxes_list(&daemon->guard, &arena);

	/* An act that the last policy is still judging will name an image which is about to be freed. */
	if (daemon->swept_generation != daemon->guard.state->generation)
		guard_await_runs(&daemon->guard);
	daemon->swept_generation = daemon->guard.state->generation;
	members_drain_reports(daemon);
	VEC_EACH(box, &boxes)
		if (is_over(&daemon->guard, box) && box->kind != SANDBOX_PROOF)
			look_at(daemon, box->id);
	status_tell_losses(daemon);
	VEC_EACH(box, &boxes) {
		if (!is_over(&daemon->guard, box))
			continue;
		if (!box->ended)
			let_go(daemon, *box);
		sandboxes_remove(&daemon->guard, box->id);

		struct ward *ward = warden_find(&daemon->warden, box->id);

		if (ward)
			forget(daemon, (struct member *)ward);
	}
}

void members_sweep(struct daemon *daemon)
{
	if (!daemon->has_litter || pinned_lock(&daemon->pinned, 0) < 0)
		return;
	remove_those_over(daemon);
	forget_tenants(daemon);
	container_packs_sweep(daemon->charter, &daemon->tenants, terms_slot(&daemon->guard));
	rows_sweep(&daemon->guard);
	daemon->has_litter = false;
	pinned_unlock(&daemon->pinned);
}

void members_free(struct daemon *daemon)
{
	while (daemon->warden.count)
		forget(daemon, member_at(daemon, daemon->warden.count - 1));
}
