#include "control/hindrances.h"

#include "base/mountinfo.h"
#include "kernel/network_setting.h"
#include "sandbox/fence_places.h"

#include <sys/stat.h>

/* BASELINE_ITEMS for none. */
static enum baseline_item item_against(const struct warden *warden, struct extra extra)
{
	const struct warden_host *host = &warden->host;
	const char *path = extra.text;
	struct stat status;

	if (strcmp(path, "/dev/mem") == 0 || strcmp(path, "/dev/port") == 0 ||
	    (path_within(path, "/dev") && lstat(path, &status) == 0 && S_ISBLK(status.st_mode)))
		return BASELINE_DEVICES;
	if (extra.kind != EXTRA_WRITE)
		return BASELINE_ITEMS;
	if (path_within(path, PICKET_RUN_FOLDER) || path_within(path, state_folder()) ||
	    path_within(path, "/sys/fs/bpf") || (host->is_own_file && host->is_own_file(host->context, path)))
		return BASELINE_PICKET_FILES;
	if (warden->top.path && path_within(path, warden->top.path))
		return BASELINE_LEAVE_CGROUP;
	if (path_within(path, "/sys") || path_within(path, "/proc/sys") ||
	    path_within(path, "/proc/sysrq-trigger"))
		return BASELINE_KERNEL_SETTINGS;
	return BASELINE_ITEMS;
}

const char *hindering_baseline(const struct warden *warden, const struct ward *ward, struct extra extra,
			       struct arena *arena)
{
	const enum baseline_item item = extra.kind == EXTRA_READ || extra.kind == EXTRA_WRITE
						? item_against(warden, extra)
						: BASELINE_ITEMS;

	if (item == BASELINE_ITEMS || !(ward->profile->refused & BASELINE_BIT(item)))
		return NULL;
	return arena_printf(
		arena, "stays refused, since the baseline wins; only 'permit: [%s]' at the start lifts that",
		baseline_words(item)->name);
}

/* Of an act of which nothing is known but its kind and its sandbox. */
static struct event *blank_event(const struct ward *ward, enum event_kind kind, struct arena *arena)
{
	struct event *event = NEW(arena, struct event);

	*event = (struct event){ .kind = kind,
				 .hostname = "",
				 .identity = ward->identity,
				 .lineage_count = 1,
				 .lineage_cut = true };
	memset(event->facts.held, HELD_UNKNOWN, sizeof(event->facts.held));
	for (size_t i = 0; i < ARRAY_SIZE(event->texts); i++)
		event->texts[i].presence = VALUE_UNKNOWN;
	for (size_t i = 0; i < ARRAY_SIZE(event->lineage[0].texts); i++)
		event->lineage[0].texts[i].presence = VALUE_UNKNOWN;
	return event;
}

static void set_fact(struct event *event, enum fact fact, uint64_t number)
{
	event->facts.held[fact] = HELD_PRESENT;
	event->facts.number[fact] = number;
}

static enum truth truth_on(const struct plan *plan, const struct event *event, struct arena *arena)
{
	const struct event_view view = event_view(event);

	return interpret(plan->conditions[event->kind], &view, arena);
}

/* A rule that may match `other` too, which is an act on something else, does not turn on the entry. */
static const char *rule_against(const struct ward *ward, const struct event *event, const struct event *other,
				struct arena *arena)
{
	VEC_EACH(plan, &ward->policy->plans) {
		const struct rule *rule = plan->rule;

		if (!rule->enabled || rule->response.audits || rule->response.action == ACTION_ALERT ||
		    !plan->conditions[event->kind] || !plan_enforces(plan, event->kind))
			continue;

		const enum truth truth = truth_on(plan, event, arena);
		const char *terms = response_text(&rule->response, arena);

		if (truth == TRUTH_TRUE ||
		    (truth == TRUTH_UNKNOWN && truth_on(plan, other, arena) == TRUTH_FALSE))
			return arena_printf(arena, "the rule \"%s\" %s, and 'picket allow' lifts no rule%s%s",
					    rule->name,
					    truth == TRUTH_TRUE ? "still refuses it" : "may still refuse it",
					    *terms ? "; its terms: " : "", terms);
	}
	return NULL;
}

static const struct event *open_of(const struct ward *ward, const char *path, bool writes,
				   struct arena *arena)
{
	struct event *event = blank_event(ward, EVENT_OPEN, arena);
	const char *name = strrchr(path, '/') + 1;

	event->texts[TEXT_FD_NAME] = value_of_text(path);
	event->texts[TEXT_DIRECTORY] =
		value_of_str((struct str){ path, MAX((size_t)(name - path) - 1, (size_t)1) });
	event->texts[TEXT_FILENAME] = value_of_text(name);
	set_fact(event, FACT_FD_TYPE, FD_FILE);
	set_fact(event, writes ? FACT_OPEN_WRITE : FACT_OPEN_READ, true);
	if (!writes)
		set_fact(event, FACT_OPEN_WRITE, false);
	return event;
}

const char *hindering_rule_on_path(const struct ward *ward, struct extra extra, struct arena *arena)
{
	const bool writes = extra.kind == EXTRA_WRITE;
	const struct event *other = open_of(ward, "/-/-", writes, arena);

	return rule_against(ward, open_of(ward, extra.text, writes, arena), other, arena)
		       ?: rule_against(ward,
				       open_of(ward, arena_printf(arena, "%s/-", extra.text), writes, arena),
				       other, arena);
}

static const struct event *connection_to(const struct ward *ward, const struct net_entry *entry,
					 struct arena *arena)
{
	struct event *event = blank_event(ward, EVENT_CONNECT, arena);
	const struct net_address address = net_address_of(entry->address);

	if (entry->first_port == entry->last_port)
		set_fact(event, FACT_SERVER_PORT, entry->first_port);
	if (entry->host == HOST_NAME)
		event->texts[TEXT_SERVER_NAMES] =
			value_of_str((struct str){ entry->name, strlen(entry->name) + 1 });
	if (entry->host == HOST_ADDRESSES) {
		set_fact(event, FACT_SERVER, address.high);
		set_fact(event, FACT_SERVER_LOW, address.low);
	}
	return event;
}

const char *hindering_rule_on_endpoint(const struct ward *ward, const struct net_entry *entry,
				       struct arena *arena)
{
	struct net_entry other = { .host = entry->host, .name = "-", .address = { 0x3f, 0xff } };

	other.last_port = entry->first_port != entry->last_port;
	return rule_against(ward, connection_to(ward, entry, arena), connection_to(ward, &other, arena),
			    arena);
}

const char *hindering_level(const struct warden *warden, const struct ward *ward, enum extra_kind kind,
			    struct arena *arena)
{
	const bool is_file = kind == EXTRA_READ || kind == EXTRA_WRITE;
	const enum level level = MAX(ward->level, warden_escort_level(warden, ward));

	if (level < (is_file ? LEVEL_FROZEN : LEVEL_RESTRICTED))
		return NULL;
	return arena_printf(arena, "the level %s still wins%s, until 'picket release %s'", level_name(level),
			    level == LEVEL_RESTRICTED ? " outside network.restricted" : "",
			    ward->identity->id);
}
