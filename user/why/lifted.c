#include "why/lifted.h"

#include "compile/file_verdict.h"
#include "kernel/network_tables.h"
#include "lang/ascii.h"

/* `endpoint` is HOST:PORT, with an IPv6 address in brackets. A name is taken to have the goal's address. */
static bool read_goal(const char *endpoint, struct net_goal *goal, struct arena *arena)
{
	const char *colon = strrchr(endpoint, ':');
	const size_t brackets = *endpoint == '[';
	uint64_t port;

	if (!colon || (size_t)(colon - endpoint) < 2 * brackets ||
	    !read_decimal(str_of(colon + 1), UINT16_MAX, &port))
		return false;

	const char *host =
		arena_copy(arena, endpoint + brackets, (size_t)(colon - endpoint) - (2 * brackets));

	if (!net_address_parse(host, &goal->address))
		goal->name = host;
	goal->port = (uint16_t)port;
	return true;
}

/* The target of a refused connection is an address, and only its hint has the name. */
static bool lists_endpoint(const net_entries *entries, const char *target, const char *hint, bool is_served)
{
	AUTO(arena_free) struct arena arena = { 0 };
	struct net_goal goal = { .transports = TRANSPORT_TCP | TRANSPORT_UDP, .is_served = is_served };
	const char *word = hint + strcspn(hint, " ");

	word += strspn(word, " '");
	return read_goal(target, &goal, &arena) &&
	       read_goal(arena_copy(&arena, word, strcspn(word, " '")), &goal, &arena) &&
	       net_list_admits(entries, &goal);
}

static bool lists_name(const net_entries *entries, const char *name)
{
	VEC_EACH(entry, entries)
		if (entry->host == HOST_PUBLIC || (entry->name && net_entry_names(entry, name)))
			return true;
	return false;
}

static bool is_lifted(const json_t *facts, const struct profile *profile)
{
	const struct str rule = str_of(json_text_at(facts, "rule"));
	const char *target = json_text_at(facts, "target");
	const char *hint = json_text_at(facts, "hint");
	const struct network_policy *network = &profile->network;

	/* Without a hint the target is not whole, or no entry could allow it. */
	if (!*hint)
		return false;
	if (str_is(rule, "Profile: files.read"))
		return !list_refuses(profile, PATHS_READ, DEED_READ, target);
	if (str_is(rule, "Profile: files.write"))
		return !list_refuses(profile, PATHS_WRITE, DEED_WRITE, target);
	if (str_is(rule, "Profile: network.name"))
		return lists_name(&network->allow, target);
	if (str_is(rule, "Profile: network.listen"))
		return lists_endpoint(&network->listen, target, hint, true);
	return str_starts(rule, str_of("Profile: network.")) &&
	       lists_endpoint(&network->allow, target, hint, false);
}

void note_lifted(struct dossier *dossier, const struct profile *profile)
{
	for (size_t i = 0; dossier && i < dossier->refusal_count; i++)
		dossier->refusals[i].is_lifted = is_lifted(dossier->refusals[i].facts, profile);
}
