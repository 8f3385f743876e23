/* The acts of IP and Unix sockets. */
#include "kernel/network_match.h"
#include "learn/act_draft.h"
#include "learn/spelling.h"
#include "why/protocol.h"

enum {
	OWN_SOCKETS_MOST = 16384,
};

static bool has_port(const struct port_set *set, uint16_t port)
{
	return set->words[port / 64] >> port % 64 & 1;
}

static void add_port(struct port_set *set, uint16_t port)
{
	set->words[port / 64] |= UINT64_C(1) << port % 64;
}

static struct net_address address_at(const struct act_draft *draft, enum fact fact)
{
	return (struct net_address){ event_number(draft->event, fact), draft->event->facts.number[fact + 1] };
}

static bool is_same_address(struct net_address a, struct net_address b)
{
	return a.high == b.high && a.low == b.low;
}

/* False unless it is plain TCP or UDP. */
static bool describe_server(struct act_draft *draft, enum act_kind kind)
{
	const uint64_t protocol = event_number(draft->event, FACT_PROTOCOL);
	const struct value *names = &draft->event->texts[TEXT_SERVER_NAMES];
	struct act *act = &draft->act;

	act->kind = kind;
	act->address = address_at(draft, FACT_SERVER);
	if (!net_is_behind_proxy(act->address, names->presence == VALUE_PRESENT ? names->text.data : NULL))
		act->address = net_destination(act->address);
	act->port = (uint16_t)event_number(draft->event, FACT_SERVER_PORT);
	act->transports = protocol == PROTOCOL_UDP ? TRANSPORT_UDP : TRANSPORT_TCP;
	return act->port && (protocol == PROTOCOL_TCP || protocol == PROTOCOL_UDP);
}

static void add_name(struct act *act, const char *name)
{
	if (name && act->name_count < ACT_NAMES_MOST)
		act->names[act->name_count++] = name;
}

/* A line of /etc/hosts stands for an answer, and its first name is enough. */
static void add_names(struct act_draft *draft)
{
	const struct value *names = &draft->event->texts[TEXT_SERVER_NAMES];
	struct act *act = &draft->act;
	struct str rest = names->presence == VALUE_PRESENT ? names->text : str_of("");

	for (const char *end; rest.len && (end = memchr(rest.data, '\0', rest.len));
	     rest = str_slice(rest, (size_t)(end - rest.data) + 1, rest.len))
		add_name(act, rest.data);
	act->is_of_hosts = !act->name_count;
	VEC_EACH(line, &draft->reader->judge->setting.network.hosts)
		if (act->is_of_hosts && is_same_address(line->address, act->address))
			add_name(act, line->name);
}

void take_report(struct act_draft *draft)
{
	const struct value *texts = draft->event->texts;
	struct act *act = &draft->act;

	act->is_reported = true;
	switch (draft->recorded->refusal) {
	case NET_REFUSED_ADDRESS:
		describe_server(draft, ACT_CONNECT);
		add_name(act, draft_text(draft, &texts[TEXT_FD_NAME]));
		if (!act->name_count)
			add_names(draft);
		break;
	case NET_REFUSED_NAME:
		act->kind = ACT_LOOKUP;
		add_name(act, draft_text(draft, &texts[TEXT_FD_NAME]) ?: ".");
		add_name(act, draft_text(draft, &texts[TEXT_BUFFER]));
		break;
	case NET_REFUSED_CLIENT:
		describe_server(draft, ACT_CLIENT);
		break;
	case NET_REFUSED_LEVEL:
		return;
	default:
		describe_server(draft, ACT_PACKET);
	}
	draft_give(draft, *act);
}

static bool is_resolver(const struct act_draft *draft)
{
	const struct network_setting *network = &draft->reader->judge->setting.network;

	VEC_EACH(resolver, &network->resolvers)
		if (is_same_address(*resolver, draft->act.address))
			return draft->act.port == DNS_PORT;
	return !network->resolvers.count && draft->act.port == DNS_PORT;
}

static struct port_set *served_ports(const struct act_draft *draft)
{
	return draft->act.transports == TRANSPORT_UDP ? &draft->reader->served_udp
						      : &draft->reader->served_tcp;
}

void take_outgoing(struct act_draft *draft, enum act_kind kind)
{
	struct act *act = &draft->act;

	if (!describe_server(draft, kind) || is_resolver(draft))
		return;
	add_port(&draft->reader->called, act->port);
	if (net_is_loopback(act->address) && (has_port(served_ports(draft), act->port) ||
					      act->port == draft->reader->judge->setting.relay_port))
		return;
	add_names(draft);
	/* getaddrinfo() connects a UDP socket to each of its results, and sends nothing. */
	if (act->transports == TRANSPORT_UDP && draft->event->kind == EVENT_CONNECT &&
	    (act->name_count || act->port == UINT16_MAX || net_is_loopback(act->address)))
		return;
	draft_give(draft, *act);
}

static void take_accept(struct act_draft *draft)
{
	const struct net_address client = address_at(draft, FACT_CLIENT);

	if (describe_server(draft, ACT_CLIENT) &&
	    !((net_is_loopback(client) || is_same_address(client, draft->act.address)) &&
	      has_port(&draft->reader->called, draft->act.port)))
		draft_give(draft, draft->act);
}

void take_ip_call(struct act_draft *draft, uint64_t hooks)
{
	if (hooks & HOOK_BIT(HOOK_SEND) && !event_number(draft->event, FACT_IS_SERVER) &&
	    event_number(draft->event, FACT_PROTOCOL) == PROTOCOL_UDP) {
		take_outgoing(draft, ACT_CONNECT);
	} else if (draft_is_call(draft, "accept") || draft_is_call(draft, "accept4")) {
		take_accept(draft);
	} else if (hooks & (HOOK_BIT(HOOK_LISTEN) | HOOK_BIT(HOOK_BIND)) &&
		   describe_server(draft, ACT_SERVE)) {
		add_port(served_ports(draft), draft->act.port);
		draft_give(draft, draft->act);
	}
}

void give_socket(struct act_draft *draft, const struct value *name)
{
	struct act *act = &draft->act;

	act->path = draft_text(draft, name);
	act->is_masked = name->masked;
	act->item = BASELINE_OUTSIDE_SOCKETS;
	act->kind = act->path && (*act->path == '@' || is_tidy_path(act->path)) ? ACT_SOCKET : ACT_BASELINE;
	if (act->kind == ACT_SOCKET || act->is_reported)
		draft_give(draft, *act);
}

void take_unix_call(struct act_draft *draft, uint64_t hooks)
{
	struct act_reader *reader = draft->reader;
	const struct value *name = &draft->event->texts[TEXT_FD_NAME];

	if (name->presence != VALUE_PRESENT)
		return;
	if (hooks & HOOK_BIT(HOOK_BIND)) {
		if (reader->own_sockets.count < OWN_SOCKETS_MOST && name->text.len < NAME_MAX)
			*table_slot(&reader->arena, &reader->own_sockets, name->text) = reader;
		draft->act.is_made = true;
		give_file(draft, name, DEED_NAME, false);
	} else if (hooks & HOOK_BIT(HOOK_UNIX_CONNECT) && !table_get(&reader->own_sockets, name->text) &&
		   !str_starts(name->text, str_of(DESK_FOLDER "/"))) {
		give_socket(draft, name);
	}
}
