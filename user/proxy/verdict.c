/* Judges a request to the proxy as the kernel would have judged a connection to its host. */
#include "alert/network_alerts.h"
#include "base/log.h"
#include "kernel/network_setting.h"
#include "kernel/own_report.h"
#include "kernel/report.h"
#include "kernel/sandboxes.h"
#include "kernel/tallies.h"
#include "proxy/proxy.h"
#include "proxy/sender.h"
#include "sandbox/clock.h"

#include <errno.h>
#include <signal.h>
#include <stdio.h>

#define LOOPBACK ((struct net_address){ 0, NET_MAPPED | NET_IPV4(127, 0, 0, 1) })
#define NOT_FOR_MEMBERS "the daemon enforces rules on connections, which would not hold behind the proxy"

struct trial {
	struct proxy *proxy;
	struct arena arena;
	const struct relay_question *question;
	struct target target;
	struct sender sender;
	enum level level;
	bool leaves_nothing; /* the level does */
	bool enforces;
};

static void trial_free(struct trial *trial)
{
	arena_free(&trial->arena);
}

static void set_end(struct own_report *report, enum fact fact, struct net_address address, uint16_t port)
{
	own_report_set(report, fact, address.high);
	own_report_set(report, fact + 1, address.low);
	own_report_set(report, fact + 2, port);
}

static void describe(struct trial *trial, const struct target *target, struct own_report *report)
{
	const size_t len = strlen(target->name);

	report->head.time = boot_nanoseconds();
	report->head.sandbox = trial->proxy->ward->id;
	report->head.kind = EVENT_CONNECT;
	report->head.level = trial->level;
	set_end(report, FACT_SERVER, target->address, target->port);
	set_end(report, FACT_CLIENT, LOOPBACK, trial->question->client_port);
	own_report_set(report, FACT_PROTOCOL, PROTOCOL_TCP);
	own_report_set(report, FACT_FD_TYPE, len || net_is_ipv4(target->address) ? FD_IPV4 : FD_IPV6);
	own_report_set(report, FACT_RESULT, 0);
	if (trial->sender.side == SENDER_INSIDE)
		own_report_set(report, FACT_UID, trial->sender.uid);
	own_report_add(report, TEXT_SERVER_NAMES,
		       len ? (struct str){ target->name, len + 1 } : (struct str){ 0 });
	own_report_add_process(report, trial->proxy->guard, trial->sender.pid);
}

static void describe_connection(struct trial *trial, const struct target *target, struct own_report *report)
{
	describe(trial, target, report);
	own_report_add(report, TEXT_FD_NAME,
		       str_of(arena_printf(&trial->arena, "127.0.0.1:%u->%s", trial->question->client_port,
					   target_text(target, &trial->arena))));
}

static void send_report(struct trial *trial, const struct own_report *report)
{
	trial->proxy->on_report(own_report_record(report, &trial->arena), report->head.outcome,
				trial->proxy->context);
}

static bool is_allowed(const struct trial *trial)
{
	const struct network_policy *policy = trial->proxy->policy;
	const struct net_goal goal = target_goal(&trial->target);

	if (trial->leaves_nothing || (trial->level && !net_list_admits(&policy->restricted, &goal)))
		return false;
	return !policy->confines || net_list_admits(&policy->allow, &goal);
}

/* These give NULL, or why the request is refused. */
static const char *ask_profile(struct trial *trial)
{
	AUTO(own_report_free) struct own_report report = { 0 };
	const struct net_goal goal = target_goal(&trial->target);
	const char *text = target_text(&trial->target, &trial->arena);
	const char *hint = network_hint(&goal, &trial->arena);

	if (is_allowed(trial))
		return NULL;
	describe(trial, &trial->target, &report);
	own_report_add(&report, TEXT_FD_NAME, goal.name ? str_of(goal.name) : (struct str){ 0 });
	report.head.outcome = trial->enforces ? OUTCOME_DENIED : OUTCOME_WOULD_DENY;
	report.head.matches[report.head.match_count++] =
		(struct match){ .rule = trial->level ? NET_REFUSED_LEVEL : NET_REFUSED_ADDRESS,
				.image = IMAGE_NETWORK,
				.certain = true };
	send_report(trial, &report);
	if (!trial->enforces)
		return NULL;
	if (trial->level)
		return arena_printf(&trial->arena, "the level %s refuses %s", level_name(trial->level), text);
	return arena_printf(&trial->arena, "the profile refuses %s%s%s", text, hint ? "; to allow it: " : "",
			    hint ?: "");
}

