/* Judges a recording under a policy. What weakens the result is told on stderr. */
#pragma once

#include "alert/alerter.h"
#include "cli/replay_profile.h"
#include "record/reader.h"

/* Sets the process's time zone to that of the recorded run, since rules and alerts see local time. */
struct reading replay_recording(int fd, struct alerter *alerter);
/* The same, with that profile's verdicts in place of those of the run's own. It may be NULL. */
struct reading replay_under_profile(int fd, struct alerter *alerter, struct profile_replay *profile);
