/* The values of container.* and k8s.*. */
#include "base/buf.h"
#include "event/identity.h"

#include <fnmatch.h>

static const struct value missing = { .presence = VALUE_MISSING };
static const struct value unknown = { .presence = VALUE_UNKNOWN };

static struct value label_value(const label_list *labels, const char *key)
{
	const char *text = key ? label_of_key(labels, key) : NULL;

	return text ? value_of_text(text) : missing;
}

static void add_label(struct buf *text, const char *key, const char *value)
{
	buf_printf(text, "%s%s:%s", text->len ? ", " : "", key, value);
}

static struct value slice_value(struct str text, size_t from, size_t to, struct arena *arena)
{
	return value_of_text(arena_str(arena, str_slice(text, MIN(from, to), to)).data);
}

static struct value buf_value(const struct buf *text, struct arena *arena)
{
	return slice_value(buf_str(text), 0, text->len, arena);
}

/* REPOSITORY[:TAG][@DIGEST]. The repository may have a port. */
static struct value image_part(struct value image, enum field_id field, struct arena *arena)
{
	if (image.presence != VALUE_PRESENT || field == FIELD_CONTAINER_IMAGE)
		return image;

	const size_t digest = strcspn(image.text.data, "@");
	size_t tag = digest;

	for (size_t at = digest; at > 0 && image.text.data[at - 1] != '/'; at--)
		tag = image.text.data[at - 1] == ':' ? at - 1 : tag;
	if (field == FIELD_CONTAINER_IMAGE_REPOSITORY)
		return slice_value(image.text, 0, tag, arena);
	if (field == FIELD_CONTAINER_IMAGE_TAG)
		return slice_value(image.text, tag + 1, digest, arena);
	return slice_value(image.text, digest + 1, image.text.len, arena);
}

enum mount_part {
	MOUNT_SOURCE,
	MOUNT_DEST,
	MOUNT_MODE,
	MOUNT_RDWR,
	MOUNT_PROPAGATION,
	MOUNT_WHOLE,
};

struct spelt_mount {
	const char *parts[MOUNT_WHOLE + 1];
};

typedef VEC(struct spelt_mount) spelt_mounts;

static bool is_of_mounts(enum field_id field)
{
	return str_starts(str_of(field_name(field)), str_of("container.mount"));
}

static enum mount_part part_for(enum field_id field)
{
	switch (field) {
	case FIELD_CONTAINER_MOUNT_SOURCE:
		return MOUNT_SOURCE;
	case FIELD_CONTAINER_MOUNT_DEST:
		return MOUNT_DEST;
	case FIELD_CONTAINER_MOUNT_MODE:
		return MOUNT_MODE;
	case FIELD_CONTAINER_MOUNT_RDWR:
		return MOUNT_RDWR;
	case FIELD_CONTAINER_MOUNT_PROPAGATION:
		return MOUNT_PROPAGATION;
	default:
		return MOUNT_WHOLE;
	}
}

/* A mount is found by its index, or by a glob on its source; its source, by a glob on its destination. */
static struct value mount_value(spelt_mounts mounts, const struct field_ref *field, struct arena *arena)
{
	const enum mount_part part = part_for(field->id),
			      key = part == MOUNT_SOURCE ? MOUNT_DEST : MOUNT_SOURCE;
	AUTO(buf_free) struct buf all = { 0 };

	for (size_t i = 0; i < mounts.count; i++) {
		const char *const *parts = mounts.items[i].parts;

		if (field->id == FIELD_CONTAINER_MOUNTS)
			buf_printf(&all, "%s%s", i ? "," : "", parts[MOUNT_WHOLE]);
		else if (field->argument == ARGUMENT_INDEX
				 ? i == field->index
				 : field->key && fnmatch(field->key, parts[key], 0) == 0)
			return value_of_text(parts[part]);
	}
	return field->id == FIELD_CONTAINER_MOUNTS ? buf_value(&all, arena) : missing;
}

static spelt_mounts mounts_of_label(struct str label, struct arena *arena)
{
	spelt_mounts mounts = { 0 };

	for (char *rest = arena_copy(arena, label.data, label.len); rest;) {
		char *entry = strsep(&rest, ",");
		struct spelt_mount mount = { .parts[MOUNT_WHOLE] = arena_str(arena, str_of(entry)).data };

		for (size_t i = 0; i < MOUNT_WHOLE; i++)
			mount.parts[i] = entry ? strsep(&entry, ":") : "";
		VEC_PUSH(arena, &mounts, mount);
	}
	return mounts;
}

