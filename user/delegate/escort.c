#include "delegate/escort.h"

#include "base/log.h"
#include "cli/join.h"
#include "kernel/network.h"
#include "kernel/sandboxes.h"
#include "policy/placing.h"

static int enter(struct escort *escort, struct join *join, const struct cgroup *cgroup,
		 const struct identity *names, const char *profile)
{
	struct guard *guard = &escort->guard;
	const struct guard_needs needs = { .pinned = &join->pinned, .scope = &join->scope, .joins = true };
	struct sandbox model = { .terms[0].mode = MODE_ENFORCE };
	uint64_t network = 0;
	int err = guard_open(guard, join->backend, &needs);

	if (!err)
		err = place_rules(guard, &escort->none.policy, names, &model.terms[0]);
	/* The daemon's rules may need the DNS answers watched. */
	if (!err)
		err = network_store(guard, &(struct network_policy){ 0 }, &network);
	model.terms[0].network = network;
	if (!err)
		err = join_add(guard, cgroup, names, profile, &model);
	escort->ward = (struct ward){ .id = cgroup->id,
				      .policy = &escort->none.policy,
				      .image = model.terms[0].images[IMAGE_RULES].image };
	return err < 0 ? err : guard_add_sandbox(guard, cgroup, model);
}

int escort_open(struct escort *escort, struct join *join, const struct cgroup *cgroup,
		const struct identity *names, const char *profile)
{
	struct rules *none = &escort->none;
	int err = ruleset_finish(&none->set, &none->diagnostics);

	if (!err)
		err = rules_compile(none);
	if (!err)
		err = enter(escort, join, cgroup, names, profile);
	if (err < 0)
		log_line("cannot put the sandbox under the daemon's rules: %s",
			 escort->guard.failure ?: strerror(-err));
	return err;
}

int escort_fd(const struct escort *escort)
{
	return escort->guard.ring.consumed ? guard_reports_fd(&escort->guard) : -1;
}

void escort_add_counts(const struct escort *escort, struct counters *counters)
{
	struct sandbox box;

	if (escort_fd(escort) < 0 || sandboxes_read(&escort->guard, escort->ward.id, &box) < 0)
		return;
	counters->lost += box.counters.unheard;
	counters->unjudged += box.counters.unjudged;
	for (size_t i = 0; i < ARRAY_SIZE(counters->outcomes); i++)
		counters->outcomes[i] += box.counters.outcomes[i];
}

void escort_close(struct escort *escort)
{
	guard_close(&escort->guard);
	rules_free(&escort->none);
}
