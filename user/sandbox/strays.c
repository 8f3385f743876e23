#include "sandbox/strays.h"

#include "bpf/abi.h"
#include "sandbox/clock.h"

#include <bpf/bpf.h>
#include <errno.h>
#include <poll.h>
#include <signal.h>
#include <sys/stat.h>

#define FIRST_PID_NAMESPACE 0xeffffffcU /* its inode number, which the kernel fixes */

static bool kill_all_once(int map, uint64_t sandbox)
{
	struct process process;
	bool found = false;
	uint32_t pid;

	for (int err = bpf_map_get_next_key(map, NULL, &pid); !err;
	     err = bpf_map_get_next_key(map, &pid, &pid))
		if (bpf_map_lookup_elem(map, &pid, &process) == 0 && process.sandbox == sandbox)
			found |= kill((pid_t)pid, SIGKILL) == 0;
	return found;
}

int strays_kill(int process_map, uint64_t sandbox, int timeout_ms)
{
	const int64_t deadline = monotonic_ms() + timeout_ms;
	struct stat namespace;

	if (process_map < 0 || !sandbox || stat("/proc/self/ns/pid", &namespace) < 0 ||
	    namespace.st_ino != FIRST_PID_NAMESPACE)
		return 0;
	while (kill_all_once(process_map, sandbox)) {
		if (!ms_until(deadline))
			return -ETIMEDOUT;
		poll(NULL, 0, 1);
	}
	return 0;
}
