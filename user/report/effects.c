#include "report/effects.h"

#include "event/calls.h"
#include "event/hook_table.h"
#include "kernel/network_setting.h"

#include <errno.h>

static bool has(const struct event *event, enum fact fact)
{
	return event->facts.held[fact] == HELD_PRESENT;
}

static uint64_t number_of(const struct event *event, enum fact fact)
{
	return has(event, fact) ? event->facts.number[fact] : 0;
}

static enum effect_kind sort_kind(enum event_kind kind)
{
	const uint64_t writing = HOOK_BIT(HOOK_MKDIR) | HOOK_BIT(HOOK_MKNOD) | HOOK_BIT(HOOK_SYMLINK) |
				 HOOK_BIT(HOOK_LINK) | HOOK_BIT(HOOK_CHMOD) | HOOK_BIT(HOOK_CHOWN) |
				 HOOK_BIT(HOOK_TRUNCATE);

	if (kind < EVENT_CALL)
		return EVENT_BIT(kind) & EVENTS_OPEN ? EFFECT_OPEN
		       : kind == EVENT_EXEC	     ? EFFECT_RUN
		       : kind == EVENT_CONNECT	     ? EFFECT_CONNECT
						     : EFFECT_NONE;

	const struct call_shape shape = call_shape_of(kind);
	const uint64_t hooks = hooks_of(kind);

	if (shape.flags & CALL_OPENS)
		return EFFECT_OPEN;
	if (shape.flags & CALL_FAILURES)
		return shape.paths[0] ? EFFECT_RUN : EFFECT_NONE;
	if (shape.flags & CALL_CONNECTS)
		return EFFECT_CONNECT;
	if (hooks & (HOOK_BIT(HOOK_UNLINK) | HOOK_BIT(HOOK_RMDIR)))
		return EFFECT_DELETE;
	if (hooks & HOOK_BIT(HOOK_RENAME))
		return EFFECT_MOVE;
	return hooks & writing ? EFFECT_WRITE : hooks & HOOK_BIT(HOOK_SEND) ? EFFECT_SEND : EFFECT_NONE;
}

static struct str path_of(const struct event *event)
{
	const struct str typed = text_in(&event->texts[TEXT_PATH]);
	const struct str real = text_in(&event->texts[TEXT_FD_NAME]);

	if (event->kind == EVENT_EXEC)
		return text_in(&event->lineage[0].texts[TEXT_EXEPATH]);
	if (event->kind < EVENT_CALL)
		return real.len ? real : typed;
	return typed.len ? typed : real;
}

static bool has_failed(const struct event *event)
{
	return number_of(event, FACT_FAILED) && number_of(event, FACT_ERRNO) != EINPROGRESS &&
	       number_of(event, FACT_ERRNO) != EALREADY;
}

/* An act that was judged beforehand, and went on, is an event of its own too. */
static bool had_effect(const struct recorded_event *recorded, bool kills_late)
{
	const struct event *event = &recorded->event;

	if (recorded->of_baseline || recorded->of_network || event->only_enforced || has_failed(event) ||
	    recorded->outcome == OUTCOME_DENIED)
		return false;
	return recorded->outcome != OUTCOME_KILLED || (kills_late && event->kind != EVENT_EXEC);
}

static struct effect network_effect(const struct recorded_event *recorded, enum effect_kind kind,
				    bool kills_late)
{
	const struct event *event = &recorded->event;
	const bool is_local = has(event, FACT_FD_TYPE) && number_of(event, FACT_FD_TYPE) == FD_UNIX;
	const uint64_t error = number_of(event, FACT_ERRNO);
	struct effect effect = { .verb = VERBS, .path = str_of(""), .new_path = str_of("") };

	effect.has_destination = kind == EFFECT_CONNECT
					 ? is_local || has(event, FACT_SERVER)
					 : has(event, FACT_SERVER) && number_of(event, FACT_NEW_PEER) &&
						   !number_of(event, FACT_IS_SERVER);
	if (!effect.has_destination)
		return effect;
	if (had_effect(recorded, kills_late) && error != EALREADY)
		effect.verb = VERB_CONTACTED;
	effect.ends_attempt = kind == EFFECT_CONNECT && has_failed(event) && error != EISCONN;
	if (effect.ends_attempt && recorded->outcome == OUTCOME_ALLOWED && error != EPERM &&
	    error != EACCES && error != ENOENT)
		effect.verb = VERB_UNREACHED;
	return effect;
}

