#include "kernel/network_tables.h"

#include "base/digest.h"
#include "base/table.h"

#include <endian.h>
#include <errno.h>

enum {
	ADDRESS_BITS = 128,
	MAPPED_BITS = 96,
};

struct builder {
	struct network_tables *tables;
	const struct network_setting *setting;
	struct arena *arena;
};

static void add_services(struct net_services *sum, const struct net_services *more)
{
	for (size_t i = 0; i < NET_SERVICE_WORDS; i++)
		sum->words[i] |= more->words[i];
}

/* False if there is no room for it. */
static bool find_service(struct net_policy *box, const struct net_entry *entry, enum net_list list,
			 struct net_services *found)
{
	const struct net_service wanted = {
		entry->first_port,
		entry->last_port,
		(entry->transports & TRANSPORT_TCP ? NET_TCP : 0U) |
			(entry->transports & TRANSPORT_UDP ? NET_UDP : 0U) |
			(list == NET_LIST_RESTRICTED ? NET_RESTRICTED : 0U),
	};
	uint32_t place = 0;

	while (place < box->service_count && memcmp(&box->services[place], &wanted, sizeof(wanted)) != 0)
		place++;
	if (place == NET_SERVICES)
		return false;
	box->services[place] = wanted;
	box->service_count = MAX(box->service_count, place + 1);
	*found = (struct net_services){ 0 };
	found->words[place / 64] = UINT64_C(1) << place % 64;
	return true;
}

/* In network order. */
static uint64_t mask_of(uint32_t bits, uint32_t half)
{
	const uint32_t before = NET_RANGE_HEAD_BITS + half * 64;

	return bits <= before ? 0 : htobe64(UINT64_MAX << (64 - MIN(bits - before, 64)));
}

static void add_range(const struct builder *builder, enum net_list list, struct net_address address,
		      uint32_t prefix, struct net_services services)
{
	const uint32_t bits = NET_RANGE_HEAD_BITS + prefix;
	const struct net_range_key key = {
		.bits = bits,
		.list = (uint16_t)list,
		.is_ipv4 = prefix >= MAPPED_BITS && net_is_ipv4(address),
		.address = { htobe64(address.high) & mask_of(bits, 0),
			     htobe64(address.low) & mask_of(bits, 1) },
	};

	VEC_PUSH(builder->arena, &builder->tables->ranges, (struct range_row){ key, services });
}

static void add_name(const struct builder *builder, const char *name, struct net_name value)
{
	struct name_row row = { .value = value };
	const size_t len = strlen(name);

	/* No question can hold a longer one. */
	if (len >= DNS_NAME_ROOM)
		return;
	memcpy(row.key.name.text, name, len);
	VEC_PUSH(builder->arena, &builder->tables->names, row);
}

/* No question is asked for a name in /etc/hosts, so its line stands for the answer. */
static void add_named_entry(const struct builder *builder, const struct net_entry *entry,
			    struct net_services services)
{
	const enum net_scope widest = entry->is_private ? NET_PRIVATE : NET_PUBLIC;
	struct net_name value = { 0 };
	struct net_opening *opening = entry->host == HOST_NAME ? &value.itself : &value.below;

	opening->of_public = services;
	if (entry->is_private)
		opening->of_private = services;
	add_name(builder, entry->name, value);
	VEC_EACH(line, &builder->setting->hosts)
		if (net_entry_names(entry, line->name) && net_scope_of(line->address) <= widest)
			add_range(builder, NET_LIST_ALLOW, line->address, ADDRESS_BITS, services);
}

static int add_entries(const struct builder *builder, enum net_list list, const net_entries *entries)
{
	struct net_policy *box = &builder->tables->policy;
	struct net_services services;

	VEC_EACH(entry, entries) {
		if (!find_service(box, entry, list, &services))
			return -E2BIG;
		if (list == NET_LIST_RESTRICTED)
			add_services(&box->restricted, &services);
		box->lists_names |= entry->host != HOST_ADDRESSES;
		if (entry->host == HOST_PUBLIC)
			add_services(&box->anywhere, &services);
		else if (entry->host != HOST_ADDRESSES)
			add_named_entry(builder, entry, services);
		else
			add_range(builder, list == NET_LIST_LISTEN ? list : NET_LIST_ALLOW,
				  net_address_of(entry->address), entry->prefix, services);
		/* A range of IPv6 has no IPv4 in it, but a listener on :: takes both. */
		if (list == NET_LIST_LISTEN && !entry->prefix)
			add_range(builder, list, (struct net_address){ 0, NET_MAPPED }, MAPPED_BITS,
				  services);
	}
	return 0;
}

static void add_setting(const struct builder *builder)
{
	const struct network_setting *setting = builder->setting;
	const struct net_services none = { 0 };

	VEC_EACH(address, &setting->resolvers)
		add_range(builder, NET_LIST_RESOLVERS, *address, ADDRESS_BITS, none);
	VEC_EACH(domain, &setting->search_domains)
		add_name(builder, *domain, (struct net_name){ .is_search_domain = true });
	/* Servers ask for these as they start, and do without. */
	add_name(builder, "in-addr.arpa", (struct net_name){ .below.is_quiet = true });
	add_name(builder, "ip6.arpa", (struct net_name){ .below.is_quiet = true });
	add_name(builder, "localhost", (struct net_name){ .itself.is_quiet = true });
	if (*setting->hostname)
		add_name(builder, setting->hostname, (struct net_name){ .itself.is_quiet = true });
}

