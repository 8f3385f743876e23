#include "exporters/format_parts.h"

#include "base/escape.h"
#include "base/json_put.h"

#include <arpa/inet.h>

const Feed__Process *record_process(const Feed__Record *record)
{
	return record->n_lineage ? record->lineage[0] : NULL;
}

bool record_is_refusal(const Feed__Record *record)
{
	return strcmp(record->outcome, "denied") == 0 || strcmp(record->outcome, "killed") == 0;
}

int address_family_of(const char *address)
{
	struct in6_addr parsed;

	if (!address)
		return AF_UNSPEC;
	if (inet_pton(AF_INET, address, &parsed) == 1)
		return AF_INET;
	return inet_pton(AF_INET6, address, &parsed) == 1 ? AF_INET6 : AF_UNSPEC;
}

const char *file_name_of(const char *path)
{
	const char *slash = strrchr(path, '/');

	return slash ? slash + 1 : path;
}

const struct own_field own_fields[] = {
	{ "approved", FEED__FIELD__VALUE_TEXT },
	{ "backend", FEED__FIELD__VALUE_TEXT },
	{ "backlog", FEED__FIELD__VALUE_NUMBER },
	{ "budget", FEED__FIELD__VALUE_NUMBER },
	{ "entry", FEED__FIELD__VALUE_TEXT },
	{ "escalated", FEED__FIELD__VALUE_TEXT },
	{ "exporter", FEED__FIELD__VALUE_TEXT },
	{ "healthy", FEED__FIELD__VALUE_NUMBER },
	{ "hint", FEED__FIELD__VALUE_TEXT },
	{ "interval", FEED__FIELD__VALUE_NUMBER },
	{ "lost", FEED__FIELD__VALUE_NUMBER },
	{ "mode", FEED__FIELD__VALUE_TEXT },
	{ "object", FEED__FIELD__VALUE_TEXT },
	{ "permit", FEED__FIELD__VALUE_TEXT },
	{ "previous_level", FEED__FIELD__VALUE_TEXT },
	{ "records_lost", FEED__FIELD__VALUE_NUMBER },
	{ "records_rejected", FEED__FIELD__VALUE_NUMBER },
	{ "request", FEED__FIELD__VALUE_TEXT },
	{ "route", FEED__FIELD__VALUE_TEXT },
	{ "sandboxes", FEED__FIELD__VALUE_NUMBER },
	{ "skipped", FEED__FIELD__VALUE_NUMBER },
	{ "target", FEED__FIELD__VALUE_TEXT },
	{ "uncertain", FEED__FIELD__VALUE_FLAG },
	{ "unjudged", FEED__FIELD__VALUE_NUMBER },
	{ "untracked", FEED__FIELD__VALUE_NUMBER },
	{ "version", FEED__FIELD__VALUE_TEXT },
	{ "would_escalate", FEED__FIELD__VALUE_TEXT },
};
const size_t own_field_count = ARRAY_SIZE(own_fields);

const char *own_field_name(const Feed__Field *field)
{
	const struct str prefix = str_of("picket.");

	if (strncmp(field->key, prefix.data, prefix.len) != 0)
		return NULL;
	for (size_t i = 0; i < own_field_count; i++)
		if (own_fields[i].type == field->value_case &&
		    strcmp(field->key + prefix.len, own_fields[i].name) == 0)
			return own_fields[i].name;
	return NULL;
}

bool attack_of_tag(const char *tag, struct attack *attack)
{
	static const struct {
		const char *id, *name, *falco_tag;
	} tactics[] = {
		{ "TA0001", "Initial Access", "mitre_initial_access" },
		{ "TA0002", "Execution", "mitre_execution" },
		{ "TA0003", "Persistence", "mitre_persistence" },
		{ "TA0004", "Privilege Escalation", "mitre_privilege_escalation" },
		{ "TA0005", "Defense Evasion", "mitre_defense_evasion" },
		{ "TA0006", "Credential Access", "mitre_credential_access" },
		{ "TA0007", "Discovery", "mitre_discovery" },
		{ "TA0008", "Lateral Movement", "mitre_lateral_movement" },
		{ "TA0009", "Collection", "mitre_collection" },
		{ "TA0010", "Exfiltration", "mitre_exfiltration" },
		{ "TA0011", "Command and Control", "mitre_command_and_control" },
		{ "TA0040", "Impact", "mitre_impact" },
		{ "TA0042", "Resource Development", "mitre_resource_development" },
		{ "TA0043", "Reconnaissance", "mitre_reconnaissance" },
	};
	static const char digits[] = "0123456789";

	if (tag[0] == 'T' && strspn(tag + 1, digits) == 4) {
		if (tag[5] && (tag[5] != '.' || strspn(tag + 6, digits) != 3 || tag[9]))
			return false;
		*attack = (struct attack){ .technique = { tag, 5 }, .sub_technique = tag[5] ? tag : NULL };
		return true;
	}
	if (tag[0] != 'T' && tag[0] != 'm')
		return false;
	for (size_t i = 0; i < ARRAY_SIZE(tactics); i++) {
		if (strcmp(tag, tag[0] == 'T' ? tactics[i].id : tactics[i].falco_tag) != 0)
			continue;
		*attack = (struct attack){ .tactic = tactics[i].id, .tactic_name = tactics[i].name };
		return true;
	}
	return false;
}

