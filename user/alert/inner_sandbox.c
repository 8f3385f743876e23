#include "alert/inner_sandbox.h"

#define BUBBLEWRAP "--profile bubblewrap"
#define CHROMIUM "--profile chromium"
#define CHROMIUM_OFF "the browser's flag '--no-sandbox'"

/* The kernel keeps 15 bytes of a name. */
static const struct maker {
	const char *name_start;
	struct inner_sandbox advice;
} makers[] = {
	{ "bwrap", { BUBBLEWRAP, NULL } },
	{ "codex", { BUBBLEWRAP, "Codex's flag '--sandbox danger-full-access'" } },
	{ "claude", { BUBBLEWRAP, "Claude Code's flag '--settings {\"sandbox\":{\"enabled\":false}}'" } },
	{ "gemini", { BUBBLEWRAP, "the variable 'GEMINI_SANDBOX=false'" } },
	{ "chrom", { CHROMIUM, CHROMIUM_OFF } },
	{ "headless_shell", { CHROMIUM, CHROMIUM_OFF } },
	{ "electron", { CHROMIUM, CHROMIUM_OFF } },
};

static const struct inner_sandbox *advice_for(const struct kin *kin)
{
	const struct value *name = &kin->texts[TEXT_NAME];

	for (size_t i = 0; i < ARRAY_SIZE(makers) && name->presence == VALUE_PRESENT; i++)
		if (str_starts(name->text, str_of(makers[i].name_start)))
			return &makers[i].advice;
	return NULL;
}

bool inner_sandbox_of(const struct event *event, struct inner_sandbox *found)
{
	const struct inner_sandbox *own = event->lineage_count ? advice_for(&event->lineage[0]) : NULL;

	if (!own)
		return false;
	*found = *own;
	/* bubblewrap has no such switch, but the agent that started it does. */
	for (size_t i = 1; i < event->lineage_count && !found->way_off; i++) {
		const struct inner_sandbox *above = advice_for(&event->lineage[i]);

		if (above && strcmp(above->profile, found->profile) == 0)
			found->way_off = above->way_off;
	}
	return true;
}
