/* A POST for each record, as Falcosidekick and Talon take it, or for each batch of lines. */
#include "exporters/http_delivery.h"

static void add(const struct exporter_settings *settings, const struct parcel *parcel, struct buf *body)
{
	buf_add_str(body, parcel->text);
	if (settings->batch > 1)
		buf_add_char(body, '\n');
}

static const char *content_type_of(const struct exporter_settings *settings)
{
	if (!(FORMAT_BIT(settings->format) & FORMATS_JSON))
		return "text/plain; charset=utf-8";
	return settings->batch > 1 ? "application/x-ndjson" : "application/json";
}

static int open_http(struct sink *sink, struct buf *why)
{
	const struct http_endpoint endpoint = { .content_type = content_type_of(sink->settings),
						.token_scheme = "Bearer" };

	return http_sender_open(sink, endpoint, (struct http_protocol){ .add = add }, why);
}

const struct sink_type http_sink = {
	.size = sizeof(struct http_sender),
	.formats = FORMATS_LINES,
	.format = FORMAT_FALCO,
	.batch = 1,
	.open = open_http,
	.send = http_sender_send,
	.close = http_sender_close,
};
