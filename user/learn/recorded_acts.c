#include "learn/recorded_acts.h"

#include "base/digest.h"
#include "event/calls.h"
#include "event/hook_table.h"
#include "kernel/network_match.h"
#include "lang/ascii.h"
#include "lang/event_type.h"
#include "learn/spelling.h"
#include "mask/mask.h"
#include "why/protocol.h"

#include <errno.h>
#include <fcntl.h>

enum {
	OWN_SOCKETS_MOST = 16384,
	PRIVATE_MODE = 0700,
};

/* One event on its way to acts. */
struct sighting {
	struct act_reader *reader;
	const struct recorded_event *recorded;
	const struct event *event;
	struct arena arena;
	struct act act;
};

static void sighting_free(struct sighting *sighting)
{
	arena_free(&sighting->arena);
}

/* 0 if the event lacks it. */
static uint64_t number_of(const struct sighting *sighting, enum fact fact)
{
	const struct facts *facts = &sighting->event->facts;

	return facts->held[fact] == HELD_PRESENT ? facts->number[fact] : 0;
}

static const char *text_of(struct sighting *sighting, const struct value *value)
{
	return value->presence == VALUE_PRESENT && value->text.len && !value->cut &&
			       !str_has(value->text, '\0')
		       ? arena_str(&sighting->arena, value->text).data
		       : NULL;
}

static bool is_call(const struct sighting *sighting, const char *name)
{
	const size_t type = (size_t)sighting->event->kind - EVENT_CALL;

	return sighting->event->kind >= EVENT_CALL && type < event_type_count() &&
	       strcmp(event_type_name(type), name) == 0;
}

static void give(struct sighting *sighting, struct act act)
{
	struct act_reader *reader = sighting->reader;
	const struct recorded_event *recorded = sighting->recorded;
	const bool is_early = recorded->event.only_enforced || recorded->of_network || recorded->of_baseline;
	const uint64_t who =
		(uint64_t)sighting->event->lineage[0].pid << 32 | (uint32_t)act.kind << 16 | act.port;
	const uint64_t digest = digest_of(str_of(act.path ?: ""), DIGEST_START ^ who) + act.address.high * 3 +
				act.address.low;
	const bool is_echo = digest == reader->last_digest && is_early != reader->last_was_early;

	reader->last_digest = is_echo ? 0 : digest;
	reader->last_was_early = is_early;
	act.is_echo = is_echo;
	if (act.path && reader->judge->is_old) {
		const char *masked = mask_string(NULL, act.path, &sighting->arena);

		act.is_masked |= strcmp(masked, act.path) != 0;
		act.path = masked;
	}
	reader->take(&act, reader->context);
}

/* Calls name their files in few folders at a time. */
static const char *real_folder(struct sighting *sighting, struct str typed)
{
	struct real_folder *known = &sighting->reader->folders[digest_of(typed, DIGEST_START) % FOLDER_SLOTS];

	if (!known->real.len || !str_equal(buf_str(&known->typed), typed)) {
		const struct resolved real =
			resolve_links(NULL, &sighting->arena, arena_str(&sighting->arena, typed).data);

		buf_cut(&known->typed, 0);
		buf_cut(&known->real, 0);
		buf_add_str(&known->typed, typed);
		buf_add_text(&known->real, real.path);
	}
	return buf_str(&known->real).data;
}

/* A call is known by what its caller typed. NULL for a path that only that process could follow. */
static const char *real_path_of(struct sighting *sighting, const char *typed, enum deed deed)
{
	const char *leaf = strrchr(typed, '/');
	const struct str text = str_of(typed);

	if (str_starts(text, str_of("/dev/fd/")) || str_starts(text, str_of("/dev/std")) ||
	    (str_starts(text, str_of("/proc/")) && (strstr(typed, "self/") || strstr(typed, "/fd/"))))
		return NULL;
	if (!sighting->reader->judge->is_local || str_starts(text, str_of("/proc/")))
		return typed;
	if (deed != DEED_NAME)
		return resolve_links(NULL, &sighting->arena, typed).path;

	const char *folder = real_folder(sighting, (struct str){ typed, (size_t)(leaf - typed) });

	return arena_printf(&sighting->arena, "%s%s", folder[1] ? folder : "", leaf);
}

