#include "container/bundle.h"

#include "container/host_files.h"
#include "container/own_files.h"
#include "container/podman.h"
#include "container/spec.h"
#include "container/texts.h"
#include "sandbox/folder.h"

#include <limits.h>

/* The shim's program, and the one that runc's shim runs. */
static void take_runtime(struct container *container, int host_root, const char *folder)
{
	static const char *const files[] = { "shim-binary-path", "runtime" };
	struct arena *arena = &container->arena;
	json_auto_t *options = host_json(host_root, arena_printf(arena, "%s/options.json", folder));

	for (size_t i = 0; i < ARRAY_SIZE(files); i++) {
		AUTO(buf_free) struct buf text = { 0 };

		if (host_read(host_root, arena_printf(arena, "%s/%s", folder, files[i]), PATH_MAX, &text) ==
		    0)
			keep_runtime(container, buf_str(&text).data);
	}
	keep_runtime(container, json_text_at(options, "binary_name"));
}

/* Docker's bundle names nothing. Its own record lies beside the file that it mounts at /etc/hostname. */
static void take_docker_record(struct container *container, int host_root)
{
	const char *tail = arena_printf(&container->arena, "/containers/%s/hostname", container->id);

	VEC_EACH(mount, &container->mounts) {
		const char *found = mount->source ? strstr(mount->source, tail) : NULL;

		if (!found || strcmp(found, tail) != 0)
			continue;

		json_auto_t *record = host_json(
			host_root, arena_printf(&container->arena, "%.*s/containers/%s/config.v2.json",
						(int)(found - mount->source), mount->source, container->id));
		const char *name = json_text_at(record, "Name");

		keep_text(container, &container->name, name + (*name == '/'));
		keep_image(container, json_text_at(json_object_get(record, "Config"), "Image"));
		keep_image_reference(container, json_text_at(record, "Image"));
		return;
	}
}

static bool read_bundle(struct container *container, int host_root, const char *folder,
			enum bundle_place place)
{
	AUTO(arena_free) struct arena arena = { 0 };
	json_auto_t *spec = host_json(host_root, arena_printf(&arena, "%s/config.json", folder));

	if (!json_is_object(spec))
		return false;
	spec_describe(container, spec, place, folder);
	if (place != PLACE_STORAGE)
		take_runtime(container, host_root, folder);
	if (place == PLACE_DOCKER)
		take_docker_record(container, host_root);
	if (!container->is_pause)
		own_files_read(container, host_root);
	return true;
}

/* With remapped users, Docker adds their ids to its namespace. */
static enum bundle_place place_of_namespace(const char *name, enum bundle_place otherwise)
{
	if (strcmp(name, "moby") == 0 || str_starts(str_of(name), str_of("moby-")))
		return PLACE_DOCKER;
	return strcmp(name, "k8s.io") == 0 ? PLACE_CRI : otherwise;
}

static bool search(struct container *container, int host_root, const char *folder)
{
	AUTO(arena_free) struct arena arena = { 0 };
	AUTO(close_fd) int top = host_open(host_root, folder, 0);
	const char *id = container->id;

	if (top < 0)
		return false;
	if (read_bundle(container, host_root, arena_printf(&arena, "%s/%s/userdata", folder, id),
			PLACE_STORAGE)) {
		if (container->engine == ENGINE_PODMAN)
			podman_describe(container, host_root, folder);
		return true;
	}
	if (read_bundle(container, host_root, arena_printf(&arena, "%s/%s", folder, id),
			place_of_namespace(basename(folder), PLACE_CRI)))
		return true;

	AUTO(folder_close) DIR *list = folder_list(top, ".");

	for (const char *name; (name = folder_next(list, DT_DIR));)
		if (strlen(name) != CONTAINER_ID_DIGITS &&
		    read_bundle(container, host_root, arena_printf(&arena, "%s/%s/%s", folder, name, id),
				place_of_namespace(name, PLACE_CONTAINERD)))
			return true;
	return false;
}

struct container *bundle_describe(int host_root, const struct finder_settings *settings, const char *id)
{
	struct container *container = container_new(id);

	VEC_EACH(folder, &settings->bundle_folders)
		if (search(container, host_root, *folder))
			break;
	return container;
}
