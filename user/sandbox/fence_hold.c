/* What the fence cannot do on a given kernel, in words. */
#include "base/buf.h"
#include "base/log.h"
#include "compile/path_entries.h"
#include "lang/baseline.h"
#include "sandbox/fence.h"
#include "sandbox/fence_calls.h"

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

static void tell_of_items(uint32_t refused, uint32_t items)
{
	for (enum baseline_item item = 0; item < BASELINE_ITEMS; item++) {
		const struct fence_hold hold =
			items & BASELINE_BIT(item) ? fence_hold_of(refused, item) : (struct fence_hold){ 0 };

		if (hold.why)
			log_line("baseline: %s: %s: %s", baseline_words(item)->name,
				 hold.strength == STRENGTH_NONE ? "not held" : strength_name(hold.strength),
				 hold.why);
	}
}

static void tell_of_read_only_items(uint32_t refused)
{
	AUTO(buf_free) struct buf names = { 0 };

	for (enum baseline_item item = 0; item < BASELINE_ITEMS; item++)
		if (refused & FENCE_READ_ONLY_ITEMS & BASELINE_BIT(item))
			buf_printf(&names, "%s%s", names.len ? ", " : "", baseline_words(item)->name);
	if (names.len)
		log_line("baseline: %s: held only by files.write, the files' modes and any enclosing sandbox",
			 names.data);
}

void fence_tell_without_mounts(const struct fence *fence, const struct profile *profile)
{
	const uint32_t sockets = fence->refused & BASELINE_BIT(BASELINE_OUTSIDE_SOCKETS);
	bool has_refusing_list = false;

	for (enum path_list_kind list = 0; list < PATH_LISTS; list++)
		has_refusing_list |= !path_list_allows(list) && profile->paths[list].entries.count;
	if (fence->refused || has_refusing_list)
		log_line("the fence is weaker, since %s", fence->without_mounts);
	tell_of_items(fence->refused, fence->refused & ~(FENCE_READ_ONLY_ITEMS | sockets));
	tell_of_read_only_items(fence->refused);
	if (sockets && !(fence->domain.socket_files && fence->domain.abstract_sockets))
		log_line(
			"baseline: outside_sockets: killed afterwards: a datagram that is sent without connecting arrives");
	fence_files_tell_of_allowing(&fence->files, profile);
	if (profile->paths[PATHS_WRITE].confines)
		log_line(
			"files.write: outside it, a change of mode or owner is killed, not refused, and one of times is not held");
	if (has_refusing_list)
		log_line(
			"files.deny, files.read_only, files.protected, exec.deny: killed, not refused, within what is allowed; the first write may take effect");
}

void fence_tell(const struct fence *fence)
{
	tell_of_items(fence->refused, fence->refused);
	if (!PERMITS(fence->refused, PICKET_FILES) && fence->places.linked)
		log_line(
			"baseline: picket_files: not held for %s: it can be written through its other hard link",
			fence->places.linked);
}
