#include "record/reader.h"

#include "event/names.h"
#include "lang/baseline.h"
#include "lang/level.h"
#include "record/blocks.h"
#include "record/header.h"

#include <errno.h>
#include <inttypes.h>

enum {
	UNPACKED_BYTES_MOST = 256 << 20, /* two bytes of an entry can ask for a hundred */
	SIZE_BITS_MOST = 28,
	UTC_OFFSET_MOST = 24 * 60 * 60,
};

struct program_slot {
	struct buf bytes; /* of all its texts */
	struct kin kin;
	bool cut[TEXT_COUNT];
};

struct reader {
	const struct recording_visitor *visitor;
	struct block_reader blocks;
	struct reading reading;
	struct identity identity;
	struct recording_header header;
	struct legend legend;
	bool has_header, has_end;
	struct findings findings;
	uint64_t events, time, serial;
	uint64_t numbers[NAMES_MOST];
	struct program_slot *slots[PROGRAM_SLOTS];
	struct recorded_event recorded;
};

static bool decode_texts(const struct reader *reader, Recording__Text *const *texts, size_t count,
			 size_t from, size_t to, struct value *values, bool *cut)
{
	for (size_t source = from; source < to; source++) {
		values[source] = (struct value){ .presence = VALUE_UNKNOWN };
		cut[source] = false;
	}
	for (size_t i = 0; i < count; i++) {
		const Recording__Text *text = texts[i];

		if (text->name >= reader->legend.texts.count)
			return false;

		const uint32_t source = reader->legend.texts.numbers[text->name];

		if (source < from || source >= to)
			continue;
		values[source] = (struct value){
			.presence = text->has_value ? VALUE_PRESENT : VALUE_MISSING,
			.cut = text->has_value && text->cut,
			.masked = text->has_value && text->masked,
			.text = { text->value.len ? (const char *)text->value.data : "", text->value.len },
		};
		cut[source] = text->has_value && text->cut;
	}
	return true;
}

static bool take_program(struct reader *reader, const Recording__Program *message)
{
	if (message->slot >= PROGRAM_SLOTS)
		return false;
	if (!reader->slots[message->slot])
		reader->slots[message->slot] = NEW(&reader->identity.arena, struct program_slot);

	struct program_slot *slot = reader->slots[message->slot];
	struct value *texts = slot->kin.texts;
	size_t at = 0;

	if (!decode_texts(reader, message->texts, message->n_texts, EVENT_TEXTS, TEXT_COUNT, texts,
			  slot->cut))
		return false;
	buf_cut(&slot->bytes, 0);
	for (size_t source = EVENT_TEXTS; source < TEXT_COUNT; source++) {
		if (slot->bytes.len + texts[source].text.len > PROGRAM_BYTES_MOST)
			return false;
		if (texts[source].text.len)
			buf_add_str(&slot->bytes, texts[source].text);
	}
	for (size_t source = EVENT_TEXTS; source < TEXT_COUNT; at += texts[source++].text.len)
		texts[source].text.data = buf_str(&slot->bytes).data + at;
	return true;
}

static void set_fact(const struct legend *legend, size_t place, uint64_t number, struct facts *facts)
{
	const uint32_t fact = legend->facts.numbers[place];
	const struct places *words = &legend->words[place];

	if (fact == UNNAMED ||
	    (words->count && (number >= words->count || words->numbers[number] == UNNAMED)))
		return;
	facts->held[fact] = HELD_PRESENT;
	facts->number[fact] = words->count ? words->numbers[number] : number;
}

static bool decode_facts(struct reader *reader, const Recording__Event *message, struct facts *facts)
{
	const struct places *places = &reader->legend.facts;
	size_t steps = 0;

	if (message->held.len != places->count)
		return false;
	memset(facts->held, HELD_UNKNOWN, sizeof(facts->held));
	memset(facts->number, 0, sizeof(facts->number));
	for (size_t place = 0; place < places->count; place++) {
		if (message->held.data[place] == RECORDING__HELD__MISSING &&
		    places->numbers[place] != UNNAMED)
			facts->held[places->numbers[place]] = HELD_MISSING;
		if (message->held.data[place] != RECORDING__HELD__PRESENT)
			continue;
		if (steps == message->n_fact_steps)
			return false;
		reader->numbers[place] += (uint64_t)message->fact_steps[steps++];
		set_fact(&reader->legend, place, reader->numbers[place], facts);
	}
	return steps == message->n_fact_steps;
}