static const struct event *event_of(struct trial *trial, const struct own_report *report)
{
	struct event *event = NEW(&trial->arena, struct event);

	event->hostname = trial->proxy->hostname;
	event->identity = trial->proxy->ward->identity;
	report_decode(own_report_record(report, &trial->arena), trial->proxy->guard->boot_time,
		      &(struct report){ 0 }, event);
	return event;
}

/* As bpf/weigh.h does. It raises the level too. */
static enum fate weigh(struct trial *trial, const struct rule *rule, bool is_certain)
{
	const struct proxy *proxy = trial->proxy;
	const struct response *response = &rule->response;
	const bool refuses = response->action != ACTION_ALERT || (!is_certain && response->escalate);
	const uint64_t key = rule_key(rule->name);

	if ((!refuses && !is_certain) ||
	    (response->after && tallies_spend(proxy->guard, proxy->ward->id, key, rule)))
		return FATE_PASSES;
	if (is_certain && response->escalate && trial->enforces && !response->audits &&
	    tallies_raise(proxy->guard, proxy->ward->id, key, response->escalate) == 0)
		trial->level = MAX(trial->level, response->escalate);
	if (!refuses)
		return FATE_ALERTS;
	return response->audits ? FATE_AUDITED : FATE_REFUSES;
}

static enum outcome outcome_of(const struct trial *trial, const struct rule *rule, struct match match)
{
	if (match.fate == FATE_ALERTS)
		return OUTCOME_ALLOWED;
	if (match.fate == FATE_AUDITED || !trial->enforces)
		return OUTCOME_WOULD_DENY;
	return rule->response.action == ACTION_KILL && match.certain && trial->sender.pid ? OUTCOME_KILLED
											  : OUTCOME_DENIED;
}

/*
 * The kernel knows more of the connection to the relay than is made up here, such as its names. And a grant
 * of the relay's address is none of the hosts behind it.
 */
static bool always_refuses(const struct trial *trial, const struct response *response)
{
	return trial->enforces && !response->audits && !response->after && response->action != ACTION_ALERT;
}

/*
 * A rule that matched the connection to the relay has been weighed for it by the kernel, and has let it pass.
 * One that always refuses is asked again.
 */
static const char *ask_rules(struct trial *trial)
{
	AUTO(own_report_free) struct own_report report = { 0 };
	AUTO(own_report_free) struct own_report to_relay = { 0 };
	const struct ward *ward = trial->proxy->ward;
	struct report *head = &report.head;
	bool is_refused = false;
	bool kills = false;

	describe_connection(trial, &trial->target, &report);
	describe_connection(trial, &(struct target){ .address = LOOPBACK, .port = trial->proxy->port },
			    &to_relay);

	const struct event *event = event_of(trial, &report);
	const struct event_view view = event_view(event);
	const struct event_view kernels = event_view(event_of(trial, &to_relay));

	VEC_EACH(plan, &ward->policy->plans) {
		const struct expr *condition = plan->conditions[EVENT_CONNECT];
		const bool is_judged = condition && plan->rule->enabled &&
				       plan_enforces(plan, EVENT_CONNECT) &&
				       rule_holds_at(plan->rule, event->time);
		const enum truth truth = is_judged ? interpret(condition, &view, &trial->arena) : TRUTH_FALSE;
		struct match match = { .rule = (uint32_t)(plan - ward->policy->plans.items),
				       .image = IMAGE_RULES,
				       .certain = truth == TRUTH_TRUE };

		if (truth == TRUTH_FALSE || (!always_refuses(trial, &plan->rule->response) &&
					     interpret(condition, &kernels, &trial->arena) == TRUTH_TRUE))
			continue;
		match.fate = weigh(trial, plan->rule, match.certain);
		if (match.fate == FATE_PASSES)
			continue;

		const enum outcome outcome = outcome_of(trial, plan->rule, match);

		kills |= outcome == OUTCOME_KILLED;
		is_refused |= outcome == OUTCOME_KILLED || outcome == OUTCOME_DENIED;
		if (match.fate == FATE_REFUSES)
			head->outcome = kills ? OUTCOME_KILLED : outcome;
		if (head->match_count < MATCH_ROOM)
			head->matches[head->match_count++] = match;
	}
	if (kills)
		kill(trial->sender.pid, SIGKILL);
	head->images[IMAGE_RULES] = ward->image;
	head->level = trial->level;
	send_report(trial, &report);
	return is_refused ? arena_printf(&trial->arena, "a rule refuses %s; 'picket why' says which",
					 target_text(&trial->target, &trial->arena))
			  : NULL;
}