/* A pipe or a memfd has a name that is no path, and no list could hold it. */
static void give_file(struct sighting *sighting, const struct value *value, enum deed deed, bool is_typed)
{
	struct act act = sighting->act;
	const char *path = text_of(sighting, value);

	act.kind = ACT_FILE;
	act.deed = deed;
	act.is_masked = value->masked;
	if (value->presence == VALUE_MISSING || (path && *path != '/'))
		return;
	if (!path || !is_tidy_path(path)) {
		act.kind = ACT_UNKNOWN;
		give(sighting, act);
		return;
	}
	act.path = is_typed ? real_path_of(sighting, path, deed) : path;
	if (act.path)
		give(sighting, act);
}

/* A file without a name is made in a folder, under one that the kernel makes up. */
static void take_nameless(struct sighting *sighting, struct value name)
{
	const char *slash = name.text.len ? memrchr(name.text.data, '/', name.text.len) : NULL;

	if (slash)
		name.text.len = MAX((size_t)(slash - name.text.data), (size_t)1);
	sighting->act.is_folder = sighting->act.is_exclusive = true;
	give_file(sighting, &name, DEED_WRITE, false);
}

static void take_open(struct sighting *sighting, bool has_failed)
{
	const struct value *name = &sighting->event->texts[has_failed ? TEXT_PATH : TEXT_FD_NAME];
	const uint64_t flags = number_of(sighting, FACT_OPEN_FLAGS);
	const enum route route = sighting->event->route;
	struct act *act = &sighting->act;

	if (flags & O_PATH)
		return;
	if ((flags & O_TMPFILE) == O_TMPFILE && !has_failed) {
		take_nameless(sighting, *name);
		return;
	}
	if ((route == ROUTE_LINK || route == ROUTE_RENAME) &&
	    sighting->event->texts[TEXT_SECOND_PATH].presence == VALUE_PRESENT) {
		give_file(sighting, name, route == ROUTE_LINK ? DEED_WRITE : DEED_NAME, false);
		act->is_made = true;
		give_file(sighting, &sighting->event->texts[TEXT_SECOND_PATH], DEED_NAME, false);
		return;
	}
	act->is_folder = number_of(sighting, FACT_FD_TYPE) == FD_DIRECTORY;
	act->is_link = route == ROUTE_SYMLINK;
	act->is_made =
		number_of(sighting, FACT_OPEN_CREATED) ||
		(has_failed && flags & O_CREAT &&
		 (!sighting->reader->judge->is_local || access(text_of(sighting, name) ?: "", F_OK) < 0));
	act->is_exclusive = act->is_made && flags & O_EXCL;
	if (act->is_made)
		give_file(sighting, name, DEED_NAME, has_failed);
	else
		give_file(sighting, name, number_of(sighting, FACT_OPEN_WRITE) ? DEED_WRITE : DEED_READ,
			  has_failed);
}

/* A script is run too, and only its typed path names it. */
static void take_exec(struct sighting *sighting)
{
	const struct value *program = &sighting->event->lineage[0].texts[TEXT_EXEPATH];
	const struct value *typed = &sighting->event->texts[TEXT_PATH];
	const char *path = text_of(sighting, typed);

	give_file(sighting, program, DEED_RUN, false);
	if (sighting->reader->judge->is_local && path && is_tidy_path(path) &&
	    !str_is(program->text, real_path_of(sighting, path, DEED_RUN) ?: "") && access(path, F_OK) == 0)
		give_file(sighting, typed, DEED_RUN, true);
}

static void take_change(struct sighting *sighting, uint64_t hooks)
{
	const uint64_t making =
		HOOK_BIT(HOOK_MKDIR) | HOOK_BIT(HOOK_MKNOD) | HOOK_BIT(HOOK_SYMLINK) | HOOK_BIT(HOOK_LINK);
	const uint64_t in_place = HOOK_BIT(HOOK_CHMOD) | HOOK_BIT(HOOK_CHOWN) | HOOK_BIT(HOOK_TRUNCATE);
	const struct value *texts = sighting->event->texts;
	const bool is_typed = !sighting->event->only_enforced;
	struct act *act = &sighting->act;

	if (hooks & in_place && texts[TEXT_PATH].presence == VALUE_MISSING) {
		give_file(sighting, &texts[TEXT_FD_NAME], DEED_WRITE, false);
		return;
	}
	/* A link may not give a file more rights than it has. */
	if (hooks & HOOK_BIT(HOOK_LINK))
		give_file(sighting, &texts[TEXT_SECOND_PATH], DEED_WRITE, is_typed);
	act->is_made = hooks & making;
	act->is_link = hooks & HOOK_BIT(HOOK_SYMLINK);
	act->is_folder = hooks & HOOK_BIT(HOOK_MKDIR) || hooks == HOOK_BIT(HOOK_RMDIR);
	act->is_exclusive =
		hooks & HOOK_BIT(HOOK_MKDIR) &&
		number_of(sighting, is_call(sighting, "mkdir") ? FACT_ARG1 : FACT_ARG2) == PRIVATE_MODE;
	give_file(sighting, &texts[TEXT_PATH],
		  hooks & in_place && !is_call(sighting, "lchown") ? DEED_WRITE : DEED_NAME, is_typed);
	if (hooks & HOOK_BIT(HOOK_RENAME)) {
		act->is_made = true;
		give_file(sighting, &texts[TEXT_SECOND_PATH], DEED_NAME, is_typed);
	}
}

