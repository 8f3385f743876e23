#include "event/identity.h"

#include <errno.h>
#include <grp.h>
#include <inttypes.h>
#include <pwd.h>
#include <stdio.h>
#include <sys/random.h>
#include <time.h>

enum {
	CONTAINER_ACCOUNTS_MOST = 1024,
	CONTAINER_ACCOUNT_BYTES_MOST = 128,
	TAKEN_LABELS_MOST = 64,
	TAKEN_LABEL_BYTES_MOST = 512,
};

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

/* A container's files are a workload's, and its accounts take room in the kernel. */
static void add_listed(struct identity *identity, enum account_part part, uint32_t id, const char *text)
{
	if (!identity->container || (identity->accounts[part].count < CONTAINER_ACCOUNTS_MOST && text &&
				     strlen(text) <= CONTAINER_ACCOUNT_BYTES_MOST))
		identity_add_account(identity, part, id, text);
}

/* The files alone, as Falco reads them: a name service could block, or send traffic. Closes the file. */
static void read_users(struct identity *identity, FILE *users)
{
	for (const struct passwd *user; users && (user = fgetpwent(users));) {
		add_listed(identity, ACCOUNT_USER, user->pw_uid, user->pw_name);
		add_listed(identity, ACCOUNT_HOME, user->pw_uid, user->pw_dir);
		add_listed(identity, ACCOUNT_SHELL, user->pw_uid, user->pw_shell);
	}
	if (users)
		fclose(users);
	identity_add_account(identity, ACCOUNT_USER, 0, "root");
	identity_add_account(identity, ACCOUNT_USER, UINT32_MAX, "<NONE>"); /* "leave it", to setresuid */
}

static void read_groups(struct identity *identity, FILE *groups)
{
	for (const struct group *group; groups && (group = fgetgrent(groups));)
		add_listed(identity, ACCOUNT_GROUP, group->gr_gid, group->gr_name);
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
	read_users(identity, fopen("/etc/passwd", "re"));
	read_groups(identity, fopen("/etc/group", "re"));
	return 0;
}

static struct label copy_of_label(struct identity *identity, struct str key, struct str value)
{
	return (struct label){ arena_str(&identity->arena, key).data,
			       arena_str(&identity->arena, value).data };
}

/* Each record carries them, so there is a limit. Fields are not bound by it. */
static void take_labels(struct identity *identity, const label_list *labels)
{
	VEC_EACH(label, labels) {
		if (identity->taken_labels == TAKEN_LABELS_MOST ||
		    label_of_key(&identity->labels, label->key) ||
		    strlen(label->key) + strlen(label->value) > TAKEN_LABEL_BYTES_MOST)
			continue;
		VEC_PUSH(&identity->arena, &identity->labels,
			 copy_of_label(identity, str_of(label->key), str_of(label->value)));
		identity->taken_labels++;
	}
}

static void drop_taken_labels(struct identity *identity)
{
	identity->labels.count -= identity->taken_labels;
	identity->taken_labels = 0;
}

static void take_all_labels(struct identity *identity)
{
	take_labels(identity, &identity->container->labels);
	take_labels(identity, &identity->container->pod_labels);
}

void identity_add_label(struct identity *identity, struct str key, struct str value)
{
	const struct label added = copy_of_label(identity, key, value);
	size_t place = 0;

	drop_taken_labels(identity);
	while (place < identity->labels.count && !str_is(key, identity->labels.items[place].key))
		place++;
	if (place < identity->labels.count)
		identity->labels.items[place] = added;
	else
		VEC_PUSH(&identity->arena, &identity->labels, added);
	if (identity->container)
		take_all_labels(identity);
}

static FILE *stream_of(struct str text)
{
	return text.len ? fmemopen((void *)text.data, text.len, "r") : NULL;
}

void identity_take_container(struct identity *identity, const struct container *container)
{
	identity->container = container;
	(void)snprintf(identity->id, sizeof(identity->id), "%.*s", SANDBOX_ID_DIGITS, container->id);
	identity->name = arena_str(&identity->arena, str_of(container->name ?: identity->id)).data;
	drop_taken_labels(identity);
	take_all_labels(identity);
	memset(identity->accounts, 0, sizeof(identity->accounts));
	read_users(identity, stream_of(container->passwd));
	read_groups(identity, stream_of(container->group));
}

void identity_free(struct identity *identity)
{
	arena_free(&identity->arena);
	*identity = (struct identity){ 0 };
}