static bool decode_lineage(const struct reader *reader, const Recording__Event *message,
			   struct recorded_event *recorded)
{
	struct event *event = &recorded->event;

	if (!message->n_pids || message->n_pids != message->n_programs)
		return false;
	event->lineage_count = MIN(message->n_pids, (size_t)LINEAGE_ROOM);
	event->lineage_cut = message->lineage_cut || message->n_pids > LINEAGE_ROOM;
	for (size_t depth = 0; depth < event->lineage_count; depth++) {
		const uint32_t number = message->programs[depth];
		const struct program_slot *slot = number < PROGRAM_SLOTS ? reader->slots[number] : NULL;

		if (!slot)
			return false;
		event->lineage[depth] = slot->kin;
		event->lineage[depth].pid = message->pids[depth];
		memcpy(recorded->cut[depth], slot->cut, sizeof(slot->cut));
	}
	return true;
}

static enum fate fate_of(const Recording__Match *match)
{
	if (!match->has_outcome)
		return FATE_REFUSES;
	return match->outcome == RECORDING__OUTCOME__WOULD_DENY ? FATE_AUDITED : FATE_ALERTS;
}

static bool decode_verdict(const struct reader *reader, const Recording__Event *message,
			   struct recorded_event *recorded)
{
	static const enum outcome outcomes[] = {
		[RECORDING__OUTCOME__ALLOWED] = OUTCOME_ALLOWED,
		[RECORDING__OUTCOME__DENIED] = OUTCOME_DENIED,
		[RECORDING__OUTCOME__KILLED] = OUTCOME_KILLED,
		[RECORDING__OUTCOME__WOULD_DENY] = OUTCOME_WOULD_DENY,
	};

	if ((size_t)message->outcome >= ARRAY_SIZE(outcomes) || message->n_matches > MATCH_ROOM)
		return false;
	recorded->outcome = outcomes[message->outcome];
	recorded->event.only_enforced = message->only_enforced;
	recorded->event.request = message->request;
	recorded->by_level = message->by_level;
	recorded->fenced = message->fenced;
	if (!message->level || !level_find(str_of(message->level), &recorded->event.level))
		recorded->event.level = LEVEL_NORMAL;
	recorded->event.route = ROUTE_DIRECT;
	for (enum route route = ROUTE_DIRECT + 1; message->route && route < ROUTE_COUNT; route++)
		if (strcmp(message->route, route_name(route)) == 0)
			recorded->event.route = route;
	recorded->match_count = message->n_matches;
	for (size_t i = 0; i < message->n_matches; i++) {
		if (message->matches[i]->rule >= reader->header.rules.count)
			return false;
		recorded->matches[i] =
			(struct live_match){ message->matches[i]->rule, message->matches[i]->certain,
					     fate_of(message->matches[i]) };
	}
	return true;
}

/* False if only a newer picket knows what happened. */
static bool decode_kind(const struct reader *reader, const Recording__Event *message,
			struct recorded_event *recorded)
{
	const Recording__Baseline *baseline = message->baseline;
	const uint32_t kind = reader->legend.kinds.numbers[message->kind];

	recorded->of_network = baseline && net_refusal_find(baseline->item, &recorded->refusal);
	recorded->of_baseline = baseline && !recorded->of_network;
	if (baseline)
		return (recorded->of_network || baseline_find(str_of(baseline->item), &recorded->item)) &&
		       event_kind_find(str_of(baseline->kind), &recorded->event.kind);
	if (kind != UNNAMED)
		recorded->event.kind = kind;
	return kind != UNNAMED;
}

static bool has_masked_text(const struct event *event)
{
	bool masked = false;

	for (size_t source = 0; source < EVENT_TEXTS; source++)
		masked |= event->texts[source].masked;
	for (size_t depth = 0; depth < event->lineage_count; depth++)
		for (size_t source = EVENT_TEXTS; source < TEXT_COUNT; source++)
			masked |= event->lineage[depth].texts[source].masked;
	return masked;
}

