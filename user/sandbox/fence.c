#include "sandbox/fence.h"

#include "base/log.h"
#include "sandbox/fence_filter.h"
#include "sandbox/fence_mounts.h"

int fence_prepare(struct fence *fence, uint32_t refused, const char *const *own, size_t own_count)
{
	fence->refused = refused;
	fence->domain = fence_domain_for(landlock_abi(), refused);

	if (fence->without_mounts)
		return 0;

	const int err = fence_places_find(&fence->places, &fence->arena, own, own_count,
					  refused & BASELINE_BIT(BASELINE_OUTSIDE_SOCKETS) &&
						  !fence->domain.socket_files);

	return err < 0 ? log_errno(err, "cannot list the places that the baseline protects") : 0;
}

int fence_add_files(struct fence *fence, const struct profile *profile)
{
	/* On Linux 6.12, once one layer concerns itself with files, any that does not refuses their moves. */
	fence->domain.mounts |= fence->domain.ptrace && fence_holds_lists(profile);
	fence->files.has_no_mounts = fence->without_mounts != NULL;
	return fence_files_prepare(&fence->files, profile);
}

void fence_free(struct fence *fence)
{
	fence_files_free(&fence->files);
	arena_free(&fence->arena);
	*fence = (struct fence){ 0 };
}

/* Each step takes away what the one before it needs. */
int fence_raise(const struct fence *fence, const struct inheritance *inheritance)
{
	int err = fence->without_mounts ? 0 : fence_mounts_enter(fence, inheritance);

	if (!err)
		err = landlock_lists_enter(&fence->files.lists);
	if (err < 0)
		return err;
	err = fence_domain_enter(&fence->domain);
	if (err < 0)
		return log_errno(err, "cannot set up the baseline: cannot enter a Landlock domain");
	err = fence->refused ? fence_filter_enter(fence->refused, &fence->domain) : 0;
	return err < 0 ? log_errno(err, "cannot set up the baseline: cannot load a seccomp filter") : 0;
}
