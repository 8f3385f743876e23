#include "why/protocol.h"

#include "base/fingerprint.h"
#include "control/server.h"
#include "kernel/pinned.h"
#include "sandbox/fence_places.h"

const char *desk_path(const char *warden, struct arena *arena)
{
	struct fingerprint print = { 0 };

	if (strcmp(warden, CONTROL_DAEMON) != 0 || strcmp(state_folder(), PICKET_RUN_FOLDER) == 0)
		return arena_printf(arena, DESK_FOLDER "/%s", warden);
	fingerprint_add_text(&print, state_folder());
	return arena_printf(arena, DESK_FOLDER "/%s-%s", warden, fingerprint_text(print).digits);
}
