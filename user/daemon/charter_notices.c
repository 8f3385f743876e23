/* What the daemon says of a policy as it comes into force. */
#include "base/log.h"
#include "daemon/charter.h"
#include "daemon/selected_limits.h"
#include "policy/notices.h"

static void add_part(struct buf *parts, bool is_there, const char *name)
{
	if (is_there)
		buf_printf(parts, "%s%s", parts->len ? ", " : "", name);
}

static void tell_profile(const struct profile_pack *pack, enum backend backend)
{
	AUTO(arena_free) struct arena arena = { 0 };
	AUTO(buf_free) struct buf parts = { 0 };
	const struct profile *profile = &pack->profile;
	const struct privileges *privileges = &profile->privileges;
	const char *name = pack->first->profile;

	add_part(&parts, privileges->filters_env || privileges->set.count, "env");
	add_part(&parts, privileges->denied_calls.count || privileges->seccomp_files.count, "syscalls");
	add_part(&parts, privileges->are_dropped, "dropped privileges");
	add_part(&parts, profile->has_private_tmp, "the private folder");
	for (enum limit_kind kind = 0; kind < LIMIT_KINDS; kind++)
		add_part(&parts,
			 profile->limits[kind].amount && kind != LIMIT_TMP &&
				 !limit_is_applied(profile, kind),
			 arena_printf(&arena, "limits.%s", limit_key(kind)));
	if (parts.len)
		log_line("profile %s: not applied without 'picket run': %s", name, parts.data);
	if (!pack->first->workspace && pack->first->kind != SELECTOR_CONTAINER &&
	    profile->paths[PATHS_WRITE].confines)
		log_line("profile %s: '%s' names no workspace, so $WORKSPACE opens nothing", name,
			 pack->first->pattern);
	if (!backend_uses_hooks(backend) && (profile->refused || pack->rules.policy.plans.count > 1))
		log_line(
			"profile %s: on the tracepoint backend only 'picket run' can refuse files, programs and the baseline; here the process is killed afterwards, and the baseline holds in part",
			name);
}

void charter_tell(const struct charter *charter, const struct guard *guard)
{
	AUTO(arena_free) struct arena arena = { 0 };
	const struct rules *base = charter->rule_sets.items[0];
	AUTO(identity_free) struct identity any = { 0 };

	if (charter->config.notice)
		log_line("%s", charter->config.notice);
	charter_identify(charter, NULL, guard, NULL, NULL, &any);
	tell_rules(arena_printf(&arena, "%zu selector%s in %s", charter->selected.count,
				charter->selected.count == 1 ? "" : "s", guard->needs.scope->path),
		   &base->policy, guard, &any, charter->config.mode);
	VEC_EACH(selected, &charter->selected) {
		const char *subject = arena_printf(&arena, "selector '%s'", selected->selector->pattern);
		AUTO(identity_free) struct identity identity = { 0 };

		charter_identify(charter, selected, guard, NULL, NULL, &identity);
		if (selected->rules != base)
			tell_rules(subject, &selected->rules->policy, guard, &identity,
				   selected->selector->mode);
		else if (selected->selector->mode == MODE_AUDIT && charter->config.mode != MODE_AUDIT)
			log_line("%s is in audit", subject);
		if (selected->selector->kind == SELECTOR_CONTAINER &&
		    applied_limits(&selected->pack->profile))
			log_line("%s, profile %s: " LIMITS_OF_CONTAINERS, subject,
				 selected->selector->profile);
		if (selected->selector->kind != SELECTOR_CONTAINER &&
		    strcmp(charter->config.containers.finder.host_root, "/") != 0)
			log_line(
				"%s: its links, accounts and resolvers are those of the daemon's container, and not the host's",
				subject);
	}
	if (charter->host->policy.needs_names)
		log_line(
			"DNS answers are watched only in sandboxes, so on the host fd.sip.name and its kin have no value");
	VEC_EACH(pack, &charter->packs)
		if ((*pack)->first->where.file)
			tell_profile(*pack, guard->backend);
	VEC_EACH(selector, &charter->config.selectors)
		if (selector->kind == SELECTOR_CONTAINER && selector->mode == MODE_ENFORCE &&
		    !charter->config.containers.holds)
			log_line(
				"selector '%s': containers.hold is false, so a container runs unguarded until its runtime has described it",
				selector->pattern);
}
