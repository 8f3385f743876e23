/* Leaves a way through the fence to the sockets that a profile lists. bpf/fence.h then kills for the others.
 */
#pragma once

#include "lang/profile.h"
#include "sandbox/fence_places.h"

/* What the fence takes as `refused`: the profile's, with the further bits of fence_domain.h. */
uint32_t fence_items_of(const struct profile *profile);
/* Takes the listed sockets out of the places. */
void fence_spare_sockets(struct fence_places *places, const struct profile *profile);
