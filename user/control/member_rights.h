/* What a member may ask of a run that is their own. Nothing here lets them weaken the operator's policy. */
#pragma once

#include <control.pb-c.h>

/* NULL, or why not. */
const char *objection_to_member(const Control__Request *request);
