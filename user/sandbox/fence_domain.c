#include "sandbox/fence_domain.h"

#include "base/macros.h"
#include "bpf/abi.h"
#include "why/protocol.h"

#include <errno.h>
#include <fcntl.h>
#include <linux/landlock.h>
#include <sys/syscall.h>
#include <sys/wait.h>

/* These are newer than the headers of Debian 12. An older kernel takes the longer struct if the rest is 0. */
enum {
	ACCESS_RESOLVE_UNIX = 1 << 16,
	SCOPE_ABSTRACT_UNIX_SOCKET = 1 << 0,
	SCOPE_SIGNAL = 1 << 1,
};

struct ruleset {
	uint64_t files, network, scopes;
};

int landlock_abi(void)
{
	const long abi = syscall(SYS_landlock_create_ruleset, NULL, 0, LANDLOCK_CREATE_RULESET_VERSION);

	return abi < 0 ? 0 : (int)abi;
}

struct fence_domain fence_domain_for(int abi, uint32_t refused)
{
	if (!(refused & BASELINE_BIT(BASELINE_OUTSIDE_PTRACE)))
		return (struct fence_domain){ 0 };

	const bool sockets = refused & BASELINE_BIT(BASELINE_OUTSIDE_SOCKETS);
	const bool may_handle_files = refused & BASELINE_BIT(BASELINE_MOUNTS) && abi >= LANDLOCK_ABI_REFER;
	struct fence_domain domain = {
		.signals = refused & BASELINE_BIT(BASELINE_OUTSIDE_SIGNALS) && abi >= LANDLOCK_ABI_SCOPES,
		.abstract_sockets =
			sockets && !(refused & LISTS_ABSTRACT_SOCKETS) && abi >= LANDLOCK_ABI_SCOPES,
		.socket_files = sockets && !(refused & LISTS_SOCKET_FILES) && may_handle_files &&
				abi >= LANDLOCK_ABI_SOCKET_FILES,
	};
	const bool scoped = domain.signals || domain.abstract_sockets;

	/* A domain has to handle something. Without a scope that is a right on files, granted everywhere. */
	domain.mounts = domain.socket_files || (may_handle_files && !scoped);
	domain.ptrace = scoped || domain.mounts;
	return domain;
}

static int grant(int ruleset, const char *folder, uint64_t access)
{
	AUTO(close_fd) int root = open(folder, O_PATH | O_CLOEXEC);
	const struct landlock_path_beneath_attr rule = { .allowed_access = access, .parent_fd = root };

	return root < 0 || syscall(SYS_landlock_add_rule, ruleset, LANDLOCK_RULE_PATH_BENEATH, &rule, 0) < 0
		       ? -errno
		       : 0;
}

int fence_domain_enter(const struct fence_domain *domain)
{
	if (!domain->ptrace)
		return 0;

	const struct ruleset handled = {
		.files = (domain->mounts ? LANDLOCK_ACCESS_FS_REFER : 0) |
			 (domain->socket_files ? ACCESS_RESOLVE_UNIX : 0),
		.scopes = (domain->signals ? SCOPE_SIGNAL : 0) |
			  (domain->abstract_sockets ? SCOPE_ABSTRACT_UNIX_SOCKET : 0),
	};
	AUTO(close_fd) int ruleset = (int)syscall(SYS_landlock_create_ruleset, &handled, sizeof(handled), 0);

	if (ruleset < 0)
		return -errno;

	const int err = domain->mounts ? grant(ruleset, "/", LANDLOCK_ACCESS_FS_REFER) : 0;

	if (err < 0)
		return err;
	if (domain->socket_files) /* If this fails, only `picket why` is refused. */
		(void)grant(ruleset, DESK_FOLDER, ACCESS_RESOLVE_UNIX);
	return syscall(SYS_landlock_restrict_self, ruleset, 0) < 0 ? -errno : 0;
}

bool fence_domain_shows_environments(const struct fence_domain *domain)
{
	AUTO(close_fd) int outsider = open("/proc/self", O_PATH | O_CLOEXEC);
	const pid_t child = outsider < 0 ? -1 : fork();
	int status;

	if (child == 0)
		_exit(fence_domain_enter(domain) == 0 &&
		      openat(outsider, "environ", O_RDONLY | O_CLOEXEC) >= 0);
	return child > 0 && TEMP_FAILURE_RETRY(waitpid(child, &status, 0)) == child && status != 0;
}
