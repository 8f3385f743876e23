#include "container/podman.h"

#include "container/host_files.h"
#include "container/texts.h"

static bool take_listed(struct container *container, int host_root, const char *path)
{
	json_auto_t *list = host_json(host_root, path);

	for (size_t i = 0; i < json_array_size(list); i++) {
		const json_t *entry = json_array_get(list, i);

		if (strcmp(text_at(entry, "id"), container->id) != 0)
			continue;

		json_auto_t *metadata = host_json_of(str_of(text_at(entry, "metadata")));

		keep_text(container, &container->name,
			  json_string_value(json_array_get(json_object_get(entry, "names"), 0)));
		keep_text(container, &container->image, text_at(metadata, "image-name"));
		keep_image_reference(container, text_at(entry, "image"));
		return true;
	}
	return false;
}

void podman_describe(struct container *container, int host_root, const char *folder)
{
	struct arena *arena = &container->arena;

	if (!take_listed(container, host_root, arena_printf(arena, "%s/containers.json", folder)))
		take_listed(container, host_root, arena_printf(arena, "%s/volatile-containers.json", folder));
}
