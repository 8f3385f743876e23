/* The event endpoint of Splunk's HTTP Event Collector. */
#include "base/escape.h"
#include "exporters/http_delivery.h"

#include <inttypes.h>

enum hec_code {
	HEC_TOKEN_DISABLED = 1,
	HEC_TOKEN_REQUIRED = 2,
	HEC_INVALID_AUTHORIZATION = 3,
	HEC_INVALID_TOKEN = 4,
	HEC_INVALID_FORMAT = 6,
	HEC_INCORRECT_INDEX = 7,
	HEC_CHANNEL_MISSING = 10,
	HEC_CHANNEL_INVALID = 11,
	HEC_EVENT_REQUIRED = 12,
	HEC_EVENT_BLANK = 13,
	HEC_BAD_FIELDS = 15,
	HEC_QUERY_TOKEN_DISABLED = 16,
	HEC_HEALTHY = 17,
};

enum {
	NS_IN_US = 1000,
	US_IN_SECOND = 1000 * 1000,
};

static void add_member(struct buf *body, const char *key, struct str value)
{
	buf_printf(body, ",\"%s\":\"", key);
	buf_add_escaped(body, value);
	buf_add_char(body, '"');
}

static void add(const struct exporter_settings *settings, const struct parcel *parcel, struct buf *body)
{
	const int64_t time_us = MAX(parcel->record->time, 0) / NS_IN_US;

	buf_printf(body, "{\"time\":%" PRId64 ".%06" PRId64 ",\"source\":\"picket\"", time_us / US_IN_SECOND,
		   time_us % US_IN_SECOND);
	add_member(body, "host", str_of(parcel->record->node));
	if (settings->source_type)
		add_member(body, "sourcetype", str_of(settings->source_type));
	else
		buf_printf(body, ",\"sourcetype\":\"picket:%s\"", format_name(settings->format));
	if (settings->index)
		add_member(body, "index", str_of(settings->index));
	if (FORMAT_BIT(settings->format) & FORMATS_JSON) {
		buf_add_text(body, ",\"event\":");
		buf_add_str(body, parcel->text);
	} else {
		add_member(body, "event", parcel->text);
	}
	buf_add_text(body, "}\n");
}

/* NULL unless the code blames the settings. */
static const char *advice_for(json_int_t code)
{
	switch (code) {
	case HEC_TOKEN_DISABLED:
	case HEC_TOKEN_REQUIRED:
	case HEC_INVALID_AUTHORIZATION:
	case HEC_INVALID_TOKEN:
	case HEC_QUERY_TOKEN_DISABLED:
		return "check that token_file holds an enabled token of the HTTP Event Collector";
	case HEC_INCORRECT_INDEX:
		return "check that index exists, and that the token may write to it";
	case HEC_CHANNEL_MISSING:
	case HEC_CHANNEL_INVALID:
		return "turn off indexer acknowledgement for the token, or put a GUID in the header X-Splunk-Request-Channel";
	case HEC_HEALTHY:
		return "url names the health check: leave its path out";
	default:
		return NULL;
	}
}

static bool blames_an_event(json_int_t code)
{
	return code == HEC_INVALID_FORMAT || code == HEC_EVENT_REQUIRED || code == HEC_EVENT_BLANK ||
	       code == HEC_BAD_FIELDS;
}

static enum http_verdict judge(struct http_exchange *exchange, enum http_verdict usual)
{
	json_auto_t *reply = http_reply_json(&exchange->reply);
	const json_t *code = json_object_get(reply, "code"),
		     *number = json_object_get(reply, "invalid-event-number");
	const char *advice = advice_for(json_integer_value(code));

	/* Other collectors answer with nothing, or with a JSON string. A page of text is from something else.
	 */
	if (usual == HTTP_TAKEN && !reply && exchange->reply.body.len) {
		exchange->advice = "that is no HTTP Event Collector: check the port and the path in url";
		return HTTP_LATER;
	}
	if (!json_is_integer(code))
		return usual;
	exchange->said = str_of(arena_printf(&exchange->arena, "code %lld: %s", json_integer_value(code),
					     json_string_value(json_object_get(reply, "text")) ?: ""));
	if (advice) {
		exchange->advice = advice;
		return HTTP_LATER;
	}
	if (exchange->reply.status != HTTP_BAD_REQUEST)
		return usual;
	if (json_is_integer(number))
		exchange->suspect = (size_t)json_integer_value(number);
	return blames_an_event(json_integer_value(code)) ? HTTP_REFUSED : HTTP_LATER;
}

static int open_splunk(struct sink *sink, struct buf *why)
{
	const struct http_endpoint endpoint = {
		.path = "/services/collector/event",
		.content_type = "application/json",
		.token_scheme = "Splunk",
	};

	return http_sender_open(sink, endpoint, (struct http_protocol){ add, judge }, why);
}

const struct sink_type splunk_sink = {
	.size = sizeof(struct http_sender),
	.formats = FORMATS_LINES,
	.format = FORMAT_FALCO,
	.batch = 500,
	.open = open_splunk,
	.send = http_sender_send,
	.close = http_sender_close,
};