static bool has_port(const struct port_set *set, uint16_t port)
{
	return set->words[port / 64] >> port % 64 & 1;
}

static void add_port(struct port_set *set, uint16_t port)
{
	set->words[port / 64] |= UINT64_C(1) << port % 64;
}

static struct net_address address_at(const struct sighting *sighting, enum fact fact)
{
	return (struct net_address){ number_of(sighting, fact), sighting->event->facts.number[fact + 1] };
}

static bool is_same_address(struct net_address a, struct net_address b)
{
	return a.high == b.high && a.low == b.low;
}

/* False unless it is plain TCP or UDP. */
static bool describe_server(struct sighting *sighting, enum act_kind kind)
{
	const uint64_t protocol = number_of(sighting, FACT_PROTOCOL);
	const struct value *names = &sighting->event->texts[TEXT_SERVER_NAMES];
	struct act *act = &sighting->act;

	act->kind = kind;
	act->address = address_at(sighting, FACT_SERVER);
	if (!net_is_behind_proxy(act->address, names->presence == VALUE_PRESENT ? names->text.data : NULL))
		act->address = net_destination(act->address);
	act->port = (uint16_t)number_of(sighting, FACT_SERVER_PORT);
	act->transports = protocol == PROTOCOL_UDP ? TRANSPORT_UDP : TRANSPORT_TCP;
	return act->port && (protocol == PROTOCOL_TCP || protocol == PROTOCOL_UDP);
}

static void add_name(struct act *act, const char *name)
{
	if (name && act->name_count < ACT_NAMES_MOST)
		act->names[act->name_count++] = name;
}

/* A line of /etc/hosts stands for an answer, and its first name is enough. */
static void add_names(struct sighting *sighting)
{
	const struct value *names = &sighting->event->texts[TEXT_SERVER_NAMES];
	struct act *act = &sighting->act;
	struct str rest = names->presence == VALUE_PRESENT ? names->text : str_of("");

	for (const char *end; rest.len && (end = memchr(rest.data, '\0', rest.len));
	     rest = str_slice(rest, (size_t)(end - rest.data) + 1, rest.len))
		add_name(act, rest.data);
	act->is_of_hosts = !act->name_count;
	VEC_EACH(line, &sighting->reader->judge->setting.network.hosts)
		if (act->is_of_hosts && is_same_address(line->address, act->address))
			add_name(act, line->name);
}

static void take_report(struct sighting *sighting)
{
	const struct value *texts = sighting->event->texts;
	struct act *act = &sighting->act;

	act->is_reported = true;
	switch (sighting->recorded->refusal) {
	case NET_REFUSED_ADDRESS:
		describe_server(sighting, ACT_CONNECT);
		add_name(act, text_of(sighting, &texts[TEXT_FD_NAME]));
		if (!act->name_count)
			add_names(sighting);
		break;
	case NET_REFUSED_NAME:
		act->kind = ACT_LOOKUP;
		add_name(act, text_of(sighting, &texts[TEXT_FD_NAME]) ?: ".");
		add_name(act, text_of(sighting, &texts[TEXT_BUFFER]));
		break;
	case NET_REFUSED_CLIENT:
		describe_server(sighting, ACT_CLIENT);
		break;
	case NET_REFUSED_LEVEL:
		return;
	default:
		describe_server(sighting, ACT_PACKET);
	}
	give(sighting, *act);
}