struct effect effect_of(struct effect_kinds *kinds, const struct recorded_event *recorded, bool kills_late)
{
	static const enum verb verbs[] = { [EFFECT_OPEN] = VERB_READ,
					   [EFFECT_RUN] = VERB_RAN,
					   [EFFECT_WRITE] = VERB_WROTE,
					   [EFFECT_MOVE] = VERB_MOVED,
					   [EFFECT_DELETE] = VERB_DELETED };
	const struct event *event = &recorded->event;
	struct effect effect = { .verb = VERBS, .path = str_of(""), .new_path = str_of("") };

	if (!kinds->of[event->kind])
		kinds->of[event->kind] = sort_kind(event->kind);

	const enum effect_kind kind = kinds->of[event->kind];

	effect.has_destination = recorded->of_network;
	if (recorded->of_network || kind == EFFECT_NONE)
		return effect;
	if (kind == EFFECT_CONNECT || kind == EFFECT_SEND)
		return network_effect(recorded, kind, kills_late);
	effect.path = path_of(event);
	if (!effect.path.len)
		effect.path = str_of(UNKNOWN_NAME);
	if (!had_effect(recorded, kills_late))
		return effect;
	effect.verb = kind == EFFECT_OPEN && (number_of(event, FACT_OPEN_WRITE) ||
					      number_of(event, FACT_OPEN_CREATED))
			      ? VERB_WROTE
			      : verbs[kind];
	if (kind == EFFECT_MOVE)
		effect.new_path = text_in(&event->texts[TEXT_SECOND_PATH]);
	return effect;
}

struct twig *file_twig(struct tree *files, struct str path)
{
	struct twig *twig = tree_root(files);

	if (!str_starts(path, str_of("/"))) {
		twig = tree_child(files, twig, str_of(UNKNOWN_NAME));
		return str_is(path, UNKNOWN_NAME) ? twig : tree_child(files, twig, path);
	}
	if (str_is(path, "/"))
		return tree_child(files, twig, str_of(""));
	for (size_t depth = 1; path.len; depth++) {
		const char *slash = depth < TREE_DEPTH_MOST ? memchr(path.data, '/', path.len) : NULL;
		const size_t len = slash ? (size_t)(slash - path.data) : path.len;

		if (len)
			twig = tree_child(files, twig, str_slice(path, 0, len));
		path = str_slice(path, MIN(len + 1, path.len), path.len);
	}
	return twig;
}

void add_path(struct buf *out, const struct twig *file)
{
	if (!file->parent)
		return;
	add_path(out, file->parent);
	if (file->parent->parent || !str_is(file->name, UNKNOWN_NAME))
		buf_add_char(out, '/');
	buf_add_str(out, file->name);
}

static struct str socket_name(const struct event *event)
{
	const struct str name = text_in(&event->texts[TEXT_FD_NAME]);

	return name.len ? name : str_of(UNKNOWN_NAME);
}

struct twig *destination_twig(struct tree *destinations, const struct recorded_event *recorded)
{
	AUTO(arena_free) struct arena arena = { 0 };
	const struct event *event = &recorded->event;
	struct twig *twig = tree_root(destinations);
	struct str name = text_in(&event->texts[recorded->of_network ? TEXT_FD_NAME : TEXT_SERVER_NAMES]);

	name.len = strnlen(name.data, MIN(name.len, (size_t)HOST_NAME_ROOM));
	if (recorded->of_network && recorded->refusal == NET_REFUSED_NAME)
		return tree_child(destinations, twig, name.len ? name : str_of("."));
	if (!has(event, FACT_SERVER))
		return tree_child(destinations, twig, socket_name(event));

	const struct net_address address = { event->facts.number[FACT_SERVER],
					     event->facts.number[FACT_SERVER_LOW] };
	const char *port = arena_printf(&arena, ":%u%s", (uint16_t)number_of(event, FACT_SERVER_PORT),
					number_of(event, FACT_PROTOCOL) == PROTOCOL_UDP ? "/udp" : "");

	if (name.len && (!recorded->of_network || recorded->refusal == NET_REFUSED_ADDRESS))
		twig = tree_child(destinations, twig,
				  str_of(arena_printf(&arena, "%.*s%s", (int)name.len, name.data, port)));
	return tree_child(destinations, twig,
			  str_of(arena_printf(&arena, "%s%s", net_address_text(address, &arena), port)));
}
