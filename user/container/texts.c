#include "container/texts.h"

#include "base/escape.h"

uint32_t number_at(const json_t *object, const char *key)
{
	const double number = json_number_value(json_object_get(object, key));

	return number >= 0 && number <= UINT32_MAX ? (uint32_t)number : 0;
}

static const char *valid_copy(struct container *container, const char *text)
{
	AUTO(buf_free) struct buf valid = { 0 };

	buf_add_utf8(&valid, str_of(text));
	return arena_str(&container->arena, buf_str(&valid)).data;
}

void keep_text(struct container *container, const char **place, const char *text)
{
	if (text && *text)
		*place = valid_copy(container, text);
}

void keep_label(struct container *container, label_list *labels, const char *key, const char *value)
{
	VEC_PUSH(&container->arena, labels, { valid_copy(container, key), valid_copy(container, value) });
}

void keep_labels(struct container *container, label_list *labels, json_t *object)
{
	const char *key;
	json_t *value;

	json_object_foreach(object, key, value)
		keep_label(container, labels, key, json_string_value(value) ?: "");
}

void keep_annotation(struct container *container, const char *key, const char *value)
{
	if (str_starts(str_of(key), str_of("picket.dev/")))
		keep_label(container, &container->pod_annotations, key, value);
}

bool is_container_id(const char *text)
{
	return strlen(text) == CONTAINER_ID_DIGITS && strspn(text, "0123456789abcdef") == CONTAINER_ID_DIGITS;
}

void keep_image(struct container *container, const char *image)
{
	const bool is_whole =
		!*image || is_container_id(image) || strpbrk(strrchr(image, '/') ?: image, ":@");

	keep_text(container, &container->image,
		  is_whole ? image : arena_printf(&container->arena, "%s:latest", image));
}

void keep_image_reference(struct container *container, const char *reference)
{
	const char *at = strchr(reference, '@'), *colon = strchr(reference, ':');
	const char *id = colon ? colon + 1 : reference;

	if (at)
		keep_text(container, &container->image_digest, at + 1);
	else if (is_container_id(id))
		keep_text(container, &container->image_id, id);
}

void keep_runtime(struct container *container, const char *name)
{
	static const struct label opaque[] = {
		{ "runsc", "gVisor" },
		{ "gvisor", "gVisor" },
		{ "kata", "Kata" },
		{ "firecracker", "Firecracker" },
	};
	const char *slash = strrchr(name, '/');

	for (name = slash ? slash + 1 : name; *name && !container->opaque_runtime; name += !!*name) {
		const struct str word = { name, strcspn(name, "-_.\n") };

		for (size_t i = 0; i < ARRAY_SIZE(opaque); i++)
			if (str_is(word, opaque[i].key))
				container->opaque_runtime = opaque[i].value;
		name += word.len;
	}
}

bool kubelet_name_parse(struct arena *arena, const char *text, const json_t *labels,
			struct kubelet_name *name)
{
	static const char *const keys[] = { LABEL_CONTAINER, LABEL_POD, LABEL_NAMESPACE, LABEL_POD_UID };
	const char *parts[ARRAY_SIZE(keys)];
	char *rest = arena_copy(arena, text, strlen(text));

	if (strcmp(strsep(&rest, "_"), "k8s") != 0)
		return false;
	for (size_t i = 0; i < ARRAY_SIZE(keys); i++) {
		parts[i] = strsep(&rest, "_");
		if (!rest || (json_object_get(labels, keys[i]) &&
			      strcmp(json_text_at(labels, keys[i]), parts[i]) != 0))
			return false;
	}
	*name = (struct kubelet_name){ parts[0], parts[1], parts[2], parts[3] };
	return true;
}

void keep_kubelet_name(struct container *container, const struct kubelet_name *name)
{
	keep_text(container, &container->name, name->container);
	keep_text(container, &container->pod, name->pod);
	keep_text(container, &container->pod_namespace, name->pod_namespace);
	keep_text(container, &container->pod_uid, name->pod_uid);
}