static const struct findings *decode_findings(const Recording__Findings *message, struct findings *findings)
{
	if (!message)
		return NULL;
	*findings = (struct findings){ { message->matched, message->n_matched, message->n_matched },
				       { message->unknown, message->n_unknown, message->n_unknown } };
	return findings;
}

static bool take_event(struct reader *reader, const Recording__Event *message)
{
	struct recorded_event *recorded = &reader->recorded;
	struct event *event = &recorded->event;

	reader->time += (uint64_t)message->time_step;
	reader->serial += (uint64_t)message->serial_step;
	if (message->kind >= reader->legend.kinds.count || reader->time > INT64_MAX ||
	    reader->serial > INT64_MAX || message->utc_offset < -UTC_OFFSET_MOST ||
	    message->utc_offset > UTC_OFFSET_MOST || !decode_facts(reader, message, &event->facts) ||
	    !decode_lineage(reader, message, recorded) ||
	    !decode_texts(reader, message->texts, message->n_texts, 0, EVENT_TEXTS, event->texts,
			  recorded->cut[0]) ||
	    !decode_verdict(reader, message, recorded))
		return false;
	reader->events++;
	if (!decode_kind(reader, message, recorded)) {
		reader->reading.foreign++;
		return true;
	}
	event->time = (int64_t)reader->time;
	event->serial = (int64_t)reader->serial;
	event->hostname = reader->header.hostname;
	event->identity = &reader->identity;
	event->has_marks = reader->header.has_marks || has_masked_text(event);
	recorded->findings = decode_findings(message->findings, &reader->findings);
	recorded->utc_offset = message->utc_offset;
	reader->reading.events++;
	reader->visitor->on_event(recorded, reader->visitor->context);
	return true;
}

static bool take_news(const struct recording_visitor *visitor, const Recording__News *message)
{
	struct recorded_news news = { .time = (int64_t)message->time,
				      .rule = message->rule,
				      .text = message->text,
				      .priority = message->priority };

	if (message->time > INT64_MAX)
		return false;
	if (!level_find(str_of(message->level), &news.level))
		news.level = LEVEL_NORMAL;
	for (size_t i = 0; i < MIN(message->n_fields, (size_t)NEWS_FIELDS_MOST); i++) {
		news.fields[i].key = message->fields[i]->key;
		news.fields[i].text = message->fields[i]->value;
	}
	if (visitor->on_news)
		visitor->on_news(&news, visitor->context);
	return true;
}

static bool take_secret(const struct recording_visitor *visitor, const Recording__Secret *message)
{
	struct recorded_secret secret = { .time = (int64_t)message->time,
					  .kind = message->kind,
					  .stream = message->stream };

	if (message->time > INT64_MAX)
		return false;
	if (!level_find(str_of(message->level), &secret.level))
		secret.level = LEVEL_NORMAL;
	if (visitor->on_secret)
		visitor->on_secret(&secret, visitor->context);
	return true;
}

static bool take_alert(const struct recording_visitor *visitor, ProtobufCBinaryData packed)
{
	AUTO(arena_free) struct arena arena = { 0 };

	if (!packed.len || packed.len > RECORD_BYTES_MOST)
		return false;
	if (!visitor->on_alert)
		return true;

	const Feed__Record *record =
		record_unpack(&arena, (struct str){ (const char *)packed.data, packed.len });

	if (record)
		visitor->on_alert(record, visitor->context);
	return record;
}

static bool take_entry(struct reader *reader, const Recording__Entry *entry)
{
	const struct recording_visitor *visitor = reader->visitor;

	if (reader->has_end || reader->has_header == (entry->body_case == RECORDING__ENTRY__BODY_HEADER))
		return false;
	switch (entry->body_case) {
	case RECORDING__ENTRY__BODY_HEADER:
		reader->has_header =
			header_decode(entry->header, &reader->header, &reader->legend, &reader->identity);
		reader->header.has_marks = entry->header->sandbox->masked;
		if (reader->has_header)
			visitor->on_header(&reader->header, visitor->context);
		return reader->has_header;
	case RECORDING__ENTRY__BODY_PROGRAM:
		return take_program(reader, entry->program);
	case RECORDING__ENTRY__BODY_EVENT:
		return take_event(reader, entry->event);
	case RECORDING__ENTRY__BODY_LOSSES:
		if (entry->losses->time > INT64_MAX)
			return false;
		visitor->on_losses(&(struct recorded_losses){ entry->losses->lost, entry->losses->unjudged,
							      entry->losses->untracked,
							      entry->losses->skipped,
							      (int64_t)entry->losses->time },
				   visitor->context);
		return true;
	case RECORDING__ENTRY__BODY_NEWS:
		return take_news(visitor, entry->news);
	case RECORDING__ENTRY__BODY_SECRET:
		return take_secret(visitor, entry->secret);
	case RECORDING__ENTRY__BODY_ALERT:
		return take_alert(visitor, entry->alert);
	case RECORDING__ENTRY__BODY_END:
		reader->has_end = true;
		for (size_t i = 0; visitor->on_peak && i < entry->end->n_peaks; i++)
			visitor->on_peak(&(struct recorded_peak){ entry->end->peaks[i]->name,
								  entry->end->peaks[i]->count },
					 visitor->context);
		return entry->end->events == reader->events;
	default:
		reader->reading.foreign++;
		return true;
	}
}