/* The label that stands in for a container runtime, or NULL. */
static const char *label_for(enum field_id field)
{
	if (field == FIELD_CONTAINER_PRIVILEGED)
		return "picket.privileged";
	if (is_of_mounts(field))
		return "picket.mounts";
	if (field != FIELD_CONTAINER_IMAGE_ID &&
	    str_starts(str_of(field_name(field)), str_of("container.image")))
		return "picket.image";
	return NULL;
}

bool runtime_gives(enum field_id field)
{
	return label_for(field) || field == FIELD_CONTAINER_IMAGE_ID || field == FIELD_K8S_POD_LABEL ||
	       field == FIELD_K8S_POD_LABELS || field == FIELD_K8S_POD_SANDBOX_ID ||
	       field == FIELD_K8S_POD_FULL_SANDBOX_ID;
}

bool identity_knows(const struct identity *identity, enum field_id field)
{
	if (identity->container)
		return runtime_gives(field);
	return label_value(&identity->labels, label_for(field)).presence == VALUE_PRESENT;
}

static struct value stand_in_value(const struct identity *identity, const struct field_ref *field,
				   struct arena *arena)
{
	struct value label = label_value(&identity->labels, label_for(field->id));

	if (label.presence != VALUE_PRESENT)
		return label;
	if (is_of_mounts(field->id))
		return mount_value(mounts_of_label(label.text, arena), field, arena);
	if (field->id != FIELD_CONTAINER_PRIVILEGED)
		return image_part(label, field->id, arena);
	label.number = str_is(label.text, "true");
	return label;
}

static struct value sandbox_value(const struct identity *identity, const struct field_ref *field,
				  struct arena *arena)
{
	AUTO(buf_free) struct buf text = { 0 };

	switch (field->id) {
	case FIELD_CONTAINER_ID:
	case FIELD_CONTAINER_FULL_ID:
		return value_of_text(identity->id);
	case FIELD_CONTAINER_NAME:
		return value_of_text(identity->name);
	case FIELD_CONTAINER_TYPE:
		return value_of_text("picket");
	case FIELD_CONTAINER_LABEL:
		return label_value(&identity->labels, field->key);
	case FIELD_CONTAINER_LABELS:
		VEC_EACH(label, &identity->labels)
			add_label(&text, label->key, label->value);
		return buf_value(&text, arena);
	case FIELD_K8S_NS_NAME:
		return label_value(&identity->labels, "io.kubernetes.pod.namespace");
	case FIELD_K8S_POD_NAME:
		return label_value(&identity->labels, "io.kubernetes.pod.name");
	case FIELD_K8S_POD_ID:
	case FIELD_K8S_POD_UID:
		return label_value(&identity->labels, "io.kubernetes.pod.uid");
	default:
		return stand_in_value(identity, field, arena);
	}
}

static const char *veiled(const struct identity *identity, const char *key, const char *text,
			  struct arena *arena)
{
	return identity->veil ? identity->veil(identity->masker, &(struct label){ key, text }, arena) : text;
}

/* `key` is NULL unless the text is a label's. */
static struct value said(const struct identity *identity, const char *key, const char *text,
			 struct arena *arena)
{
	if (text)
		return value_of_text(veiled(identity, key, text, arena));
	return identity->container->knowledge == KNOWS_ALL ? missing : unknown;
}

static spelt_mounts mounts_of_container(const struct identity *identity, struct arena *arena)
{
	spelt_mounts mounts = { 0 };

	VEC_EACH(from, &identity->container->mounts) {
		if (!from->source)
			continue;

		const char *source = veiled(identity, NULL, from->source, arena);
		const char *destination = veiled(identity, NULL, from->destination, arena);
		const char *mode = from->mode ?: "", *propagation = from->propagation ?: "";
		const char *writable = from->is_writable ? "true" : "false";

		VEC_PUSH(arena, &mounts,
			 { { source, destination, mode, writable, propagation,
			     arena_printf(arena, "%s:%s:%s:%s:%s", source, destination, mode, writable,
					  propagation) } });
	}
	return mounts;
}

/* The operator's come first, so that no workload's label can hide one of them. */
static struct value labels_value(const struct identity *identity, const struct field_ref *field,
				 struct arena *arena)
{
	const struct container *container = identity->container;
	const bool of_pod = field->id == FIELD_K8S_POD_LABEL || field->id == FIELD_K8S_POD_LABELS;
	const label_list *labels = of_pod ? &container->pod_labels : &container->labels;
	label_list given = identity->labels;
	AUTO(buf_free) struct buf text = { 0 };

