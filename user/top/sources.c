#include "top/sources.h"

#include "base/table.h"
#include "sandbox/cgroup.h"
#include "sandbox/clock.h"
#include "top/gauges.h"

#include <errno.h>

enum {
	REST_FACTOR = 4, /* a warden that takes long to answer spends at most a fifth of its time on that */
	REST_MS_MOST = 3000,
	REFUSALS_MS = 3000, /* they are asked for this often even if no count has changed */
};

static void source_free(struct source *source)
{
	exchange_close(&source->exchange);
	json_decref(source->rows);
	json_decref(source->refusals);
	free_text(&source->name);
	free_text(&source->problem);
}

static int search(struct sources *sources)
{
	AUTO(arena_free) struct arena arena = { 0 };
	struct table known = { 0 };
	warden_names names = { 0 };
	const int err = control_list(&arena, &names);
	struct source *all = must_realloc(NULL, names.count, sizeof(*all));

	for (size_t i = 0; i < sources->count; i++)
		*table_slot(&arena, &known, str_of(sources->all[i].name)) = &sources->all[i];
	for (size_t i = 0; i < names.count; i++) {
		struct source *old = table_get(&known, str_of(names.items[i]));

		all[i] = old ? *old
			     : (struct source){ .name = strdup(names.items[i]), .exchange = EXCHANGE_NONE };
		if (old)
			*old = (struct source){ .exchange = EXCHANGE_NONE };
	}
	for (size_t i = 0; i < sources->count; i++)
		source_free(&sources->all[i]);
	free(sources->all);
	sources->all = all;
	sources->count = names.count;
	sources->is_members = !err && geteuid() != 0;
	sources->next_search_ms = monotonic_ms() + sources->interval_ms;
	sources->has_news = true;
	return err;
}

int sources_open(struct sources *sources, int interval_ms)
{
	sources->interval_ms = interval_ms;
	cgroup_join_host_namespace();
	cgroup_top_path(&sources->cgroup_top);
	return search(sources);
}

static void ask(struct source *source, Control__Command command)
{
	source->asked = command;
	source->is_asked = true;
	exchange_start(&source->exchange, source->name, control_request(command));
}

static json_int_t mark_of_refusals(json_t *rows)
{
	json_int_t mark = 0;
	const char *id;
	json_t *row;

	json_object_foreach(rows, id, row) mark += 1 + row_refusals(row);
	return mark;
}

static void take_rows(const struct sources *sources, struct source *source)
{
	json_t *rows = exchange_rows(&source->exchange);
	const json_int_t mark = mark_of_refusals(rows);
	const int64_t now = monotonic_ms();
	const int64_t taken = now - source->exchange.started_ms;
	const char *id;
	json_t *row;

	json_object_foreach(rows, id, row) gauges_read(row, json_object_get(source->rows, id),
						       now - source->rows_ms, sources->cgroup_top);
	json_decref(source->rows);
	source->rows = rows;
	source->rows_ms = now;
	source->next_ms = now + MIN(taken * REST_FACTOR, (int64_t)REST_MS_MOST);
	if (mark != source->refusals_mark || now - source->refusals_ms >= REFUSALS_MS)
		ask(source, CONTROL__COMMAND__WHY);
	source->refusals_mark = mark;
}

static void take_answer(struct sources *sources, struct source *source)
{
	AUTO(arena_free) struct arena arena = { 0 };
	const int status = source->exchange.status;

	sources->has_news = true;
	source->is_asked = false;
	if (source->asked == CONTROL__COMMAND__WHY) {
		/* An older release does not know the request. */
		json_decref(source->refusals);
		source->refusals = exchange_rows(&source->exchange);
		source->refusals_ms = monotonic_ms();
		return;
	}
	free_text(&source->problem);
	if (status == CONTROL__STATUS__DONE) {
		take_rows(sources, source);
		return;
	}
	if (status != -ENOENT && status != -EPIPE)
		source->problem = strdup(exchange_message(&source->exchange, &arena));
	json_decref(source->rows);
	source->rows = NULL;
}

void sources_work(struct sources *sources)
{
	const bool is_due = !ms_until(sources->next_search_ms);

	if (is_due)
		search(sources);
	for (struct source *source = sources->all; source < sources->all + sources->count; source++) {
		if (!source->is_asked && (is_due || !source->exchange.started_ms) &&
		    !ms_until(source->next_ms))
			ask(source, CONTROL__COMMAND__LIST);
		while (source->is_asked && exchange_read(&source->exchange))
			take_answer(sources, source);
	}
}

int sources_waits(const struct sources *sources, wait_list *waits, struct arena *arena)
{
	for (size_t i = 0; i < sources->count; i++)
		if (sources->all[i].exchange.fd >= 0)
			VEC_PUSH(arena, waits, { sources->all[i].exchange.fd, POLLIN, 0 });
	return ms_until(sources->next_search_ms);
}

void sources_hurry(struct sources *sources)
{
	sources->next_search_ms = 0;
	for (size_t i = 0; i < sources->count; i++)
		sources->all[i].next_ms = 0;
}

bool source_is_silent(const struct source *source)
{
	return source->is_asked && !ms_until(source->exchange.started_ms + SOURCE_SILENT_MS);
}

bool sources_are_settled(const struct sources *sources)
{
	for (size_t i = 0; i < sources->count; i++)
		if (sources->all[i].is_asked && !source_is_silent(&sources->all[i]))
			return false;
	return true;
}

const struct source *sources_daemon(const struct sources *sources)
{
	const struct source *last = sources->count ? &sources->all[sources->count - 1] : NULL;

	return last && strcmp(last->name, CONTROL_DAEMON) == 0 &&
			       (last->rows || last->problem || source_is_silent(last))
		       ? last
		       : NULL;
}

const char *sources_problem(const struct sources *sources)
{
	for (size_t i = 0; i < sources->count; i++)
		if (sources->all[i].problem)
			return sources->all[i].problem;
	return NULL;
}

void sources_close(struct sources *sources)
{
	for (size_t i = 0; i < sources->count; i++)
		source_free(&sources->all[i]);
	free(sources->all);
	free_text(&sources->cgroup_top);
	*sources = (struct sources){ 0 };
}