static bool kernel_keeps_outsiders_off(const struct proxy *proxy)
{
	const struct net_goal relay = {
		.address = LOOPBACK, .port = proxy->port, .transports = TRANSPORT_TCP, .is_served = true
	};

	return proxy->ward->mode == MODE_ENFORCE && proxy->policy->confines &&
	       !net_list_admits(&proxy->policy->listen, &relay);
}

/* They are the kernel's alone, which sees no further than the relay. */
static bool daemon_rules_on_connections(const struct proxy *proxy)
{
	const struct guard *guard = proxy->daemons;

	return guard && guard->state->daemon_terms[terms_slot(guard)].enforced & EVENT_BIT(EVENT_CONNECT);
}

static bool daemon_watches_connections(const struct proxy *proxy)
{
	const struct guard *guard = proxy->daemons;

	return guard && guard->state->daemon_terms[terms_slot(guard)].watched & EVENT_BIT(EVENT_CONNECT);
}

static const char *judge(struct trial *trial)
{
	struct proxy *proxy = trial->proxy;
	const struct relay_question *question = trial->question;

	if (!target_parse(
		    (struct str){ question->target, strnlen(question->target, sizeof(question->target)) }, 0,
		    &trial->target))
		return "this is no HOST:PORT";
	trial->sender = sender_find(proxy->cgroup, question->client_port, proxy->port, proxy->last_sender);
	if (trial->sender.side == SENDER_OUTSIDE)
		return "this relay serves only its own sandbox";
	if (trial->sender.side == SENDER_UNKNOWN && !question->is_open && !kernel_keeps_outsiders_off(proxy))
		return "cannot tell whose connection this is; the kernel may lack tcp_diag";
	if (proxy->members && daemon_rules_on_connections(proxy))
		return NOT_FOR_MEMBERS;
	proxy->last_sender = trial->sender.pid;

	const char *refusal = ask_profile(trial);

	if (refusal || question->is_open)
		return refusal;
	if (trial->enforces && net_is_loopback(trial->target.address) &&
	    !proxy->is_local[question->is_tunnel ? RELAY_TUNNELS : RELAY_PLAIN])
		return "to the proxy that address would be its own machine; connect without the proxy";
	refusal = ask_rules(trial);
	if (!refusal)
		proxy_count_host(proxy, target_text(&trial->target, &trial->arena));
	return refusal;
}

static enum level level_in(const struct guard *guard, uint64_t sandbox)
{
	struct sandbox box;

	return sandboxes_read(guard, sandbox, &box) < 0 ? LEVEL_KILLED : (enum level)box.level;
}

struct relay_answer proxy_judge(struct proxy *proxy, const struct relay_question *question)
{
	const enum level own = level_in(proxy->guard, proxy->ward->id);
	const enum level escorts =
		proxy_has_escort(proxy) ? level_in(proxy->daemons, proxy->ward->id) : LEVEL_NORMAL;
	/* Not the level to which a rule raises it now, so that the relay asks again. */
	struct relay_answer answer = { .level = relay_level_with(own, escorts) };
	AUTO(trial_free)
	struct trial trial = { .proxy = proxy,
			       .question = question,
			       .level = MAX(own, escorts),
			       .leaves_nothing = answer.level >= LEVEL_ISOLATED,
			       .enforces = proxy->ward->mode == MODE_ENFORCE || escorts };

	(void)snprintf(answer.refusal, sizeof(answer.refusal), "%s", judge(&trial) ?: "");
	return answer;
}

int proxy_check_rules(const struct proxy *proxy)
{
	const char *first = NULL;
	size_t count = 0;

	if (proxy->members && daemon_rules_on_connections(proxy)) {
		log_line("a member's run cannot have network.proxy here: " NOT_FOR_MEMBERS "; use sudo");
		return -EPERM;
	}
	VEC_EACH(plan, &proxy->ward->policy->plans) {
		if (!plan->rule->enabled || !plan->conditions[EVENT_CONNECT] || !rule_enforces(plan->rule) ||
		    !plan_reaches(plan, proxy->ward->identity))
			continue;
		first = first ?: plan->rule->name;
		count++;
	}
	if (count)
		log_line(
			"behind the proxy a name has no address, so tests of fd.sip in \"%s\"%s hold only for a request "
			"that gives one",
			first, count > 1 ? " and the other enforced rules on connections" : "");
	if (daemon_rules_on_connections(proxy))
		log_line(
			"the daemon's enforced rules on connections do not hold behind the proxy: they see only 127.0.0.1:%u",
			proxy->port);
	else if (daemon_watches_connections(proxy))
		log_line(
			"the daemon's rules raise no alert on a destination behind the proxy: they see only 127.0.0.1:%u",
			proxy->port);
	return 0;
}
