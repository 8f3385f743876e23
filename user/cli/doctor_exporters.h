#pragma once

#include "daemon/config.h"

/* Sends a test record to each exporter, past the spool and the filters. Gives the exit status. */
int examine_exporters(const struct config_request *request, bool json);
