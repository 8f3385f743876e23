/* OCSF's Detection Finding. What it has no attribute for lies under `unmapped.picket`. */
#include "base/json_put.h"
#include "exporters/format_parts.h"
#include "lang/ruleset.h"

#include <sys/socket.h>

#define OCSF_VERSION "1.3.0"

/* A value of an enum. */
struct choice {
	uint8_t id;
	const char *caption;
};

static void put_choice(struct buf *out, const char *id_key, const char *caption_key, struct choice choice)
{
	put_number(out, id_key, choice.id);
	put_text(out, caption_key, choice.caption);
}

static struct choice disposition_of(const Feed__Record *record)
{
	if (record_is_refusal(record))
		return (struct choice){ 2, "Blocked" };
	if (record->kind == FEED__KIND__ALERT)
		return (struct choice){ 15, "Detected" };
	return (struct choice){ 17, "Logged" };
}

static void put_verdict(struct buf *out, const Feed__Record *record)
{
	static const struct choice severities[PRIORITY_COUNT] = {
		[PRIORITY_EMERGENCY] = { 6, "Fatal" },
		[PRIORITY_ALERT] = { 5, "Critical" },
		[PRIORITY_CRITICAL] = { 5, "Critical" },
		[PRIORITY_ERROR] = { 4, "High" },
		[PRIORITY_WARNING] = { 3, "Medium" },
		[PRIORITY_NOTICE] = { 2, "Low" },
		[PRIORITY_INFORMATIONAL] = { 1, "Informational" },
		[PRIORITY_DEBUG] = { 1, "Informational" },
	};
	struct choice action = { 0, "Unknown" };

	if (record_is_refusal(record))
		action = (struct choice){ 2, "Denied" };
	else if (record->kind == FEED__KIND__ALERT || record->kind == FEED__KIND__TRAIL)
		action = (struct choice){ 1, "Allowed" };
	put_choice(out, "severity_id", "severity", severities[record->priority]);
	put_choice(out, "action_id", "action", action);
	put_choice(out, "disposition_id", "disposition", disposition_of(record));
	/* Only an alert waits for an analyst. */
	if (record->kind == FEED__KIND__ALERT)
		put_choice(out, "status_id", "status", (struct choice){ 1, "New" });
}

static void put_metadata(struct buf *out, const Feed__Record *record, const struct framing *framing)
{
	put_object(out, "metadata");
	buf_add_text(out, "\"version\":\"" OCSF_VERSION "\",\"profiles\":[\"host\",\"security_control\"],"
			  "\"product\":{\"name\":\"" PRODUCT "\",\"vendor_name\":\"" PRODUCT "\","
			  "\"version\":\"" PICKET_VERSION "\"}");
	put_text(out, "uid", record->id);
	put_text(out, "log_name", record_kind_name(record->kind));
	put_text(out, "log_level", priority_name(record->priority));
	put_text(out, "event_code", record->action);
	put_tags(out, "labels", record);
	if (framing->chain)
		put_number(out, "sequence", (int64_t)framing->sequence);
	buf_add_char(out, '}');
}

static void put_attack(struct buf *out, const struct attack *attack)
{
	put_object(out, NULL);
	if (attack->tactic) {
		put_object(out, "tactic");
		put_text(out, "uid", attack->tactic);
		put_text(out, "name", attack->tactic_name);
	} else {
		put_object(out, "technique");
		put_str(out, "uid", attack->technique);
	}
	buf_add_char(out, '}');
	if (attack->sub_technique) {
		put_object(out, "sub_technique");
		put_text(out, "uid", attack->sub_technique);
		buf_add_char(out, '}');
	}
	buf_add_char(out, '}');
}

static void put_finding(struct buf *out, const Feed__Record *record)
{
	size_t attacks = 0;

	put_object(out, "finding_info");
	put_text(out, "uid", record->id);
	put_text(out, "title", record->rule);
	put_text(out, "desc", record->description);
	put_object(out, "analytic");
	put_choice(out, "type_id", "type", (struct choice){ 1, "Rule" });
	put_text(out, "name", record->rule);
	buf_add_char(out, '}');
	for (size_t i = 0; i < record->n_tags; i++) {
		struct attack attack;

		if (!attack_of_tag(record->tags[i], &attack))
			continue;
		if (!attacks++)
			put_array(out, "attacks");
		put_attack(out, &attack);
	}
	buf_add_text(out, attacks ? "]}" : "}");
}

/* By the pattern of hostname_t, which has no underscore. */
static bool is_host_name(const char *name)
{
	for (;;) {
		const size_t len =
			strspn(name, "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789-");

		if (!len || name[0] == '-' || name[len - 1] == '-')
			return false;
		if (name[len] != '.')
			return !name[len];
		name += len + 1;
	}
}