	given.count = of_pod ? 0 : given.count - identity->taken_labels;
	if (!of_pod && container->lacks_labels && !(field->key && label_of_key(&given, field->key)))
		return unknown;
	if (field->id == FIELD_CONTAINER_LABEL || field->id == FIELD_K8S_POD_LABEL)
		return label_of_key(&given, field->key)
			       ? label_value(&given, field->key)
			       : said(identity, field->key, label_of_key(labels, field->key), arena);
	if (container->knowledge != KNOWS_ALL)
		return unknown;
	if (of_pod && !container->pod)
		return missing;
	VEC_EACH(label, &given)
		add_label(&text, label->key, label->value);
	VEC_EACH(label, labels)
		if (!label_of_key(&given, label->key))
			add_label(&text, veiled(identity, NULL, label->key, arena),
				  veiled(identity, label->key, label->value, arena));
	return buf_value(&text, arena);
}

static struct value image_value(const struct identity *identity, enum field_id field, struct arena *arena)
{
	const struct container *container = identity->container;
	const struct value part = image_part(said(identity, NULL, container->image, arena), field, arena);

	if (field != FIELD_CONTAINER_IMAGE_DIGEST || part.text.len)
		return part;
	return container->image_digest || container->knowledge != KNOWS_ALL
		       ? said(identity, NULL, container->image_digest, arena)
		       : part;
}

static struct value container_value(const struct identity *identity, const struct field_ref *field,
				    struct arena *arena)
{
	const struct container *container = identity->container;
	const char *sandbox = container->pod_sandbox_id;

	/* Only a bundle tells these, and each bundle has a root. */
	if (!container->root && (is_of_mounts(field->id) || field->id == FIELD_CONTAINER_PRIVILEGED))
		return unknown;
	if (is_of_mounts(field->id))
		return mount_value(mounts_of_container(identity, arena), field, arena);
	switch (field->id) {
	case FIELD_CONTAINER_ID:
		return value_of_text(identity->id);
	case FIELD_CONTAINER_FULL_ID:
		return value_of_text(container->id);
	case FIELD_CONTAINER_NAME:
		return container->name || container->knowledge == KNOWS_ALL ? value_of_text(identity->name)
									    : unknown;
	case FIELD_CONTAINER_TYPE:
		return said(identity, NULL, engine_name(container->engine), arena);
	case FIELD_CONTAINER_PRIVILEGED:
		return (struct value){ .presence = VALUE_PRESENT, .number = container->is_privileged };
	case FIELD_CONTAINER_IMAGE_ID:
		return said(identity, NULL, container->image_id, arena);
	case FIELD_CONTAINER_IMAGE:
	case FIELD_CONTAINER_IMAGE_REPOSITORY:
	case FIELD_CONTAINER_IMAGE_TAG:
	case FIELD_CONTAINER_IMAGE_DIGEST:
		return image_value(identity, field->id, arena);
	case FIELD_CONTAINER_LABEL:
	case FIELD_CONTAINER_LABELS:
	case FIELD_K8S_POD_LABEL:
	case FIELD_K8S_POD_LABELS:
		return labels_value(identity, field, arena);
	case FIELD_K8S_NS_NAME:
		return said(identity, NULL, container->pod_namespace, arena);
	case FIELD_K8S_POD_NAME:
		return said(identity, NULL, container->pod, arena);
	case FIELD_K8S_POD_ID:
	case FIELD_K8S_POD_UID:
		return said(identity, NULL, container->pod_uid, arena);
	case FIELD_K8S_POD_SANDBOX_ID:
		return said(identity, NULL,
			    sandbox ? arena_printf(arena, "%.*s", SANDBOX_ID_DIGITS, sandbox) : NULL, arena);
	case FIELD_K8S_POD_FULL_SANDBOX_ID:
		return said(identity, NULL, sandbox, arena);
	default:
		return missing;
	}
}

struct value identity_value(const struct identity *identity, const struct field_ref *field,
			    struct arena *arena)
{
	const bool names_it = field->id == FIELD_CONTAINER_ID || field->id == FIELD_CONTAINER_FULL_ID ||
			      field->id == FIELD_CONTAINER_NAME;

	if (identity->kind == IDENTITY_HOST)
		return names_it ? value_of_text("host") : missing;
	if (identity->kind == IDENTITY_UNNAMED && (names_it || field->id == FIELD_CONTAINER_START_TS))
		return unknown;
	if (field->id == FIELD_CONTAINER_START_TS)
		return (struct value){ .presence = VALUE_PRESENT, .number = identity->started };
	return identity->container ? container_value(identity, field, arena)
				   : sandbox_value(identity, field, arena);
}
