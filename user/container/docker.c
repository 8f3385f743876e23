#include "container/docker.h"

#include "container/host_files.h"
#include "container/texts.h"

#include <errno.h>

static int find_entry(const json_t *list, const char *id, json_t **entry)
{
	for (size_t i = 0; id && i < json_array_size(list); i++) {
		*entry = json_array_get(list, i);
		if (strcmp(json_text_at(*entry, "Id"), id) == 0)
			return 0;
	}
	return json_is_array(list) ? -ESRCH : -EBADMSG;
}

/* The others are the aliases of links: /OTHER/ALIAS. */
static const char *own_name(const json_t *names)
{
	for (size_t i = 0; i < json_array_size(names); i++) {
		const char *name = json_string_value(json_array_get(names, i)) ?: "";

		if (strrchr(name, '/') == name)
			return name + 1;
	}
	return "";
}

/* cri-dockerd's. An image can bring any label, but not the container's name, so both must agree. */
static void take_kubelets(struct container *container, const char *text, const json_t *labels)
{
	struct kubelet_name name;

	if (!*json_text_at(labels, LABEL_POD) || !kubelet_name_parse(&container->arena, text, labels, &name))
		return;

	const bool is_pause = strcmp(name.container, PAUSE_NAME) == 0;
	const char *sandbox = is_pause ? container->id : json_text_at(labels, "io.kubernetes.sandbox.id");

	if (!is_container_id(sandbox))
		return;
	keep_kubelet_name(container, &name);
	keep_text(container, &container->pod_sandbox_id, sandbox);
	container->is_pause = is_pause;
}

int docker_take_container(struct container *container, struct str reply)
{
	json_auto_t *list = host_json_of(reply);
	json_t *entry = NULL;
	const int err = find_entry(list, container->id, &entry);

	if (err < 0)
		return err;

	const char *name = own_name(json_object_get(entry, "Names"));

	container->engine = ENGINE_DOCKER;
	keep_text(container, &container->name, name);
	/* Once the tag has moved on, the list has the image's id in its place. */
	if (!container->image)
		keep_image(container, json_text_at(entry, "Image"));
	keep_image_reference(container, json_text_at(entry, "ImageID"));
	keep_labels(container, &container->labels, json_object_get(entry, "Labels"));
	take_kubelets(container, name, json_object_get(entry, "Labels"));
	return 0;
}

int docker_take_pod(struct container *container, struct str reply)
{
	static const char annotation[] = "annotation.";
	json_auto_t *list = host_json_of(reply);
	json_t *entry = NULL, *value;
	const int err = find_entry(list, container->pod_sandbox_id, &entry);
	const char *key;

	if (err < 0)
		return err;
	json_object_foreach(json_object_get(entry, "Labels"), key, value)
	{
		if (str_starts(str_of(key), str_of(annotation)))
			keep_annotation(container, key + strlen(annotation), json_string_value(value) ?: "");
		else
			keep_label(container, &container->pod_labels, key, json_string_value(value) ?: "");
	}
	return 0;
}

static int ask(struct runtime_socket *socket, const char *id, struct container *container,
	       int (*take)(struct container *, struct str))
{
	AUTO(buf_free) struct buf target = { 0 };
	AUTO(buf_free) struct buf reply = { 0 };

	buf_printf(&target, "/containers/json?all=1&filters=%s%s%s", "%7B%22id%22%3A%7B%22", id,
		   "%22%3Atrue%7D%7D");

	int err = runtime_get(socket, target.data, &reply);

	if (err < 0)
		return err;
	err = take(container, buf_str(&reply));
	return err == -EBADMSG ? runtime_failure(socket, err, "answers with something else than a list")
			       : err;
}

int docker_describe(struct runtime_socket *socket, struct container *container)
{
	int err = ask(socket, container->id, container, docker_take_container);

	if (!err && container->pod_sandbox_id)
		err = ask(socket, container->pod_sandbox_id, container, docker_take_pod);
	if (!err)
		container->knowledge = KNOWS_ALL;
	return err;
}

int docker_version(struct runtime_socket *socket, struct buf *version)
{
	AUTO(buf_free) struct buf reply = { 0 };
	const int err = runtime_get(socket, "/version", &reply);
	json_auto_t *said = err ? NULL : host_json_of(buf_str(&reply));

	if (!*json_text_at(said, "Version"))
		return err ?: runtime_failure(socket, -EBADMSG, "answers without a version");
	buf_printf(version, "docker %.64s", json_text_at(said, "Version"));
	return 0;
}
