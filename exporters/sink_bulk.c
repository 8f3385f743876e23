/* The bulk API of Elasticsearch and OpenSearch. With picket.id as the document's id, a repeat is stored once.
 */
#include "base/escape.h"
#include "exporters/http_delivery.h"

static void add(const struct exporter_settings *settings, const struct parcel *parcel, struct buf *body)
{
	buf_add_text(body, "{\"create\":{\"_index\":\"");
	buf_add_escaped(body, str_of(settings->index ?: "picket"));
	buf_add_text(body, "\",\"_id\":\"");
	buf_add_escaped(body, str_of(parcel->record->id));
	buf_add_text(body, "\"}}\n");
	buf_add_str(body, parcel->text);
	buf_add_char(body, '\n');
}

static const char *text_in(const json_t *object, const char *key)
{
	return json_string_value(json_object_get(object, key)) ?: "";
}

/* "TYPE: REASON", of a reply or of one item in it. Empty if it has no error. */
static const char *error_of(struct arena *arena, const json_t *result)
{
	const json_t *error = json_object_get(result, "error");

	if (!json_is_object(error))
		return arena_printf(arena, "%s", text_in(result, "error"));
	return arena_printf(arena, "%s: %s", text_in(error, "type"), text_in(error, "reason"));
}

/*
 * These come with status 400, though any document would get them. Only the start counts, since a reason may
 * go on to quote the document.
 */
static bool blames_the_index(const char *error)
{
	static const char *const starts[] = {
		"invalid_index_name_exception",
		"index_closed_exception",
		"validation_exception",
		"illegal_argument_exception: Validation Failed",
		"illegal_argument_exception: no write index",
		"illegal_argument_exception: pipeline with id",
		"illegal_argument_exception: explicit index in bulk",
		"illegal_argument_exception: request [",
	};

	for (size_t i = 0; i < ARRAY_SIZE(starts); i++) {
		if (str_starts(str_of(error), str_of(starts[i])))
			return true;
	}
	return false;
}

static enum parcel_fate fate_of(json_int_t status, const char *error)
{
	if (http_is_success(status) || status == HTTP_CONFLICT)
		return PARCEL_DELIVERED;
	if (status == HTTP_BAD_REQUEST || status == HTTP_TOO_LARGE || status == HTTP_UNPROCESSABLE)
		return blames_the_index(error) ? PARCEL_WAITING : PARCEL_REJECTED;
	return PARCEL_WAITING;
}

/* Items come in the order of the request. The first that waits explains the reply, or else the first
 * rejected. */
static void settle_items(struct http_exchange *exchange, const json_t *items)
{
	enum parcel_fate explained = PARCEL_DELIVERED;

	for (size_t i = 0; i < exchange->count; i++) {
		const json_t *result = json_object_iter_value(json_object_iter(json_array_get(items, i)));
		const json_int_t status = json_integer_value(json_object_get(result, "status"));
		const char *error = http_is_success(status) ? "" : error_of(&exchange->arena, result);
		const enum parcel_fate fate = fate_of(status, error);

		exchange->parcels[i].fate = fate;
		if (fate == PARCEL_DELIVERED || fate == explained || explained == PARCEL_WAITING)
			continue;
		explained = fate;
		exchange->said =
			str_of(arena_printf(&exchange->arena, "a document got %lld, %s", status, error));
		exchange->advice =
			fate == PARCEL_REJECTED
				? "check the mapping of the index, and install picket's index template"
				: "check index, the right to create documents in it, and the cluster's health";
	}
}

static enum http_verdict judge(struct http_exchange *exchange, enum http_verdict usual)
{
	json_auto_t *reply = http_reply_json(&exchange->reply);
	const json_t *items = json_object_get(reply, "items");

	if (usual != HTTP_TAKEN) {
		const char *error = error_of(&exchange->arena, reply);

		if (*error)
			exchange->said = str_of(error);
		if (!blames_the_index(error))
			return usual;
		exchange->advice = "check url and index";
		return HTTP_LATER;
	}
	if (json_array_size(items) == exchange->count) {
		settle_items(exchange, items);
		return HTTP_ITEMIZED;
	}
	/* A filter_path in the URL can leave the items out. */
	if (!items && json_is_false(json_object_get(reply, "errors")))
		return HTTP_TAKEN;
	/* Errors that quote their documents can make a reply too long to read. Fewer records make a shorter
	 * one. */
	if (exchange->reply.is_cut && exchange->count > 1)
		return HTTP_REFUSED;
	exchange->advice = "that is no reply of the bulk API: check the port and the path in url";
	return HTTP_LATER;
}

static int open_bulk(struct sink *sink, struct buf *why)
{
	const struct http_endpoint endpoint = {
		.path = "/_bulk",
		.extends_path = true,
		.content_type = "application/x-ndjson",
		/* OpenSearch's security plugin knows bearer tokens, and not Elasticsearch's API keys. */
		.token_scheme = sink->settings->kind == SINK_OPENSEARCH ? "Bearer" : "ApiKey",
	};

	return http_sender_open(sink, endpoint, (struct http_protocol){ add, judge }, why);
}

const struct sink_type bulk_sink = {
	.size = sizeof(struct http_sender),
	.formats = FORMATS_JSON,
	.format = FORMAT_ECS,
	.batch = 500,
	.open = open_bulk,
	.send = http_sender_send,
	.close = http_sender_close,
};
