/* Loads configurations, and catches what is logged. All results last until the test ends. */
#pragma once

#include "daemon/config.h"
#include "unit/lang_support.h"

struct configured {
	struct config config;
	struct loaded *loaded; /* its diagnostics and error, for assert_error and its kin */
};

struct configured *configure_request(const struct config_request *request);
/* The text is the test's file picket.yaml. The options, of which a NULL is the last, are those of -o. */
struct configured *configure_text(const char *text, const char *const *options);
#define CONFIGURE(text, ...) configure_text(text, (const char *const[]){ __VA_ARGS__ __VA_OPT__(, ) NULL })
/* The same, and fails the test on any diagnostic. */
const struct config *quiet_config(const struct configured *configured);
#define CONFIG_OF(...) quiet_config(CONFIGURE(__VA_ARGS__))

/* From now on, stderr is the test's file "stderr". */
void catch_stderr(void);
