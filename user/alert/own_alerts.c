#include "alert/own_alerts.h"

#include "alert/inner_sandbox.h"
#include "event/calls.h"
#include "lang/baseline.h"

#include <inttypes.h>

enum model {
	MODEL_BASELINE,
	MODEL_SKIPPED,
	MODEL_PROFILE,
	MODEL_PROFILE_ALONE,
	MODEL_NEWS,
	MODEL_ACT,
};

/* Each alert puts its own words before the output. The conditions are never judged. */
static const char models[] =
	"- rule: Baseline\n"
	"  desc: An act that the profile's baseline refuses\n"
	"  condition: evt.type = execve\n"
	"  output: user=%user.name user_uid=%user.uid process=%proc.name pid=%proc.pid\n"
	"    proc_exepath=%proc.exepath parent=%proc.pname command=%proc.cmdline\n"
	"  priority: WARNING\n"
	"  tags: [baseline]\n"
	"- rule: Enforcement skipped\n"
	"  desc: The kernel left out runs of picket's programs\n"
	"  condition: evt.type = execve\n"
	"  output: a denied act may have gone through\n"
	"  priority: CRITICAL\n"
	"  tags: [picket]\n"
	"- rule: Profile\n"
	"  desc: An act that the profile does not allow\n"
	"  condition: evt.type = execve\n"
	"  output: evt_type=%evt.type user=%user.name user_uid=%user.uid process=%proc.name pid=%proc.pid\n"
	"    proc_exepath=%proc.exepath parent=%proc.pname command=%proc.cmdline\n"
	"  priority: WARNING\n"
	"  tags: [profile]\n"
	"- rule: Profile, with no process to name\n"
	"  desc: The sandbox as a whole has gone past what the profile allows\n"
	"  condition: evt.type = execve\n"
	"  output: sandbox=%container.name\n"
	"  priority: WARNING\n"
	"  tags: [profile]\n"
	"- rule: News\n"
	"  desc: Something that picket or its operator has done\n"
	"  condition: evt.type = execve\n"
	"  output: sandbox=%container.name\n"
	"  priority: NOTICE\n"
	"  tags: [picket]\n"
	"- rule: Act\n"
	"  desc: An act that a level refuses, or a rule whose file is not at hand\n"
	"  condition: evt.type = execve\n"
	"  output: evt_type=%evt.type user=%user.name user_uid=%user.uid process=%proc.name pid=%proc.pid\n"
	"    proc_exepath=%proc.exepath parent=%proc.pname command=%proc.cmdline\n"
	"  priority: WARNING\n"
	"  tags: [picket]\n";

static struct rule *rule_like(struct own_alerts *own, enum model model, const char *start,
			      struct arena *arena)
{
	AUTO(diagnostics_free) struct diagnostics diagnostics = { 0 };

	if (!own->set.rules.count &&
	    (ruleset_add_text(&own->set, "picket", str_of(models), &diagnostics) < 0 ||
	     ruleset_finish(&own->set, &diagnostics) < 0))
		abort();

	struct rule *rule = arena_copy(arena, &own->set.rules.items[model], sizeof(*rule));
	struct template *output = NEW(arena, struct template);

	output->fields = rule->output->fields;
	VEC_PUSH(arena, &output->parts, (struct template_part){ .literal = str_of(start) });
	VEC_EACH(part, &rule->output->parts)
		VEC_PUSH(arena, &output->parts, *part);
	rule->output = output;
	return rule;
}

/* NULL if the report names none. */
static const char *target_of(const struct event *event, struct arena *arena)
{
	static const enum text_source sources[] = { TEXT_PATH, TEXT_FD_NAME };

	for (size_t i = 0; i < ARRAY_SIZE(sources); i++) {
		const struct value *text = &event->texts[sources[i]];

		if (text->presence == VALUE_PRESENT && text->text.len)
			return arena_str(arena, text->text).data;
	}
	return NULL;
}

static const char *call_of(const struct event *event)
{
	const size_t type = (size_t)event->kind - EVENT_CALL;

	if (event->kind < EVENT_CALL)
		return event_names(event->kind).of[0];
	return type < event_type_count() ? event_type_name(type) : "syscall";
}

/* NULL for a name that an entry could not give as it is. */
static const char *socket_hint(const char *target, struct arena *arena)
{
	if (!target || (*target != '/' && *target != '@') || strpbrk(target, "\"\\$*?["))
		return NULL;
	return arena_printf(arena, "network: {sockets: [\"%s\"]}", target);
}

struct alert baseline_alert(struct own_alerts *own, const struct event *event, enum baseline_item item,
			    enum outcome outcome, struct arena *arena)
{
	const struct baseline_words *words = baseline_words(item);
	const char *target = target_of(event, arena);
	const char *verb = outcome == OUTCOME_KILLED   ? "kills for"
			   : outcome == OUTCOME_DENIED ? "refuses"
						       : "would refuse";
	struct inner_sandbox inner = { 0 };
	const bool is_inner = (item == BASELINE_USER_NAMESPACES || item == BASELINE_MOUNTS) &&
			      inner_sandbox_of(event, &inner);
	const char *hint = item == BASELINE_OUTSIDE_SOCKETS ? socket_hint(target, arena) : inner.profile;
	const char *remedy =
		is_inner ? arena_printf(arena,
					"'%s' has the 'permit: [%s]' that this program's own sandbox needs",
					hint, words->name)
			 : arena_printf(arena, "%s'permit: [%s]' in a profile allows it",
					hint ? arena_printf(arena, "'%s' or ", hint) : "", words->name);
	const char *way_off =
		inner.way_off ? arena_printf(arena, "%s turns that sandbox off", inner.way_off) : NULL;
	struct rule *rule = rule_like(own, MODEL_BASELINE,
				      arena_printf(arena, "The baseline %s %s; %s%s%s | evt_type=%s %s", verb,
						   words->refuses, remedy, way_off ? ", and " : "",
						   way_off ?: "", call_of(event),
						   target ? arena_printf(arena, "target=%s ", target) : ""),
				      arena);
	struct alert alert = { .rule = rule, .event = event, .outcome = outcome, .certain = true };

