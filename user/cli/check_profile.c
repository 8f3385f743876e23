#include "cli/check_profile.h"

#include "cli/check_entries.h"
#include "sandbox/fence.h"
#include "sandbox/fence_sockets.h"

struct item_finding {
	const char *strength;
	const char *reason; /* NULL if it holds in full */
};

static struct item_finding finding_of(const struct profile *profile, enum baseline_item item,
				      enum backend backend)
{
	if (!(profile->refused & BASELINE_BIT(item)))
		return (struct item_finding){ "permitted", baseline_words(item)->cost };
	if (backend_uses_hooks(backend))
		return (struct item_finding){ strength_name(STRENGTH_REFUSED), NULL };

	const struct fence_hold hold = fence_hold_of(fence_items_of(profile), item);

	return (struct item_finding){ hold.strength == STRENGTH_NONE ? "not held"
								     : strength_name(hold.strength),
				      hold.why };
}

static bool has_baseline(const struct profile *profile)
{
	return profile->refused || profile->permitted;
}

static void print_baseline(const struct profile *profile, enum backend backend, struct buf *out)
{
	if (!has_baseline(profile)) {
		buf_add_text(out, "The profile has no baseline, so the ways out of the sandbox are open.\n");
		return;
	}
	buf_printf(out, "%-16s  %-17s  %s\n", "BASELINE", "STRENGTH", "COVERS");
	for (enum baseline_item item = 0; item < BASELINE_ITEMS; item++) {
		const struct baseline_words *words = baseline_words(item);
		const struct item_finding finding = finding_of(profile, item, backend);

		buf_printf(out, "%-16s  %-17s  %s\n", words->name, finding.strength, words->refuses);
		if (finding.reason)
			buf_printf(out, "%39s- %s\n", "", finding.reason);
	}
}

void print_profile(const struct profile *profile, enum backend backend, struct buf *out)
{
	print_baseline(profile, backend, out);
	print_entries(profile, backend, out);
}

json_t *json_of_profile(const char *name, const struct profile *profile, enum backend backend)
{
	json_t *items = json_array();

	for (enum baseline_item item = 0; has_baseline(profile) && item < BASELINE_ITEMS; item++) {
		const struct baseline_words *words = baseline_words(item);
		const struct item_finding finding = finding_of(profile, item, backend);

		json_array_append_new(items, json_pack("{ss ss ss s[s*]}", "item", words->name, "covers",
						       words->refuses, "strength", finding.strength,
						       "reasons", finding.reason));
	}
	return json_pack("{so so so}", "name", json_of_text(name), "baseline", items, "entries",
			 json_of_entries(profile, backend));
}
