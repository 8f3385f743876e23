#include "alert/alert.h"

#include "base/fingerprint.h"
#include "event/names.h"
#include "mask/mask.h"

#include <inttypes.h>
#include <time.h>

enum {
	/* The kernel's start times are counted from a boot time that each load measures anew. */
	START_GRAIN_NANOSECONDS = 10000000,
	TEXT_BYTES_MOST = 48 << 10,
};

struct maker {
	struct arena *arena;
	const struct masker *masker;
	const struct event *event; /* masked */
	struct event_view view;
	VEC(Feed__Field *) fields;
};

const char *outcome_name(enum outcome outcome)
{
	static const char *const names[OUTCOME_COUNT] = {
		[OUTCOME_ALLOWED] = "allowed",
		[OUTCOME_DENIED] = "denied",
		[OUTCOME_KILLED] = "killed",
		[OUTCOME_WOULD_DENY] = "would_deny",
	};

	return names[outcome];
}

/* For picket's own words, and for what comes from the masked event. */
static char *plain(const struct maker *maker, struct str text)
{
	return record_string(maker->arena, str_slice(text, 0, MIN(text.len, (size_t)TEXT_BYTES_MOST)));
}

static struct value value_at(const struct maker *maker, enum field_id id, uint32_t depth)
{
	const struct field_ref field = { .id = id,
					 .argument = depth ? ARGUMENT_INDEX : ARGUMENT_NONE,
					 .index = depth };

	return maker->view.get(maker->view.event, &field, maker->arena);
}

static char *text_at(const struct maker *maker, enum field_id id, uint32_t depth)
{
	const struct value value = value_at(maker, id, depth);

	return value.presence == VALUE_PRESENT && value.text.len ? plain(maker, value.text) : NULL;
}

/* A later one of the same key takes the place of the earlier. */
static Feed__Field *add_field(struct maker *maker, const char *key)
{
	const Feed__Field fresh = { .base = PROTOBUF_C_MESSAGE_INIT(&feed__field__descriptor),
				    .key = plain(maker, str_of(key)) };

	VEC_EACH(field, &maker->fields) {
		if (strcmp((*field)->key, fresh.key) == 0) {
			**field = fresh;
			return *field;
		}
	}
	VEC_PUSH(maker->arena, &maker->fields, arena_copy(maker->arena, &fresh, sizeof(fresh)));
	return maker->fields.items[maker->fields.count - 1];
}

/* The text is masked already. */
static void add_text(struct maker *maker, const char *key, struct str text)
{
	Feed__Field *field = add_field(maker, key);

	field->value_case = FEED__FIELD__VALUE_TEXT;
	field->text = plain(maker, text);
}

static void add_number(struct maker *maker, const char *key, int64_t number)
{
	Feed__Field *field = add_field(maker, key);

	field->value_case = FEED__FIELD__VALUE_NUMBER;
	field->number = number;
}

static void add_flag(struct maker *maker, const char *key, bool flag)
{
	Feed__Field *field = add_field(maker, key);

	field->value_case = FEED__FIELD__VALUE_FLAG;
	field->flag = flag;
}

static struct str rendered_field(const struct maker *maker, const struct field_ref *field,
				 const struct value *value)
{
	AUTO(buf_free) struct buf text = { 0 };

	template_render_field(field, value, &text);
	return arena_str(maker->arena, buf_str(&text));
}

/*
 * Part by part, so that one field is not taken for the password of the one before. picket's own alerts quote
 * the workload in their literals, and a transformer can decode a secret.
 */
static struct str rendered(const struct maker *maker, const struct template *template)
{
	AUTO(buf_free) struct buf text = { 0 };

	VEC_EACH(part, &template->parts) {
		struct template_part value = { str_of(""), part->operand, part->width };

		buf_add_str(&text, mask_text(maker->masker, part->literal, maker->arena));

		const size_t start = text.len;

		template_render(&(struct template){ .parts = { &value, 1, 1 } }, &maker->view, maker->arena,
				&text);
		if (!part->operand || part->operand->kind == OPERAND_FIELD)
			continue;

		const struct str made = arena_str(maker->arena, str_slice(buf_str(&text), start, text.len));

		buf_cut(&text, start);
		buf_add_str(&text, mask_text(maker->masker, made, maker->arena));
	}
	return arena_str(maker->arena, buf_str(&text));
}

