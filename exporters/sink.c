#include "exporters/sink.h"

const char *sink_name(enum sink_kind kind)
{
	static const char *const names[SINK_KINDS] = {
		[SINK_STDOUT] = "stdout",	  [SINK_FILE] = "file",
		[SINK_PROGRAM] = "program",	  [SINK_JOURNALD] = "journald",
		[SINK_SYSLOG] = "syslog",	  [SINK_HTTP] = "http",
		[SINK_SPLUNK] = "splunk",	  [SINK_ELASTICSEARCH] = "elasticsearch",
		[SINK_OPENSEARCH] = "opensearch", [SINK_OTLP] = "otlp",
		[SINK_KAFKA] = "kafka",
	};

	return names[kind];
}

const struct sink_type *sink_type_of(enum sink_kind kind)
{
	static const struct sink_type *const types[SINK_KINDS] = {
		[SINK_STDOUT] = &stdout_sink,	[SINK_FILE] = &file_sink,
		[SINK_PROGRAM] = &program_sink, [SINK_JOURNALD] = &journald_sink,
		[SINK_SYSLOG] = &syslog_sink,	[SINK_HTTP] = &http_sink,
		[SINK_SPLUNK] = &splunk_sink,	[SINK_ELASTICSEARCH] = &bulk_sink,
		[SINK_OPENSEARCH] = &bulk_sink, [SINK_OTLP] = &otlp_sink,
		[SINK_KAFKA] = &kafka_sink,
	};

	return types[kind];
}

struct sink *sink_open(const struct exporter_settings *settings, int stop, struct buf *why)
{
	const struct sink_type *type = sink_type_of(settings->kind);
	struct sink *sink = memset(must_realloc(NULL, 1, type->size), 0, type->size);

	*sink = (struct sink){ settings, stop };
	if (type->open(sink, why) < 0)
		sink_close(&sink);
	return sink;
}

void sink_send(struct sink *sink, struct delivery *delivery)
{
	sink_type_of(sink->settings->kind)->send(sink, delivery);
}

void sink_close(struct sink **sink)
{
	if (*sink)
		sink_type_of((*sink)->settings->kind)->close(*sink);
	free(*sink);
	*sink = NULL;
}
