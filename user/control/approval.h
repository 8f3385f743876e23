/* What a request is for, and whether it can be granted at all. */
#pragma once

#include "control/warden.h"
#include "kernel/requests.h"
#include "mask/mask.h"

/* "read /etc/hosts", "connect 10.0.0.1:443/tcp". Not yet escaped. */
const char *request_text(const struct request_key *key, struct arena *arena);
/* The same, to be logged or sent. The operator who decides sees the whole. */
const char *request_masked_text(const struct request_key *key, const struct masker *masker,
				struct arena *arena);
/* The protected file that the act would change, under any profile; or NULL. */
const char *request_protected_path(const struct warden *warden, const struct ward *ward,
				   const struct request_key *key);
