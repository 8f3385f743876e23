#include "alert/network_alerts.h"

#include "kernel/network_setting.h"

struct refused {
	const struct event *event;
	struct arena *arena;
	const char *verb;
	struct net_address address; /* of the server */
	unsigned int port;
	const char *server, *transport;
};

static struct net_address address_at(const struct event *event, enum fact fact)
{
	return (struct net_address){ event->facts.number[fact], event->facts.number[fact + 1] };
}

static const char *end_text(const struct event *event, enum fact fact, struct arena *arena)
{
	return arena_printf(arena, "%s:%u", net_address_text(address_at(event, fact), arena),
			    (uint16_t)event->facts.number[fact + 2]);
}

/* NULL if the report has none. */
static const char *text_of(const struct refused *refused, enum text_source source)
{
	const struct value *value = &refused->event->texts[source];

	return value->presence == VALUE_PRESENT && value->text.len
		       ? arena_str(refused->arena, value->text).data
		       : NULL;
}

/* NULL for what no entry can name. The kernel shows the bytes that no host name has as '?'. */
static const char *flag_for(const char *host, unsigned int port, const char *mark, struct arena *arena)
{
	const char *quote = *host == '[' || *mark ? "'" : "";

	if (!port || strchr(host, '?'))
		return NULL;
	return arena_printf(arena, "--allow-net %s%s:%u%s%s", quote, host, port, mark, quote);
}

const char *network_hint(const struct net_goal *goal, struct arena *arena)
{
	const enum net_scope scope = net_goal_scope(goal);

	if (goal->name && scope != NET_FORBIDDEN)
		return flag_for(goal->name, goal->port, scope == NET_PRIVATE ? " private" : "", arena);
	return net_is_behind_proxy(goal->address, goal->name)
		       ? NULL
		       : flag_for(net_address_text(goal->address, arena), goal->port, "", arena);
}

static struct advice advise_address(const struct refused *refused)
{
	static const char *const scopes[] = {
		[NET_PUBLIC] = "an",
		[NET_PRIVATE] = "a private",
		[NET_FORBIDDEN] = "a link-local, metadata or reserved",
	};
	struct arena *arena = refused->arena;
	const enum net_scope scope = net_scope_of(refused->address);
	const char *name = text_of(refused, TEXT_FD_NAME);
	const char *more = name ? arena_printf(arena, ", %s address of %s", scopes[scope], name) : "";

	return (struct advice){
		.rule = "Profile: network.allow",
		.cause = arena_printf(arena, "The profile %s %s to %s%s", refused->verb, refused->transport,
				      refused->server,
				      net_is_behind_proxy(refused->address, name) ? ", through the proxy"
										  : more),
		.target = refused->server,
		.hint = network_hint(&(struct net_goal){ .address = refused->address,
							 .name = name,
							 .port = (uint16_t)refused->port },
				     arena),
	};
}

static struct advice advise_name(const struct refused *refused)
{
	enum {
		HTTPS_PORT = 443
	};
	struct arena *arena = refused->arena;
	const char *name = text_of(refused, TEXT_FD_NAME);
	const char *asked = text_of(refused, TEXT_BUFFER);

	return (struct advice){
		.rule = "Profile: network.name",
		.cause = arena_printf(arena, "The profile %s looking up %s%s", refused->verb, name ?: ".",
				      asked ? arena_printf(arena, " (as %s)", asked) : ""),
		.target = name ?: ".",
		.hint = name ? flag_for(name, HTTPS_PORT, "", arena) : NULL,
	};
}

static struct advice advise_client(const struct refused *refused)
{
	struct arena *arena = refused->arena;

	return (struct advice){
		.rule = "Profile: network.listen",
		.cause = arena_printf(arena, "The profile %s %s from %s, outside the sandbox, to %s",
				      refused->verb, refused->transport,
				      end_text(refused->event, FACT_CLIENT, arena), refused->server),
		.target = refused->server,
		.hint = arena_printf(arena,
				     *refused->server == '[' ? "--allow-listen '%s'" : "--allow-listen %s",
				     refused->server),
	};
}

/* For what no entry allows. */
static struct advice explain(const struct refused *refused, const char *rule, const char *what,
			     const char *target)
{
	return (struct advice){
		.rule = rule,
		.cause = arena_printf(refused->arena, "The profile %s %s %s", refused->verb, what, target),
		.target = target,
	};
}

static struct advice advise(const struct refused *refused, enum net_refusal refusal)
{
	switch (refusal) {
	case NET_REFUSED_NAME:
		return advise_name(refused);
	case NET_REFUSED_CLIENT:
		return advise_client(refused);
	case NET_REFUSED_PROTOCOL:
		return explain(refused, "Profile: network.allow", "a packet that is not plain TCP or UDP to",
			       net_address_text(refused->address, refused->arena));
	case NET_REFUSED_QUESTION:
		return explain(refused, "Profile: network.name",
			       "sending anything but a plain question for a listed name to the resolver",
			       refused->server);
	case NET_REFUSED_POSING:
		return explain(refused, "Profile: network.name", "answering as the resolver",
			       refused->server);
	default:
		return advise_address(refused);
	}
}

void raise_network_alert(struct alerter *alerter, const struct event *event, enum net_refusal refusal,
			 enum outcome outcome)
{
	AUTO(arena_free) struct arena arena = { 0 };
	struct refused refused = {
		.event = event,
		.arena = &arena,
		.verb = outcome == OUTCOME_DENIED ? "refuses" : "would refuse",
		.address = address_at(event, FACT_SERVER),
		.port = (uint16_t)event->facts.number[FACT_SERVER_PORT],
		.server = end_text(event, FACT_SERVER, &arena),
		.transport = event->facts.number[FACT_PROTOCOL] == PROTOCOL_UDP ? "UDP" : "TCP",
	};
	const char *name = text_of(&refused, TEXT_FD_NAME);

	if (net_is_behind_proxy(refused.address, name))
		refused.server = arena_printf(&arena, "%s:%u", name, refused.port);

	const struct advice advice = advise(&refused, refusal);
	struct alert alert =
		refusal == NET_REFUSED_LEVEL
			? level_alert(&alerter->own, event, "traffic with", refused.server, &arena)
			: profile_alert(&alerter->own, event, &advice, &arena);

	alert.outcome = outcome;
	alerter_send(alerter, alert);
}
