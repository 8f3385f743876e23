#include "report/alerts.h"

#include "report/clip.h"

enum {
	RULES_MOST = 256,
	TURNS_MOST = 1000,
	LOG_BYTES_MOST = 12 << 20, /* past this, only a rule's first alert is kept */
	NAME_BYTES_MOST = 200,
	TEXT_BYTES_MOST = 2048,
	COMMAND_BYTES_MOST = 512,
	ALERT_BYTES = 250, /* about what the rest of it takes as JSON */
	FOREBEAR_BYTES = 30,
};

static struct alerting_rule *rule_named(struct alert_log *log, const char *whole)
{
	AUTO(buf_free) struct buf name = { 0 };

	buf_add_clipped(&name, str_of(whole), NAME_BYTES_MOST);

	struct alerting_rule *rule = table_get(&log->rules_by_name, buf_str(&name));

	if (rule || log->rules.count == RULES_MOST)
		return rule;
	rule = NEW(&log->arena, struct alerting_rule);
	rule->name = arena_str(&log->arena, buf_str(&name)).data;
	rule->place = log->rules.count;
	*table_slot(&log->arena, &log->rules_by_name, buf_str(&name)) = rule;
	VEC_PUSH(&log->arena, &log->rules, rule);
	return rule;
}

static const char *target_of(const Feed__Record *record, struct arena *arena)
{
	const Feed__Destination *destination = record->destination;
	const char *target = record_field_text(record, "picket.target") ?: record->path;

	if (target || !destination || !destination->address)
		return target;

	const char *host = destination->name ?: destination->address;

	return arena_printf(arena, strchr(host, ':') ? "[%s]:%u" : "%s:%u", host, destination->port);
}

static const char *keep_text(struct alert_log *log, struct kept_alert *alert, const char *text, size_t most)
{
	const char *copy = clipped(text, most, &log->arena);

	alert->bytes += copy ? strlen(copy) : 0;
	return copy;
}

/* Without the ending that only names the sandbox again. */
static const char *message_of(const Feed__Record *record, struct arena *arena)
{
	const char *ending =
		arena_printf(arena,
			     " container_id=%s container_name=%s container_image_repository=<NA> "
			     "container_image_tag=<NA> k8s_pod_name=<NA> k8s_ns_name=<NA>",
			     record->sandbox->id, record->sandbox->name);
	const size_t len = strlen(record->message);
	const size_t rest = len - MIN(len, strlen(ending));

	return strcmp(record->message + rest, ending) == 0 ? arena_copy(arena, record->message, rest)
							   : record->message;
}

static const char *command_line(const struct family_member *member, struct arena *arena)
{
	const struct command command = command_of(member->twig, arena);
	const char *slash = memrchr(command.program.data, '/', command.program.len);
	const struct str name = str_slice(
		command.program, slash ? (size_t)(slash + 1 - command.program.data) : 0, command.program.len);

	return arena_printf(arena, "%.*s%s%.*s", (int)name.len, name.data, command.arguments.len ? " " : "",
			    (int)command.arguments.len, command.arguments.data);
}

static void keep_chain(struct alert_log *log, struct kept_alert *alert, const Feed__Record *record,
		       const struct process_family *family)
{
	AUTO(arena_free) struct arena arena = { 0 };
	const struct family_member *member = NULL;

	for (size_t depth = 0; depth < LINEAGE_ROOM; depth++) {
		const Feed__Process *process = depth < record->n_lineage ? record->lineage[depth] : NULL;
		const uint32_t pid = process ? process->pid : member ? member->parent : 0;
		const char *command = process ? process->command_line : NULL;

		member = family_find(family, pid);
		if (!pid || (!process && !member) || (depth && pid == family->outsider))
			return;
		if (!command)
			command = member ? command_line(member, &arena) : process->name ?: UNKNOWN_NAME;
		VEC_PUSH(&log->arena, &alert->chain,
			 { pid, keep_text(log, alert, command, COMMAND_BYTES_MOST) });
		alert->bytes += FOREBEAR_BYTES;
	}
}

static struct kept_alert *keep(struct alert_log *log, struct alerting_rule *rule, const Feed__Record *record)
{
	AUTO(arena_free) struct arena arena = { 0 };
	struct kept_alert *alert = NEW(&log->arena, struct kept_alert);

	*alert = (struct kept_alert){ .rule = rule,
				      .priority = record->priority,
				      .first = record->time,
				      .turn = rule->kept++,
				      .place = log->kept.count,
				      .bytes = ALERT_BYTES + strlen(rule->name) };
	alert->id = keep_text(log, alert, record->id, NAME_BYTES_MOST);
	alert->outcome = keep_text(log, alert, record->outcome, NAME_BYTES_MOST);
	alert->message = keep_text(log, alert, message_of(record, &arena), TEXT_BYTES_MOST);
	alert->target = keep_text(log, alert, target_of(record, &arena), TEXT_BYTES_MOST);
	alert->hint = keep_text(log, alert, record_field_text(record, "picket.hint"), TEXT_BYTES_MOST);
	VEC_PUSH(&log->arena, &log->kept, alert);
	return alert;
}

void alert_log_add(struct alert_log *log, const Feed__Record *record, const struct process_family *family)
{
	AUTO(buf_free) struct buf key = { 0 };
	struct alerting_rule *rule = rule_named(log, record->rule);

	log->count++;
	if (!rule)
		return;
	rule->count++;
	buf_printf(&key, "%zu %u %.16s %.*s ", rule->place, record->n_lineage ? record->lineage[0]->pid : 0,
		   record->outcome, PATH_ROOM, record->path ?: "");
	buf_add_clipped(&key, str_of(record->message), TEXT_BYTES_MOST);

	struct kept_alert *alert = table_get(&log->by_content, buf_str(&key));

	if (!alert && rule->kept && (rule->kept == TURNS_MOST || log->arena.size > LOG_BYTES_MOST))
		return;
	if (!alert) {
		alert = keep(log, rule, record);
		keep_chain(log, alert, record, family);
		*table_slot(&log->arena, &log->by_content, buf_str(&key)) = alert;
	}
	alert->count++;
	alert->last = MAX(alert->last, record->time);
}

static int compare_places(const void *left, const void *right)
{
	const struct kept_alert *a = *(struct kept_alert *const *)left;
	const struct kept_alert *b = *(struct kept_alert *const *)right;

	return (a->place > b->place) - (a->place < b->place);
}

static int compare_turns(const void *left, const void *right)
{
	const struct kept_alert *a = *(struct kept_alert *const *)left;
	const struct kept_alert *b = *(struct kept_alert *const *)right;

	return (a->turn > b->turn) - (a->turn < b->turn) ?: compare_places(left, right);
}

kept_alert_list alert_log_choose(const struct alert_log *log, size_t count_most, size_t bytes_most,
				 struct arena *arena)
{
	kept_alert_list chosen = { 0 };
	size_t count = 0;
	size_t bytes = 0;

	VEC_EACH(alert, &log->kept)
		VEC_PUSH(arena, &chosen, *alert);
	if (!chosen.count)
		return chosen;
	qsort((void *)chosen.items, chosen.count, sizeof(*chosen.items), compare_turns);
	while (count < MIN(chosen.count, count_most) && (bytes += chosen.items[count]->bytes) <= bytes_most)
		count++;
	chosen.count = count;
	qsort((void *)chosen.items, chosen.count, sizeof(*chosen.items), compare_places);
	return chosen;
}

void alert_log_free(struct alert_log *log)
{
	arena_free(&log->arena);
}
