#include "sandbox/fence_sockets.h"

#include "compile/path_entries.h"

uint32_t fence_items_of(const struct profile *profile)
{
	uint32_t items = profile->refused;

	if (items & BASELINE_BIT(BASELINE_OUTSIDE_SOCKETS))
		VEC_EACH(entry, &profile->paths[PATHS_SOCKETS].entries)
			items |= *entry->path == '@' ? LISTS_ABSTRACT_SOCKETS : LISTS_SOCKET_FILES;
	return items && profile->privileges.are_dropped ? items | DROPS_CAPABILITIES : items;
}

static bool is_listed(const struct fence_place *place, const struct profile *profile)
{
	AUTO(free_text) char *real = place->kind == PLACE_SOCKET ? realpath(place->path, NULL) : NULL;

	if (real)
		VEC_EACH(entry, &profile->paths[PATHS_SOCKETS].entries)
			if (*entry->path == '/' && path_entry_covers(entry, real))
				return true;
	return false;
}

void fence_spare_sockets(struct fence_places *places, const struct profile *profile)
{
	size_t kept = 0;

	VEC_EACH(place, &places->list)
		if (!is_listed(place, profile))
			places->list.items[kept++] = *place;
	places->list.count = kept;
}
