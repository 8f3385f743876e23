/* OpenTelemetry logs, as binary protobuf over HTTP. */
#include "exporters/http_delivery.h"
#include "otlp.pb-c.h"

struct partial_success {
	int64_t rejected;
	const char *message;
};

static void add(const struct exporter_settings *settings, const struct parcel *parcel, struct buf *body)
{
	(void)settings;
	buf_add_str(body, parcel->text);
}

static bool read_protobuf(struct http_exchange *exchange, struct partial_success *partial)
{
	const struct str body = exchange->reply.body;
	Otlp__Response *reply = otlp__response__unpack(NULL, body.len, (const uint8_t *)body.data);

	if (!reply)
		return false;
	if (reply->partial_success) {
		partial->rejected = reply->partial_success->rejected_log_records;
		partial->message =
			arena_printf(&exchange->arena, "%s", reply->partial_success->error_message ?: "");
	}
	otlp__response__free_unpacked(reply, NULL);
	return true;
}

/* Some receivers answer in JSON whatever they were sent. There, a count may be a number or a string. */
static bool read_json(struct http_exchange *exchange, struct partial_success *partial)
{
	json_auto_t *reply = http_reply_json(&exchange->reply);
	const json_t *success = json_object_get(reply, "partialSuccess");
	const json_t *count = json_object_get(success, "rejectedLogRecords");

	if (!json_is_object(reply))
		return false;
	partial->rejected = json_is_string(count) ? strtoll(json_string_value(count), NULL, 10)
						  : json_integer_value(count);
	partial->message = arena_printf(&exchange->arena, "%s",
					json_string_value(json_object_get(success, "errorMessage")) ?: "");
	return true;
}

static void read_failure(struct http_exchange *exchange)
{
	const struct str body = exchange->reply.body;
	Otlp__Status *failure = otlp__status__unpack(NULL, body.len, (const uint8_t *)body.data);

	if (!failure)
		return;
	if (failure->message)
		exchange->said = arena_str(&exchange->arena, str_of(failure->message));
	otlp__status__free_unpacked(failure, NULL);
}

/* The protocol forbids sending a partly accepted request again, so it is not split to find the rejected
 * records. */
static enum http_verdict judge(struct http_exchange *exchange, enum http_verdict usual)
{
	struct partial_success partial = { .message = "" };

	if (usual != HTTP_TAKEN) {
		read_failure(exchange);
		return usual;
	}
	if (!read_json(exchange, &partial) && !read_protobuf(exchange, &partial)) {
		exchange->advice = "that is no reply of OTLP over HTTP: check the port and the path in url";
		return HTTP_LATER;
	}
	if (partial.rejected <= 0)
		return HTTP_TAKEN;

	const size_t rejected = MIN((size_t)partial.rejected, exchange->count);

	exchange->said = str_of(arena_printf(&exchange->arena, "%zu of %zu rejected: %s", rejected,
					     exchange->count, partial.message));
	exchange->advice = "check the receiver's limits";
	if (rejected < exchange->count) {
		exchange->rejected_unnamed = rejected;
		return HTTP_TAKEN;
	}
	for (size_t i = 0; i < exchange->count; i++)
		exchange->parcels[i].fate = PARCEL_REJECTED;
	return HTTP_ITEMIZED;
}

static int open_otlp(struct sink *sink, struct buf *why)
{
	const struct http_endpoint endpoint = {
		.path = "/v1/logs",
		.content_type = "application/x-protobuf",
		.token_scheme = "Bearer",
	};

	return http_sender_open(sink, endpoint, (struct http_protocol){ add, judge }, why);
}

const struct sink_type otlp_sink = {
	.size = sizeof(struct http_sender),
	.formats = FORMAT_BIT(FORMAT_OTLP),
	.format = FORMAT_OTLP,
	.batch = 500,
	.open = open_otlp,
	.send = http_sender_send,
	.close = http_sender_close,
};