/* A range comes right before those in it. */
static int compare_ranges(const void *first, const void *second)
{
	const struct net_range_key *a = first;
	const struct net_range_key *b = second;
	const int order = memcmp(&a->list, &b->list, sizeof(*a) - offsetof(struct net_range_key, list));

	return order ? order : (int)a->bits - (int)b->bits;
}

static bool covers(const struct net_range_key *outer, const struct net_range_key *inner)
{
	return outer->list == inner->list && outer->is_ipv4 == inner->is_ipv4 &&
	       outer->address[0] == (inner->address[0] & mask_of(outer->bits, 0)) &&
	       outer->address[1] == (inner->address[1] & mask_of(outer->bits, 1));
}

static void merge_ranges(struct network_tables *tables)
{
	struct range_row *rows = tables->ranges.items;
	struct range_row *around[ADDRESS_BITS + 1];
	size_t depth = 0;
	size_t kept = 0;

	if (tables->ranges.count)
		qsort(rows, tables->ranges.count, sizeof(*rows), compare_ranges);
	VEC_EACH(row, &tables->ranges) {
		while (depth && !covers(&around[depth - 1]->key, &row->key))
			depth--;
		if (depth)
			add_services(&row->services, &around[depth - 1]->services);
		if (!depth || around[depth - 1]->key.bits != row->key.bits)
			around[depth++] = &rows[kept++];
		*around[depth - 1] = *row;
	}
	tables->ranges.count = kept;
}

static int compare_names(const void *first, const void *second)
{
	return strcmp(((const struct name_row *)first)->key.name.text,
		      ((const struct name_row *)second)->key.name.text);
}

static void add_opening(struct net_opening *sum, const struct net_opening *more)
{
	add_services(&sum->of_public, &more->of_public);
	add_services(&sum->of_private, &more->of_private);
	sum->is_quiet |= more->is_quiet;
}

static void merge_names(struct network_tables *tables)
{
	struct name_row *rows = tables->names.items;
	size_t kept = 0;

	if (tables->names.count)
		qsort(rows, tables->names.count, sizeof(*rows), compare_names);
	VEC_EACH(row, &tables->names) {
		if (!kept || compare_names(&rows[kept - 1], row) != 0) {
			rows[kept++] = *row;
			continue;
		}

		struct net_name *sum = &rows[kept - 1].value;

		add_opening(&sum->itself, &row->value.itself);
		add_opening(&sum->below, &row->value.below);
		sum->is_search_domain |= row->value.is_search_domain;
	}
	tables->names.count = kept;
}

static uint64_t digest_names(const net_entries *entries, uint64_t digest)
{
	VEC_EACH(entry, entries) {
		const uint16_t parts[] = { entry->host, entry->first_port, entry->last_port,
					   entry->transports, entry->is_private };

		if (entry->host != HOST_ADDRESSES)
			digest = digest_of(str_of(entry->name ?: ""), digest_of(KEY_OF(parts), digest));
	}
	return digest;
}

/* A grant names its service by its place, so the places of those that names open count too. */
static void set_key(struct network_tables *tables, const struct network_policy *policy)
{
	uint64_t names = digest_names(&policy->restricted, digest_names(&policy->allow, DIGEST_START));

	VEC_EACH(row, &tables->names)
		names = digest_of(KEY_OF(row->value), names);
	if (!tables->continues)
		tables->policy.names_digest =
			(uint32_t)(digest_of(KEY_OF(tables->policy.anywhere), names) >> 32);

	uint64_t key = digest_of(KEY_OF(tables->policy), DIGEST_START);

	VEC_EACH(row, &tables->ranges)
		key = digest_of(KEY_OF(*row), key);
	VEC_EACH(row, &tables->names)
		key = digest_of(KEY_OF(*row), key);
	tables->key = key ?: 1;
	VEC_EACH(row, &tables->ranges)
		row->key.policy = tables->key;
	VEC_EACH(row, &tables->names)
		row->key.policy = tables->key;
}

void network_tables_continue(struct network_tables *tables, const struct net_policy *narrower)
{
	tables->continues = true;
	tables->policy.names_digest = narrower->names_digest;
	tables->policy.service_count = narrower->service_count;
	memcpy(tables->policy.services, narrower->services, sizeof(narrower->services));
}

int network_tables_build(struct network_tables *tables, const struct network_policy *policy,
			 const struct network_setting *setting, struct arena *arena)
{
	const struct builder builder = { tables, setting, arena };
	int err = add_entries(&builder, NET_LIST_ALLOW, &policy->allow);

	if (!err)
		err = add_entries(&builder, NET_LIST_RESTRICTED, &policy->restricted);
	if (!err)
		err = add_entries(&builder, NET_LIST_LISTEN, &policy->listen);
	if (err < 0)
		return err;
	tables->policy.confines = policy->confines;
	tables->policy.has_restricted = policy->restricted.count > 0;
	add_setting(&builder);
	merge_ranges(tables);
	merge_names(tables);
	set_key(tables, policy);
	return 0;
}