static void add_output_field(struct maker *maker, const struct field_ref *field)
{
	const struct value value = maker->view.get(maker->view.event, field, maker->arena);
	const enum type type = field_type(field);

	if (value.presence != VALUE_PRESENT || field_spread(field) == SPREAD_ENDS)
		add_field(maker, field->text);
	else if (field_spread(field) == SPREAD_NONE && (type == TYPE_NUMBER || type == TYPE_PORT))
		add_number(maker, field->text, value.number);
	else if (type == TYPE_BOOL)
		add_flag(maker, field->text, value.number);
	else
		add_text(maker, field->text, rendered_field(maker, field, &value));
}

static void add_fields(struct maker *maker, const struct alert *alert)
{
	VEC_EACH(field, &alert->rule->output->fields)
		add_output_field(maker, *field);
	VEC_EACH(named, &alert->rule->output->named)
		add_text(maker, named->key, rendered(maker, named->value));
	VEC_EACH(extra, &alert->extras) {
		if (extra->text)
			add_text(maker, extra->key,
				 mask_text(maker->masker, str_of(extra->text), maker->arena));
		else
			add_number(maker, extra->key, extra->number);
	}
	if (alert->event->route != ROUTE_DIRECT)
		add_text(maker, "picket.route", str_of(route_name(alert->event->route)));
	if (!alert->certain)
		add_flag(maker, "picket.uncertain", true);
}

static Feed__User *user_of(const struct maker *maker, int64_t uid)
{
	const char *name = identity_account(maker->event->identity, ACCOUNT_USER, uid);
	Feed__User user = FEED__USER__INIT;

	if (uid < 0 || uid >= UINT32_MAX)
		return NULL;
	user.uid = (uint32_t)uid;
	user.name = strcmp(name, NO_ACCOUNT) != 0 ? plain(maker, str_of(name)) : NULL;
	return arena_copy(maker->arena, &user, sizeof(user));
}

static Feed__User *user_in(const struct maker *maker, enum field_id id)
{
	const struct value uid = maker->event->lineage_count ? value_at(maker, id, 0) : (struct value){ 0 };

	return uid.presence == VALUE_PRESENT ? user_of(maker, uid.number) : NULL;
}

static char *identity_text(const struct maker *maker, enum field_id id)
{
	const struct value value =
		identity_value(maker->event->identity, &(struct field_ref){ .id = id }, maker->arena);

	return value.presence == VALUE_PRESENT ? plain(maker, value.text) : NULL;
}

static Feed__Label *label_of(const struct maker *maker, const struct label *from)
{
	Feed__Label label = FEED__LABEL__INIT;

	label.key = plain(maker, str_of(from->key));
	label.value = plain(maker, str_of(from->value));
	return arena_copy(maker->arena, &label, sizeof(label));
}

static Feed__Sandbox *sandbox_of(const struct maker *maker)
{
	const struct identity *identity = maker->event->identity;
	Feed__Sandbox sandbox = FEED__SANDBOX__INIT;

	sandbox.id = plain(maker, str_of(identity->id));
	sandbox.name = plain(maker, str_of(identity->name));
	sandbox.level = plain(maker, str_of(level_name(maker->event->level)));
	sandbox.labels = NEW_ARRAY(maker->arena, Feed__Label *, identity->labels.count);
	VEC_EACH(label, &identity->labels)
		sandbox.labels[sandbox.n_labels++] = label_of(maker, label);
	sandbox.launcher = identity->has_launcher ? user_of(maker, identity->launcher)
						  : user_in(maker, FIELD_USER_LOGINUID);
	sandbox.image = identity_text(maker, FIELD_CONTAINER_IMAGE);
	sandbox.pod = identity_text(maker, FIELD_K8S_POD_NAME);
	sandbox.pod_namespace = identity_text(maker, FIELD_K8S_NS_NAME);
	return arena_copy(maker->arena, &sandbox, sizeof(sandbox));
}

static char *process_id(const struct maker *maker, const Feed__Process *process)
{
	struct fingerprint print = { 0 };

	fingerprint_add_text(&print, arena_printf(maker->arena, "%s %" PRIu32 " %" PRId64 " %s",
						  maker->event->identity->id, process->pid,
						  process->started / START_GRAIN_NANOSECONDS,
						  maker->event->hostname));
	return plain(maker, str_of(fingerprint_text(print).digits));
}

static Feed__Process *process_at(const struct maker *maker, uint32_t depth)
{
	const struct value started = depth ? (struct value){ 0 } : value_at(maker, FIELD_PROC_PID_TS, 0);
	Feed__Process process = FEED__PROCESS__INIT;

	process.pid = maker->event->lineage[depth].pid;
	process.name = text_at(maker, depth ? FIELD_PROC_ANAME : FIELD_PROC_NAME, depth);
	process.executable = text_at(maker, depth ? FIELD_PROC_AEXEPATH : FIELD_PROC_EXEPATH, depth);
	process.command_line = text_at(maker, depth ? FIELD_PROC_ACMDLINE : FIELD_PROC_CMDLINE, depth);
	if (!depth) {
		process.user = user_in(maker, FIELD_USER_UID);
		process.folder = text_at(maker, FIELD_PROC_CWD, 0);
	}
	if (started.presence == VALUE_PRESENT) {
		process.has_started = true;
		process.started = started.number;
		process.id = process_id(maker, &process);
	}
	return arena_copy(maker->arena, &process, sizeof(process));
}

