#include "policy/placing.h"

#include "kernel/network.h"
#include "kernel/sandboxes.h"
#include "kernel/store.h"

int place_binding(struct guard *guard, const struct policy *policy, const struct identity *identity,
		  uint32_t *offset)
{
	AUTO(buf_free) struct buf binding = { 0 };

	binding_build(&policy->needs, identity, &binding);
	return store_put(guard, buf_str(&binding), offset);
}

int place_stored_rules(struct guard *guard, const struct policy *policy, uint32_t image,
		       const struct identity *identity, struct terms *terms)
{
	struct placed_policy placed = { .policy = policy, .ref.image = image };
	const int err = place_binding(guard, policy, identity, &placed.ref.binding);

	terms_add(terms, IMAGE_RULES, &placed);
	terms->owners[0] = guard->owner;
	terms->holds = true;
	return err;
}

int place_rules(struct guard *guard, const struct policy *policy, const struct identity *identity,
		struct terms *terms)
{
	uint32_t image;

	return store_put(guard, buf_str(&policy->image), &image)
		       ?: place_stored_rules(guard, policy, image, identity, terms);
}

/* A profile asks nothing of its sandbox, so it needs no binding. */
int place_profile(struct guard *guard, const struct profile *profile, const struct profile_rules *rules,
		  struct str sockets, struct terms *terms)
{
	struct placed_policy placed = { .policy = &rules->policy };
	uint64_t network = 0;
	int err = store_put(guard, buf_str(&rules->policy.image), &placed.ref.image);

	if (!err)
		err = store_put(guard, sockets, &terms->sockets);
	if (!err)
		err = network_store(guard, &profile->network, &network);
	terms_add(terms, IMAGE_PROFILE, &placed);
	terms->network = network;
	terms->baseline = profile->refused;
	return err;
}
