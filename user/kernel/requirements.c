#include "kernel/requirements.h"

#include "base/log.h"

#include <errno.h>

#include "base/macros.h"
#include "sandbox/cgroup.h"

#include <linux/capability.h>
#include <sys/syscall.h>

static bool is_privileged(void)
{
	struct __user_cap_header_struct header = { .version = _LINUX_CAPABILITY_VERSION_3 };
	struct __user_cap_data_struct sets[_LINUX_CAPABILITY_U32S_3] = { 0 };

	return syscall(SYS_capget, &header, sets) == 0 && sets[0].effective & CAP_TO_MASK(CAP_SYS_ADMIN);
}

static bool has_btf(void)
{
	return access("/sys/kernel/btf/vmlinux", R_OK) == 0;
}

static bool has_cgroup2(void)
{
	AUTO(free_text) char *path = NULL;

	return cgroup_own_path(&path) == 0;
}

static const struct {
	const char *name;
	bool (*met)(void);
	const char *advice;
} requirements[REQUIREMENT_COUNT] = {
	[REQUIREMENT_ROOT] = { "root", is_privileged,
			       "loading BPF programs and making cgroups needs root, with CAP_SYS_ADMIN: "
			       "run picket with sudo, or in a privileged container. While the daemon runs, 'picket run' needs neither for members of the group picket, or inside a sandbox" },
	[REQUIREMENT_BTF] = { "BTF", has_btf,
			      "the kernel's type information (BTF) is not at /sys/kernel/btf/vmlinux: mount sysfs, or "
			      "boot a kernel built with CONFIG_DEBUG_INFO_BTF=y, as Debian's and Ubuntu's are" },
	[REQUIREMENT_CGROUP2] = { "cgroup v2", has_cgroup2,
				  "cgroup v2 is not mounted: run 'mount -t cgroup2 none /sys/fs/cgroup', or boot with "
				  "systemd.unified_cgroup_hierarchy=1" },
};

const char *requirement_name(enum requirement requirement)
{
	return requirements[requirement].name;
}

bool requirement_met(enum requirement requirement)
{
	return requirements[requirement].met();
}

const char *requirement_advice(enum requirement requirement)
{
	return requirements[requirement].advice;
}

int requirements_check(void)
{
	int err = 0;

	for (enum requirement requirement = 0; requirement < REQUIREMENT_COUNT; requirement++) {
		if (!requirement_met(requirement)) {
			log_line("%s", requirement_advice(requirement));
			err = -ENOTSUP;
		}
	}
	return err;
}
