#include "record/writer.h"

#include "base/table.h"
#include "event/names.h"
#include "lang/baseline.h"
#include "lang/level.h"
#include "record/blocks.h"
#include "record/header.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/stat.h>

enum {
	BLOCK_BYTES_USUAL = 32 << 10, /* damage costs the whole block that it is in */
	ENTRY_BYTES_USUAL = 8 << 10,
};

struct recording_writer {
	struct arena peak_arena;
	VEC(Recording__Peak *) peaks;
	struct block_writer blocks;
	struct buf pending, packed;
	int err;
	uint32_t kind_places[EVENT_KINDS], baseline_place;
	bool low_half[FACT_COUNT]; /* of an address: it is present whenever the fact before it is */
	uint64_t time, serial, numbers[FACT_COUNT];
	uint64_t events, written;
	struct arena program_arena;
	struct table programs; /* from a program's real texts to its struct known_program */
	struct recording_masking masking;
	bool masks_identity, is_finished;
};

struct known_program {
	uint32_t slot;
	bool masked;
};

struct text_list {
	Recording__Text texts[TEXT_COUNT];
	Recording__Text *items[TEXT_COUNT];
	size_t count;
	bool masked;
};

int recording_create(const char *path)
{
	AUTO(close_fd) int fd = open(path, O_WRONLY | O_CREAT | O_CLOEXEC | O_NOCTTY, 0600);
	struct stat status;

	if (fd < 0 || fstat(fd, &status) < 0)
		return -errno;
	if (S_ISREG(status.st_mode) && (fchmod(fd, 0600) < 0 || ftruncate(fd, 0) < 0))
		return -errno;
	return move_fd(&fd);
}

static void pack(const ProtobufCMessage *message, size_t size, struct buf *out)
{
	AUTO(arena_free) struct arena arena = { 0 };
	uint8_t usual[ENTRY_BYTES_USUAL];
	uint8_t *bytes = size <= sizeof(usual) ? usual : NEW_ARRAY(&arena, uint8_t, size);

	buf_add(out, bytes, protobuf_c_message_pack(message, bytes));
}

static int write_block(struct recording_writer *writer, bool last)
{
	if (!writer->err && writer->pending.len)
		writer->err = block_write(&writer->blocks, buf_str(&writer->pending), last);
	if (!writer->err)
		writer->written = writer->events;
	buf_cut(&writer->pending, 0);
	return writer->err;
}

static void add_entry(struct recording_writer *writer, const Recording__Entry *entry)
{
	const size_t size = recording__entry__get_packed_size(entry);
	size_t rest = size;

	for (; rest >= 0x80; rest >>= 7)
		buf_add_char(&writer->pending, (char)(rest | 0x80));
	buf_add_char(&writer->pending, (char)rest);
	pack(&entry->base, size, &writer->pending);
}

static bool differ(const struct identity *a, const struct identity *b)
{
	for (size_t i = 0; i < a->labels.count; i++)
		if (strcmp(a->labels.items[i].key, b->labels.items[i].key) != 0 ||
		    strcmp(a->labels.items[i].value, b->labels.items[i].value) != 0)
			return true;
	return strcmp(a->name, b->name) != 0;
}

struct recording_writer *recording_start(int fd, const struct recording_header *header)
{
	return recording_start_with(fd, header, (struct recording_masking){ 0 });
}

struct recording_writer *recording_start_with(int fd, const struct recording_header *header,
					      struct recording_masking masking)
{
	AUTO(arena_free) struct arena arena = { 0 };
	struct recording_header masked = *header;
	struct recording_writer *writer = must_realloc(NULL, 1, sizeof(*writer));
	Recording__Entry entry = RECORDING__ENTRY__INIT;

