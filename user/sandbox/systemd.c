#include "sandbox/systemd.h"

#include <errno.h>
#include <sys/socket.h>

struct systemd_functions systemd;

void systemd_close(sd_bus **bus)
{
	if (*bus)
		systemd.sd_bus_close_unref(*bus);
}

/* Root's own way to systemd needs no D-Bus daemon. From another pid namespace, a pid would name someone else.
 */
int systemd_connect(sd_bus **bus)
{
	static const char *const names[] = { BUS_FUNCTIONS(LIBRARY_NAME) NULL };
	AUTO(buf_free) struct buf why = { 0 };
	struct ucred peer;
	int err = library_load("libsystemd.so.0", "libsystemd0", names, &systemd, &why);

	if (err >= 0)
		err = systemd.sd_bus_new(bus);
	if (err >= 0)
		err = systemd.sd_bus_set_address(*bus, "unix:path=/run/systemd/private");
	if (err >= 0)
		err = systemd.sd_bus_set_method_call_timeout(*bus, SYSTEMD_PATIENCE_MS * UINT64_C(1000));
	if (err >= 0)
		err = systemd.sd_bus_start(*bus);
	if (err < 0)
		return err;
	if (getsockopt(systemd.sd_bus_get_fd(*bus), SOL_SOCKET, SO_PEERCRED, &peer,
		       &(socklen_t){ sizeof(peer) }) < 0)
		return -errno;
	return peer.pid == 1 ? 0 : -ESRCH;
}
