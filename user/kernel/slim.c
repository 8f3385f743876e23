#include "kernel/slim.h"

#include "kernel/network.h"

#include <fcntl.h>
#include <sys/mman.h>

/* The analyser assumes that nothing declared only in a system header frees memory. */
struct bpf_object_skeleton;
void bpf_object__destroy_skeleton(struct bpf_object_skeleton *s);

#include <picket.skel.h>

/* So that the state and the ring outlast the object. */
static void hold_apart(struct guard *guard)
{
	void *state = mmap(NULL, sizeof(*guard->state), PROT_READ | PROT_WRITE, MAP_SHARED,
			   bpf_map__fd(guard->bpf->maps.data_state), 0);
	const int ring = fcntl(guard->ring.map, F_DUPFD_CLOEXEC, STDERR_FILENO + 1);

	if (state == MAP_FAILED || ring < 0) /* for want of memory */
		abort();
	guard->state = state;
	guard->owns_state = true;
	guard->ring.map = ring;
	VEC_PUSH(&guard->arena, &guard->held, ring);
}

/* libbpf keeps each program's code and all their types for as long as an object is open. */
void guard_slim(struct guard *guard)
{
	const char *failure = guard->failure;
	struct picket_bpf *spare = guard_open_outline();

	hold_apart(guard);
	if (spare && pinned_take_maps(guard, spare->obj) == 0) {
		struct picket_bpf *whole = guard->bpf;

		guard->bpf = spare;
		spare = whole;
	}
	picket_bpf__destroy(spare);
	guard->failure = failure;
	guard->type_ids = (struct table){ 0 };
	arena_free(&guard->type_index);
}

static void unmap_constant(struct str bytes)
{
	const size_t page = (size_t)getpagesize();
	const size_t before = MIN(-(uintptr_t)bytes.data % page, bytes.len);

	madvise((void *)(bytes.data + before), (bytes.len - before) / page * page, MADV_DONTNEED);
}

void unmap_programs(void)
{
	unmap_constant(guard_programs());
	unmap_constant(network_programs());
}
