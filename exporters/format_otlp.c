/* OpenTelemetry's logs. What its semantic conventions have no name for gets one that starts with "picket.".
 */
#include "event/event.h"
#include "exporters/format_parts.h"
#include "lang/ruleset.h"
#include "otlp.pb-c.h"

/* Attributes, or the members of one. They borrow their keys and texts. */
struct pairs {
	struct arena *arena;
	VEC(Otlp__Pair *) list;
};

static Otlp__Value text_value(const char *text)
{
	Otlp__Value value = OTLP__VALUE__INIT;

	value.kind_case = OTLP__VALUE__KIND_TEXT;
	value.text = (char *)text;
	return value;
}

static Otlp__Value number_value(int64_t number)
{
	Otlp__Value value = OTLP__VALUE__INIT;

	value.kind_case = OTLP__VALUE__KIND_NUMBER;
	value.number = number;
	return value;
}

static Otlp__Value field_value(const Feed__Field *field)
{
	Otlp__Value value = OTLP__VALUE__INIT;

	if (field->value_case == FEED__FIELD__VALUE_TEXT)
		return text_value(field->text);
	if (field->value_case == FEED__FIELD__VALUE_NUMBER)
		return number_value(field->number);
	if (field->value_case == FEED__FIELD__VALUE_FLAG) {
		value.kind_case = OTLP__VALUE__KIND_FLAG;
		value.flag = field->flag;
	}
	return value;
}

static Otlp__Map *map_of(const struct pairs *pairs)
{
	Otlp__Map *map = NEW(pairs->arena, Otlp__Map);

	otlp__map__init(map);
	map->n_pairs = pairs->list.count;
	map->pairs = pairs->list.items;
	return map;
}

static Otlp__Value map_value(const struct pairs *pairs)
{
	Otlp__Value value = OTLP__VALUE__INIT;

	value.kind_case = OTLP__VALUE__KIND_MAP;
	value.map = map_of(pairs);
	return value;
}

static void add(struct pairs *pairs, const char *key, Otlp__Value value)
{
	Otlp__Pair *pair = NEW(pairs->arena, Otlp__Pair);

	otlp__pair__init(pair);
	pair->key = (char *)key;
	pair->value = NEW(pairs->arena, Otlp__Value);
	*pair->value = value;
	VEC_PUSH(pairs->arena, &pairs->list, pair);
}

/* Nothing for NULL. */
static void add_text(struct pairs *pairs, const char *key, const char *text)
{
	if (text)
		add(pairs, key, text_value(text));
}

static void add_number(struct pairs *pairs, const char *key, int64_t number)
{
	add(pairs, key, number_value(number));
}

/* Nothing if it has no members. */
static void add_map(struct pairs *pairs, const char *key, const struct pairs *members)
{
	if (members->list.count)
		add(pairs, key, map_value(members));
}

/* Gives the values, for the caller to set. */
static Otlp__Value *add_list(struct pairs *pairs, const char *key, size_t count)
{
	Otlp__Value *values = NEW_ARRAY(pairs->arena, Otlp__Value, count);
	Otlp__Value value = OTLP__VALUE__INIT;

	value.kind_case = OTLP__VALUE__KIND_LIST;
	value.list = NEW(pairs->arena, Otlp__List);
	otlp__list__init(value.list);
	value.list->n_values = count;
	value.list->values = NEW_ARRAY(pairs->arena, Otlp__Value *, count);
	for (size_t i = 0; i < count; i++)
		value.list->values[i] = &values[i];
	add(pairs, key, value);
	return values;
}

static void add_user(struct pairs *pairs, const char *uid_key, const char *name_key, const Feed__User *user)
{
	if (!user)
		return;
	add_number(pairs, uid_key, user->uid);
	add_text(pairs, name_key, user->name);
}

static void add_rule(struct pairs *pairs, const Feed__Record *record)
{
	struct pairs others = { .arena = pairs->arena };

	add_text(pairs, "security_rule.name", record->rule);
	add_text(pairs, "security_rule.description", record->description);
	if (record->n_tags) {
		Otlp__Value *tags = add_list(pairs, "picket.tags", record->n_tags);

		for (size_t i = 0; i < record->n_tags; i++)
			tags[i] = text_value(record->tags[i]);
	}
	for (size_t i = 0; i < record->n_fields; i++) {
		const Feed__Field *field = record->fields[i];

		add(own_field_name(field) ? pairs : &others, field->key, field_value(field));
	}
	add_map(pairs, "picket.fields", &others);
}

static void add_sandbox(struct pairs *pairs, const Feed__Sandbox *sandbox)
{
	struct pairs labels = { .arena = pairs->arena };

	add_text(pairs, "picket.sandbox.id", sandbox->id);
	add_text(pairs, "picket.sandbox.name", sandbox->name);
	add_text(pairs, "picket.level", sandbox->level);
	for (size_t i = 0; i < sandbox->n_labels; i++)
		add_text(&labels, sandbox->labels[i]->key, sandbox->labels[i]->value);
	add_map(pairs, "picket.sandbox.labels", &labels);
	add_user(pairs, "picket.sandbox.launcher.id", "picket.sandbox.launcher.name", sandbox->launcher);
	add_text(pairs, "container.image.name", sandbox->image);
	add_text(pairs, "k8s.pod.name", sandbox->pod);
	add_text(pairs, "k8s.namespace.name", sandbox->pod_namespace);
}

