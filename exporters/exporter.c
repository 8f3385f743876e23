#include "exporters/exporter.h"

static bool lists(const text_list *list, const char *text)
{
	VEC_EACH(item, list)
		if (strcmp(*item, text) == 0)
			return true;
	return false;
}

static bool lists_a_tag(const text_list *list, const Feed__Record *record)
{
	for (size_t i = 0; i < record->n_tags; i++)
		if (lists(list, record->tags[i]))
			return true;
	return false;
}

bool record_filter_passes(const struct record_filter *filter, const Feed__Record *record)
{
	if (filter->left_kinds >> record->kind & 1)
		return false;
	if (record->kind == FEED__KIND__HEARTBEAT || record->kind == FEED__KIND__LOSS ||
	    record->kind == FEED__KIND__TEST)
		return true;
	return !(filter->left_priorities >> record->priority & 1) &&
	       (!filter->tags.count || lists_a_tag(&filter->tags, record)) &&
	       !lists_a_tag(&filter->left_tags, record) &&
	       (!filter->outcomes.count || lists(&filter->outcomes, record->outcome));
}

static const char *copy_text(const char *text, struct arena *arena)
{
	return text ? arena_str(arena, str_of(text)).data : NULL;
}

static text_list copy_texts(const text_list *from, struct arena *arena)
{
	text_list list = { 0 };

	VEC_EACH(text, from)
		VEC_PUSH(arena, &list, copy_text(*text, arena));
	return list;
}

static pair_list copy_pairs(const pair_list *from, struct arena *arena)
{
	pair_list list = { 0 };

	VEC_EACH(pair, from)
		VEC_PUSH(arena, &list, { copy_text(pair->key, arena), copy_text(pair->value, arena) });
	return list;
}

const struct exporter_settings *exporter_settings_copy(const struct exporter_settings *from,
						       struct arena *arena)
{
	struct exporter_settings *to = arena_copy(arena, from, sizeof(*from));
	const char **const texts[] = {
		&to->name,	  &to->path,	      &to->command,	  &to->url,	     &to->proxy,
		&to->tls.ca_file, &to->tls.ca_folder, &to->tls.cert_file, &to->tls.key_file, &to->token_file,
		&to->username,	  &to->password_file, &to->user_agent,	  &to->index,	     &to->source_type,
		&to->brokers,	  &to->topic,
	};

	for (size_t i = 0; i < ARRAY_SIZE(texts); i++)
		*texts[i] = copy_text(*texts[i], arena);
	to->filter.tags = copy_texts(&from->filter.tags, arena);
	to->filter.left_tags = copy_texts(&from->filter.left_tags, arena);
	to->filter.outcomes = copy_texts(&from->filter.outcomes, arena);
	to->headers = copy_pairs(&from->headers, arena);
	to->properties = copy_pairs(&from->properties, arena);
	return to;
}

struct fingerprint exporter_destination(const struct exporter_settings *settings)
{
	const char *const parts[] = { settings->path,  settings->command, settings->url,
				      settings->index, settings->brokers, settings->topic };
	struct fingerprint print = { 0 };

	for (size_t i = 0; i < ARRAY_SIZE(parts); i++)
		fingerprint_add_text(&print, parts[i]);
	return print;
}