	*writer = (struct recording_writer){ .blocks = { .fd = fd }, .masking = masking };
	masked.identity = identity_mask(masking.masker, header->identity, &arena);
	writer->masks_identity = differ(masked.identity, header->identity);
	for (enum fact fact = 1; fact < FACT_COUNT; fact++)
		writer->low_half[fact] =
			strcmp(fact_name(fact), arena_printf(&arena, "%s_low", fact_name(fact - 1))) == 0;
	entry.body_case = RECORDING__ENTRY__BODY_HEADER;
	entry.header = header_encode(&masked, writer->kind_places, &arena);
	if (header->setting)
		entry.header->setting = setting_encode(header->setting, masking.masker, &arena);
	entry.header->sandbox->has_masked = entry.header->sandbox->masked = writer->masks_identity;
	writer->baseline_place = (uint32_t)entry.header->n_kinds - 1;
	if (!header_within_limits(entry.header))
		writer->err = -EMSGSIZE;
	add_entry(writer, &entry);
	write_block(writer, false);
	return writer;
}

static void list_texts(const struct value *values, const bool *cut, size_t from, size_t to,
		       struct text_list *list)
{
	list->count = 0;
	list->masked = false;
	for (size_t source = from; source < to; source++) {
		const struct value *value = &values[source];
		Recording__Text *text = &list->texts[list->count];

		if (value->presence == VALUE_UNKNOWN)
			continue;
		recording__text__init(text);
		text->name = (uint32_t)source;
		text->has_value = value->presence == VALUE_PRESENT;
		text->value = (ProtobufCBinaryData){ value->text.len, (uint8_t *)value->text.data };
		text->has_cut = text->cut = text->has_value && cut[source];
		text->has_masked = text->masked = text->has_value && value->masked;
		list->masked |= text->masked;
		list->items[list->count++] = text;
	}
}

static struct known_program add_program(struct recording_writer *writer, struct kin kin, const bool *cut)
{
	AUTO(arena_free) struct arena arena = { 0 };
	Recording__Program program = RECORDING__PROGRAM__INIT;
	Recording__Entry entry = RECORDING__ENTRY__INIT;
	struct text_list list;

	kin_mask(writer->masking.masker, &kin, &arena);
	list_texts(kin.texts, cut, EVENT_TEXTS, TEXT_COUNT, &list);
	program.texts = list.items;
	program.n_texts = list.count;
	program.slot = (uint32_t)writer->programs.count - 1;
	if (recording__program__get_packed_size(&program) > PROGRAM_BYTES_MOST)
		writer->err = -EMSGSIZE;
	entry.body_case = RECORDING__ENTRY__BODY_PROGRAM;
	entry.program = &program;
	add_entry(writer, &entry);
	return (struct known_program){ program.slot, list.masked };
}

/* Most events repeat the programs of the one before, and often too far back for zlib to see. */
static const struct known_program *program_of(struct recording_writer *writer, const struct kin *kin,
					      const bool *cut)
{
	Recording__Program program = RECORDING__PROGRAM__INIT;
	struct text_list list;

	list_texts(kin->texts, cut, EVENT_TEXTS, TEXT_COUNT, &list);
	program.texts = list.items;
	program.n_texts = list.count;
	buf_cut(&writer->packed, 0);
	pack(&program.base, recording__program__get_packed_size(&program), &writer->packed);

	void **known = table_slot(&writer->program_arena, &writer->programs, buf_str(&writer->packed));

	if (!*known) {
		const struct known_program added = add_program(writer, *kin, cut);

		*known = arena_copy(&writer->program_arena, &added, sizeof(added));
	}
	return *known;
}

static int64_t step_to(uint64_t *last, uint64_t value)
{
	const uint64_t step = value - *last;

	*last = value;
	return (int64_t)step;
}

