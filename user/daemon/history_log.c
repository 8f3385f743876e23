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
