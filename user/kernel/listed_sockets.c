#include "kernel/listed_sockets.h"

#include "base/mountinfo.h"
#include "bpf/baseline_abi.h"
#include "compile/automaton.h"
#include "compile/language.h"

#include <errno.h>
#include <fcntl.h>
#include <libgen.h>
#include <sys/stat.h>

enum {
	EFFORT = 100000000,
	MINOR_BITS = 20, /* in the kernel's own numbering of devices */
};

static const struct pattern *text_pattern(struct languages *languages, enum op op, struct str text)
{
	return language_of(languages, op, false, &(struct constant){ .value = value_of_str(text) }, 1);
}

static const struct pattern *followed(struct arena *arena, const struct pattern *first,
				      const struct pattern *second)
{
	struct pattern *both = NEW(arena, struct pattern);

	both->kind = PATTERN_SEQUENCE;
	VEC_PUSH(arena, &both->parts, first);
	VEC_PUSH(arena, &both->parts, second);
	return both;
}

/* Many servers bind the whole of sun_path, so that their name is filled up with NULs. */
static const struct pattern *abstract_pattern(struct languages *languages, const struct path_entry *entry)
{
	struct pattern *filling = NEW(languages->arena, struct pattern);

	*filling = (struct pattern){ .kind = PATTERN_REPEAT, .most = PATTERN_UNBOUNDED };
	VEC_PUSH(languages->arena, &filling->parts, text_pattern(languages, OP_EQ, (struct str){ "", 1 }));
	return followed(languages->arena,
			text_pattern(languages, entry->is_glob ? OP_GLOB : OP_EQ, str_of(entry->path)),
			filling);
}

/* The mount that holds the path, or as much of it as exists. NULL if the list has none. */
static const struct mount_entry *mount_holding(int root, const mount_list *mounts, const char *path,
					       struct arena *arena)
{
	char *known = arena_printf(arena, "%s", path);
	struct statx status = { 0 };

	/* A container's volume may have a server that never answers. */
	VEC_EACH(mount, mounts)
		if (root != AT_FDCWD && mount_has_server(mount) && path_within(path, mount->point))
			return NULL;
	while (statx(root, known + (root != AT_FDCWD), AT_NO_AUTOMOUNT | AT_EMPTY_PATH, STATX_MNT_ID,
		     &status) < 0 &&
	       known[1])
		known = dirname(known);
	VEC_EACH(mount, mounts)
		if (mount->id == status.stx_mnt_id && path_within(path, mount->point))
			return mount;
	return NULL;
}

static const struct pattern *device_pattern(struct languages *languages, const struct path_entry *entry,
					    const struct mount_entry *mount)
{
	char *colon;
	const unsigned long major = strtoul(mount->device, &colon, 10);
	const struct device_prefix prefix = { .device = (uint32_t)(major << MINOR_BITS |
								   strtoul(colon + 1, NULL, 10)) };
	const struct str root = str_of(mount->root[1] ? mount->root : "");
	const struct str rest = str_of(entry->path + (mount->point[1] ? strlen(mount->point) : 0));

	return followed(languages->arena,
			text_pattern(languages, OP_EQ, (struct str){ (const char *)&prefix, sizeof(prefix) }),
			followed(languages->arena, text_pattern(languages, OP_EQ, root),
				 language_of_tree(languages, rest, entry->is_glob)));
}

static const struct pattern *pattern_of(const struct path_list *list, int root, struct arena *arena)
{
	struct languages languages = { .arena = arena };
	struct pattern *any = NEW(arena, struct pattern);
	mount_list mounts = { 0 };

	/* Without the mounts, a socket is still known by its real path. */
	(void)(root == AT_FDCWD ? mountinfo_read(arena, &mounts)
				: mountinfo_read_below(arena, root, &mounts));
	any->kind = PATTERN_CHOICE;
	VEC_EACH(entry, &list->entries) {
		if (*entry->path == '@') {
			VEC_PUSH(arena, &any->parts, abstract_pattern(&languages, entry));
			continue;
		}

		const struct mount_entry *mount = mount_holding(root, &mounts, entry->path, arena);

		VEC_PUSH(arena, &any->parts,
			 language_of_tree(&languages, str_of(entry->path), entry->is_glob));
		if (mount)
			VEC_PUSH(arena, &any->parts, device_pattern(&languages, entry, mount));
	}
	return any;
}

int listed_sockets_compile_below(const struct path_list *list, int root, struct buf *out,
				 struct diagnostics *diagnostics)
{
	if (!list->entries.count)
		return 0;

	AUTO(arena_free) struct arena arena = { 0 };
	AUTO(blob_free) struct blob blob = blob_new(&arena, sizeof(struct socket_list));
	const struct pattern *pattern = pattern_of(list, root, &arena);
	struct byte_map unchanged;
	int64_t effort = EFFORT;

	for (size_t byte = 0; byte < sizeof(unchanged.to); byte++)
		unchanged.to[byte] = (uint8_t)byte;

	const struct socket_list header = { automaton_build(&blob, &pattern, 1, &unchanged, &effort) };

	if (!header.automaton) {
		diagnose(diagnostics, CODE_ERR_LIMIT, &list->entries.items[0].origin.where,
			 "network.sockets is too long, or its wildcards too intricate; list folders instead");
		return -EINVAL;
	}
	memcpy(blob.bytes.data, &header, sizeof(header));
	buf_add_str(out, buf_str(&blob.bytes));
	return 0;
}

int listed_sockets_compile(const struct path_list *list, struct buf *out, struct diagnostics *diagnostics)
{
	return listed_sockets_compile_below(list, AT_FDCWD, out, diagnostics);
}
