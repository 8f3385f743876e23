/* ArcSight's Common Event Format, version 0. What its dictionary has no key for gets one that starts with
 * Picket. */
#include "base/escape.h"
#include "base/json_put.h"
#include "exporters/format_parts.h"
#include "lang/ruleset.h"

#include <sys/socket.h>

enum place {
	HEADER,
	EXTENSION,
};

static bool reads_as_code(const char *text)
{
	return text[0] == '\\' && text[1] == 'u' && strspn(text + 2, "0123456789abcdefABCDEF") >= 4;
}

/*
 * CEF has no escape for most control characters, and its parsers refuse one that it lacks. So each becomes
 * the text \uXXXX, and so does a backslash that would read as the start of one. CEF's own escapes then apply
 * to that.
 */
static void add_value(struct buf *out, const char *text, enum place place)
{
	const char delimiter = place == HEADER ? '|' : '=';
	const char *end = text + strlen(text);

	while (text < end) {
		const char *plain = text;
		uint32_t point;

		while (*text >= ' ' && *text <= '~' && *text != '\\' && *text != delimiter)
			text++;
		buf_add(out, plain, (size_t)(text - plain));
		if (text == end)
			break;

		const size_t control = control_at((struct str){ text, (size_t)(end - text) }, &point);

		if (place == EXTENSION && (*text == '\n' || *text == '\r'))
			buf_add_text(out, *text == '\n' ? "\\n" : "\\r");
		else if (control || reads_as_code(text))
			buf_printf(out, "\\\\u%04x", point);
		else if (*text == '\\' || *text == delimiter)
			buf_add(out, (char[]){ '\\', *text }, 2);
		else
			buf_add_char(out, *text);
		text += MAX(control, 1);
	}
}

static void add_key(struct buf *out, const char *key)
{
	buf_add_char(out, ' ');
	buf_add_text(out, key);
	buf_add_char(out, '=');
}

/* Nothing for NULL. */
static void add_text(struct buf *out, const char *key, const char *text)
{
	if (!text)
		return;
	add_key(out, key);
	add_value(out, text, EXTENSION);
}

static void add_number(struct buf *out, const char *key, int64_t number)
{
	add_key(out, key);
	buf_add_number(out, number);
}

/* One of the dictionary's keys that have no meaning of their own. */
static void add_labelled(struct buf *out, const char *key, const char *label, const char *text)
{
	if (!text)
		return;
	buf_add_char(out, ' ');
	buf_add_text(out, key);
	buf_add_text(out, "Label=");
	buf_add_text(out, label);
	add_text(out, key, text);
}

static void add_user(struct buf *out, const char *uid_key, const char *name_key, const Feed__User *user)
{
	if (!user)
		return;
	add_number(out, uid_key, user->uid);
	add_text(out, name_key, user->name);
}

static void add_sandbox(struct buf *out, const Feed__Sandbox *sandbox)
{
	add_labelled(out, "cs1", "sandbox", sandbox->name);
	add_labelled(out, "cs2", "sandboxId", sandbox->id);
	add_text(out, "PicketLevel", sandbox->level);
	add_user(out, "PicketLauncherId", "PicketLauncher", sandbox->launcher);
	add_text(out, "PicketImage", sandbox->image);
	add_text(out, "PicketPod", sandbox->pod);
	add_text(out, "PicketNamespace", sandbox->pod_namespace);
}

static void add_process(struct buf *out, const Feed__Record *record)
{
	AUTO(arena_free) struct arena arena = { 0 };
	const Feed__Process *process = record_process(record);

	if (!process)
		return;
	add_number(out, "spid", process->pid);
	add_text(out, "sproc", process->name);
	add_user(out, "suid", "suser", process->user);
	add_labelled(out, "cs3", "commandLine", process->command_line);
	add_labelled(out, "cs4", "ancestry", record_ancestry(record, &arena));
	add_text(out, "PicketProcessId", process->id);
	add_text(out, "PicketExecutable", process->executable);
	add_text(out, "PicketFolder", process->folder);
	if (process->has_started)
		add_number(out, "PicketStarted", milliseconds_of(process->started));
}

