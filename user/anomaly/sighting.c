#include "anomaly/sighting.h"

#include "base/mountinfo.h"
#include "event/calls.h"
#include "kernel/network_setting.h"
#include "policy/profile_options.h"

#include <errno.h>

enum {
	HIGHEST_PORT = 65535,
};

static const char *text_of(const struct value *value, struct arena *arena)
{
	return value->presence == VALUE_PRESENT ? arena_str(arena, value->text).data : NULL;
}

static bool has_number(const struct event *event, enum fact fact, uint64_t number)
{
	return event->facts.held[fact] == HELD_PRESENT && event->facts.number[fact] == number;
}

static bool is_temporary(const char *path)
{
	static const char *const places[] = { TMP_ROOT, "/tmp", "/var/tmp", "/dev/shm" };

	for (size_t i = 0; i < ARRAY_SIZE(places); i++)
		if (path_within(path, places[i]))
			return true;
	return false;
}

/* Another run has another workspace, perhaps, and other names for its temporary folders. */
static struct sighting program_of(const struct event *event, const char *workspace, struct arena *arena)
{
	const char *path =
		event->lineage_count ? text_of(&event->lineage[0].texts[TEXT_EXEPATH], arena) : NULL;
	struct sighting sighting = { .kind = SIGHTING_PROGRAM, .name = path ?: "<NA>" };
	const char *key = arena_printf(arena, "program %s", sighting.name);

	if (path && workspace && path_within(path, workspace))
		key = arena_printf(arena, "program in workspace %s", path + strlen(workspace));
	else if (path && is_temporary(path))
		key = arena_printf(arena, "temporary program %s", basename(path));
	VEC_PUSH(arena, &sighting.keys, str_of(key));
	return sighting;
}

static struct str destination_key(const char *destination, struct arena *arena)
{
	return str_of(arena_printf(arena, "destination %s", destination));
}

/* By name where there is one, since addresses come and go. getaddrinfo() uses two ports only to sort them. */
static struct sighting destination_of(const struct event *event, struct arena *arena)
{
	const struct value *names = &event->texts[TEXT_SERVER_NAMES];
	const uint16_t port = (uint16_t)event->facts.number[FACT_SERVER_PORT];
	struct sighting sighting = { .kind = SIGHTING_DESTINATION };

	if (event->facts.held[FACT_SERVER] != HELD_PRESENT ||
	    (has_number(event, FACT_PROTOCOL, PROTOCOL_UDP) && (!port || port == HIGHEST_PORT)))
		return (struct sighting){ 0 };

	const struct net_address server = { event->facts.number[FACT_SERVER],
					    event->facts.number[FACT_SERVER_LOW] };
	const char *address = arena_printf(arena, "%s:%u", net_address_text(server, arena), port);

	for (size_t at = 0, len; names->presence == VALUE_PRESENT && at < names->text.len; at += len + 1) {
		len = strnlen(names->text.data + at, names->text.len - at);
		if (!len || at + len == names->text.len)
			continue;

		const char *name = arena_printf(arena, "%.*s:%u", (int)len, names->text.data + at, port);

		sighting.name = sighting.name ?: name;
		VEC_PUSH(arena, &sighting.keys, destination_key(name, arena));
	}
	if (sighting.name) {
		sighting.alias = destination_key(address, arena);
		return sighting;
	}
	sighting.name = address;
	VEC_PUSH(arena, &sighting.keys, destination_key(address, arena));
	return sighting;
}

static bool is_of_process(const char *folder)
{
	const char *name = path_within(folder, "/proc") ? folder + strlen("/proc") : "";

	return name[0] == '/' && name[1] >= '0' && name[1] <= '9';
}

static struct sighting folder_of(const struct event *event, const char *workspace, struct arena *arena)
{
	const char *folder = text_of(&event->texts[TEXT_DIRECTORY], arena);

	if (!folder || *folder != '/' || path_within(folder, TMP_ROOT) ||
	    (workspace && path_within(folder, workspace)))
		return (struct sighting){ 0 };

	struct sighting sighting = {
		.kind = has_number(event, FACT_OPEN_WRITE, true) ? SIGHTING_OUTPUT_FOLDER : SIGHTING_FOLDER,
		.name = is_of_process(folder) ? "/proc" : folder,
	};

	VEC_PUSH(arena, &sighting.keys, str_of(sighting.name));
	return sighting;
}

/* As the tracepoint backend sees what a profile refuses. */
static bool is_refused_open(const struct event *event)
{
	return event->kind >= EVENT_CALL && has_number(event, FACT_ERRNO, EACCES) &&
	       call_shape_of(event->kind).flags & CALL_OPENS;
}

struct sighting sighting_of(const struct event *event, const char *workspace, struct arena *arena)
{
	if (event->kind == EVENT_EXEC)
		return program_of(event, workspace, arena);
	if (event->kind == EVENT_CONNECT)
		return destination_of(event, arena);
	if (EVENT_BIT(event->kind) & EVENTS_OPEN || is_refused_open(event))
		return folder_of(event, workspace, arena);
	return (struct sighting){ 0 };
}
