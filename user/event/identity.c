#include "event/identity.h"

#include "base/buf.h"

#include <errno.h>
#include <fnmatch.h>
#include <grp.h>
#include <inttypes.h>
#include <pwd.h>
#include <stdio.h>
#include <sys/random.h>
#include <time.h>

/* The place of the first account whose id is not less. */
static size_t place_of(const struct identity *identity, enum account_part part, int64_t id)
{
	size_t low = 0;
	size_t high = identity->accounts[part].count;

	while (low < high) {
		const size_t middle = (low + high) / 2;

		if (identity->accounts[part].items[middle].id < id)
			low = middle + 1;
		else
			high = middle;
	}
	return low;
}

static const struct account *find_account(const struct identity *identity, enum account_part part, int64_t id)
{
	const size_t place = place_of(identity, part, id);

	if (place == identity->accounts[part].count || identity->accounts[part].items[place].id != id)
		return NULL;
	return &identity->accounts[part].items[place];
}

const char *identity_account(const struct identity *identity, enum account_part part, int64_t id)
{
	const struct account *account = find_account(identity, part, id);

	return account ? account->text : NO_ACCOUNT;
}

void identity_add_account(struct identity *identity, enum account_part part, uint32_t id, const char *text)
{
	if (!text || find_account(identity, part, id))
		return;

	const size_t place = place_of(identity, part, id);
	const struct account account = { id, arena_str(&identity->arena, str_of(text)).data };

	VEC_PUSH(&identity->arena, &identity->accounts[part], account);

	struct account *items = identity->accounts[part].items;

	memmove(items + place + 1, items + place,
		(identity->accounts[part].count - 1 - place) * sizeof(*items));
	items[place] = account;
}

/* The files alone, as Falco reads them: a name service could block, or send traffic. */
static void read_users(struct identity *identity)
{
	FILE *users = fopen("/etc/passwd", "re");

	for (const struct passwd *user; users && (user = fgetpwent(users));) {
		identity_add_account(identity, ACCOUNT_USER, user->pw_uid, user->pw_name);
		identity_add_account(identity, ACCOUNT_HOME, user->pw_uid, user->pw_dir);
		identity_add_account(identity, ACCOUNT_SHELL, user->pw_uid, user->pw_shell);
	}
	if (users)
		fclose(users);
	identity_add_account(identity, ACCOUNT_USER, 0, "root");
	identity_add_account(identity, ACCOUNT_USER, UINT32_MAX, "<NONE>"); /* "leave it", to setresuid */
}

static void read_groups(struct identity *identity)
{
	FILE *groups = fopen("/etc/group", "re");

	for (const struct group *group; groups && (group = fgetgrent(groups));)
		identity_add_account(identity, ACCOUNT_GROUP, group->gr_gid, group->gr_name);
	if (groups)
		fclose(groups);
	identity_add_account(identity, ACCOUNT_GROUP, 0, "root");
}

int identity_new_id(char id[static SANDBOX_ID_DIGITS + 1])
{
	uint64_t random = 0;

	if (getrandom(&random, SANDBOX_ID_DIGITS / 2, 0) < 0)
		return -errno;
	(void)snprintf(id, SANDBOX_ID_DIGITS + 1, "%0*" PRIx64, SANDBOX_ID_DIGITS, random);
	return 0;
}

int identity_init(struct identity *identity, const char *name)
{
	struct timespec now;

	if (identity_new_id(identity->id) < 0 || clock_gettime(CLOCK_REALTIME, &now) < 0)
		return -errno;
	identity->name = name ? arena_str(&identity->arena, str_of(name)).data
			      : arena_printf(&identity->arena, "picket-%s", identity->id);
	identity->started = now.tv_sec * 1000000000 + now.tv_nsec;
	read_users(identity);
	read_groups(identity);
	return 0;
}

void identity_add_label(struct identity *identity, struct str key, struct str value)
{
	const struct label added = { arena_str(&identity->arena, key).data,
				     arena_str(&identity->arena, value).data };

	VEC_EACH(label, &identity->labels) {
		if (str_is(key, label->key)) {
			*label = added;
			return;
		}
	}
	VEC_PUSH(&identity->arena, &identity->labels, added);
}

void identity_free(struct identity *identity)
{
	arena_free(&identity->arena);
	*identity = (struct identity){ 0 };
}

static struct value label_value(const struct identity *identity, const char *key)
{
	VEC_EACH(label, &identity->labels)
		if (strcmp(label->key, key) == 0)
			return value_of_text(label->value);
	return (struct value){ .presence = VALUE_MISSING };
}

static struct value all_labels(const struct identity *identity, struct arena *arena)
{
	AUTO(buf_free) struct buf text = { 0 };

	VEC_EACH(label, &identity->labels)
		buf_printf(&text, "%s%s:%s", text.len ? ", " : "", label->key, label->value);
	return value_of_text(arena_str(arena, buf_str(&text)).data);
}

