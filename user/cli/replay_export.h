/* Sends the alerts of a replay through the spool and the exporters of a configuration. */
#pragma once

#include "alert/alerter.h"
#include "daemon/config.h"

/* A zeroed struct is closed. */
struct replay_export {
	struct config config;
	struct masker masker; /* borrows the patterns of the configuration and of --mask */
	struct feed feed;
	uint64_t unspooled;
	uint64_t unawaited_bytes; /* added since it last waited for the exporters */
};

/* Has the alerter forward to it. Logs what is wrong. */
int replay_export_open(struct replay_export *export, const char *file, struct alerter *alerter);
/* Waits for the exporters that are not failing, and tells whether all of them got everything. */
bool replay_export_finish(struct replay_export *export);
void replay_export_close(struct replay_export *export);