static bool is_resolver(const struct sighting *sighting)
{
	const struct network_setting *network = &sighting->reader->judge->setting.network;

	VEC_EACH(resolver, &network->resolvers)
		if (is_same_address(*resolver, sighting->act.address))
			return sighting->act.port == DNS_PORT;
	return !network->resolvers.count && sighting->act.port == DNS_PORT;
}

static struct port_set *served_ports(const struct sighting *sighting)
{
	return sighting->act.transports == TRANSPORT_UDP ? &sighting->reader->served_udp
							 : &sighting->reader->served_tcp;
}

static void take_outgoing(struct sighting *sighting, enum act_kind kind)
{
	struct act *act = &sighting->act;

	if (!describe_server(sighting, kind) || is_resolver(sighting))
		return;
	add_port(&sighting->reader->called, act->port);
	if (net_is_loopback(act->address) && (has_port(served_ports(sighting), act->port) ||
					      act->port == sighting->reader->judge->setting.relay_port))
		return;
	add_names(sighting);
	/* getaddrinfo() connects a UDP socket to each of its results, and sends nothing. */
	if (act->transports == TRANSPORT_UDP && sighting->event->kind == EVENT_CONNECT &&
	    (act->name_count || act->port == UINT16_MAX || net_is_loopback(act->address)))
		return;
	give(sighting, *act);
}

static void take_accept(struct sighting *sighting)
{
	const struct net_address client = address_at(sighting, FACT_CLIENT);

	if (describe_server(sighting, ACT_CLIENT) &&
	    !((net_is_loopback(client) || is_same_address(client, sighting->act.address)) &&
	      has_port(&sighting->reader->called, sighting->act.port)))
		give(sighting, sighting->act);
}

static void take_ip_call(struct sighting *sighting, uint64_t hooks)
{
	if (hooks & HOOK_BIT(HOOK_SEND) && !number_of(sighting, FACT_IS_SERVER) &&
	    number_of(sighting, FACT_PROTOCOL) == PROTOCOL_UDP) {
		take_outgoing(sighting, ACT_CONNECT);
	} else if (is_call(sighting, "accept") || is_call(sighting, "accept4")) {
		take_accept(sighting);
	} else if (hooks & (HOOK_BIT(HOOK_LISTEN) | HOOK_BIT(HOOK_BIND)) &&
		   describe_server(sighting, ACT_SERVE)) {
		add_port(served_ports(sighting), sighting->act.port);
		give(sighting, sighting->act);
	}
}

static void give_socket(struct sighting *sighting, const struct value *name)
{
	struct act *act = &sighting->act;

	act->path = text_of(sighting, name);
	act->is_masked = name->masked;
	act->item = BASELINE_OUTSIDE_SOCKETS;
	act->kind = act->path && (*act->path == '@' || is_tidy_path(act->path)) ? ACT_SOCKET : ACT_BASELINE;
	if (act->kind == ACT_SOCKET || act->is_reported)
		give(sighting, *act);
}

static void take_unix_call(struct sighting *sighting, uint64_t hooks)
{
	struct act_reader *reader = sighting->reader;
	const struct value *name = &sighting->event->texts[TEXT_FD_NAME];

	if (name->presence != VALUE_PRESENT)
		return;
	if (hooks & HOOK_BIT(HOOK_BIND)) {
		if (reader->own_sockets.count < OWN_SOCKETS_MOST && name->text.len < NAME_MAX)
			*table_slot(&reader->arena, &reader->own_sockets, name->text) = reader;
		sighting->act.is_made = true;
		give_file(sighting, name, DEED_NAME, false);
	} else if (hooks & HOOK_BIT(HOOK_UNIX_CONNECT) && !table_get(&reader->own_sockets, name->text) &&
		   !str_starts(name->text, str_of(DESK_FOLDER "/"))) {
		give_socket(sighting, name);
	}
}

static void take_baseline(struct sighting *sighting)
{
	const struct value *texts = sighting->event->texts;
	struct act *act = &sighting->act;

	act->is_reported = true;
	act->kind = ACT_BASELINE;
	act->item = sighting->recorded->item;
	if (act->item == BASELINE_OUTSIDE_SOCKETS)
		give_socket(sighting,
			    &texts[text_of(sighting, &texts[TEXT_PATH]) ? TEXT_PATH : TEXT_FD_NAME]);
	else
		give(sighting, *act);
}

