#include "daemon/history_log.h"

#include "base/table.h"

enum {
	RULE_NAME_BYTES_MOST = 32 << 10, /* of all together */
};

/* Starts a HISTORY_NEWS. The rule, the text, and each key and value follow, with a NUL after each. */
struct news_head {
	int64_t time;
	uint32_t level, priority;
};

bool history_log_name(struct history_log *log, const char *rule, struct match *match)
{
	size_t place = 0;

	while (place < log->rules.count && strcmp(log->rules.items[place], rule) != 0)
		place++;
	if (place == log->rules.count) {
		if (log->arena.size + strlen(rule) > RULE_NAME_BYTES_MOST)
			return false;
		VEC_PUSH(&log->arena, &log->rules, arena_str(&log->arena, str_of(rule)).data);
	}
	match->image = IMAGE_RULES;
	match->rule = (uint32_t)place;
	return true;
}

void history_log_event(struct history_log *log, const struct history_event *event, struct str pieces)
{
	log->kinds[event->report.kind] = true;
	history_ring_add(&log->ring, HISTORY_EVENT, KEY_OF(*event), pieces);
}

static void add_piece(struct buf *pieces, size_t source, size_t depth, const struct value *value)
{
	const bool is_present = value->presence == VALUE_PRESENT;
	const size_t len = is_present ? MIN(value->text.len, (size_t)UINT16_MAX) : 0;
	const struct piece piece = { (__u8)source,
				     (__u8)depth,
				     { (__u16)len, is_present ? HELD_PRESENT : HELD_MISSING, value->cut } };

	if (value->presence == VALUE_UNKNOWN)
		return;
	buf_add(pieces, &piece, sizeof(piece));
	buf_add(pieces, value->text.data, len);
}

/* The inverse of report_decode(). */
void history_log_own_event(struct history_log *log, const struct event *event, int64_t boot_time)
{
	AUTO(buf_free) struct buf pieces = { 0 };
	struct history_event head = { .serial = event->serial,
				      .report = { .time = (__u64)(event->time - boot_time),
						  .kind = (__u16)event->kind,
						  .lineage_count = (__u8)event->lineage_count,
						  .lineage_cut = event->lineage_cut,
						  .level = (__u8)event->level,
						  .facts = event->facts } };

	for (size_t source = 0; source < EVENT_TEXTS; source++)
		add_piece(&pieces, source, 0, &event->texts[source]);
	for (size_t depth = 0; depth < event->lineage_count; depth++) {
		head.report.pids[depth] = event->lineage[depth].pid;
		for (size_t source = EVENT_TEXTS; source < TEXT_COUNT; source++)
			add_piece(&pieces, source, depth, &event->lineage[depth].texts[source]);
	}
	history_log_event(log, &head, buf_str(&pieces));
}

void history_log_alert(struct history_log *log, const Feed__Record *record)
{
	AUTO(free_text) char *packed = must_realloc(NULL, feed__record__get_packed_size(record), 1);

	history_ring_add(&log->ring, HISTORY_ALERT,
			 (struct str){ packed, feed__record__pack(record, (uint8_t *)packed) }, str_of(""));
}

static void add_text(struct buf *texts, const char *text)
{
	buf_add(texts, text, strlen(text) + 1);
}

void history_log_news(struct history_log *log, const struct event *event, const struct news *news)
{
	AUTO(arena_free) struct arena arena = { 0 };
	AUTO(buf_free) struct buf texts = { 0 };
	const struct news_head head = { event->time, event->level, news->priority };

	add_text(&texts, news->rule);
	add_text(&texts, news->text);
	for (size_t i = 0; i < ARRAY_SIZE(news->extras) && news->extras[i].key; i++) {
		const struct alert_extra *extra = &news->extras[i];

		add_text(&texts, extra->key);
		add_text(&texts, extra->text ?: arena_printf(&arena, "%lld", (long long)extra->number));
	}
	history_ring_add(&log->ring, HISTORY_NEWS, KEY_OF(head), buf_str(&texts));
}

static const char *take_text(struct str *texts)
{
	const char *text = texts->data;

	*texts = str_slice(*texts, strlen(text) + 1, texts->len);
	return text;
}

void history_news_decode(struct str entry, struct event *event, struct news *news)
{
	struct str texts = str_slice(entry, sizeof(struct news_head), entry.len);
	struct news_head head;

	memcpy(&head, entry.data, sizeof(head));
	event->time = head.time;
	event->level = (enum level)head.level;
	*news = (struct news){ .priority = (enum priority)head.priority };
	news->rule = take_text(&texts);
	news->text = take_text(&texts);
	for (struct alert_extra *extra = news->extras; texts.len; extra++) {
		extra->key = take_text(&texts);
		extra->text = take_text(&texts);
	}
}

void history_log_losses(struct history_log *log, const struct recorded_losses *losses)
{
	history_ring_add(&log->ring, HISTORY_LOSSES, KEY_OF(*losses), str_of(""));
}

size_t history_log_bytes(const struct history_log *log)
{
	return history_ring_bytes(&log->ring) + log->arena.size;
}

struct history_log history_log_copy(const struct history_log *log)
{
	struct history_log copy = { .ring = history_ring_copy(&log->ring), .late_start = log->late_start };

	memcpy(copy.kinds, log->kinds, sizeof(copy.kinds));
	VEC_EACH(rule, &log->rules)
		VEC_PUSH(&copy.arena, &copy.rules, arena_str(&copy.arena, str_of(*rule)).data);
	return copy;
}

void history_log_free(struct history_log *log)
{
	history_ring_free(&log->ring);
	arena_free(&log->arena);
	*log = (struct history_log){ 0 };
}
