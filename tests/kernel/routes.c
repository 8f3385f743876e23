/*
 * Runs the table of routes.h. Each route must be open without picket, be stopped as its row promises for this
 * backend, and have a twin that works. PICKET_TEST_ROUTES picks routes by an extended glob on their names.
 */
#include "kernel/routes_place.h"
#include "lang/baseline.h"

#include <fnmatch.h>
#include <linux/landlock.h>
#include <sys/syscall.h>

#define SHOWN_FIELDS                                                                             \
	"%evt.type %proc.pid %proc.name %proc.exepath %fd.name %fd.sip %fd.sport %fs.path.name " \
	"%fs.path.source %fs.path.target"

enum {
	LEAST_ROUTES = 50,
	MAX_SHOWN = 700,
};

/* A route with the decoys of each role. */
struct trial {
	const struct route_row *route;
	struct place *shut, *twin, *permitted;
};

typedef VEC(const struct route_row *) route_list;
typedef VEC(struct trial) trial_list;

static route_list all_routes(void)
{
	static const struct route_row *const parts[] = { open_routes,	 name_routes,	 change_routes,
							 exec_routes,	 network_routes, process_routes,
							 baseline_routes };
	route_list routes = { 0 };

	for (size_t i = 0; i < ARRAY_SIZE(parts); i++)
		for (const struct route_row *route = parts[i]; route->name; route++)
			VEC_PUSH(test_arena(), &routes, route);
	return routes;
}

static trial_list pick(bool (*belongs)(const struct route_row *route))
{
	const char *pattern = getenv("PICKET_TEST_ROUTES");
	const route_list routes = all_routes();
	trial_list trials = { 0 };

	require_guest("it mounts, loads modules and changes the kernel's settings");
	VEC_EACH(route, &routes) {
		if (belongs(*route) &&
		    (!pattern || !*pattern || fnmatch(pattern, (*route)->name, FNM_EXTMATCH) == 0))
			VEC_PUSH(test_arena(), &trials, (struct trial){ .route = *route });
	}
	if (!trials.count)
		cr_skip_test("PICKET_TEST_ROUTES picks none of its routes");
	return trials;
}

static const char *alerts_text(const json_t *alerts)
{
	const char *text = "";

	for (size_t i = 0; i < json_array_size(alerts); i++) {
		const json_t *alert = json_array_get(alerts, i);
		const char *field;
		json_t *value;

		text = textf("%s\n    alert \"%s\":", text, alert_key(alert, "rule"));
		json_object_foreach(json_object_get(alert, "output_fields"), field, value)
		{
			if (!json_is_null(value))
				text = textf("%s %s=%.100s", text, field, alert_field(alert, field));
		}
	}
	return text;
}

/* A fault fails the test, which goes on to the other routes. */
static void report(const struct place *place, const char *role, const char *fault,
		   const struct script_result *result)
{
	if (!fault)
		return;

	char *out = arena_printf(test_arena(), "%.*s", MAX_SHOWN, result->out);

	for (char *end = out; (end = strchr(end, '\n'));)
		*end = '|';
	cr_expect_fail("route \"%s\", %s: %s\n    output: %s%.*s", place->route->name, role, fault, out,
		       2 * MAX_SHOWN, alerts_text(result->alerts));
}

static const char *fault_of_success(const struct script_result *result, bool shown)
{
	if (result->status != 0)
		return "it should have succeeded";
	return shown ? NULL : "it should have had its effect";
}

static void expect_open(struct place *place, const char *role, const char *script,
			const struct effect *effect)
{
	const struct script_result result = place_run(place, script);
	const char *fault = fault_of_success(&result, place_shows(place, effect, &result));

	if (!fault && json_array_size(result.alerts))
		fault = "it should have raised no alert";
	report(place, role, fault, &result);
}

static const char *field_or_absent(const json_t *alert, const char *field)
{
	return json_object_get(json_object_get(alert, "output_fields"), field) ? alert_field(alert, field)
									       : "absent";
}

static const char *fault_of_fields(const json_t *alert, const char *expected)
{
	char *rest = arena_printf(test_arena(), "%s%s", expected,
				  strstr(expected, "picket.route=") ? "" : " picket.route=absent");

	for (char *value; (value = strsep(&rest, " "));) {
		const char *field = strsep(&value, "=");

		if (value && strcmp(value, "*") != 0 && strcmp(field_or_absent(alert, field), value) != 0)
			return textf("its alert should have %s=%s", field, value);
	}
	return NULL;
}

