/* Judges a recording under a policy. What weakens the result is told on stderr. */
#pragma once

#include "alert/alerter.h"
#include "record/reader.h"

/* Sets the process's time zone to that of the recorded run, since rules and alerts see local time. */
struct reading replay_recording(int fd, struct alerter *alerter);
