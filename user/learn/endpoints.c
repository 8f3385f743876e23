#include "learn/endpoints.h"

#include "kernel/network_match.h"
#include "learn/spelling.h"

#define LOCALHOST "localhost"

enum {
	ENDPOINTS_MOST = 4096,
	HTTPS_PORT = 443,
	SERVICES_MOST = NET_SERVICES / 2, /* the rest is left to what the profile extends */
};

struct endpoint_use {
	enum act_kind kind;
	const char *host; /* empty for every address */
	uint16_t port;
	uint8_t transports;
	bool is_private, is_forbidden, is_nameless;
	bool is_certain; /* the other end was outside the sandbox */
	struct usage usage;
};

static struct endpoint_use *find(struct endpoints *endpoints, struct endpoint_use model, bool adds)
{
	AUTO(buf_free) struct buf key = { 0 };

	buf_printf(&key, "%d %s %u", model.kind, model.host, model.port);

	struct endpoint_use *use = table_get(&endpoints->by_key, buf_str(&key));

	if (use || !adds)
		return use;
	if (endpoints->all.count == ENDPOINTS_MOST) {
		endpoints->is_full = true;
		return NULL;
	}
	model.host = arena_str(&endpoints->arena, str_of(model.host)).data;
	use = arena_copy(&endpoints->arena, &model, sizeof(model));
	*table_slot(&endpoints->arena, &endpoints->by_key, buf_str(&key)) = use;
	VEC_PUSH(&endpoints->arena, &endpoints->all, use);
	return use;
}

static void add_use(struct endpoints *endpoints, struct endpoint_use model, const struct act *act)
{
	struct endpoint_use *use = find(endpoints, model, true);

	if (!use)
		return;
	use->transports |= act->transports;
	use->is_private |= model.is_private;
	use->is_certain |= act->is_reported || act->kind != ACT_CONNECT || strcmp(use->host, LOCALHOST) != 0;
	usage_add(&use->usage, act);
}

static const char *host_at(struct net_address address, struct arena *arena)
{
	const bool is_localhost =
		!address.high && (address.low == 1 || address.low == (NET_MAPPED | NET_IPV4(127, 0, 0, 1)));

	return is_localhost ? LOCALHOST : net_address_text(address, arena);
}

/*
 * The name without its search domain. As in the kernel's reports, one label alone says too little; but a
 * search ends at a name that is not listed, and only reports tell of those that came first.
 */
static const char *as_asked(const struct endpoints *endpoints, const struct judge *judge,
			    const struct act *act, const char *name, struct arena *arena)
{
	const struct network_setting *network = &judge->setting.network;
	const char *stem = table_get(&endpoints->stems, str_of(name)) ?: name_stem(network, name, arena);

	return strchr(stem, '.') || (!act->is_reported && network->search_domains.count > 1) ? stem : name;
}

/* Each name has to be asked for, so each needs its entry. No answer opens an address of NET_FORBIDDEN. */
static void add_connection(struct endpoints *endpoints, const struct judge *judge, const struct act *act)
{
	AUTO(arena_free) struct arena arena = { 0 };
	const bool is_proxied = net_is_behind_proxy(act->address, act->names[0]);
	const enum net_scope scope =
		net_goal_scope(&(struct net_goal){ .address = act->address, .name = act->names[0] });
	struct endpoint_use model = { .kind = ACT_CONNECT, .port = act->port };
	const char *address = host_at(act->address, &arena);
	const bool takes_names =
		scope != NET_FORBIDDEN && !(act->is_of_hosts && strcmp(address, LOCALHOST) == 0);

	for (size_t i = 0; takes_names && i < act->name_count && !(act->is_of_hosts && model.host); i++) {
		const char *name = act->names[i];
		const char *stem =
			act->is_of_hosts || is_proxied ? name : as_asked(endpoints, judge, act, name, &arena);

		if (!is_host_name(name))
			continue;
		model.host = is_host_name(stem) ? stem : name;
		model.is_private = scope == NET_PRIVATE;
		add_use(endpoints, model, act);
	}
	if (model.host || is_proxied)
		return;
	model.host = address;
	model.is_forbidden = scope == NET_FORBIDDEN;
	model.is_nameless = !net_is_loopback(act->address);
	add_use(endpoints, model, act);
}

static void add_stem(struct endpoints *endpoints, const char *name, const char *stem)
{
	if (is_host_name(name) && endpoints->stems.count < ENDPOINTS_MOST &&
	    !table_get(&endpoints->stems, str_of(name)))
		*table_slot(&endpoints->arena, &endpoints->stems, str_of(name)) =
			arena_printf(&endpoints->arena, "%s", stem);
}

static void add_lookup(struct endpoints *endpoints, const struct act *act, struct lesson *lesson)
{
	AUTO(arena_free) struct arena arena = { 0 };

	if (!is_host_name(act->names[0])) {
		lesson_warn(lesson, "no entry can name the host %.253s, which was looked up", act->names[0]);
		return;
	}
	add_use(endpoints, (struct endpoint_use){ .kind = ACT_LOOKUP, .host = act->names[0] }, act);
	if (act->name_count < 2 || !str_starts(str_of(act->names[1]), str_of(act->names[0])))
		return;

	/* Only the first try of a search is reported. A pod's next is for a Service of another namespace. */
	const char *services = strstr(act->names[1] + strlen(act->names[0]), ".svc.");

	add_stem(endpoints, act->names[1], act->names[0]);
	if (services)
		add_stem(endpoints, arena_printf(&arena, "%s%s", act->names[0], services), act->names[0]);
}