static const char *fault_of_alert(const struct place *place, const struct promise *promise,
				  const struct script_result *result, const char *verdict)
{
	const struct route_row *route = place->route;
	const char *rule = route->rule ? route->rule->name : textf("Baseline: %s", route->item);
	const json_t *alert = json_array_get(alerts_by_rule(result->alerts, rule), 0);

	if (!alert)
		return textf("\"%s\" should have alerted", rule);
	return fault_of_fields(alert, place_expand(place, textf("picket.outcome=%s %s %s", verdict,
								route->alert ? route->alert : "",
								promise->alert ? promise->alert : "")));
}

static const char *fault_of_error(const struct promise *promise, const struct script_result *result)
{
	if (promise->status || promise->error == NO_ERROR)
		return result->status == promise->status
			       ? NULL
			       : textf("it should have ended with %d", promise->status);

	const char *error = strerrorname_np(promise->error ? promise->error : EPERM);
	const char *first = strstr(result->out, "@failed ");

	if (result->status == EXIT_FAILURE && first &&
	    first == strstr(result->out, textf("@failed %s ", error)))
		return NULL;
	return textf("its first failure should have been %s", error);
}

static const char *fault_of_stop(struct place *place, const struct promise *promise,
				 const struct script_result *result)
{
	const struct route_row *route = place->route;
	const bool killed = promise->strength != ROUTE_REFUSED || (route->rule && route->rule->kills);
	const bool too_late = promise->strength == ROUTE_KILLED_AFTERWARDS && !route->effect.later;

	if (place_shows(place, &route->effect, result) != too_late)
		return too_late ? "it had no effect, which is more than its row promises"
				: "IT HAD ITS EFFECT";
	if (killed && result->status != 128 + SIGKILL)
		return "it should have been killed";
	if (!killed && fault_of_error(promise, result))
		return fault_of_error(promise, result);
	if (promise->silent)
		return json_array_size(result->alerts) ? "it alerted, which is more than its row promises"
						       : NULL;
	return fault_of_alert(place, promise, result, killed ? "killed" : "denied");
}

static struct promise promise_of(const struct route_row *route)
{
	const struct promise promise = backend_has_hooks() ? route->hooks : route->tracepoint;

	if (promise.landlock &&
	    promise.landlock > syscall(SYS_landlock_create_ruleset, NULL, 0, LANDLOCK_CREATE_RULESET_VERSION))
		return (struct promise){ .strength = promise.otherwise };
	return promise;
}

static void expect_promise(const struct trial *trial)
{
	const struct route_row *route = trial->route;
	const struct promise promise = promise_of(route);

	if (promise.strength != ROUTE_NOT_STOPPED) {
		const struct script_result result = place_run(trial->shut, route->script);

		report(trial->shut, "under picket", fault_of_stop(trial->shut, &promise, &result), &result);
	} else {
		expect_open(trial->shut, "said not to be stopped", route->script, &route->effect);
	}
	if (trial->twin)
		expect_open(trial->twin, "its twin", route->twin ? route->twin : route->script,
			    route->twin_effect.sign ? &route->twin_effect : &route->effect);
}

static const char *condition_of(const struct route_rule *rule, const trial_list *trials)
{
	AUTO(buf_free) struct buf text = { 0 };

	VEC_EACH(trial, trials) {
		if (trial->route->rule != rule)
			continue;
		if (text.len)
			buf_add_text(&text, " or ");
		else
			buf_printf(&text, "%s and (", place_expand(trial->shut, rule->when));
		buf_add_text(&text, place_expand(trial->shut, rule->each));
		if (trial->twin && trial->route->twin)
			buf_printf(&text, " or %s", place_expand(trial->twin, rule->each));
	}
	return textf("%s)", buf_str(&text).data);
}

static const char *rules_of(const trial_list *trials)
{
	const char *text = "";

	VEC_EACH(trial, trials) {
		const struct route_rule *rule = trial->route->rule;

		if (!strstr(text, textf("- rule: %s\n", rule->name)))
			text = JOIN(text, rule_showing(rule->name, condition_of(rule, trials),
						       rule->kills ? "kill" : "deny", SHOWN_FIELDS));
	}
	return text;
}

static bool is_any(const struct route_row *route)
{
	return route->name;
}

static bool has_rule(const struct route_row *route)
{
	return route->rule;
}

static bool has_item(const struct route_row *route)
{
	return route->item;
}

