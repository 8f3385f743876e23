#include "kernel/network_cluster.h"

#define SERVICES "svc."

struct cluster {
	const char *services;	   /* "svc.cluster.local" */
	VEC(const char *) domains; /* those of the search list that are the cluster's */
	net_entries entries;
	struct arena *arena;
};

/* The length of the part before ".DOMAIN", or 0. */
static size_t stem_of(const char *name, const char *domain)
{
	const size_t len = strlen(name);
	const size_t own = strlen(domain);

	return len > own + 1 && name[len - own - 1] == '.' && strcmp(name + len - own, domain) == 0
		       ? len - own - 1
		       : 0;
}

/* Kubelet starts the list with NAMESPACE.svc.DOMAIN, svc.DOMAIN and DOMAIN. */
static void find_domains(struct cluster *cluster, const struct network_setting *setting)
{
	VEC_EACH(domain, &setting->search_domains)
		if (!cluster->services && str_starts(str_of(*domain), str_of(SERVICES)) &&
		    domain > setting->search_domains.items && stem_of(domain[-1], *domain))
			cluster->services = *domain;
	if (!cluster->services)
		return;

	const char *top = cluster->services + strlen(SERVICES);

	VEC_EACH(domain, &setting->search_domains)
		if (stem_of(*domain, top) || strcmp(*domain, top) == 0)
			VEC_PUSH(cluster->arena, &cluster->domains, *domain);
}

static bool is_under_services(const struct cluster *cluster, const char *name)
{
	return stem_of(name, cluster->services) || strcmp(name, cluster->services) == 0;
}

static void add_as(struct cluster *cluster, struct net_entry entry, const char *name, bool is_private)
{
	entry.name = name;
	entry.is_private = is_private;
	VEC_PUSH(cluster->arena, &cluster->entries, entry);
}

/* The search for a short form tries other names first, and ends at one that cannot be asked. */
static void add_service(struct cluster *cluster, const struct net_entry *entry, const char *name)
{
	add_as(cluster, *entry, name, true);
	VEC_EACH(own, &cluster->domains) {
		const int stem = (int)stem_of(name, *own);

		VEC_EACH(other, &cluster->domains)
			if (stem && other != own)
				add_as(cluster, *entry,
				       arena_printf(cluster->arena, "%.*s.%s", stem, name, *other), false);
	}
}

static size_t count_labels(const char *name, size_t len)
{
	size_t labels = len > 0;

	for (size_t at = 0; at < len; at++)
		labels += name[at] == '.';
	return labels;
}

/* Unless it says "svc", only SERVICE.NAMESPACE is completed: longer names are more likely public ones. */
static void add_completions(struct cluster *cluster, const struct net_entry *entry)
{
	VEC_EACH(domain, &cluster->domains) {
		const char *name = arena_printf(cluster->arena, "%s.%s", entry->name, *domain);
		const size_t stem = stem_of(name, cluster->services);
		const size_t labels = count_labels(name, stem) + (entry->host == HOST_SUBDOMAINS);

		if ((stem && labels == 2) || (is_under_services(cluster, name) && stem < strlen(entry->name)))
			add_service(cluster, entry, name);
	}
}

net_entries network_with_services(const net_entries *listed, const struct network_setting *setting,
				  struct arena *arena)
{
	struct cluster cluster = { .arena = arena };

	find_domains(&cluster, setting);
	VEC_EACH(entry, listed) {
		VEC_PUSH(arena, &cluster.entries, *entry);
		if (!cluster.services || (entry->host != HOST_NAME && entry->host != HOST_SUBDOMAINS))
			continue;
		if (is_under_services(&cluster, entry->name))
			add_service(&cluster, entry, entry->name);
		else
			add_completions(&cluster, entry);
	}
	return cluster.entries;
}
