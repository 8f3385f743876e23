#include "policy/extra.h"

#include "base/buf.h"

static const struct {
	const char *flag, *key;
	enum path_list_kind list;
} kinds[EXTRA_KINDS] = {
	[EXTRA_READ] = { "--read", "files.read", PATHS_READ },
	[EXTRA_WRITE] = { "--write", "files.write", PATHS_WRITE },
	[EXTRA_NET] = { "--net", "network.allow", PATH_LISTS },
	[EXTRA_LISTEN] = { "--listen", "network.listen", PATH_LISTS },
	[EXTRA_SOCKET] = { "--net", "network.sockets", PATHS_SOCKETS },
};

const char *extra_flag(enum extra_kind kind)
{
	return kinds[kind].flag;
}

const char *extra_key(enum extra_kind kind)
{
	return kinds[kind].key;
}

enum path_list_kind extra_list(enum extra_kind kind)
{
	return kinds[kind].list;
}

struct profile_flag extra_item(struct extra extra, struct arena *arena)
{
	AUTO(buf_free) struct buf text = { 0 };
	const bool is_path = extra_list(extra.kind) != PATH_LISTS && *extra.text == '/';

	for (const char *at = extra.text; *at; at++) {
		if (is_path && strchr("*?[]\\${, ", *at))
			buf_add_char(&text, '\\');
		buf_add_char(&text, *at);
	}
	return (struct profile_flag){ extra_flag(extra.kind), extra_key(extra.kind),
				      arena_str(arena, buf_str(&text)).data };
}
