/* The Elastic Common Schema. What it has no field for lies under `picket`. */
#include "base/json_put.h"
#include "event/event.h"
#include "exporters/format_parts.h"
#include "lang/ruleset.h"

#include <stdio.h>
#include <sys/socket.h>

#define ECS_VERSION "8.17.0"

/* A value of event.category, and one of event.type that ECS expects with it. */
struct topic {
	const char *category, *type;
};

/* Both are NULL for an alert that its rule alone describes. */
static struct topic topic_of(const Feed__Record *record)
{
	const bool is_alert = record->kind == FEED__KIND__ALERT;

	if (record->kind == FEED__KIND__NOTICE && record->cause)
		return (struct topic){ "configuration", "change" };
	if (!is_alert && record->kind != FEED__KIND__TRAIL)
		return (struct topic){ "host", "info" };
	if (record->destination)
		return (struct topic){ "network", "connection" };
	if (record->action && str_starts(str_of(record->action), str_of("execve")))
		return (struct topic){ "process", "start" };
	if (record->path)
		return (struct topic){ "file", is_alert ? "access" : "change" };
	return is_alert ? (struct topic){ 0 } : (struct topic){ "process", "info" };
}

static void put_categories(struct buf *out, const Feed__Record *record)
{
	static const char *const kinds[RECORD_KINDS] = {
		[FEED__KIND__ALERT] = "alert", [FEED__KIND__NOTICE] = "event",
		[FEED__KIND__LOSS] = "event",  [FEED__KIND__HEARTBEAT] = "metric",
		[FEED__KIND__TRAIL] = "event", [FEED__KIND__TEST] = "event",
	};
	const struct topic topic = topic_of(record);
	const bool is_alert = record->kind == FEED__KIND__ALERT;
	const bool is_refusal = record_is_refusal(record);

	put_text(out, "kind", kinds[record->kind]);
	put_array(out, "category");
	put_text(out, NULL, is_alert ? "intrusion_detection" : NULL);
	put_text(out, NULL, topic.category);
	buf_add_char(out, ']');
	put_array(out, "type");
	if (is_alert)
		put_text(out, NULL, is_refusal ? "denied" : "allowed");
	put_text(out, NULL, topic.type);
	buf_add_char(out, ']');
	/* ECS takes the view of the producer. Whether an allowed call then succeeded is not in the record. */
	put_text(out, "outcome", is_refusal ? "success" : NULL);
}

static void put_time(struct buf *out, const char *key, int64_t time)
{
	AUTO(arena_free) struct arena arena = { 0 };

	put_text(out, key, format_time(time, TIME_RFC3339, &arena));
}

static void put_event(struct buf *out, const Feed__Record *record, const struct framing *framing)
{
	/* The scores that Elastic's rules give to low, medium, high and critical. */
	static const uint8_t severities[PRIORITY_COUNT] = { 99, 99, 99, 73, 47, 21, 21, 21 };
	const int minutes = abs(record->utc_offset / 60);
	char zone[16];

	snprintf(zone, sizeof(zone), "%c%02d:%02d", record->utc_offset < 0 ? '-' : '+', minutes / 60,
		 minutes % 60);
	put_object(out, "event");
	put_text(out, "id", record->id);
	put_categories(out, record);
	put_text(out, "action", record->action);
	put_text(out, "reason", record->cause);
	put_text(out, "module", PRODUCT);
	put_key(out, "dataset");
	buf_add_text(out, "\"" PRODUCT ".");
	buf_add_text(out, record_kind_name(record->kind));
	buf_add_char(out, '"');
	put_number(out, "severity", severities[record->priority]);
	put_text(out, "timezone", zone);
	if (record->has_first_time) {
		put_time(out, "start", record->first_time);
		put_time(out, "end", record->time);
	}
	if (framing->chain)
		put_number(out, "sequence", (int64_t)framing->sequence);
	buf_add_char(out, '}');
}

enum attack_part {
	TACTIC,
	TACTIC_NAME,
	TECHNIQUE,
	SUB_TECHNIQUE,
};

typedef VEC(struct attack) attack_list;

static struct str part_of(const struct attack *attack, enum attack_part part)
{
	const char *const texts[] = {
		[TACTIC] = attack->tactic,
		[TACTIC_NAME] = attack->tactic_name,
		[SUB_TECHNIQUE] = attack->sub_technique,
	};

	return part == TECHNIQUE ? attack->technique : str_of(texts[part] ?: "");
}

/* Tags are sorted, so the sub-techniques of one technique follow each other. */
static void put_parts(struct buf *out, const char *key, const attack_list *attacks, enum attack_part part)
{
	struct str last = { 0 };

	put_array(out, key);
	VEC_EACH(attack, attacks) {
		const struct str text = part_of(attack, part);

		if (!text.len || str_equal(text, last))
			continue;
		put_str(out, NULL, text);
		last = text;
	}
	buf_add_char(out, ']');
}

