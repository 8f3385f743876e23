#include "container/cri.h"

#include "container/texts.h"
#include "cri.pb-c.h"

#include <errno.h>

/* containerd names an image by any of its tags, and kubelet as the pod spells it. */
static void keep_asked_image(struct container *container, const char *asked)
{
	const struct str first = { asked, strcspn(asked, "/") };
	const bool has_slash = asked[first.len];
	const bool has_registry =
		has_slash && (strcspn(asked, ".:") < first.len || str_is(first, "localhost"));

	keep_image(container, arena_printf(&container->arena, "%s%s%s", has_registry ? "" : "docker.io/",
					   has_slash ? "" : "library/", asked));
}

static void take_container(struct container *container, const Cri__Container *said)
{
	keep_text(container, &container->pod_sandbox_id, said->pod_sandbox_id);
	keep_text(container, &container->name, said->metadata ? said->metadata->name : NULL);
	if (said->image && *said->image->user_specified_image && container->engine == ENGINE_CONTAINERD)
		keep_asked_image(container, said->image->user_specified_image);
	else if (said->image && !container->image)
		keep_text(container, &container->image, said->image->image);
	keep_image_reference(container, said->image_ref);
	keep_image_reference(container, said->image_id);
	for (size_t i = 0; i < said->n_labels; i++)
		keep_label(container, &container->labels, said->labels[i]->key, said->labels[i]->value);
}

static void take_pod(struct container *container, const Cri__Pod *said)
{
	if (said->metadata) {
		keep_text(container, &container->pod, said->metadata->name);
		keep_text(container, &container->pod_namespace, said->metadata->pod_namespace);
		keep_text(container, &container->pod_uid, said->metadata->uid);
	}
	for (size_t i = 0; i < said->n_labels; i++)
		keep_label(container, &container->pod_labels, said->labels[i]->key, said->labels[i]->value);
	for (size_t i = 0; i < said->n_annotations; i++)
		keep_annotation(container, said->annotations[i]->key, said->annotations[i]->value);
	keep_runtime(container, said->runtime_handler);
}

int cri_take_container(struct container *container, struct str reply)
{
	Cri__Containers *list = cri__containers__unpack(NULL, reply.len, (const uint8_t *)reply.data);
	int err = list ? -ESRCH : -EBADMSG;

	for (size_t i = 0; err == -ESRCH && i < list->n_items; i++) {
		if (strcmp(list->items[i]->id, container->id) == 0 && *list->items[i]->pod_sandbox_id) {
			take_container(container, list->items[i]);
			err = 0;
		}
	}
	cri__containers__free_unpacked(list, NULL);
	return err;
}

int cri_take_pod(struct container *container, struct str reply)
{
	Cri__Pods *list = cri__pods__unpack(NULL, reply.len, (const uint8_t *)reply.data);
	int err = list ? -ESRCH : -EBADMSG;

	for (size_t i = 0; err == -ESRCH && container->pod_sandbox_id && i < list->n_items; i++) {
		if (strcmp(list->items[i]->id, container->pod_sandbox_id) == 0) {
			take_pod(container, list->items[i]);
			err = 0;
		}
	}
	cri__pods__free_unpacked(list, NULL);
	return err;
}

static int malformed(struct runtime_socket *socket)
{
	return runtime_failure(socket, -EBADMSG, "answers with a malformed message");
}

static int ask(struct runtime_socket *socket, const char *method, const char *id, struct container *container,
	       int (*take)(struct container *, struct str))
{
	AUTO(arena_free) struct arena arena = { 0 };
	AUTO(buf_free) struct buf reply = { 0 };
	Cri__Filter filter = CRI__FILTER__INIT;
	Cri__Query query = CRI__QUERY__INIT;

	filter.id = (char *)id;
	query.filter = &filter;

	uint8_t *request = NEW_ARRAY(&arena, uint8_t, cri__query__get_packed_size(&query));
	const size_t len = cri__query__pack(&query, request);
	int err = runtime_call(socket, method, (struct str){ (const char *)request, len }, &reply);

	if (err < 0)
		return err;
	err = take(container, buf_str(&reply));
	return err == -EBADMSG ? malformed(socket) : err;
}

int cri_version(struct runtime_socket *socket, struct buf *version)
{
	AUTO(buf_free) struct buf reply = { 0 };
	const int err = runtime_call(socket, "Version", str_of(""), &reply);
	Cri__Version *said =
		err ? NULL : cri__version__unpack(NULL, reply.len, (const uint8_t *)buf_str(&reply).data);

	if (!said)
		return err ?: malformed(socket);
	buf_printf(version, "%.64s %.64s", said->runtime_name, said->runtime_version);
	cri__version__free_unpacked(said, NULL);
	return 0;
}

static int learn_engine(struct runtime_socket *socket, struct container *container)
{
	AUTO(buf_free) struct buf version = { 0 };
	const int err = cri_version(socket, &version);

	for (enum container_engine engine = ENGINE_UNKNOWN + 1; engine < ENGINE_COUNT; engine++)
		if (str_starts(buf_str(&version), str_of(engine_name(engine))))
			container->engine = engine;
	return err;
}

int cri_describe(struct runtime_socket *socket, struct container *container)
{
	int err = container->engine ? 0 : learn_engine(socket, container);

	if (!err)
		err = ask(socket, "ListContainers", container->id, container, cri_take_container);
	if (!err)
		err = ask(socket, "ListPodSandbox", container->pod_sandbox_id, container, cri_take_pod);
	if (!err)
		container->knowledge = KNOWS_ALL;
	return err;
}