static struct value slice_value(struct str text, size_t from, size_t to, struct arena *arena)
{
	return value_of_text(arena_str(arena, str_slice(text, MIN(from, to), to)).data);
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
	MOUNT_PARTS,
};

/* A mount is found by its index, or by a glob on its source; its source, by a glob on its destination. */
static struct value mount_part(struct value mounts, const struct field_ref *field, enum mount_part part,
			       struct arena *arena)
{
	char *rest = mounts.presence == VALUE_PRESENT ? arena_copy(arena, mounts.text.data, mounts.text.len)
						      : NULL;

	for (uint32_t index = 0; rest; index++) {
		char *entry = strsep(&rest, ",");
		const char *parts[MOUNT_PARTS + 1] = { [MOUNT_PARTS] = arena_str(arena, str_of(entry)).data };

		for (size_t i = 0; i < MOUNT_PARTS; i++)
			parts[i] = entry ? strsep(&entry, ":") : "";
		if (field->argument == ARGUMENT_INDEX
			    ? index == field->index
			    : field->key && fnmatch(field->key,
						    parts[part == MOUNT_SOURCE ? MOUNT_DEST : MOUNT_SOURCE],
						    0) == 0)
			return value_of_text(parts[part]);
	}
	return (struct value){ .presence = VALUE_MISSING };
}

/* The label that stands in for a container runtime, or NULL. */
static const char *label_for(enum field_id field)
{
	if (field == FIELD_CONTAINER_PRIVILEGED)
		return "picket.privileged";
	if (str_starts(str_of(field_name(field)), str_of("container.mount")))
		return "picket.mounts";
	if (field != FIELD_CONTAINER_IMAGE_ID &&
	    str_starts(str_of(field_name(field)), str_of("container.image")))
		return "picket.image";
	return NULL;
}

bool identity_knows(const struct identity *identity, enum field_id field)
{
	return label_for(field) && label_value(identity, label_for(field)).presence == VALUE_PRESENT;
}

static struct value runtime_value(const struct identity *identity, const struct field_ref *field,
				  struct arena *arena)
{
	struct value label = label_value(identity, label_for(field->id) ? label_for(field->id) : "");

	switch (field->id) {
	case FIELD_CONTAINER_PRIVILEGED:
		label.number = label.presence == VALUE_PRESENT && str_is(label.text, "true");
		return label;
	case FIELD_CONTAINER_MOUNTS:
		return label;
	case FIELD_CONTAINER_MOUNT:
		return mount_part(label, field, MOUNT_PARTS, arena);
	case FIELD_CONTAINER_MOUNT_SOURCE:
		return mount_part(label, field, MOUNT_SOURCE, arena);
	case FIELD_CONTAINER_MOUNT_DEST:
		return mount_part(label, field, MOUNT_DEST, arena);
	case FIELD_CONTAINER_MOUNT_MODE:
		return mount_part(label, field, MOUNT_MODE, arena);
	case FIELD_CONTAINER_MOUNT_RDWR:
		return mount_part(label, field, MOUNT_RDWR, arena);
	case FIELD_CONTAINER_MOUNT_PROPAGATION:
		return mount_part(label, field, MOUNT_PROPAGATION, arena);
	default:
		return image_part(label, field->id, arena);
	}
}

struct value identity_value(const struct identity *identity, const struct field_ref *field,
			    struct arena *arena)
{
	const bool names_it = field->id == FIELD_CONTAINER_ID || field->id == FIELD_CONTAINER_FULL_ID ||
			      field->id == FIELD_CONTAINER_NAME;

	if (identity->kind == IDENTITY_HOST)
		return names_it ? value_of_text("host") : (struct value){ .presence = VALUE_MISSING };
	if (identity->kind == IDENTITY_UNNAMED && (names_it || field->id == FIELD_CONTAINER_START_TS))
		return (struct value){ .presence = VALUE_UNKNOWN };
	switch (field->id) {
	case FIELD_CONTAINER_ID:
	case FIELD_CONTAINER_FULL_ID:
		return value_of_text(identity->id);
	case FIELD_CONTAINER_NAME:
		return value_of_text(identity->name);
	case FIELD_CONTAINER_TYPE:
		return value_of_text("picket");
	case FIELD_CONTAINER_START_TS:
		return (struct value){ .presence = VALUE_PRESENT, .number = identity->started };
	case FIELD_CONTAINER_LABEL:
		return label_value(identity, field->key);
	case FIELD_CONTAINER_LABELS:
		return all_labels(identity, arena);
	case FIELD_K8S_NS_NAME:
		return label_value(identity, "io.kubernetes.pod.namespace");
	case FIELD_K8S_POD_NAME:
		return label_value(identity, "io.kubernetes.pod.name");
	case FIELD_K8S_POD_ID:
	case FIELD_K8S_POD_UID:
		return label_value(identity, "io.kubernetes.pod.uid");
	default:
		return runtime_value(identity, field, arena);
	}
}