static void put_threat(struct buf *out, const Feed__Record *record)
{
	AUTO(arena_free) struct arena arena = { 0 };
	attack_list attacks = { 0 };
	bool has_tactic = false, has_technique = false, has_sub_technique = false;

	for (size_t i = 0; i < record->n_tags; i++) {
		struct attack attack;

		if (!attack_of_tag(record->tags[i], &attack))
			continue;
		VEC_PUSH(&arena, &attacks, attack);
		has_tactic |= attack.tactic != NULL;
		has_technique |= attack.technique.len > 0;
		has_sub_technique |= attack.sub_technique != NULL;
	}
	if (!attacks.count)
		return;
	put_object(out, "threat");
	put_text(out, "framework", "MITRE ATT&CK");
	if (has_tactic) {
		put_object(out, "tactic");
		put_parts(out, "id", &attacks, TACTIC);
		put_parts(out, "name", &attacks, TACTIC_NAME);
		buf_add_char(out, '}');
	}
	if (has_technique) {
		put_object(out, "technique");
		put_parts(out, "id", &attacks, TECHNIQUE);
		if (has_sub_technique) {
			put_object(out, "subtechnique");
			put_parts(out, "id", &attacks, SUB_TECHNIQUE);
			buf_add_char(out, '}');
		}
		buf_add_char(out, '}');
	}
	buf_add_char(out, '}');
}

/* Leaves the object open. */
static void start_process(struct buf *out, const char *key, const Feed__Process *process)
{
	put_object(out, key);
	put_number(out, "pid", process->pid);
	put_text(out, "entity_id", process->id);
	put_text(out, "name", process->name);
	put_text(out, "executable", process->executable);
	put_text(out, "command_line", process->command_line);
	put_text(out, "working_directory", process->folder);
	if (process->has_started)
		put_time(out, "start", process->started);
}

static void put_process(struct buf *out, const Feed__Record *record)
{
	const Feed__Process *process = record_process(record);

	if (!process)
		return;
	start_process(out, "process", process);
	if (record->n_lineage > 1) {
		start_process(out, "parent", record->lineage[1]);
		buf_add_char(out, '}');
	}
	buf_add_char(out, '}');
	put_user(out, "user", "id", process->user);
}

static void put_destination(struct buf *out, const Feed__Destination *destination)
{
	put_object(out, "destination");
	put_text(out, "address", destination->address);
	/* An index refuses the whole document for a field of type ip that holds none. */
	if (address_family_of(destination->address) != AF_UNSPEC)
		put_text(out, "ip", destination->address);
	if (destination->has_port)
		put_number(out, "port", destination->port);
	put_text(out, "domain", destination->name);
	buf_add_char(out, '}');
	if (!destination->protocol)
		return;
	put_object(out, "network");
	put_text(out, "transport", destination->protocol);
	buf_add_char(out, '}');
}

/* "key":{"name":NAME}, or nothing for NULL. */
static void put_named(struct buf *out, const char *key, const char *name)
{
	if (!name)
		return;
	put_object(out, key);
	put_text(out, "name", name);
	buf_add_char(out, '}');
}

static void put_place(struct buf *out, const Feed__Record *record)
{
	const Feed__Sandbox *sandbox = record->sandbox;

	put_named(out, "host", record->node);
	if (sandbox->image) {
		put_object(out, "container");
		put_named(out, "image", sandbox->image);
		buf_add_char(out, '}');
	}
	if (!record->cluster && !sandbox->pod && !sandbox->pod_namespace)
		return;
	put_object(out, "orchestrator");
	put_named(out, "cluster", record->cluster);
	put_text(out, "namespace", sandbox->pod_namespace);
	if (sandbox->pod) {
		put_object(out, "resource");
		put_text(out, "type", "pod");
		put_text(out, "name", sandbox->pod);
		buf_add_char(out, '}');
	}
	buf_add_char(out, '}');
}

void format_ecs(const Feed__Record *record, const struct framing *framing, struct buf *out)
{
	buf_add_char(out, '{');
	put_time(out, "@timestamp", record->time);
	put_text(out, "message", record->message);
	buf_add_text(out, ",\"ecs\":{\"version\":\"" ECS_VERSION "\"}"
			  ",\"agent\":{\"type\":\"" PRODUCT "\",\"version\":\"" PICKET_VERSION "\"}");
	put_event(out, record, framing);

	put_object(out, "log");
	put_text(out, "level", priority_name(record->priority));
	buf_add_char(out, '}');

	put_object(out, "rule");
	put_text(out, "name", record->rule);
	put_text(out, "description", record->description);
	buf_add_char(out, '}');

	put_tags(out, "tags", record);
	put_threat(out, record);
	put_place(out, record);
	put_process(out, record);
	if (record->path) {
		put_object(out, "file");
		put_text(out, "path", record->path);
		put_text(out, "name", file_name_of(record->path));
		buf_add_char(out, '}');
	}
	if (record->destination)
		put_destination(out, record->destination);

	put_object(out, "picket");
	put_object(out, "sandbox");
	put_text(out, "id", record->sandbox->id);
	put_text(out, "name", record->sandbox->name);
	put_labels(out, "labels", record->sandbox);
	put_user(out, "launcher", "id", record->sandbox->launcher);
	buf_add_char(out, '}');
	put_own_members(out, record, framing);
	buf_add_text(out, "}}");
}