static void add_ancestors(struct pairs *pairs, const Feed__Record *record)
{
	Otlp__Value *ancestors = add_list(pairs, "picket.ancestors", record->n_lineage - 1);

	add_number(pairs, "process.parent_pid", record->lineage[1]->pid);
	add_text(pairs, "picket.ancestry", record_ancestry(record, pairs->arena));
	for (size_t i = 1; i < record->n_lineage; i++) {
		const Feed__Process *ancestor = record->lineage[i];
		struct pairs members = { .arena = pairs->arena };

		add_number(&members, "pid", ancestor->pid);
		add_text(&members, "name", ancestor->name);
		add_text(&members, "executable", ancestor->executable);
		add_text(&members, "command_line", ancestor->command_line);
		ancestors[i - 1] = map_value(&members);
	}
}

static void add_process(struct pairs *pairs, const Feed__Record *record)
{
	const Feed__Process *process = record_process(record);

	if (!process)
		return;
	add_number(pairs, "process.pid", process->pid);
	add_text(pairs, "picket.process.id", process->id);
	add_text(pairs, "process.title", process->name);
	add_text(pairs, "process.executable.path", process->executable);
	add_text(pairs, "process.command_line", process->command_line);
	add_text(pairs, "process.working_directory", process->folder);
	if (process->has_started)
		add_text(pairs, "process.creation.time",
			 format_time(process->started, TIME_RFC3339, pairs->arena));
	add_user(pairs, "process.user.id", "process.user.name", process->user);
	if (record->n_lineage > 1)
		add_ancestors(pairs, record);
}

static void add_destination(struct pairs *pairs, const Feed__Destination *destination)
{
	add_text(pairs, "destination.address", destination->address);
	if (destination->has_port)
		add_number(pairs, "destination.port", destination->port);
	add_text(pairs, "server.address", destination->name);
	add_text(pairs, "network.transport", destination->protocol);
}

static void add_attributes(struct pairs *pairs, const Feed__Record *record, const struct framing *framing)
{
	add_text(pairs, "log.record.uid", record->id);
	add_text(pairs, "picket.id", record->id);
	add_text(pairs, "picket.kind", record_kind_name(record->kind));
	add_text(pairs, "picket.outcome", record->outcome);
	add_text(pairs, "picket.policy", record->policy);
	add_text(pairs, "picket.cause", record->cause);
	add_number(pairs, "picket.count", (int64_t)record->count);
	if (record->has_first_time)
		add_text(pairs, "picket.first_time",
			 format_time(record->first_time, TIME_RFC3339, pairs->arena));
	add_rule(pairs, record);
	add_sandbox(pairs, record->sandbox);
	add_process(pairs, record);
	add_text(pairs, "picket.action", record->action);
	add_text(pairs, "file.path", record->path);
	if (record->destination)
		add_destination(pairs, record->destination);
	if (!framing->chain)
		return;
	add_number(pairs, "picket.sequence", (int64_t)framing->sequence);
	add_text(pairs, "picket.chain", framing->chain);
}

static Otlp__Map *resource_of(const Feed__Record *record, struct arena *arena)
{
	struct pairs pairs = { .arena = arena };

	add_text(&pairs, "service.name", PRODUCT);
	add_text(&pairs, "service.version", PICKET_VERSION);
	add_text(&pairs, "host.name", record->node);
	add_text(&pairs, "k8s.cluster.name", record->cluster);
	return map_of(&pairs);
}

static void add_request(struct buf *out, Otlp__Map *resource, Otlp__LogRecord *log, struct arena *arena)
{
	Otlp__Scope scope = OTLP__SCOPE__INIT;
	Otlp__ScopeLogs scope_logs = OTLP__SCOPE_LOGS__INIT;
	Otlp__ResourceLogs resource_logs = OTLP__RESOURCE_LOGS__INIT;
	Otlp__Request request = OTLP__REQUEST__INIT;

	scope.name = PRODUCT;
	scope.version = PICKET_VERSION;
	scope_logs.scope = &scope;
	scope_logs.n_records = 1;
	scope_logs.records = &log;
	resource_logs.resource = resource;
	resource_logs.n_scopes = 1;
	resource_logs.scopes = (Otlp__ScopeLogs *[]){ &scope_logs };
	request.n_resources = 1;
	request.resources = (Otlp__ResourceLogs *[]){ &resource_logs };

	/* Packing into a ProtobufCBuffer would measure each message again at every depth. */
	uint8_t *packed = arena_alloc(arena, 1, otlp__request__get_packed_size(&request));

	buf_add(out, packed, otlp__request__pack(&request, packed));
}

void format_otlp(const Feed__Record *record, const struct framing *framing, struct buf *out)
{
	/* As OpenTelemetry's data model maps syslog's. */
	static const uint8_t severities[PRIORITY_COUNT] = {
		[PRIORITY_EMERGENCY] = 21,    [PRIORITY_ALERT] = 19,   [PRIORITY_CRITICAL] = 18,
		[PRIORITY_ERROR] = 17,	      [PRIORITY_WARNING] = 13, [PRIORITY_NOTICE] = 10,
		[PRIORITY_INFORMATIONAL] = 9, [PRIORITY_DEBUG] = 5,
	};
	AUTO(arena_free) struct arena arena = { 0 };
	struct pairs attributes = { .arena = &arena };
	Otlp__Value body = text_value(record->message);
	Otlp__LogRecord log = OTLP__LOG_RECORD__INIT;

	add_attributes(&attributes, record, framing);
	/* The present time would give other bytes when the record is sent again. */
	log.time = log.observed_time = (uint64_t)record->time;
	log.severity = severities[record->priority];
	log.severity_text = (char *)priority_name(record->priority);
	log.body = &body;
	log.n_attributes = attributes.list.count;
	log.attributes = attributes.list.items;
	log.event_name = arena_printf(&arena, PRODUCT ".%s", record_kind_name(record->kind));
	add_request(out, resource_of(record, &arena), &log, &arena);
}