static void *allocate(void *context, size_t size)
{
	struct arena *arena = context;

	return size > UNPACKED_BYTES_MOST || arena->size + size > UNPACKED_BYTES_MOST
		       ? NULL
		       : arena_alloc(arena, 1, size);
}

static void keep(void *context, void *memory)
{
	(void)context;
	(void)memory;
}

/* Takes a varint, and as many bytes as it says, off the block. */
static bool next_entry(struct str *block, struct str *entry)
{
	size_t size = 0;

	for (unsigned int shift = 0; shift < SIZE_BITS_MOST && block->len; shift += 7) {
		const uint8_t byte = (uint8_t)block->data[0];

		*block = str_slice(*block, 1, block->len);
		size |= (size_t)(byte & 0x7f) << shift;
		if (byte & 0x80)
			continue;
		if (size > block->len)
			return false;
		*entry = str_slice(*block, 0, size);
		*block = str_slice(*block, size, block->len);
		return true;
	}
	return false;
}

static bool take_block(struct reader *reader, struct str block)
{
	while (block.len) {
		AUTO(arena_free) struct arena arena = { 0 };
		ProtobufCAllocator allocator = { allocate, keep, &arena };
		struct str bytes;

		if (!next_entry(&block, &bytes))
			return false;

		const Recording__Entry *entry =
			recording__entry__unpack(&allocator, bytes.len, (const uint8_t *)bytes.data);

		if (!entry || !take_entry(reader, entry))
			return false;
	}
	return true;
}

static int read_blocks(struct reader *reader)
{
	int result;

	while ((result = block_read(&reader->blocks)) > 0)
		if (!take_block(reader, buf_str(&reader->blocks.bytes)))
			return -EBADMSG;
	return result == 0 && !reader->has_end ? -ENODATA : result;
}

struct reading recording_read(int fd, const struct recording_visitor *visitor)
{
	AUTO(arena_free) struct arena arena = { 0 };
	struct reader *reader = NEW(&arena, struct reader);

	reader->visitor = visitor;
	reader->blocks.fd = fd;
	reader->reading.err = read_blocks(reader);
	reader->reading.offset = reader->blocks.offset;
	reader->reading.version = reader->blocks.version;
	for (size_t i = 0; i < PROGRAM_SLOTS; i++)
		if (reader->slots[i])
			buf_free(&reader->slots[i]->bytes);
	block_reader_free(&reader->blocks);
	identity_free(&reader->identity);
	return reader->reading;
}

const char *reading_problem(const struct reading *reading, struct arena *arena)
{
	switch (-reading->err) {
	case ENOEXEC:
		return "is not a recording: the mark at offset 0 is wrong";
	case EPROTONOSUPPORT:
		return arena_printf(arena,
				    "has format version %" PRIu32 " (at offset %" PRIu64
				    "), and this picket reads up to version %d; use a newer picket",
				    reading->version, reading->offset, RECORDING_VERSION);
	case ENODATA:
		return arena_printf(arena, "is cut short at offset %" PRIu64 ": it has no end mark",
				    reading->offset);
	case EBADMSG:
		return arena_printf(arena, "is corrupt at offset %" PRIu64, reading->offset);
	default:
		return arena_printf(arena, "cannot be read at offset %" PRIu64 ": %s", reading->offset,
				    strerror(-reading->err));
	}
}
