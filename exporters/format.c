#include "exporters/format.h"

#include "event/event.h"
#include "lang/ruleset.h"

static const struct {
	const char *name;
	record_format *write;
} formats[FORMAT_COUNT] = {
	[FORMAT_FALCO] = { "falco", format_falco }, [FORMAT_TEXT] = { "text", format_text },
	[FORMAT_OCSF] = { "ocsf", format_ocsf },    [FORMAT_ECS] = { "ecs", format_ecs },
	[FORMAT_CEF] = { "cef", format_cef },	    [FORMAT_OTLP] = { "otlp", format_otlp },
};

const char *format_name(enum format format)
{
	return formats[format].name;
}

record_format *format_writer(enum format format)
{
	return formats[format].write;
}

const char *falco_headline(const Feed__Record *record, struct alert_style style, struct arena *arena)
{
	const int64_t day = INT64_C(86400) * 1000000000;
	/* A day more keeps it positive. */
	const int64_t local = (record->time % day) + day + (record->utc_offset % 86400 * INT64_C(1000000000));
	const char *time = format_time(style.iso_time ? record->time : local, TIME_ISO8601, arena);

	if (!style.iso_time)
		time = arena_printf(arena, "%.18s", strchr(time, 'T') + 1);
	return arena_printf(arena, "%s: %s %s", time, priority_name(record->priority), record->message);
}