static void encode_facts(struct recording_writer *writer, const struct facts *facts,
			 Recording__Event *message)
{
	for (enum fact fact = 0; fact < FACT_COUNT; fact++) {
		const bool follows = writer->low_half[fact] && facts->held[fact - 1] == HELD_PRESENT;
		const enum held held = follows ? HELD_PRESENT : facts->held[fact];

		if (held != HELD_PRESENT) {
			message->held.data[fact] =
				held == HELD_MISSING ? RECORDING__HELD__MISSING : RECORDING__HELD__UNKNOWN;
			continue;
		}
		message->held.data[fact] = RECORDING__HELD__PRESENT;
		message->fact_steps[message->n_fact_steps++] =
			step_to(&writer->numbers[fact], facts->number[fact]);
	}
}

/* Tells whether any of it is masked. */
static bool encode_lineage(struct recording_writer *writer, const struct recorded_event *recorded,
			   Recording__Event *message)
{
	const struct event *event = &recorded->event;
	bool masked = false;

	/* Slots are reused only between events, so that none changes under the event that names it. */
	if (writer->programs.count + event->lineage_count > PROGRAM_SLOTS) {
		arena_free(&writer->program_arena);
		writer->programs = (struct table){ 0 };
	}
	for (size_t depth = 0; depth < event->lineage_count; depth++) {
		const struct known_program *program =
			program_of(writer, &event->lineage[depth], recorded->cut[depth]);

		message->pids[message->n_pids++] = event->lineage[depth].pid;
		message->programs[message->n_programs++] = program->slot;
		masked |= program->masked;
	}
	message->has_lineage_cut = message->lineage_cut = event->lineage_cut;
	return masked;
}

static Recording__Findings *encode_findings(const struct recording_masking *masking,
					    const struct event *event, struct arena *arena)
{
	if (!masking->judge)
		return NULL;

	const struct findings findings = masking->judge(event, masking->context, arena);
	Recording__Findings *message = NEW_MESSAGE(arena, Recording__Findings, RECORDING__FINDINGS__INIT);

	message->matched = findings.matched.items;
	message->n_matched = findings.matched.count;
	message->unknown = findings.unknown.items;
	message->n_unknown = findings.unknown.count;
	return message;
}

