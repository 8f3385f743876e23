/* Tells the user which entry of a profile refused a file or a program, and what would allow it. */
#pragma once

#include "alert/alerter.h"
#include "compile/file_verdict.h"
#include "compile/profile_rules.h"
#include "sandbox/fence_files.h"

/* For a report that the profile's image has a part in. Tells whether it stopped the act. With `fenced`, it
 * takes back what a killed process has made. */
bool raise_file_alert(struct alerter *alerter, const struct profile *profile,
		      const struct profile_rules *rules, const struct fence_files *fenced,
		      const struct event *event, const struct report *report);
/* Whether the call failed because the fence holds one of the lists. */
bool is_fenced_failure(const struct profile *profile, const struct profile_rules *rules,
		       const struct event *event, enum outcome outcome);
/* For a replay: the list would have refused the deed. */
void raise_supposed_file_alert(struct alerter *alerter, const struct profile *profile,
			       const struct event *event, enum path_list_kind list, enum deed deed,
			       const char *path);
