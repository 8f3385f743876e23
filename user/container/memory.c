#include "container/memory.h"

#include "base/json.h"
#include "container/host_files.h"
#include "container/texts.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <sys/stat.h>

enum {
	MEMORY_VERSION = 1,
};

enum member_kind {
	MEMBER_TEXT,
	MEMBER_FILE,
	MEMBER_FLAG,
	MEMBER_LABELS,
};

#define MEMBER(name, kind) { #name, offsetof(struct container, name), MEMBER_##kind }

/* The names are those in the files. */
static const struct member {
	const char *name;
	size_t offset;
	enum member_kind kind;
} members[] = {
	MEMBER(opaque_runtime, TEXT),
	MEMBER(name, TEXT),
	MEMBER(image, TEXT),
	MEMBER(image_id, TEXT),
	MEMBER(image_digest, TEXT),
	MEMBER(labels, LABELS),
	MEMBER(lacks_labels, FLAG),
	MEMBER(is_privileged, FLAG),
	MEMBER(root, TEXT),
	MEMBER(folder, TEXT),
	MEMBER(search_path, TEXT),
	MEMBER(pod, TEXT),
	MEMBER(pod_namespace, TEXT),
	MEMBER(pod_uid, TEXT),
	MEMBER(pod_sandbox_id, TEXT),
	MEMBER(pod_labels, LABELS),
	MEMBER(pod_annotations, LABELS),
	MEMBER(is_pause, FLAG),
	MEMBER(passwd, FILE),
	MEMBER(group, FILE),
	MEMBER(resolv_conf, FILE),
	MEMBER(hosts, FILE),
};

static json_t *encode_labels(const label_list *labels)
{
	json_t *object = json_object();

	VEC_EACH(label, labels)
		json_object_set_new(object, label->key, json_of_text(label->value));
	return object;
}

static json_t *encode_member(const struct container *container, const struct member *member)
{
	const void *place = (const char *)container + member->offset;

	switch (member->kind) {
	case MEMBER_TEXT:
		return json_of_text(*(const char *const *)place);
	case MEMBER_FILE:
		return json_of_str(*(const struct str *)place);
	case MEMBER_FLAG:
		return json_boolean(*(const bool *)place);
	default:
		return encode_labels(place);
	}
}

static json_t *memory_encode(const struct container *container)
{
	json_t *mounts = json_array();
	json_t *encoded =
		json_pack("{si ss si ss? sI so}", "version", MEMORY_VERSION, "id", container->id, "knowledge",
			  (int)container->knowledge, "engine", engine_name(container->engine), "uid",
			  (json_int_t)container->uid, "mounts", mounts);

	VEC_EACH(mount, &container->mounts)
		json_array_append_new(mounts,
				      json_pack("{ss? ss ss? ss? sb}", "source", mount->source, "destination",
						mount->destination, "mode", mount->mode, "propagation",
						mount->propagation, "is_writable", mount->is_writable));
	for (size_t i = 0; i < ARRAY_SIZE(members); i++)
		json_object_set_new(encoded, members[i].name, encode_member(container, &members[i]));
	return encoded;
}

static void decode_member(struct container *container, const struct member *member, json_t *value)
{
	void *place = (char *)container + member->offset;
	const struct str text = { json_string_value(value) ?: "", json_string_length(value) };

	if (member->kind == MEMBER_TEXT)
		keep_text(container, (const char **)place, text.data);
	else if (member->kind == MEMBER_FILE)
		*(struct str *)place = arena_str(&container->arena, text);
	else if (member->kind == MEMBER_FLAG)
		*(bool *)place = json_is_true(value);
	else
		keep_labels(container, place, value);
}

static void decode_mount(struct container *container, const json_t *entry)
{
	struct container_mount mount = {
		.destination = "/",
		.mode = "",
		.propagation = "",
		.is_writable = json_is_true(json_object_get(entry, "is_writable")),
	};

	keep_text(container, &mount.source, json_text_at(entry, "source"));
	keep_text(container, &mount.destination, json_text_at(entry, "destination"));
	keep_text(container, &mount.mode, json_text_at(entry, "mode"));
	keep_text(container, &mount.propagation, json_text_at(entry, "propagation"));
	VEC_PUSH(&container->arena, &container->mounts, mount);
}

struct container *memory_decode(json_t *encoded)
{
	const json_t *mounts = json_object_get(encoded, "mounts");

	if (number_at(encoded, "version") != MEMORY_VERSION || number_at(encoded, "knowledge") > KNOWS_ALL)
		return NULL;

	struct container *container = container_new(json_text_at(encoded, "id"));

	container->knowledge = number_at(encoded, "knowledge");
	container->uid = number_at(encoded, "uid");
	for (enum container_engine engine = ENGINE_UNKNOWN + 1; engine < ENGINE_COUNT; engine++)
		if (strcmp(engine_name(engine), json_text_at(encoded, "engine")) == 0)
			container->engine = engine;
	for (size_t i = 0; i < json_array_size(mounts); i++)
		decode_mount(container, json_array_get(mounts, i));
	for (size_t i = 0; i < ARRAY_SIZE(members); i++)
		decode_member(container, &members[i], json_object_get(encoded, members[i].name));
	return container;
}

struct container *container_copy(const struct container *container)
{
	json_auto_t *encoded = memory_encode(container);

	return memory_decode(encoded);
}

int memory_open(const char *path)
{
	if (mkdir(path, 0700) < 0 && errno != EEXIST)
		return -errno;

	const int folder = open(path, O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);

	return folder < 0 ? -errno : folder;
}

struct container *memory_recall(int folder, const char *id)
{
	json_auto_t *encoded = folder < 0 ? NULL : host_json(folder, id);

	return strcmp(json_text_at(encoded, "id"), id) == 0 ? memory_decode(encoded) : NULL;
}

/* Nothing is synced: no container outlasts the machine. */
int memory_keep(int folder, const struct container *container)
{
	static const char draft[] = "draft";
	AUTO(buf_free) struct buf text = { 0 };

	if (folder < 0)
		return 0;

	AUTO(close_fd)
	int fd = openat(folder, draft, O_WRONLY | O_CREAT | O_TRUNC | O_NOFOLLOW | O_CLOEXEC, 0600);

	if (fd < 0)
		return -errno;
	buf_add_json_line(&text, memory_encode(container));

	const int err = write_all(fd, buf_str(&text));

	return err ?: renameat(folder, draft, folder, container->id) < 0 ? -errno : 0;
}

void memory_forget(int folder, const char *id)
{
	if (folder >= 0)
		unlinkat(folder, id, 0);
}
