/* picket's own keys of a rule, which say what follows a match. */
#include "base/digest.h"
#include "base/suggest.h"
#include "lang/ascii.h"
#include "lang/loader.h"
#include "lang/profile.h"

#include <time.h>

enum {
	BUDGET_MOST = 1000000000,
	MINUTES_A_DAY = 24 * 60,
	PERIOD_LEAST_MS = 100,
};

static const char *const action_names[] = {
	[ACTION_ALERT] = "alert",
	[ACTION_ASK] = "ask",
	[ACTION_DENY] = "deny",
	[ACTION_KILL] = "kill",
};
_Static_assert(ARRAY_SIZE(action_names) == ACTION_COUNT, "unnamed action");

const char *action_name(enum action action)
{
	return action_names[action];
}

static bool read_action(struct reporter *reporter, const struct node *node, enum action *action)
{
	AUTO(arena_free) struct arena arena = { 0 };
	const size_t found = index_of(node->text, action_names, ACTION_COUNT);

	if (found == ACTION_COUNT)
		return report(reporter, CODE_ERR_YAML_VALIDATE, origin_of(node),
			      "the action '%.*s' is none of alert, ask, deny and kill%s", SHOW(node->text),
			      suggest_among(&arena, node->text, action_names, ACTION_COUNT));
	*action = (enum action)found;
	return true;
}

static bool read_level(struct reporter *reporter, const struct node *node, enum level *level)
{
	AUTO(arena_free) struct arena arena = { 0 };
	struct suggestion near = { .word = node->text };

	for (enum level each = 0; each < LEVEL_COUNT; each++)
		suggest_offer(&near, level_name(each));
	return level_find(node->text, level) ||
	       report(reporter, CODE_ERR_YAML_VALIDATE, origin_of(node),
		      "the level '%.*s' is none of restricted, isolated, frozen and killed%s",
		      SHOW(node->text), suggest_phrase(&arena, &near));
}

/* H:MM or HH:MM, up to 24:00. */
static bool parse_minute(struct str text, uint16_t *minute)
{
	const size_t colon = text.len >= sizeof("0:00") - 1 ? text.len - (sizeof(":00") - 1) : 0;
	uint64_t hours;
	uint64_t minutes;

	if (!colon || text.data[colon] != ':' || !read_decimal(str_slice(text, 0, colon), 24, &hours) ||
	    !read_decimal(str_slice(text, colon + 1, text.len), hours < 24 ? 59 : 0, &minutes))
		return false;
	*minute = (uint16_t)(((hours * 60) + minutes) % MINUTES_A_DAY);
	return true;
}

static bool read_hours(struct reporter *reporter, const struct node *node, struct response *response)
{
	const struct str text = node->text;
	const char *en_dash = strstr(text.data, "\u2013");
	const size_t dash = en_dash ? (size_t)(en_dash - text.data) : strcspn(text.data, "-");
	const size_t rest = MIN(dash + (en_dash ? strlen("\u2013") : 1), text.len);

	if (!parse_minute(str_trim(str_slice(text, 0, dash)), &response->from) ||
	    !parse_minute(str_trim(str_slice(text, rest, text.len)), &response->until))
		return report(reporter, CODE_ERR_YAML_VALIDATE, origin_of(node),
			      "'during' has to be two local times on the 24-hour clock, as in 02:00-06:00");
	return response->from != response->until || strstr(text.data, "24:00") ||
	       report(reporter, CODE_ERR_YAML_VALIDATE, origin_of(node),
		      "these hours end as they begin; for the whole day, write 00:00-24:00");
}

/* Other tools use this key for words of their own, and Falco ignores it. */
static bool read_mode(struct reporter *reporter, const struct node *node, bool *audits)
{
	AUTO(arena_free) struct arena arena = { 0 };
	static const char *const names[] = { "enforce", "audit" };
	const size_t found = index_of(node->text, names, ARRAY_SIZE(names));
	const char *near = suggest_among(&arena, node->text, names, ARRAY_SIZE(names));

	if (found < ARRAY_SIZE(names)) {
		*audits = found;
		return true;
	}
	report(reporter, *near ? CODE_ERR_YAML_VALIDATE : CODE_UNKNOWN_KEY, origin_of(node),
	       "the mode '%.*s' is neither audit nor enforce%s", SHOW(node->text),
	       *near ? near : ", and is ignored");
	return !*near;
}

bool read_response(struct reporter *reporter, enum key key, const struct node *value,
		   struct response *response)
{
	uint64_t count;

	if (!expect_text(reporter, value, key == KEY_ACTION ? "the action" : key_name(key)))
		return false;
	switch (key) {
	case KEY_ACTION:
		return read_action(reporter, value, &response->action);
	case KEY_ESCALATE:
		return read_level(reporter, value, &response->escalate);
	case KEY_AFTER:
		if (!read_decimal(value->text, BUDGET_MOST, &count))
			return report(reporter, CODE_ERR_YAML_VALIDATE, origin_of(value),
				      "'after' has to be a whole number of matches, up to %d", BUDGET_MOST);
		response->after = (uint32_t)count;
		return true;
	case KEY_PER:
		return (duration_parse(value->text.data, &response->per) &&
			response->per >= PERIOD_LEAST_MS) ||
		       report(reporter, CODE_ERR_YAML_VALIDATE, origin_of(value),
			      "'per' has to be a duration such as 30s, 1m or 1h30m, from 100ms to ten years");
	case KEY_DURING:
		return read_hours(reporter, value, response);
	default:
		return read_mode(reporter, value, &response->audits);
	}
}

const char *response_reason(const struct response *response, struct arena *arena)
{
	if (response->action != ACTION_ALERT)
		return arena_printf(arena, "action: %s", action_name(response->action));
	if (response->escalate)
		return arena_printf(arena, "escalate: %s", level_name(response->escalate));
	return response->after ? arena_printf(arena, "after: %u", response->after) : NULL;
}

const char *response_text(const struct response *response, struct arena *arena)
{
	AUTO(buf_free) struct buf text = { 0 };

	if (response->escalate)
		buf_printf(&text, ", escalate: %s", level_name(response->escalate));
	if (response->after)
		buf_printf(&text, ", after: %u", response->after);
	if (response->after && response->per)
		buf_printf(&text, ", per: %s", limit_text(LIMIT_TIME, response->per, arena));
	if (response->from != response->until)
		buf_printf(&text, ", during: %02d:%02d-%02d:%02d", response->from / 60, response->from % 60,
			   response->until / 60, response->until % 60);
	if (response->audits)
		buf_add_text(&text, ", mode: audit");
	return text.len ? arena_printf(arena, "%s", text.data + strlen(", ")) : "";
}

bool rule_enforces(const struct rule *rule)
{
	return rule->response.action != ACTION_ALERT || rule->response.escalate;
}

bool rule_is_judged(const struct rule *rule)
{
	return rule_enforces(rule) || rule->response.after;
}

bool rule_holds_at(const struct rule *rule, int64_t time)
{
	const struct response *hours = &rule->response;
	const time_t seconds = time / 1000000000;
	struct tm parts = { 0 };

	if (hours->from == hours->until)
		return true;
	localtime_r(&seconds, &parts);

	const int minute = (parts.tm_hour * 60) + parts.tm_min;

	return hours->from < hours->until ? minute >= hours->from && minute < hours->until
					  : minute >= hours->from || minute < hours->until;
}

uint64_t rule_key(const char *name)
{
	return (digest_of(str_of(name), DIGEST_START) & ~UINT64_C(1)) ?: 2;
}