static void put_host_name(struct buf *out, const char *name)
{
	put_text(out, "name", name);
	if (name && is_host_name(name))
		put_text(out, "hostname", name);
}

static void put_file(struct buf *out, const char *path)
{
	if (!path)
		return;
	put_object(out, "file");
	put_text(out, "name", file_name_of(path));
	put_text(out, "path", path);
	put_number(out, "type_id", 0); /* Unknown */
	buf_add_char(out, '}');
}

/* Leaves the object open. */
static void start_process(struct buf *out, const char *key, const Feed__Process *process)
{
	put_object(out, key);
	put_number(out, "pid", process->pid);
	put_text(out, "uid", process->id);
	put_text(out, "name", process->name);
	put_text(out, "cmd_line", process->command_line);
	put_file(out, process->executable);
	if (process->has_started)
		put_number(out, "created_time", milliseconds_of(process->started));
	put_user(out, "user", "uid", process->user);
}

static struct choice direction_of(const char *action)
{
	const struct str name = str_of(action ?: "");

	if (str_is(name, "connect") || str_starts(name, str_of("send")))
		return (struct choice){ 2, "Outbound" };
	if (str_starts(name, str_of("accept")))
		return (struct choice){ 1, "Inbound" };
	return (struct choice){ 0, "Unknown" };
}

static void put_connection(struct buf *out, const Feed__Destination *destination, const char *action)
{
	put_object(out, "dst_endpoint");
	/* An endpoint needs an address, an id or a name. */
	if (address_family_of(destination->address) != AF_UNSPEC)
		put_text(out, "ip", destination->address);
	else if (destination->address || !destination->name)
		put_text(out, "uid", destination->address ?: "<NA>");
	put_host_name(out, destination->name);
	if (destination->has_port)
		put_number(out, "port", destination->port);
	buf_add_char(out, '}');

	put_object(out, "connection_info");
	put_choice(out, "direction_id", "direction", direction_of(action));
	put_text(out, "protocol_name", destination->protocol);
	buf_add_char(out, '}');
}

static void put_evidences(struct buf *out, const Feed__Record *record)
{
	const Feed__Process *process = record_process(record);

	if (!process && !record->path && !record->destination)
		return;
	put_array(out, "evidences");
	put_object(out, NULL);
	if (process) {
		start_process(out, "process", process);
		/* Each further generation would add as many fields again to an index's mapping. */
		if (record->n_lineage > 1) {
			start_process(out, "parent_process", record->lineage[1]);
			buf_add_char(out, '}');
		}
		buf_add_char(out, '}');
	}
	put_file(out, record->path);
	if (record->destination)
		put_connection(out, record->destination, record->action);
	buf_add_text(out, "}]");
}

static void put_sandbox(struct buf *out, const Feed__Sandbox *sandbox)
{
	put_array(out, "resources");
	put_object(out, NULL);
	put_text(out, "type", "sandbox");
	put_text(out, "uid", sandbox->id);
	put_text(out, "name", sandbox->name);
	put_labels(out, "labels", sandbox);
	put_user(out, "owner", "uid", sandbox->launcher);
	put_text(out, "namespace", sandbox->pod_namespace);
	if (sandbox->image || sandbox->pod) {
		put_object(out, "data");
		put_text(out, "image", sandbox->image);
		put_text(out, "pod", sandbox->pod);
		buf_add_char(out, '}');
	}
	buf_add_text(out, "}]");
}

void format_ocsf(const Feed__Record *record, const struct framing *framing, struct buf *out)
{
	const Feed__Process *process = record_process(record);

	buf_add_text(out, "{\"category_uid\":2,\"category_name\":\"Findings\","
			  "\"class_uid\":2004,\"class_name\":\"Detection Finding\","
			  "\"activity_id\":1,\"activity_name\":\"Create\","
			  "\"type_uid\":200401,\"type_name\":\"Detection Finding: Create\"");
	put_number(out, "time", milliseconds_of(record->time));
	put_number(out, "timezone_offset", record->utc_offset / 60);
	put_number(out, "count", (int64_t)record->count);
	if (record->has_first_time) {
		put_number(out, "start_time", milliseconds_of(record->first_time));
		put_number(out, "end_time", milliseconds_of(record->time));
	}
	put_text(out, "message", record->message);
	put_verdict(out, record);
	put_metadata(out, record, framing);
	put_finding(out, record);

	put_object(out, "device");
	put_number(out, "type_id", 0); /* Unknown */
	put_host_name(out, record->node);
	buf_add_char(out, '}');

	put_sandbox(out, record->sandbox);
	put_evidences(out, record);

	put_object(out, "unmapped");
	put_object(out, "picket");
	put_text(out, "working_directory", process ? process->folder : NULL);
	put_own_members(out, record, framing);
	buf_add_text(out, "}}}");
}
