/* What a warden knows of one sandbox's refusals, as the object that `picket why --json` prints. */
#pragma once

#include "control/warden.h"
#include "why/refusal.h"

/* It lists those that came after the dossier's `total` was `since`. */
json_t *why_answer(const struct warden *warden, const struct ward *ward, enum why_reader reader,
		   uint64_t since);
/* Replies with a line for each. Unless they were asked for by name, those without a refusal are left out. */
void why_list(const struct warden *warden, struct client *client, struct ward *const *wards, size_t count,
	      bool by_name);