int recording_add_event(struct recording_writer *writer, const struct recorded_event *recorded)
{
	static const Recording__Outcome outcomes[OUTCOME_COUNT] = {
		[OUTCOME_ALLOWED] = RECORDING__OUTCOME__ALLOWED,
		[OUTCOME_DENIED] = RECORDING__OUTCOME__DENIED,
		[OUTCOME_KILLED] = RECORDING__OUTCOME__KILLED,
		[OUTCOME_WOULD_DENY] = RECORDING__OUTCOME__WOULD_DENY,
	};
	AUTO(arena_free) struct arena arena = { 0 };
	const struct event *event = &recorded->event;
	Recording__Baseline baseline = RECORDING__BASELINE__INIT;
	Recording__Entry entry = RECORDING__ENTRY__INIT;
	Recording__Event message = RECORDING__EVENT__INIT;
	Recording__Match matches[MATCH_ROOM];
	Recording__Match *match_items[MATCH_ROOM];
	uint8_t held[FACT_COUNT];
	int64_t steps[FACT_COUNT];
	uint32_t pids[LINEAGE_ROOM];
	uint32_t programs[LINEAGE_ROOM];
	struct value masked[EVENT_TEXTS];
	struct text_list texts;

	const bool is_own = recorded->of_baseline || recorded->of_network;

	message.kind = is_own ? writer->baseline_place : writer->kind_places[event->kind];
	/* Loaded programs may report a kind that nothing watches, and no rule can match it. */
	if (writer->err || message.kind == UNNAMED)
		return writer->err;
	if (is_own) {
		baseline.item = (char *)(recorded->of_network ? net_refusal_name(recorded->refusal)
							      : baseline_words(recorded->item)->name);
		baseline.kind = (char *)event_kind_name(event->kind, &arena);
		message.baseline = &baseline;
	}
	message.time_step = step_to(&writer->time, (uint64_t)event->time);
	message.serial_step = step_to(&writer->serial, (uint64_t)event->serial);
	message.utc_offset = recorded->utc_offset;
	message.held = (ProtobufCBinaryData){ sizeof(held), held };
	message.fact_steps = steps;
	encode_facts(writer, &event->facts, &message);
	memcpy(masked, event->texts, sizeof(masked));
	event_texts_mask(writer->masking.masker, masked, &arena);
	list_texts(masked, recorded->cut[0], 0, EVENT_TEXTS, &texts);
	message.texts = texts.items;
	message.n_texts = texts.count;
	message.pids = pids;
	message.programs = programs;
	if ((encode_lineage(writer, recorded, &message) || texts.masked || writer->masks_identity) && !is_own)
		message.findings = encode_findings(&writer->masking, event, &arena);
	message.route = (char *)route_name(recorded->event.route);
	message.has_only_enforced = message.only_enforced = recorded->event.only_enforced;
	message.level = recorded->event.level ? (char *)level_name(recorded->event.level) : NULL;
	message.request = recorded->event.request;
	message.has_request = message.request != 0;
	message.has_by_level = message.by_level = recorded->by_level;
	message.has_fenced = message.fenced = recorded->fenced;
	message.has_outcome = recorded->outcome != OUTCOME_ALLOWED;
	message.outcome = outcomes[recorded->outcome];
	message.matches = match_items;
	for (size_t i = 0; i < recorded->match_count; i++) {
		recording__match__init(&matches[i]);
		matches[i].rule = recorded->matches[i].rule;
		matches[i].certain = recorded->matches[i].certain;
		matches[i].has_outcome = recorded->matches[i].fate != FATE_REFUSES;
		matches[i].outcome = recorded->matches[i].fate == FATE_AUDITED
					     ? RECORDING__OUTCOME__WOULD_DENY
					     : RECORDING__OUTCOME__ALLOWED;
		match_items[message.n_matches++] = &matches[i];
	}
	entry.body_case = RECORDING__ENTRY__BODY_EVENT;
	entry.event = &message;
	add_entry(writer, &entry);
	writer->events++;
	return writer->pending.len >= BLOCK_BYTES_USUAL ? write_block(writer, false) : writer->err;
}

int recording_add_losses(struct recording_writer *writer, const struct recorded_losses *losses)
{
	Recording__Entry entry = RECORDING__ENTRY__INIT;
	Recording__Losses message = RECORDING__LOSSES__INIT;

	message.lost = losses->lost;
	message.unjudged = losses->unjudged;
	message.untracked = losses->untracked;
	message.skipped = losses->skipped;
	message.has_time = losses->time > 0;
	message.time = (uint64_t)losses->time;
	entry.body_case = RECORDING__ENTRY__BODY_LOSSES;
	entry.losses = &message;
	add_entry(writer, &entry);
	return write_block(writer, false);
}

int recording_add_news(struct recording_writer *writer, const struct recorded_news *news)
{
	AUTO(arena_free) struct arena arena = { 0 };
	const struct masker *masker = writer->masking.masker;
	Recording__Entry entry = RECORDING__ENTRY__INIT;
	Recording__News message = RECORDING__NEWS__INIT;
	Recording__Label fields[NEWS_FIELDS_MOST];
	Recording__Label *field_items[NEWS_FIELDS_MOST];

	message.time = (uint64_t)news->time;
	message.level = (char *)level_name(news->level);
	message.rule = (char *)news->rule;
	message.text = (char *)mask_string(masker, news->text, &arena);
	message.priority = news->priority;
	message.fields = field_items;
	for (size_t i = 0; i < NEWS_FIELDS_MOST && news->fields[i].key; i++) {
		recording__label__init(&fields[i]);
		fields[i].key = (char *)news->fields[i].key;
		fields[i].value = (char *)mask_string(masker, news->fields[i].text, &arena);
		field_items[message.n_fields++] = &fields[i];
	}
	entry.body_case = RECORDING__ENTRY__BODY_NEWS;
	entry.news = &message;
	add_entry(writer, &entry);
	return write_block(writer, false);
}

