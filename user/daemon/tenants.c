#include "daemon/tenants.h"

#include "container/cgroup_names.h"
#include "kernel/containers.h"
#include "kernel/rows.h"
#include "sandbox/clock.h"

#include <poll.h>

static void ask_for_own(struct tenants *tenants, const struct grounds *grounds)
{
	AUTO(arena_free) struct arena arena = { 0 };
	char *rest = arena_printf(&arena, "%s", grounds->own);
	char id[CONTAINER_ID_DIGITS + 1];

	for (const char *name; !tenants->own && (name = strsep(&rest, "/"));)
		if (container_id_of_cgroup(name, id))
			tenants->own = finder_ask(tenants->finder, id);
}

int tenants_configure(struct tenants *tenants, const struct config *config, const struct grounds *grounds)
{
	AUTO(arena_free) struct arena arena = { 0 };
	struct finder_settings settings = config->containers.finder;

	settings.memory = arena_printf(&arena, "%s/" CONTAINER_MEMORY, state_folder());
	if (tenants->finder)
		finder_configure(tenants->finder, &settings);
	if (tenants->finder || !config->containers.enabled)
		return 0;

	const int err = finder_open(&tenants->finder, &settings);

	if (!err)
		ask_for_own(tenants, grounds);
	return err;
}

static void tenant_free(struct tenant *tenant)
{
	for (size_t i = 0; i < ARRAY_SIZE(tenant->descriptions); i++)
		container_free(&tenant->descriptions[i]);
	free_text(&tenant->complaint);
}

void tenants_close(struct tenants *tenants)
{
	finder_close(&tenants->finder);
	container_free(&tenants->own);
	for (size_t i = 0; i < tenants->count; i++)
		tenant_free(&tenants->all[i]);
	free(tenants->all);
	*tenants = (struct tenants){ 0 };
}

static size_t place_of(const struct tenants *tenants, uint64_t id)
{
	return rows_find(tenants->all, tenants->count, sizeof(*tenants->all), id);
}

struct tenant *tenants_find(const struct tenants *tenants, uint64_t id)
{
	const size_t place = place_of(tenants, id);

	return place < tenants->count && tenants->all[place].id == id ? &tenants->all[place] : NULL;
}

/* Takes the description. */
static void describe(struct tenants *tenants, struct tenant *tenant, struct container *container)
{
	if (tenant->container && container->knowledge <= tenant->container->knowledge) {
		container_free(&container);
		return;
	}
	tenant->container = tenant->descriptions[container->knowledge] = container;
	tenant->version++;
	tenant->is_settled = false;
	tenants->has_unsettled = true;
}

struct tenant *tenants_meet(struct tenants *tenants, uint64_t id, const char *cgroup_name)
{
	const size_t place = place_of(tenants, id);
	char name[CONTAINER_ID_DIGITS + 1];

	if (tenants_find(tenants, id) || !tenants->finder || !container_id_of_cgroup(cgroup_name, name))
		return tenants_find(tenants, id);
	tenants->all = must_realloc(tenants->all, tenants->count + 1, sizeof(*tenants->all));
	memmove(tenants->all + place + 1, tenants->all + place,
		(tenants->count++ - place) * sizeof(*tenants->all));
	tenants->all[place] = (struct tenant){ .id = id, .seen_ms = monotonic_ms() };
	describe(tenants, &tenants->all[place], finder_ask(tenants->finder, name));
	return &tenants->all[place];
}

/* A container that starts again keeps its id, and has another cgroup. */
static size_t count_with_id(const struct tenants *tenants, const char *id)
{
	size_t count = 0;

	for (size_t i = 0; i < tenants->count; i++)
		count += strcmp(tenants->all[i].container->id, id) == 0;
	return count;
}

void tenants_remove(struct tenants *tenants, uint64_t id)
{
	struct tenant *tenant = tenants_find(tenants, id);

	if (!tenant)
		return;
	if (count_with_id(tenants, tenant->container->id) == 1 &&
	    !(tenants->own && strcmp(tenants->own->id, tenant->container->id) == 0))
		finder_forget(tenants->finder, tenant->container->id);
	tenant_free(tenant);
	memmove(tenant, tenant + 1, (size_t)(tenants->all + --tenants->count - tenant) * sizeof(*tenant));
}

void tenants_listen(struct tenants *tenants)
{
	for (struct container *found; tenants->finder && (found = finder_take(tenants->finder));) {
		char id[CONTAINER_ID_DIGITS + 1];
		bool is_wanted = false;

		memcpy(id, found->id, sizeof(id));
		/* The first takes it, and asking again gives each other its own copy. */
		for (size_t i = 0; i < tenants->count; i++) {
			if (strcmp(tenants->all[i].container->id, id) != 0)
				continue;
			describe(tenants, &tenants->all[i],
				 is_wanted ? finder_ask(tenants->finder, id) : found);
			is_wanted = true;
		}
		if (is_wanted)
			continue;
		if (tenants->own && strcmp(tenants->own->id, found->id) == 0) {
			container_free(&tenants->own);
			tenants->own = found;
		} else {
			container_free(&found);
		}
	}
}

void tenants_await(struct tenants *tenants, uint64_t id, int patience_ms)
{
	for (size_t i = id ? place_of(tenants, id) : 0;
	     i < tenants->count && (!id || tenants->all[i].id == id); i++) {
		const int64_t deadline = tenants->all[i].seen_ms + patience_ms;

		while (tenants->all[i].container->knowledge != KNOWS_ALL && ms_until(deadline)) {
			poll(&(struct pollfd){ .fd = finder_fd(tenants->finder), .events = POLLIN }, 1,
			     ms_until(deadline));
			tenants_listen(tenants);
		}
	}
}