void put_tags(struct buf *out, const char *key, const Feed__Record *record)
{
	if (!record->n_tags)
		return;
	put_array(out, key);
	for (size_t i = 0; i < record->n_tags; i++)
		put_text(out, NULL, record->tags[i]);
	buf_add_char(out, ']');
}

void put_ancestors(struct buf *out, const char *key, const Feed__Record *record)
{
	if (record->n_lineage < 2)
		return;
	put_array(out, key);
	for (size_t i = 1; i < record->n_lineage; i++) {
		const Feed__Process *ancestor = record->lineage[i];

		put_object(out, NULL);
		put_number(out, "pid", ancestor->pid);
		put_text(out, "name", ancestor->name);
		put_text(out, "executable", ancestor->executable);
		put_text(out, "command_line", ancestor->command_line);
		buf_add_char(out, '}');
	}
	buf_add_char(out, ']');
}

void put_user(struct buf *out, const char *key, const char *uid_key, const Feed__User *user)
{
	if (!user)
		return;
	put_object(out, key);
	put_key(out, uid_key);
	buf_add_char(out, '"');
	buf_add_number(out, user->uid);
	buf_add_char(out, '"');
	put_text(out, "name", user->name);
	buf_add_char(out, '}');
}

/* The caller appends the value, and the closing quote. */
static void start_pair(struct buf *out, const char *key)
{
	put_key(out, NULL);
	buf_add_char(out, '"');
	for (;;) {
		const size_t len = strcspn(key, "=\\");

		buf_add_escaped(out, (struct str){ key, len });
		if (!key[len])
			break;
		buf_add_escaped(out, str_of(key[len] == '=' ? "\\=" : "\\\\"));
		key += len + 1;
	}
	buf_add_char(out, '=');
}

void put_labels(struct buf *out, const char *key, const Feed__Sandbox *sandbox)
{
	if (!sandbox->n_labels)
		return;
	put_array(out, key);
	for (size_t i = 0; i < sandbox->n_labels; i++) {
		start_pair(out, sandbox->labels[i]->key);
		buf_add_escaped(out, str_of(sandbox->labels[i]->value));
		buf_add_char(out, '"');
	}
	buf_add_char(out, ']');
}

static void put_field_as_pair(struct buf *out, const Feed__Field *field)
{
	start_pair(out, field->key);
	if (field->value_case == FEED__FIELD__VALUE_TEXT)
		buf_add_escaped(out, str_of(field->text));
	else if (field->value_case == FEED__FIELD__VALUE_NUMBER)
		buf_add_number(out, field->number);
	else if (field->value_case == FEED__FIELD__VALUE_FLAG)
		buf_add_text(out, field->flag ? "true" : "false");
	else
		buf_add_text(out, "<NA>");
	buf_add_char(out, '"');
}

void put_field(struct buf *out, const char *key, const Feed__Field *field)
{
	if (field->value_case == FEED__FIELD__VALUE_TEXT)
		put_text(out, key, field->text);
	else if (field->value_case == FEED__FIELD__VALUE_NUMBER)
		put_number(out, key, field->number);
	else if (field->value_case == FEED__FIELD__VALUE_FLAG)
		put_flag(out, key, field->flag);
	else
		put_null(out, key);
}

static void put_fields(struct buf *out, const Feed__Record *record)
{
	size_t others = 0;

	for (size_t i = 0; i < record->n_fields; i++) {
		const char *name = own_field_name(record->fields[i]);

		if (name)
			put_field(out, name, record->fields[i]);
		else
			others++;
	}
	if (!others)
		return;
	put_array(out, "fields");
	for (size_t i = 0; i < record->n_fields; i++)
		if (!own_field_name(record->fields[i]))
			put_field_as_pair(out, record->fields[i]);
	buf_add_char(out, ']');
}

void put_own_members(struct buf *out, const Feed__Record *record, const struct framing *framing)
{
	AUTO(arena_free) struct arena arena = { 0 };

	put_text(out, "id", record->id);
	put_text(out, "kind", record_kind_name(record->kind));
	put_text(out, "outcome", record->outcome);
	put_text(out, "level", record->sandbox->level);
	put_text(out, "cluster", record->cluster);
	put_text(out, "policy", record->policy);
	put_text(out, "cause", record->cause);
	put_number(out, "count", (int64_t)record->count);
	put_text(out, "ancestry", record_ancestry(record, &arena));
	put_ancestors(out, "ancestors", record);
	put_fields(out, record);
	if (!framing->chain)
		return;
	put_number(out, "sequence", (int64_t)framing->sequence);
	put_text(out, "chain", framing->chain);
}