	rule->name = arena_printf(arena, "Baseline: %s", words->name);
	alert.cause = arena_printf(arena, "The baseline %s %s", verb, words->refuses);
	VEC_PUSH(arena, &alert.extras, (struct alert_extra){ "evt.type", call_of(event), 0 });
	VEC_PUSH(arena, &alert.extras, (struct alert_extra){ "picket.permit", words->name, 0 });
	if (target)
		VEC_PUSH(arena, &alert.extras, (struct alert_extra){ "picket.target", target, 0 });
	if (way_off)
		hint = arena_printf(arena, "%s; or else %s", hint, way_off);
	if (hint)
		VEC_PUSH(arena, &alert.extras, (struct alert_extra){ "picket.hint", hint, 0 });
	if (target && (*target == '/' || *target == '@'))
		VEC_PUSH(arena, &alert.extras, (struct alert_extra){ "fd.name", target, 0 });
	return alert;
}

struct alert profile_alert(struct own_alerts *own, const struct event *event, const struct advice *advice,
			   struct arena *arena)
{
	const struct alert_extra extras[] = {
		{ "picket.target", advice->target, 0 },
		{ "picket.entry", advice->entry, 0 },
		{ "picket.hint", advice->hint, 0 },
	};
	const char *start =
		arena_printf(arena, "%s%s%s%s%s | ", advice->cause, advice->entry ? ", by the entry " : "",
			     advice->entry ?: "", advice->hint ? "; to allow it: " : "", advice->hint ?: "");
	struct rule *rule =
		rule_like(own, event->lineage_count ? MODEL_PROFILE : MODEL_PROFILE_ALONE, start, arena);
	struct alert alert = { .rule = rule, .event = event, .certain = true };

	rule->name = advice->rule;
	alert.cause = advice->cause;
	for (size_t i = 0; i < ARRAY_SIZE(extras); i++)
		if (extras[i].text)
			VEC_PUSH(arena, &alert.extras, extras[i]);
	return alert;
}

struct alert skipped_alert(struct own_alerts *own, const struct event *event, uint64_t count,
			   struct arena *arena)
{
	const char *start =
		arena_printf(arena, "The kernel skipped %" PRIu64 " run%s of picket's programs: ", count,
			     count == 1 ? "" : "s");
	struct alert alert = { .rule = rule_like(own, MODEL_SKIPPED, start, arena),
			       .event = event,
			       .kind = FEED__KIND__LOSS,
			       .certain = true };

	VEC_PUSH(arena, &alert.extras, (struct alert_extra){ "picket.skipped", NULL, (int64_t)count });
	return alert;
}

struct alert news_alert(struct own_alerts *own, const struct event *event, const struct news *news,
			struct arena *arena)
{
	struct rule *rule = rule_like(own, MODEL_NEWS, arena_printf(arena, "%s | ", news->text), arena);
	struct alert alert = { .rule = rule, .event = event, .certain = true };

	alert.kind = news->is_loss ? FEED__KIND__LOSS : FEED__KIND__NOTICE;
	rule->name = news->rule;
	rule->priority = news->priority;
	for (size_t i = 0; i < ARRAY_SIZE(news->extras); i++)
		if (news->extras[i].key)
			VEC_PUSH(arena, &alert.extras, news->extras[i]);
	return alert;
}

const struct rule *stand_in_rule(struct own_alerts *own, const struct event *event, const char *name,
				 const struct rule_terms *terms, struct arena *arena)
{
	const char *target = target_of(event, arena);
	struct rule *rule = rule_like(own, MODEL_ACT,
				      arena_printf(arena, "%s | target=%s ", name, target ?: "<NA>"), arena);

	rule->name = name;
	rule->condition = NULL;
	rule->priority = MIN(terms->priority, PRIORITY_DEBUG);
	rule->response = (struct response){ .action = terms->flags & RULE_ASKS ? ACTION_ASK : ACTION_ALERT,
					    .escalate = terms->escalate,
					    .after = terms->after,
					    .audits = terms->flags & RULE_AUDITS };
	return rule;
}

struct alert level_alert(struct own_alerts *own, const struct event *event, const char *what,
			 const char *target, struct arena *arena)
{
	const char *level = level_name(event->level);
	struct rule *rule =
		rule_like(own, MODEL_ACT,
			  arena_printf(arena, "The level %s refuses %s %s; 'picket release %s' lifts it | ",
				       level, what, target, event->identity->id),
			  arena);
	struct alert alert = { .rule = rule, .event = event, .certain = true };

	rule->name = arena_printf(arena, "Level: %s", level);
	alert.cause = arena_printf(arena, "The level %s refuses %s %s", level, what, target);
	VEC_PUSH(arena, &alert.extras, (struct alert_extra){ "picket.target", target, 0 });
	return alert;
}

void own_alerts_free(struct own_alerts *own)
{
	ruleset_free(&own->set);
}
