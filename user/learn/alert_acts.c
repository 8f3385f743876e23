#include "learn/alert_acts.h"

#include "base/json.h"
#include "event/calls.h"
#include "kernel/network_setting.h"
#include "lang/ascii.h"
#include "lang/value.h"
#include "learn/spelling.h"

#define OF_PROFILE "Profile: "
#define OF_BASELINE "Baseline: "
#define NET_FLAG "--allow-net "
#define LOST_BYTE "\xef\xbf\xbd"

struct exported {
	const json_t *fields;
	const char *output, *target;
	struct arena *arena;
	struct act act;
};

/* An exporter may have flattened the keys. */
static const char *field(const struct exported *alert, const char *key)
{
	const json_t *value = json_object_get(alert->fields, key);
	char *flat = arena_copy(alert->arena, key, strlen(key));

	for (char *dot = flat; !value && (dot = strchr(dot, '.'));)
		*dot = '_';
	return json_string_value(value ?: json_object_get(alert->fields, flat));
}

/* The words of picket's own come before any of the workload's. */
static bool says_first(const struct exported *alert, const char *words)
{
	const char *found = strstr(alert->output, words);

	return found && !memchr(alert->output, '/', (size_t)(found - alert->output));
}

static enum deed deed_of(const struct exported *alert, enum path_list_kind list)
{
	const char *call = field(alert, "evt.type") ?: "";

	if (list == PATHS_EXEC_ALLOW || list == PATHS_EXEC_DENY || says_first(alert, " Running "))
		return DEED_RUN;
	if (list == PATHS_READ || (list == PATHS_DENY && !says_first(alert, " Writing ") &&
				   !says_first(alert, " Making or removing ")))
		return DEED_READ;
	return strstr(call, "open") || strstr(call, "creat") || strstr(call, "chmod") ||
			       strstr(call, "chown") || strstr(call, "truncate")
		       ? DEED_WRITE
		       : DEED_NAME;
}

/* An alert is UTF-8, and so has lost the other bytes of a name. */
static bool take_path(struct exported *alert)
{
	alert->act.path = alert->target;
	alert->act.is_masked = strstr(alert->target, MASK_MARK);
	return !strstr(alert->target, LOST_BYTE);
}

static void describe_file(struct exported *alert, enum path_list_kind list)
{
	const char *call = field(alert, "evt.type") ?: "";
	const char *route = field(alert, "picket.route") ?: "";
	struct act *act = &alert->act;

	act->kind = take_path(alert) && is_tidy_path(alert->target) ? ACT_FILE : ACT_UNKNOWN;
	act->reporter = list;
	act->deed = deed_of(alert, list);
	/* An alert does not say whether an open made its file. */
	act->is_made = act->deed == DEED_WRITE || act->deed == DEED_NAME;
	act->is_folder = strstr(call, "dir");
	act->is_link = strstr(call, "symlink") || strcmp(route, "symlink") == 0;
}

/* ADDRESS:PORT, with IPv6 in brackets. */
static bool read_end(const struct exported *alert, struct act *act)
{
	const char *colon = strrchr(alert->target, ':');
	const bool is_six = *alert->target == '[';
	uint64_t port;

	if (!colon || (is_six && colon[-1] != ']') || !read_decimal(str_of(colon + 1), UINT16_MAX, &port))
		return false;
	act->port = (uint16_t)port;
	act->transports = says_first(alert, " TCP ")   ? TRANSPORT_TCP
			  : says_first(alert, " UDP ") ? TRANSPORT_UDP
						       : TRANSPORT_TCP | TRANSPORT_UDP;
	return net_address_parse(arena_copy(alert->arena, alert->target + is_six,
					    (size_t)(colon - alert->target) - (is_six ? 2 : 0)),
				 &act->address);
}

/* Only the hint has the name of the address. */
static void describe_connection(struct exported *alert)
{
	const char *hint = field(alert, "picket.hint") ?: "";
	struct act *act = &alert->act;

	act->kind = read_end(alert, act) ? ACT_CONNECT : ACT_PACKET;
	if (!str_starts(str_of(hint), str_of(NET_FLAG)))
		return;
	hint += strlen(NET_FLAG);
	hint += *hint == '\'';
	act->names[0] = arena_copy(alert->arena, hint, strcspn(hint, ":"));
	act->name_count = is_host_name(act->names[0]);
	/* Behind a proxy the target is that name, and the address stays zero. */
	if (act->name_count && act->port && says_first(alert, ", through the proxy"))
		act->kind = ACT_CONNECT;
}

