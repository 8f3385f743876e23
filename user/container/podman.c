#include "container/podman.h"

#include "container/databases.h"
#include "container/host_files.h"
#include "container/texts.h"

enum {
	DATABASE_BYTES_MOST = 128 << 20,
	DATABASE_TRIES = 3, /* another container's record may be written meanwhile */
	SQLITE_JSON_COLUMN = 3,
};

static bool take_listed(struct container *container, int host_root, const char *path)
{
	json_auto_t *list = host_json(host_root, path);

	for (size_t i = 0; i < json_array_size(list); i++) {
		const json_t *entry = json_array_get(list, i);

		if (strcmp(json_text_at(entry, "id"), container->id) != 0)
			continue;

		json_auto_t *metadata = host_json_of(str_of(json_text_at(entry, "metadata")));

		keep_text(container, &container->name,
			  json_string_value(json_array_get(json_object_get(entry, "names"), 0)));
		keep_text(container, &container->image, json_text_at(metadata, "image-name"));
		keep_image_reference(container, json_text_at(entry, "image"));
		return true;
	}
	return false;
}

bool podman_take_database(struct container *container, struct str file)
{
	AUTO(buf_free) struct buf text = { 0 };

	if (!bolt_find(file, (const char *[]){ "ctr", container->id, "config", NULL }, &text))
		sqlite_find(file, "ContainerConfig", container->id, SQLITE_JSON_COLUMN, &text);

	json_auto_t *config = host_json_of(buf_str(&text));

	if (strcmp(json_text_at(config, "id"), container->id) != 0)
		return false;
	keep_text(container, &container->name, json_text_at(config, "name"));
	keep_text(container, &container->image, json_text_at(config, "rootfsImageName"));
	keep_image_reference(container, json_text_at(config, "rootfsImageID"));
	keep_labels(container, &container->labels, json_object_get(config, "labels"));
	keep_runtime(container, json_text_at(config, "runtime"));
	return true;
}

static bool take_database(struct container *container, int host_root, const char *folder)
{
	AUTO(arena_free) struct arena arena = { 0 };
	const char *const paths[] = {
		arena_printf(&arena, "%s/../db.sql", folder),
		arena_printf(&arena, "%s/../libpod/bolt_state.db", folder),
		/* With a transient store. */
		"/run/containers/storage/db.sql",
		"/run/libpod/bolt_state.db",
	};

	for (size_t i = 0; i < DATABASE_TRIES * ARRAY_SIZE(paths); i++) {
		AUTO(buf_free) struct buf file = { 0 };

		if (host_read(host_root, paths[i % ARRAY_SIZE(paths)], DATABASE_BYTES_MOST, &file) == 0 &&
		    podman_take_database(container, buf_str(&file)))
			return true;
	}
	return false;
}

void podman_describe(struct container *container, int host_root, const char *folder)
{
	struct arena *arena = &container->arena;

	container->lacks_labels = !take_database(container, host_root, folder);
	if (container->lacks_labels &&
	    !take_listed(container, host_root, arena_printf(arena, "%s/containers.json", folder)))
		take_listed(container, host_root, arena_printf(arena, "%s/volatile-containers.json", folder));
}
