/* What goes on refusing an act although the profile lists it: the baseline, the rules, and the level. */
#pragma once

#include "control/warden.h"
#include "policy/extra.h"

/* Each gives a phrase, or NULL. */
const char *hindering_baseline(const struct warden *warden, const struct ward *ward, struct extra extra,
			       struct arena *arena);
/* The first rule that turns on this path, or on one of these endpoints. */
const char *hindering_rule_on_path(const struct ward *ward, struct extra extra, struct arena *arena);
const char *hindering_rule_on_endpoint(const struct ward *ward, const struct net_entry *entry,
				       struct arena *arena);
const char *hindering_level(const struct warden *warden, const struct ward *ward, enum extra_kind kind,
			    struct arena *arena);