static Feed__Destination *destination_of(const struct maker *maker)
{
	const struct value address = value_at(maker, FIELD_FD_SIP, 0);
	const struct value port = value_at(maker, FIELD_FD_SPORT, 0);
	const struct value names = value_at(maker, FIELD_FD_SIP_NAME, 0);
	Feed__Destination destination = FEED__DESTINATION__INIT;

	if (address.presence != VALUE_PRESENT)
		return NULL;
	destination.address =
		plain(maker, rendered_field(maker, &(struct field_ref){ .id = FIELD_FD_SIP }, &address));
	destination.has_port = port.presence == VALUE_PRESENT;
	destination.port = (uint32_t)port.number;
	if (names.presence == VALUE_PRESENT && names.count && names.items[0].presence == VALUE_PRESENT)
		destination.name = plain(maker, names.items[0].text);
	destination.protocol = text_at(maker, FIELD_FD_L4PROTO, 0);
	return arena_copy(maker->arena, &destination, sizeof(destination));
}

static char *path_of(const struct maker *maker)
{
	static const enum text_source sources[] = { TEXT_FD_NAME, TEXT_PATH };

	for (size_t i = 0; i < ARRAY_SIZE(sources); i++) {
		const struct value *text = &maker->event->texts[sources[i]];

		if (text->presence == VALUE_PRESENT && str_starts(text->text, str_of("/")))
			return plain(maker, text->text);
	}
	return NULL;
}

static void add_act(const struct maker *maker, Feed__Record *record)
{
	const char *type = record_field_text(record, "evt.type");

	record->lineage = NEW_ARRAY(maker->arena, Feed__Process *, maker->event->lineage_count);
	for (uint32_t depth = 0; depth < maker->event->lineage_count; depth++)
		record->lineage[record->n_lineage++] = process_at(maker, depth);
	record->action = type ? plain(maker, str_of(type)) : text_at(maker, FIELD_EVT_TYPE, 0);
	record->path = path_of(maker);
	record->destination = destination_of(maker);
}

static int32_t utc_offset_at(int64_t time)
{
	const time_t seconds = time / 1000000000;
	struct tm parts = { 0 };

	localtime_r(&seconds, &parts);
	return (int32_t)parts.tm_gmtoff;
}

Feed__Record *alert_record(const struct alert *alert, const struct alert_origin *origin, struct arena *arena)
{
	const struct rule *rule = alert->rule;
	struct event masked;
	const struct event *event = &masked;

	event_mask(origin->masker, alert->event, &masked, arena);
	masked.identity = identity_mask(origin->masker, alert->event->identity, arena);
	masked.has_marks = false;

	struct maker maker = { arena, origin->masker, event, event_view(event), { 0 } };
	const char *policy = event->identity->policy ?: origin->policy;
	Feed__Record record = FEED__RECORD__INIT;

	record.id = plain(&maker, str_of(alert->id));
	record.kind = rule->is_trail ? FEED__KIND__TRAIL : alert->kind;
	record.time = MAX(event->time, 0);
	record.utc_offset = utc_offset_at(event->time);
	record.priority = rule->priority;
	record.outcome = plain(&maker, str_of(outcome_name(alert->outcome)));
	record.rule = plain(&maker, str_of(rule->name));
	record.description = rule->description ? plain(&maker, str_of(rule->description)) : NULL;
	record.tags = NEW_ARRAY(arena, char *, rule->tags.count);
	VEC_EACH(tag, &rule->tags)
		record.tags[record.n_tags++] = plain(&maker, str_of(*tag));
	record.message = plain(&maker, rendered(&maker, rule->output));
	add_fields(&maker, alert);
	record.fields = maker.fields.items;
	record.n_fields = maker.fields.count;
	record.node = plain(&maker, str_of(event->hostname));
	record.cluster = origin->cluster ? plain(&maker, str_of(origin->cluster)) : NULL;
	record.policy = policy ? plain(&maker, str_of(policy)) : NULL;
	record.sandbox = sandbox_of(&maker);
	record.cause = (char *)record_field_text(&record, "picket.cause");
	if (event->lineage_count)
		add_act(&maker, &record);
	return arena_copy(arena, &record, sizeof(record));
}
