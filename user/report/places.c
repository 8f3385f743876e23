#include "report/places.h"

#include "kernel/network_setting.h"
#include "report/clip.h"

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
	if (!event_has(event, FACT_SERVER))
		return tree_child(destinations, twig, socket_name(event));

	const struct net_address address = { event->facts.number[FACT_SERVER],
					     event->facts.number[FACT_SERVER_LOW] };
	const char *port = arena_printf(&arena, ":%u%s", (uint16_t)event_number(event, FACT_SERVER_PORT),
					event_number(event, FACT_PROTOCOL) == PROTOCOL_UDP ? "/udp" : "");

	if (name.len && (!recorded->of_network || recorded->refusal == NET_REFUSED_ADDRESS))
		twig = tree_child(destinations, twig,
				  str_of(arena_printf(&arena, "%.*s%s", (int)name.len, name.data, port)));
	return tree_child(destinations, twig,
			  str_of(arena_printf(&arena, "%s%s", net_address_text(address, &arena), port)));
}
