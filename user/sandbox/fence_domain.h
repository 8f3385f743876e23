/* The fence's Landlock domain, which keeps the command away from processes outside. */
#pragma once

#include "bpf/abi.h"

#include <stdint.h>

/* What the domain refuses. A zeroed struct is no domain. */
struct fence_domain {
	bool ptrace; /* as every domain does */
	bool signals;
	bool abstract_sockets;
	bool socket_files;
	bool mounts; /* as every domain does that concerns itself with files */
};

enum {
	LANDLOCK_ABI_REFER = 2, /* before it, no file of such a domain can move to another folder */
	LANDLOCK_ABI_SCOPES = 6,
	LANDLOCK_ABI_SOCKET_FILES = 9,
};

/* Beside the bits of the refused items: the profile lists sockets, and a domain would refuse all of a kind.
 */
enum {
	LISTS_SOCKET_FILES = BASELINE_BIT(BASELINE_ITEMS),
	LISTS_ABSTRACT_SOCKETS = LISTS_SOCKET_FILES << 1,
};

/* Likewise: the command will have no capability. */
enum {
	DROPS_CAPABILITIES = LISTS_ABSTRACT_SOCKETS << 1,
};

/* 0 without Landlock. */
int landlock_abi(void);
/* As much of `refused` as a domain can hold without refusing anything else. */
struct fence_domain fence_domain_for(int abi, uint32_t refused);
/* 0 or a negative errno. */
int fence_domain_enter(const struct fence_domain *domain);
/* Tries it in a child. Newer kernels let a caller with CAP_PERFMON read there without asking Landlock. */
bool fence_domain_shows_environments(const struct fence_domain *domain);