static const struct call_traits *traits_of(struct act_reader *reader, enum event_kind kind)
{
	struct call_traits *traits = &reader->traits[kind];

	if (!traits->is_known) {
		const struct call_shape shape = call_shape_of(kind);

		*traits = (struct call_traits){
			.hooks = hooks_of(kind),
			.is_known = true,
			.opens = shape.flags & CALL_OPENS,
			.runs = (shape.flags & (CALL_OPENS | CALL_FAILURES)) == CALL_FAILURES &&
				shape.paths[0],
		};
	}
	return traits;
}

static void take_call(struct sighting *sighting)
{
	const uint64_t changing = HOOK_BIT(HOOK_TRUNCATE + 1) - HOOK_BIT(HOOK_UNLINK);
	const struct call_traits *traits = traits_of(sighting->reader, sighting->event->kind);
	const bool is_ip = sighting->event->facts.held[FACT_SERVER_PORT] == HELD_PRESENT;
	const bool derives = !sighting->reader->judge->setting.reports_network;

	if (number_of(sighting, FACT_FAILED) && !sighting->recorded->fenced) {
		if (is_ip && derives && is_call(sighting, "connect") &&
		    number_of(sighting, FACT_ERRNO) == ECONNREFUSED)
			take_outgoing(sighting, ACT_UNANSWERED);
	} else if (traits->opens) {
		take_open(sighting, true);
	} else if (traits->runs) {
		give_file(sighting, &sighting->event->texts[TEXT_PATH], DEED_RUN, true);
	} else if (traits->hooks & changing) {
		take_change(sighting, traits->hooks);
	} else if (number_of(sighting, FACT_FD_TYPE) == FD_UNIX) {
		take_unix_call(sighting, traits->hooks);
	} else if (is_ip && derives) {
		take_ip_call(sighting, traits->hooks);
	}
}

/* No profile would have let it pass. */
static bool is_stopped_by_rule(const struct recorded_event *recorded)
{
	bool by_rule = recorded->by_level;

	for (size_t i = 0; i < recorded->match_count; i++)
		by_rule |= recorded->matches[i].fate == FATE_REFUSES;
	return by_rule && (recorded->outcome == OUTCOME_DENIED || recorded->outcome == OUTCOME_KILLED);
}

/* A run admits its preflight by itself. The git that follows has events of its own. */
static bool is_preflight(struct sighting *sighting)
{
	const struct value *texts = sighting->event->lineage[0].texts;

	return strcmp(text_of(sighting, &texts[TEXT_NAME]) ?: "", "git") == 0 &&
	       strcmp(basename(text_of(sighting, &texts[TEXT_EXEPATH]) ?: ""), "picket") == 0;
}

void act_reader_add(struct act_reader *reader, const struct recorded_event *recorded)
{
	const struct event *event = &recorded->event;
	AUTO(sighting_free)
	struct sighting sighting = { .reader = reader, .recorded = recorded, .event = event };

	if (is_stopped_by_rule(recorded) ||
	    (!recorded->of_network && !recorded->of_baseline && is_preflight(&sighting)))
		return;
	sighting.act.program = text_of(&sighting, &event->lineage[0].texts[TEXT_NAME]);
	sighting.act.was_refused = recorded->fenced || recorded->outcome == OUTCOME_DENIED ||
				   recorded->outcome == OUTCOME_KILLED;
	if (recorded->of_network) {
		take_report(&sighting);
		return;
	}
	if (recorded->of_baseline) {
		take_baseline(&sighting);
		return;
	}
	if (reader->judge->denies_call[event->kind] && !event->only_enforced)
		reader->take(&(struct act){ .kind = ACT_CALL,
					    .call = event->kind,
					    .program = sighting.act.program },
			     reader->context);
	if (EVENT_BIT(event->kind) & EVENTS_OPEN)
		take_open(&sighting, false);
	else if (event->kind == EVENT_EXEC)
		take_exec(&sighting);
	else if (event->kind == EVENT_CONNECT && !reader->judge->setting.reports_network)
		take_outgoing(&sighting, ACT_CONNECT);
	else if (event->kind >= EVENT_CALL)
		take_call(&sighting);
}

void act_reader_free(struct act_reader *reader)
{
	for (size_t i = 0; i < FOLDER_SLOTS; i++) {
		buf_free(&reader->folders[i].typed);
		buf_free(&reader->folders[i].real);
	}
	arena_free(&reader->arena);
	memset(reader, 0, sizeof(*reader));
}