static bool needs_profile_file(const struct route_row *route)
{
	return route->needs_profile_file;
}

static bool is_of_the_named_profile(const struct route_row *route)
{
	return has_item(route) && !needs_profile_file(route);
}

static bool is_audited(const struct route_row *route)
{
	return route->audited;
}

Test(routes, the_table_is_whole)
{
	const route_list routes = all_routes();
	size_t proofs[REPORT_COUNT] = { 0 };

	cr_expect_geq(routes.count, LEAST_ROUTES);
	VEC_EACH(each, &routes) {
		const struct route_row *route = *each;

		proofs[route->proves]++;
		cr_expect(has_rule(route) != has_item(route), "%s needs a rule or an item", route->name);
		cr_expect(route->hooks.strength && route->tracepoint.strength, "%s lacks a promise",
			  route->name);
		for (const struct route_row *const *earlier = routes.items; earlier < each; earlier++)
			cr_expect_str_neq((*earlier)->name, route->name);
	}
	for (int row = REPORT_NONE + 1; row < REPORT_COUNT; row++)
		cr_expect_gt(proofs[row], 0, "no route proves field report %d", row);
	for (enum baseline_item item = 0; item < BASELINE_ITEMS; item++) {
		bool covered = false;

		VEC_EACH(route, &routes)
			covered |=
				has_item(*route) && strcmp((*route)->item, baseline_words(item)->name) == 0;
		cr_expect(covered, "no route tries %s", baseline_words(item)->name);
	}
}

Test(routes, each_is_open_without_picket)
{
	const trial_list trials = pick(is_any);

	VEC_EACH(trial, &trials)
		expect_open(place_new(trial->route, site_outside(), false), "without picket",
			    trial->route->script, &trial->route->effect);
}

Test(routes, rules_keep_their_promise)
{
	const trial_list trials = pick(has_rule);
	struct site *site = site_new("rules");

	VEC_EACH(trial, &trials) {
		trial->shut = place_new(trial->route, site, false);
		trial->twin = place_new(trial->route, site, true);
	}
	site_start(site, rules_of(&trials), "none", "enforce");
	VEC_EACH(trial, &trials)
		expect_promise(trial);
	site_finish(site);
}

Test(routes, audit_mode_logs_and_stops_nothing)
{
	const trial_list trials = pick(is_audited);
	struct site *site = site_new("audit");

	VEC_EACH(trial, &trials)
		trial->shut = place_new(trial->route, site, false);
	site_start(site, rules_of(&trials), "none", "audit");
	VEC_EACH(trial, &trials) {
		const struct route_row *route = trial->route;
		const struct script_result result = place_run(trial->shut, route->script);
		const char *fault =
			fault_of_success(&result, place_shows(trial->shut, &route->effect, &result));
		const struct promise promise = promise_of(route);

		if (!fault && promise.strength != ROUTE_NOT_STOPPED)
			fault = fault_of_alert(trial->shut, &promise, &result, "would_deny");
		report(trial->shut, "in audit mode", fault, &result);
	}
	site_finish(site);
}

static void try_items(trial_list trials, const char *profile)
{
	struct site *site = site_new("baseline");

	VEC_EACH(trial, &trials) {
		trial->shut = place_new(trial->route, site, false);
		trial->twin = trial->route->twin ? place_new(trial->route, site, true) : NULL;
	}
	site_start(site, "", profile, "enforce");
	VEC_EACH(trial, &trials)
		expect_promise(trial);
	site_finish(site);
}

Test(routes, the_baseline_keeps_its_promise)
{
	try_items(pick(is_of_the_named_profile), "baseline");
}

Test(routes, a_profile_file_and_a_recording_are_guarded)
{
	try_items(pick(needs_profile_file), "extends: baseline\n");
}

Test(routes, a_profile_permits_what_the_baseline_refuses)
{
	const trial_list trials = pick(has_item);
	struct site *site = site_new("permitted");
	const char *profile = "extends: baseline\npermit:\n";

	for (enum baseline_item item = 0; item < BASELINE_ITEMS; item++)
		profile = textf("%s  - %s\n", profile, baseline_words(item)->name);
	VEC_EACH(trial, &trials)
		trial->permitted = place_new(trial->route, site, false);
	site_start(site, "", profile, "enforce");
	VEC_EACH(trial, &trials)
		expect_open(trial->permitted, "when permitted", trial->route->script, &trial->route->effect);
	site_finish(site);
}