int recording_add_secret(struct recording_writer *writer, const struct recorded_secret *secret)
{
	Recording__Entry entry = RECORDING__ENTRY__INIT;
	Recording__Secret message = RECORDING__SECRET__INIT;

	message.time = (uint64_t)secret->time;
	message.level = (char *)level_name(secret->level);
	message.kind = (char *)secret->kind;
	message.stream = (char *)secret->stream;
	entry.body_case = RECORDING__ENTRY__BODY_SECRET;
	entry.secret = &message;
	add_entry(writer, &entry);
	return write_block(writer, false);
}

static Feed__Record *shortened(const Feed__Record *record, struct arena *arena)
{
	Feed__Record *copy = arena_copy(arena, record, sizeof(*record));

	copy->n_fields = copy->n_tags = 0;
	copy->description = NULL;
	copy->sandbox = arena_copy(arena, record->sandbox, sizeof(*record->sandbox));
	copy->sandbox->n_labels = 0;
	copy->lineage = NEW_ARRAY(arena, Feed__Process *, record->n_lineage);
	for (size_t depth = 0; depth < record->n_lineage; depth++) {
		copy->lineage[depth] = arena_copy(arena, record->lineage[depth], sizeof(Feed__Process));
		if (depth)
			copy->lineage[depth]->command_line = NULL;
	}
	return copy;
}

int recording_add_alert(struct recording_writer *writer, const Feed__Record *record)
{
	AUTO(arena_free) struct arena arena = { 0 };
	Recording__Entry entry = RECORDING__ENTRY__INIT;

	if (writer->err || writer->is_finished)
		return writer->err;
	if (feed__record__get_packed_size(record) > RECORD_BYTES_MOST)
		record = shortened(record, &arena);
	buf_cut(&writer->packed, 0);
	pack(&record->base, feed__record__get_packed_size(record), &writer->packed);
	if (writer->packed.len > RECORD_BYTES_MOST)
		return recording_add_losses(writer,
					    &(struct recorded_losses){ .lost = 1, .time = record->time });
	entry.body_case = RECORDING__ENTRY__BODY_ALERT;
	entry.alert = (ProtobufCBinaryData){ writer->packed.len, (uint8_t *)writer->packed.data };
	add_entry(writer, &entry);
	return writer->pending.len >= BLOCK_BYTES_USUAL ? write_block(writer, false) : writer->err;
}

void recording_add_peak(struct recording_writer *writer, const struct recorded_peak *peak)
{
	Recording__Peak *message = NEW(&writer->peak_arena, Recording__Peak);

	recording__peak__init(message);
	message->name = arena_printf(&writer->peak_arena, "%s", peak->name);
	message->count = peak->count;
	VEC_PUSH(&writer->peak_arena, &writer->peaks, message);
}

int recording_flush(struct recording_writer *writer)
{
	return write_block(writer, false);
}

int recording_finish(struct recording_writer *writer)
{
	Recording__Entry entry = RECORDING__ENTRY__INIT;
	Recording__End message = RECORDING__END__INIT;

	write_block(writer, false); /* A file that loses only its last bytes then loses no event. */
	message.events = writer->events;
	message.peaks = writer->peaks.items;
	message.n_peaks = writer->peaks.count;
	writer->is_finished = true;
	entry.body_case = RECORDING__ENTRY__BODY_END;
	entry.end = &message;
	add_entry(writer, &entry);
	return write_block(writer, true);
}

uint64_t recording_written(const struct recording_writer *writer)
{
	return writer->written;
}

void recording_writer_free(struct recording_writer **writer)
{
	if (!*writer)
		return;
	block_writer_free(&(*writer)->blocks);
	buf_free(&(*writer)->pending);
	buf_free(&(*writer)->packed);
	arena_free(&(*writer)->program_arena);
	arena_free(&(*writer)->peak_arena);
	free(*writer);
	*writer = NULL;
}
