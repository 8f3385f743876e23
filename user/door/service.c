#include "door/service.h"

#include "door/spawn.h"
#include "event/identity.h"
#include "sandbox/systemd.h"

#include <errno.h>
#include <limits.h>

#define DELETED " (deleted)"

bool service_is_own(void)
{
	return getppid() == 1 && getenv("INVOCATION_ID") && access("/run/systemd/system", F_OK) == 0;
}

/* The name in /proc would be another process's if this one were killed before systemd gets to it. */
static const char *installed_program(struct arena *arena)
{
	char *path = arena_alloc(arena, 1, PATH_MAX);
	const ssize_t len = readlink(OWN_PROGRAM, path, PATH_MAX - 1);

	if (len > (ssize_t)strlen(DELETED) && strcmp(path + len - strlen(DELETED), DELETED) == 0)
		path[(size_t)len - strlen(DELETED)] = 0;
	return len < 0 ? NULL : path;
}

static void free_message(sd_bus_message **message)
{
	if (*message)
		systemd.sd_bus_message_unref(*message);
}

/* The guardian has to outlive a supervisor that is killed. */
static int describe(sd_bus_message *message, const char *name, const char *program, const char *command,
		    int input, struct arena *arena)
{
	int err = systemd.sd_bus_message_append(message, "ss", name, "fail");

	err = err < 0 ? err : systemd.sd_bus_message_open_container(message, 'a', "(sv)");
	/* clang-format off */
	err = err < 0 ? err : systemd.sd_bus_message_append(message, "(sv)(sv)(sv)(sv)(sv)(sv)(sv)",
		"Description", "s", "picket run, through the daemon",
		"ExecStart", "a(sasb)", 1, program, 2, "picket", command, 0,
		"StandardInputFileDescriptor", "h", input,
		"StandardOutput", "s", "null",
		"IgnoreSIGPIPE", "b", 0,
		"KillMode", "s", "process",
		"CollectMode", "s", "inactive-or-failed");
	/* clang-format on */
	for (char **variable = spawn_environment(arena); err >= 0 && *variable; variable++)
		err = systemd.sd_bus_message_append(message, "(sv)", "Environment", "as", 1, *variable);
	err = err < 0 ? err : systemd.sd_bus_message_close_container(message);
	return err < 0 ? err : systemd.sd_bus_message_append(message, "a(sa(sv))", 0);
}

int service_start(const char *command, int input, uid_t caller)
{
	AUTO(arena_free) struct arena arena = { 0 };
	AUTO(systemd_close) sd_bus *bus = NULL;
	AUTO(free_message) sd_bus_message *message = NULL;
	char id[SANDBOX_ID_DIGITS + 1];
	const char *program = installed_program(&arena);

	if (!program)
		return -errno;

	int err = identity_new_id(id) ?: systemd_connect(&bus);

	if (err >= 0)
		err = systemd.sd_bus_message_new_method_call(bus, &message, SYSTEMD, SYSTEMD_OBJECT,
							     SYSTEMD ".Manager", "StartTransientUnit");
	if (err >= 0)
		err = describe(message, arena_printf(&arena, "picket-supervisor-%u-%s.service", caller, id),
			       program, command, input, &arena);
	if (err >= 0)
		err = systemd.sd_bus_call(bus, message, 0, NULL, NULL);
	return MIN(err, 0);
}
