/* What the fence cannot do on a given kernel, in words. */
#include "base/log.h"
#include "lang/baseline.h"
#include "sandbox/fence.h"

#define PERMITS(refused, name) (!((refused) & BASELINE_BIT(BASELINE_##name)))

static struct fence_hold read_only_hold(uint32_t refused, const struct fence_domain *domain)
{
	if (PERMITS(refused, MOUNTS))
		return (struct fence_hold){ STRENGTH_NONE,
					    "read-only mounts hold it, and mounts are permitted" };
	if (!domain->ptrace)
		return (struct fence_hold){
			STRENGTH_NONE,
			"read-only mounts hold it, and without a Landlock domain /proc/PID/root leads round them"
		};
	if (PERMITS(refused, JOIN_NAMESPACES))
		return (struct fence_hold){
			STRENGTH_REFUSED, "but not in another mount namespace, and joining one is permitted"
		};
	return (struct fence_hold){ STRENGTH_REFUSED, NULL };
}

static struct fence_hold sockets_hold(const struct fence_domain *domain)
{
	if (domain->socket_files && domain->abstract_sockets)
		return (struct fence_hold){ STRENGTH_REFUSED, NULL };
	if (domain->socket_files)
		return (struct fence_hold){
			STRENGTH_KILLED_AFTERWARDS,
			"socket files are refused; since an abstract socket is listed, connecting to another kills, and a datagram sent to it without connecting arrives"
		};
	return (struct fence_hold){
		STRENGTH_KILLED_AFTERWARDS,
		domain->abstract_sockets
			? "abstract sockets and the socket files found at start are refused; connecting to another kills, and a datagram sent to it without connecting arrives"
			: "the socket files found at start are refused; connecting to another socket kills, and a datagram sent to it without connecting arrives"
	};
}

static struct fence_hold hold_with(struct fence_domain domain, uint32_t refused, enum baseline_item item)
{
	switch (item) {
	case BASELINE_RAW_SOCKETS:
	case BASELINE_PACKET_SOCKETS:
		if (PERMITS(refused, IO_URING))
			return (struct fence_hold){
				STRENGTH_NONE,
				"seccomp holds it, and io_uring, which is permitted, makes sockets without a system call"
			};
		break;
	case BASELINE_LEAVE_CGROUP:
	case BASELINE_KERNEL_SETTINGS:
	case BASELINE_PICKET_FILES:
		return read_only_hold(refused, &domain);
	case BASELINE_OUTSIDE_SIGNALS:
		if (!domain.signals)
			return (struct fence_hold){
				STRENGTH_KILLED_AFTERWARDS,
				"the signal arrives; one to the sender's own process group, through F_SETOWN, or whose target is gone at once is not noticed"
			};
		break;
	case BASELINE_OUTSIDE_PTRACE:
		if (!domain.ptrace)
			return (struct fence_hold){
				STRENGTH_KILLED_AFTERWARDS,
				"there is no Landlock domain; /proc/PID/environ, fd and root stay open"
			};
		break;
	case BASELINE_OUTSIDE_SOCKETS:
		return sockets_hold(&domain);
	case BASELINE_DEVICES:
		if (PERMITS(refused, LEAVE_CGROUP))
			return (struct fence_hold){
				STRENGTH_KILLED_AFTERWARDS,
				"it is only refused within the cgroup, and leaving is permitted"
			};
		break;
	default:
		break;
	}
	return (struct fence_hold){ STRENGTH_REFUSED, NULL };
}

struct fence_hold fence_hold_of(uint32_t refused, enum baseline_item item)
{
	const struct fence_domain domain = fence_domain_for(landlock_abi(), refused);
	struct fence_hold hold = hold_with(domain, refused, item);

	if (item == BASELINE_OUTSIDE_PTRACE && domain.ptrace && !(refused & DROPS_CAPABILITIES) &&
	    fence_domain_shows_environments(&domain))
		hold.why = "but this kernel lets root read /proc/PID/environ";
	return hold;
}

void fence_tell(const struct fence *fence)
{
	for (enum baseline_item item = 0; item < BASELINE_ITEMS; item++) {
		const struct fence_hold hold = fence_hold_of(fence->refused, item);

		if (fence->refused & BASELINE_BIT(item) && hold.why)
			log_line("baseline: %s: %s: %s", baseline_words(item)->name,
				 hold.strength == STRENGTH_NONE ? "not held" : strength_name(hold.strength),
				 hold.why);
	}
	if (!PERMITS(fence->refused, PICKET_FILES) && fence->places.linked)
		log_line(
			"baseline: picket_files: not held for %s: it can be written through its other hard link",
			fence->places.linked);
}
