#include "lang/baseline.h"
#include "mask/mask.h"
#include "record/header.h"

#include <limits.h>

enum {
	LISTED_MOST = 256, /* of resolvers, search domains and hosts */
};

static char *address_text(struct net_address address, struct arena *arena)
{
	const char *text = net_address_text(address, arena);

	return *text == '[' ? arena_copy(arena, text + 1, strlen(text) - 2) : (char *)text;
}

static void encode_network(const struct network_setting *network, const struct masker *masker,
			   Recording__Setting *message, struct arena *arena)
{
	message->resolvers = NEW_ARRAY(arena, char *, LISTED_MOST);
	message->search_domains = NEW_ARRAY(arena, char *, LISTED_MOST);
	message->hosts = NEW_ARRAY(arena, Recording__Label *, LISTED_MOST);
	VEC_EACH(address, &network->resolvers)
		if (message->n_resolvers < LISTED_MOST)
			message->resolvers[message->n_resolvers++] = address_text(*address, arena);
	VEC_EACH(domain, &network->search_domains)
		if (message->n_search_domains < LISTED_MOST)
			message->search_domains[message->n_search_domains++] =
				(char *)mask_string(masker, *domain, arena);
	for (size_t i = 0; i < MIN(network->hosts.count, (size_t)LISTED_MOST); i++) {
		Recording__Label *line = NEW_MESSAGE(arena, Recording__Label, RECORDING__LABEL__INIT);

		line->key = (char *)mask_string(masker, network->hosts.items[i].name, arena);
		line->value = address_text(network->hosts.items[i].address, arena);
		message->hosts[message->n_hosts++] = line;
	}
}

Recording__Setting *setting_encode(const struct run_setting *setting, const struct masker *masker,
				   struct arena *arena)
{
	Recording__Setting *message = NEW_MESSAGE(arena, Recording__Setting, RECORDING__SETTING__INIT);

	message->workspace = (char *)mask_string(masker, setting->workspace, arena);
	message->has_workspace_is_named = message->workspace_is_named = setting->workspace_is_named;
	message->home = (char *)mask_string(masker, setting->home, arena);
	message->tmp = (char *)mask_string(masker, setting->tmp, arena);
	message->search_path = (char *)mask_string(masker, setting->search_path, arena);
	message->streams = NEW_ARRAY(arena, char *, ARRAY_SIZE(setting->streams));
	for (size_t i = 0; i < ARRAY_SIZE(setting->streams); i++)
		message->streams[message->n_streams++] =
			(char *)mask_string(masker, setting->streams[i] ?: "", arena);
	message->baseline = NEW_ARRAY(arena, char *, BASELINE_ITEMS);
	for (enum baseline_item item = 0; item < BASELINE_ITEMS; item++)
		if (setting->baseline & BASELINE_BIT(item))
			message->baseline[message->n_baseline++] = (char *)baseline_words(item)->name;
	message->has_reports_network = message->reports_network = setting->reports_network;
	message->has_in_container = message->in_container = setting->in_container;
	message->has_relay_port = setting->relay_port;
	message->relay_port = setting->relay_port;
	encode_network(&setting->network, masker, message, arena);
	return message;
}

static const char *kept(const char *text, struct arena *arena)
{
	return text ? arena_str(arena, str_of(text)).data : NULL;
}

static const char *kept_path(const char *text, struct arena *arena)
{
	return text && *text == '/' && strlen(text) < PATH_MAX ? kept(text, arena) : NULL;
}

static void decode_network(const Recording__Setting *message, struct network_setting *network,
			   struct arena *arena)
{
	struct net_address address;

	for (size_t i = 0; i < MIN(message->n_resolvers, (size_t)LISTED_MOST); i++)
		if (net_address_parse(message->resolvers[i], &address))
			VEC_PUSH(arena, &network->resolvers, address);
	for (size_t i = 0; i < MIN(message->n_search_domains, (size_t)LISTED_MOST); i++)
		VEC_PUSH(arena, &network->search_domains, kept(message->search_domains[i], arena));
	for (size_t i = 0; i < MIN(message->n_hosts, (size_t)LISTED_MOST); i++)
		if (net_address_parse(message->hosts[i]->value, &address))
			VEC_PUSH(arena, &network->hosts,
				 (struct host_line){ kept(message->hosts[i]->key, arena), address });
}

const struct run_setting *setting_decode(const Recording__Setting *message, struct arena *arena)
{
	struct run_setting *setting = NEW(arena, struct run_setting);
	enum baseline_item item;

	setting->workspace = kept_path(message->workspace, arena);
	setting->workspace_is_named = message->workspace_is_named;
	setting->home = kept_path(message->home, arena);
	setting->tmp = kept_path(message->tmp, arena);
	setting->search_path = kept(message->search_path, arena);
	for (size_t i = 0; i < MIN(message->n_streams, ARRAY_SIZE(setting->streams)); i++)
		setting->streams[i] = kept_path(message->streams[i], arena);
	for (size_t i = 0; i < message->n_baseline; i++)
		if (baseline_find(str_of(message->baseline[i]), &item))
			setting->baseline |= BASELINE_BIT(item);
	setting->reports_network = message->reports_network;
	setting->in_container = message->in_container;
	setting->relay_port = (uint16_t)message->relay_port;
	decode_network(message, &setting->network, arena);
	return setting;
}
