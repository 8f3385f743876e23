#include "container/spec.h"

#include "container/texts.h"

static bool has_word(const json_t *array, const char *word)
{
	for (size_t i = 0; i < json_array_size(array); i++)
		if (strcmp(json_string_value(json_array_get(array, i)) ?: "", word) == 0)
			return true;
	return false;
}

static const char *propagation_of(const json_t *options)
{
	static const char *const words[] = { "private", "rprivate", "shared", "rshared", "slave", "rslave" };

	for (size_t i = 0; i < ARRAY_SIZE(words); i++)
		if (has_word(options, words[i]))
			return words[i];
	return "";
}

static const char *path_from(struct container *container, const char *folder, const char *path)
{
	return !*path || *path == '/' ? path : arena_printf(&container->arena, "%s/%s", folder, path);
}

static void add_mount(struct container *container, const json_t *entry, const char *folder)
{
	const json_t *options = json_object_get(entry, "options");
	struct container_mount mount = {
		.is_writable = !has_word(options, "ro") && !has_word(options, "rro"),
		.propagation = propagation_of(options),
	};

	mount.mode = mount.is_writable ? "rw" : "ro";
	if (has_word(options, "bind") || has_word(options, "rbind") ||
	    strcmp(json_text_at(entry, "type"), "bind") == 0)
		keep_text(container, &mount.source,
			  path_from(container, folder, json_text_at(entry, "source")));
	keep_text(container, &mount.destination,
		  path_from(container, "", json_text_at(entry, "destination")));
	if (mount.destination)
		VEC_PUSH(&container->arena, &container->mounts, mount);
}

/* A bundle has no such flag. Each engine gives a privileged container these three together. */
static bool is_privileged(const struct container *container, const json_t *spec)
{
	const json_t *capabilities = json_object_get(json_object_get(spec, "process"), "capabilities");

	VEC_EACH(mount, &container->mounts)
		if (strcmp(mount->destination, "/sys") == 0 && !mount->is_writable)
			return false;
	return has_word(json_object_get(capabilities, "bounding"), "CAP_SYS_ADMIN") &&
	       !json_array_size(json_object_get(json_object_get(spec, "linux"), "maskedPaths"));
}

static void take_pause(struct container *container)
{
	container->is_pause = true;
	container->name = PAUSE_NAME;
	keep_text(container, &container->pod_sandbox_id, container->id);
	container->knowledge = KNOWS_ALL;
}

/* containerd writes these after those that it lets through from the pod. */
static void take_cri(struct container *container, const json_t *notes)
{
	const char *type = json_text_at(notes, "io.kubernetes.cri.container-type");

	keep_text(container, &container->pod, json_text_at(notes, "io.kubernetes.cri.sandbox-name"));
	keep_text(container, &container->pod_namespace,
		  json_text_at(notes, "io.kubernetes.cri.sandbox-namespace"));
	keep_text(container, &container->pod_uid, json_text_at(notes, "io.kubernetes.cri.sandbox-uid"));
	if (strcmp(type, "sandbox") == 0) {
		take_pause(container);
		return;
	}
	keep_text(container, &container->pod_sandbox_id, json_text_at(notes, "io.kubernetes.cri.sandbox-id"));
	keep_text(container, &container->name, json_text_at(notes, "io.kubernetes.cri.container-name"));
	keep_text(container, &container->image, json_text_at(notes, "io.kubernetes.cri.image-name"));
}

/*
 * CRI-O copies all of a pod's annotations. For a container it then writes the ones read here; for the pause
 * container, only kubelet's labels come later. A pod that lies about its runtime there affects only its
 * pause.
 */
static void take_crio(struct container *container, const json_t *notes)
{
	struct kubelet_name name;

	if (strcmp(json_text_at(notes, "io.kubernetes.cri-o.ContainerType"), "container") != 0) {
		name = (struct kubelet_name){ NULL, json_text_at(notes, LABEL_POD),
					      json_text_at(notes, LABEL_NAMESPACE),
					      json_text_at(notes, LABEL_POD_UID) };
		keep_kubelet_name(container, &name);
		keep_runtime(container, json_text_at(notes, "io.kubernetes.cri-o.RuntimeHandler"));
		take_pause(container);
	} else if (kubelet_name_parse(&container->arena, json_text_at(notes, "io.kubernetes.cri-o.Name"),
				      notes, &name)) {
		keep_kubelet_name(container, &name);
		keep_text(container, &container->pod_sandbox_id,
			  json_text_at(notes, "io.kubernetes.cri-o.SandboxID"));
		keep_text(container, &container->image, json_text_at(notes, "io.kubernetes.cri-o.ImageName"));
		keep_image_reference(container, json_text_at(notes, "io.kubernetes.cri-o.ImageRef"));
	}
}

/* By the name of its cgroup: under Podman an image can set the annotation that names the manager. */
static bool is_crio(const struct container *container, const json_t *spec)
{
	const char *path = json_text_at(json_object_get(spec, "linux"), "cgroupsPath");
	const size_t len = strlen(path), tail = strlen("crio-") + CONTAINER_ID_DIGITS;

	return len >= tail && strncmp(path + len - tail, "crio", 4) == 0 &&
	       strcmp(path + len - CONTAINER_ID_DIGITS, container->id) == 0;
}

static void take_names(struct container *container, const json_t *spec, enum bundle_place place)
{
	const json_t *notes = json_object_get(spec, "annotations");

	container->knowledge = KNOWS_BUNDLE;
	if (place == PLACE_DOCKER) {
		container->engine = ENGINE_DOCKER;
	} else if (place == PLACE_STORAGE && is_crio(container, spec)) {
		container->engine = ENGINE_CRIO;
		take_crio(container, notes);
	} else if (place == PLACE_STORAGE) {
		container->engine = ENGINE_PODMAN;
		container->knowledge = KNOWS_ALL;
	} else if (place == PLACE_CRI && *json_text_at(notes, "io.kubernetes.cri.container-type")) {
		container->engine = ENGINE_CONTAINERD;
		take_cri(container, notes);
	} else {
		container->engine = ENGINE_CONTAINERD;
		container->knowledge = KNOWS_ALL;
		keep_text(container, &container->name, json_text_at(notes, "nerdctl/name"));
	}
}

/* The last one counts. */
static const char *search_path_of(const json_t *environment)
{
	for (size_t i = json_array_size(environment); i--;) {
		const char *variable = json_string_value(json_array_get(environment, i)) ?: "";

		if (str_starts(str_of(variable), str_of("PATH=")))
			return variable + strlen("PATH=");
	}
	return "";
}

void spec_describe(struct container *container, const json_t *spec, enum bundle_place place,
		   const char *folder)
{
	const json_t *process = json_object_get(spec, "process"), *mounts = json_object_get(spec, "mounts");

	keep_text(container, &container->root,
		  path_from(container, folder, json_text_at(json_object_get(spec, "root"), "path")));
	keep_text(container, &container->folder, json_text_at(process, "cwd"));
	keep_text(container, &container->search_path, search_path_of(json_object_get(process, "env")));
	container->uid = number_at(json_object_get(process, "user"), "uid");
	for (size_t i = 0; i < json_array_size(mounts); i++)
		add_mount(container, json_array_get(mounts, i), folder);
	container->is_privileged = is_privileged(container, spec);
	take_names(container, spec, place);
}
