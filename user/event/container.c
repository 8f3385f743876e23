#include "event/container.h"

const char *engine_name(enum container_engine engine)
{
	static const char *const names[ENGINE_COUNT] = {
		[ENGINE_CONTAINERD] = "containerd",
		[ENGINE_CRIO] = "cri-o",
		[ENGINE_DOCKER] = "docker",
		[ENGINE_PODMAN] = "podman",
	};

	return names[engine];
}

struct container *container_new(const char *id)
{
	struct container *container = must_realloc(NULL, 1, sizeof(*container));
	const struct str empty = str_of("");

	*container =
		(struct container){ .passwd = empty, .group = empty, .resolv_conf = empty, .hosts = empty };
	memcpy(container->id, id, strnlen(id, CONTAINER_ID_DIGITS));
	return container;
}

const char *label_of_key(const label_list *labels, const char *key)
{
	VEC_EACH(label, labels)
		if (strcmp(label->key, key) == 0)
			return label->value;
	return NULL;
}

void container_free(struct container **container)
{
	if (*container)
		arena_free(&(*container)->arena);
	free(*container);
	*container = NULL;
}