static void describe_lookup(struct exported *alert)
{
	const char *asked = strstr(alert->output, arena_printf(alert->arena, " %s (as ", alert->target));
	struct act *act = &alert->act;

	act->kind = read_end(alert, act) ? ACT_PACKET : ACT_LOOKUP;
	act->names[act->name_count++] = alert->target;
	if (asked) {
		asked += strlen(alert->target) + strlen("  (as ");
		act->names[act->name_count++] = arena_copy(alert->arena, asked, strcspn(asked, ")"));
	}
}

static bool describe_profile_act(struct exported *alert, const char *key)
{
	for (size_t i = 0; i < JUDGING_LISTS; i++) {
		if (strcmp(key, path_list_key(judging_lists[i])) == 0) {
			describe_file(alert, judging_lists[i]);
			return true;
		}
	}
	if (strcmp(key, "network.allow") == 0)
		describe_connection(alert);
	else if (strcmp(key, "network.name") == 0)
		describe_lookup(alert);
	else if (strcmp(key, "network.listen") == 0)
		alert->act.kind = read_end(alert, &alert->act) ? ACT_CLIENT : ACT_PACKET;
	else if (strcmp(key, "syscalls.deny") == 0 && call_kind(alert->target, &alert->act.call))
		alert->act.kind = ACT_CALL;
	else
		return false;
	return true;
}

static bool describe_baseline_act(struct exported *alert, const char *item)
{
	struct act *act = &alert->act;

	if (!baseline_find(str_of(item), &act->item))
		return false;
	act->kind = act->item == BASELINE_OUTSIDE_SOCKETS && take_path(alert) &&
				    (*alert->target == '@' || is_tidy_path(alert->target))
			    ? ACT_SOCKET
			    : ACT_BASELINE;
	return true;
}

static struct alert_reading read_alert(const json_t *object, act_taker *take, void *context,
				       struct arena *arena)
{
	const char *rule = json_string_value(json_object_get(object, "rule"));
	struct exported alert = { .fields = json_object_get(object, "output_fields"),
				  .output = json_text_at(object, "output"),
				  .arena = arena,
				  .act = { .is_reported = true } };

	if (!rule || !json_is_object(alert.fields))
		return (struct alert_reading){
			.use = json_object_get(object, "missed") ? ALERT_LOSS : ALERT_MALFORMED,
			.problem =
				"it has no 'rule' and 'output_fields'; export alerts in the format 'falco'",
		};

	const bool of_profile = str_starts(str_of(rule), str_of(OF_PROFILE));

	if (strcmp(field(&alert, "picket.kind") ?: "", "loss") == 0)
		return (struct alert_reading){ .use = ALERT_LOSS };
	if (!of_profile && !str_starts(str_of(rule), str_of(OF_BASELINE)))
		return (struct alert_reading){ .use = ALERT_OTHER };
	if (strcmp(field(&alert, "picket.outcome") ?: "", "would_deny") != 0)
		return (struct alert_reading){ .use = ALERT_STOPPED };
	alert.target = field(&alert, "picket.target") ?: "";
	alert.act.program = field(&alert, "proc.name");
	if (of_profile ? !describe_profile_act(&alert, rule + strlen(OF_PROFILE))
		       : !describe_baseline_act(&alert, rule + strlen(OF_BASELINE)))
		alert.act.kind = ACT_UNKNOWN;
	take(&alert.act, context);

	const char *sandbox = field(&alert, "picket.sandbox");

	return (struct alert_reading){ .use = ALERT_TAKEN,
				       .sandbox = sandbox ? arena_str(arena, str_of(sandbox)).data : NULL };
}

struct alert_reading alert_line_read(struct str line, act_taker *take, void *context, struct arena *arena)
{
	json_error_t error;
	json_t *object = json_loadb(line.data, line.len, 0, &error);

	if (!object)
		return (struct alert_reading){ .use = ALERT_MALFORMED,
					       .problem = arena_printf(arena, "it is not JSON: %s",
								       error.text) };

	const struct alert_reading reading = read_alert(object, take, context, arena);

	json_decref(object);
	return reading;
}