static void add_destination(struct buf *out, const Feed__Destination *destination)
{
	const int family = address_family_of(destination->address);

	/* In version 0, dst takes only IPv4. */
	if (family == AF_INET6)
		add_labelled(out, "c6a3", "Destination IPv6 Address", destination->address);
	else
		add_text(out, family == AF_INET ? "dst" : "PicketAddress", destination->address);
	if (destination->has_port)
		add_number(out, "dpt", destination->port);
	add_text(out, "dhost", destination->name);
	add_text(out, "proto", destination->protocol);
}

/* Leaves `json` empty. */
static void add_json(struct buf *out, const char *key, struct buf *json)
{
	add_text(out, key, json->len ? json->data : NULL);
	buf_cut(json, 0);
}

/* CEF has no lists, and a key may hold only letters and digits, so each of these is one value in JSON. */
static void add_lists(struct buf *out, const Feed__Record *record)
{
	AUTO(buf_free) struct buf json = { 0 };
	const Feed__Sandbox *sandbox = record->sandbox;

	put_tags(&json, NULL, record);
	add_json(out, "PicketTags", &json);
	if (sandbox->n_labels) {
		put_object(&json, NULL);
		for (size_t i = 0; i < sandbox->n_labels; i++)
			put_text(&json, sandbox->labels[i]->key, sandbox->labels[i]->value);
		buf_add_char(&json, '}');
		add_json(out, "PicketLabels", &json);
	}
	if (record->n_fields) {
		put_object(&json, NULL);
		for (size_t i = 0; i < record->n_fields; i++)
			put_field(&json, record->fields[i]->key, record->fields[i]);
		buf_add_char(&json, '}');
		add_json(out, "PicketFields", &json);
	}
	put_ancestors(&json, NULL, record);
	add_json(out, "PicketAncestors", &json);
}

void format_cef(const Feed__Record *record, const struct framing *framing, struct buf *out)
{
	static const uint8_t severities[PRIORITY_COUNT] = {
		[PRIORITY_EMERGENCY] = 10,    [PRIORITY_ALERT] = 9,   [PRIORITY_CRITICAL] = 8,
		[PRIORITY_ERROR] = 7,	      [PRIORITY_WARNING] = 5, [PRIORITY_NOTICE] = 3,
		[PRIORITY_INFORMATIONAL] = 1, [PRIORITY_DEBUG] = 0,
	};

	buf_add_text(out, "CEF:0|" PRODUCT "|" PRODUCT "|" PICKET_VERSION "|");
	/* The rule is both the class and the name. */
	for (int i = 0; i < 2; i++) {
		add_value(out, record->rule, HEADER);
		buf_add_char(out, '|');
	}
	buf_add_number(out, severities[record->priority]);
	buf_add_text(out, "|rt=");
	buf_add_number(out, milliseconds_of(record->time));
	add_text(out, "externalId", record->id);
	add_text(out, "cat", record_kind_name(record->kind));
	add_text(out, "act", record->outcome);
	add_text(out, "PicketPriority", priority_name(record->priority));
	add_text(out, "dvchost", record->node);
	add_labelled(out, "cs5", "cluster", record->cluster);
	add_labelled(out, "cs6", "policy", record->policy);
	add_sandbox(out, record->sandbox);
	add_text(out, "PicketAction", record->action);
	add_text(out, "filePath", record->path);
	if (record->destination)
		add_destination(out, record->destination);
	add_text(out, "reason", record->cause);
	add_process(out, record);
	add_text(out, "msg", record->message);
	add_text(out, "PicketDescription", record->description);
	add_lists(out, record);
	/* The last value loses its trailing spaces, so it is never free text. */
	add_number(out, "cnt", (int64_t)record->count);
	if (record->has_first_time) {
		add_number(out, "start", milliseconds_of(record->first_time));
		add_number(out, "end", milliseconds_of(record->time));
	}
	if (!framing->chain)
		return;
	add_text(out, "cn1Label", "sequence");
	add_number(out, "cn1", (int64_t)framing->sequence);
	add_text(out, "PicketChain", framing->chain);
}
