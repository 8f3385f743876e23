#include "event/identity.h"

#include "base/buf.h"

#include <errno.h>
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

static struct value text_value(const char *text)
{
	return (struct value){ .presence = VALUE_PRESENT, .text = str_of(text) };
}

static struct value label_value(const struct identity *identity, const char *key)
{
	VEC_EACH(label, &identity->labels)
		if (strcmp(label->key, key) == 0)
			return text_value(label->value);
	return (struct value){ .presence = VALUE_MISSING };
}

static struct value all_labels(const struct identity *identity, struct arena *arena)
{
	AUTO(buf_free) struct buf text = { 0 };

	VEC_EACH(label, &identity->labels)
		buf_printf(&text, "%s%s:%s", text.len ? ", " : "", label->key, label->value);
	return text_value(arena_str(arena, buf_str(&text)).data);
}

struct value identity_value(const struct identity *identity, const struct field_ref *field,
			    struct arena *arena)
{
	switch (field->id) {
	case FIELD_CONTAINER_ID:
	case FIELD_CONTAINER_FULL_ID:
		return text_value(identity->id);
	case FIELD_CONTAINER_NAME:
		return text_value(identity->name);
	case FIELD_CONTAINER_TYPE:
		return text_value("picket");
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
		return (struct value){ .presence = VALUE_MISSING };
	}
}
