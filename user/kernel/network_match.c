#include "kernel/network_match.h"

#include "kernel/network_setting.h"

enum {
	ADDRESS_BITS = 128,
	MAPPED_BITS = 96,
};

bool net_entry_names(const struct net_entry *entry, const char *name)
{
	const size_t len = strlen(name);
	const size_t own = strlen(entry->name);

	if (entry->host == HOST_NAME)
		return strcmp(name, entry->name) == 0;
	return len > own && name[len - own - 1] == '.' && strcmp(name + len - own, entry->name) == 0;
}

bool net_is_behind_proxy(struct net_address address, const char *name)
{
	return name && !address.high && !address.low;
}

static enum net_scope scope_of_name(const char *name)
{
	static const char *const metadata[] = { "metadata.google.internal", "metadata.goog", "metadata",
						"instance-data", "instance-data.ec2.internal" };
	static const char *const inner[] = { "internal", "local", "localhost", "localdomain", "home.arpa" };

	for (size_t i = 0; i < ARRAY_SIZE(metadata); i++)
		if (strcmp(name, metadata[i]) == 0)
			return NET_FORBIDDEN;
	for (size_t i = 0; i < ARRAY_SIZE(inner); i++)
		if (net_entry_names(&(struct net_entry){ .host = HOST_SUBDOMAINS, .name = inner[i] }, name))
			return NET_PRIVATE;
	return strchr(name, '.') ? NET_PUBLIC : NET_PRIVATE;
}

enum net_scope net_goal_scope(const struct net_goal *goal)
{
	return net_is_behind_proxy(goal->address, goal->name) ? scope_of_name(goal->name)
							      : net_scope_of(goal->address);
}

static bool has_address(const struct net_entry *entry, const struct net_goal *goal)
{
	const struct net_address start = net_address_of(entry->address);
	const struct net_address address = goal->address;
	const unsigned int prefix = entry->prefix;
	const uint64_t high = prefix ? UINT64_MAX << (64 - MIN(prefix, 64U)) : 0;
	const uint64_t low = prefix > 64 ? UINT64_MAX << (ADDRESS_BITS - prefix) : 0;

	/* A range of IPv6 has no IPv4 in it, but a listener on :: takes both. */
	return (goal->is_served && !prefix) ||
	       (net_is_ipv4(address) == (prefix >= MAPPED_BITS && net_is_ipv4(start)) &&
		!((address.high ^ start.high) & high) && !((address.low ^ start.low) & low));
}

bool net_entry_admits(const struct net_entry *entry, const struct net_goal *goal)
{
	if (!(entry->transports & goal->transports) || goal->port < entry->first_port ||
	    goal->port > entry->last_port)
		return false;
	if (entry->host == HOST_ADDRESSES)
		return !net_is_behind_proxy(goal->address, goal->name) && has_address(entry, goal);
	if (entry->host == HOST_PUBLIC)
		return net_goal_scope(goal) == NET_PUBLIC;
	return goal->name && net_goal_scope(goal) <= (entry->is_private ? NET_PRIVATE : NET_PUBLIC) &&
	       net_entry_names(entry, goal->name);
}

bool net_list_admits(const net_entries *list, const struct net_goal *goal)
{
	VEC_EACH(entry, list)
		if (net_entry_admits(entry, goal))
			return true;
	return false;
}