static void take_back(struct endpoints *endpoints, const struct act *act)
{
	struct endpoint_use *use = find(
		endpoints, (struct endpoint_use){ .kind = ACT_CONNECT, .host = LOCALHOST, .port = act->port },
		false);

	if (!use || use->is_certain || !use->usage.count || !(use->transports & act->transports))
		return;
	if (act->kind == ACT_SERVE)
		use->usage.count = 0;
	else if (net_is_loopback(act->address))
		use->usage.count--;
}

void endpoints_add(struct endpoints *endpoints, const struct judge *judge, const struct act *act,
		   struct lesson *lesson)
{
	AUTO(arena_free) struct arena arena = { 0 };

	if (act->kind == ACT_LOOKUP)
		add_lookup(endpoints, act, lesson);
	else if (act->kind == ACT_UNANSWERED || act->kind == ACT_SERVE)
		take_back(endpoints, act);
	else if (!act->port)
		lesson_warn(lesson, "no entry allows port 0 of %s", net_address_text(act->address, &arena));
	else if (act->kind == ACT_CONNECT)
		add_connection(endpoints, judge, act);
	else /* The next run, or the next pod, has another address. */
		add_use(endpoints,
			(struct endpoint_use){
				.kind = ACT_CLIENT,
				.host = net_is_loopback(act->address) ? host_at(act->address, &arena) : "",
				.port = act->port },
			act);
}

void endpoints_settle(struct endpoints *endpoints)
{
	VEC_EACH(use, &endpoints->all)
		(*use)->is_certain |= (*use)->usage.count > 0;
}

static int compare_uses(const void *first, const void *second)
{
	const struct endpoint_use *a = *(const struct endpoint_use *const *)first;
	const struct endpoint_use *b = *(const struct endpoint_use *const *)second;

	return strcmp(a->host, b->host) ?: (int)a->kind - (int)b->kind ?: a->port - b->port;
}

static bool continues(const struct endpoint_use *range, uint16_t last_port, const struct endpoint_use *next)
{
	return next->usage.count && next->kind == range->kind && strcmp(next->host, range->host) == 0 &&
	       next->port == last_port + 1 && next->transports == range->transports &&
	       next->is_private == range->is_private;
}

static const char *service_text(const struct endpoint_use *use, uint16_t last_port, struct arena *arena)
{
	return arena_printf(arena, "%u%s%s", use->kind == ACT_LOOKUP ? HTTPS_PORT : use->port,
			    last_port > use->port ? arena_printf(arena, "-%u", last_port) : "",
			    use->transports == TRANSPORT_TCP   ? "/tcp"
			    : use->transports == TRANSPORT_UDP ? "/udp"
							       : "");
}

static struct lesson_entry entry_for(const struct endpoint_use *use, const char *service, struct arena *arena)
{
	struct lesson_entry entry = {
		.key = use->kind == ACT_CLIENT ? LESSON_LISTEN : LESSON_ALLOW,
		.value = arena_printf(arena, "%s%s%s%s", use->host, *use->host ? ":" : "", service,
				      use->is_private ? " private" : ""),
		.verb = use->kind == ACT_CLIENT ? "served to the outside" : "reached",
		.usage = use->usage,
	};

	if (use->kind == ACT_LOOKUP) {
		entry.verb = "looked up";
		entry.remark = "never reached, so the port is a guess";
	} else if (use->is_forbidden) {
		entry.warning = "a link-local, metadata or reserved address, which may hand out credentials";
	} else if (use->is_nameless) {
		entry.remark = "no name was seen for it";
	}
	return entry;
}

void endpoints_teach(struct endpoints *endpoints, struct lesson *lesson)
{
	struct arena *arena = &endpoints->arena;
	struct endpoint_use **uses = endpoints->all.items;
	struct table services = { 0 };
	const char *reached = "";

	if (endpoints->all.count)
		qsort((void *)uses, endpoints->all.count, sizeof(*uses), compare_uses);
	for (size_t at = 0; at < endpoints->all.count;) {
		struct endpoint_use range = *uses[at++];
		uint16_t last_port = range.port;

		if (!range.usage.count || (range.kind == ACT_LOOKUP && strcmp(range.host, reached) == 0))
			continue;
		for (; at < endpoints->all.count && continues(&range, last_port, uses[at]); last_port++)
			usage_merge(&range.usage, &uses[at++]->usage);
		reached = range.host;

		const char *service = service_text(&range, last_port, arena);

		if (services.count == SERVICES_MOST && !table_get(&services, str_of(service))) {
			endpoints->is_full = true;
			continue;
		}
		*table_slot(arena, &services, str_of(service)) = endpoints;
		lesson_add(lesson, entry_for(&range, service, arena));
	}
	lesson->lacks_entries |= endpoints->is_full;
}

void endpoints_free(struct endpoints *endpoints)
{
	arena_free(&endpoints->arena);
}
