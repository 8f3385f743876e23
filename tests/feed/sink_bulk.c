/* Against a stand-in, with the replies that Elasticsearch documents for its bulk API. */
#include "exporters/http_client.h"
#include "feed/collectors.h"

#define CREATED "{\"create\":{\"status\":201,\"result\":\"created\"}}"
#define FAILED(status, type, reason) \
	"{\"create\":{\"status\":" #status ",\"error\":{\"type\":\"" type "\",\"reason\":\"" reason "\"}}}"
#define ITEMS(items) "{\"took\":1,\"errors\":true,\"items\":[" items "]}"
#define UNMAPPED FAILED(400, "document_parsing_exception", "failed to parse field [a]")

Test(bulk, each_record_is_created_under_its_id)
{
	struct fixed_answer fixed = { .status = 200,
				      .body = "{\"errors\":false,\"items\":[" CREATED "," CREATED "]}" };
	struct web *web = fixed_server(&fixed);

	write_file("token", TOKEN "\n");
	assert_settled(SEND(2, "{type: elasticsearch, url: '%s', token_file: token}", web->url), "DD", NULL);

	const struct web_request *request = web_request_at(web, 0);

	cr_assert_str_eq(request->target, "/_bulk");
	assert_has(request->head, "Content-Type: application/x-ndjson\n");
	assert_has(request->head, "Authorization: ApiKey " TOKEN "\n");
	cr_assert_eq(count_in(request->body.data, "\n"), 4);
	cr_assert_str_eq(line_at(request->body.data, 2),
			 "{\"create\":{\"_index\":\"picket\",\"_id\":\"r-1\"}}");
	cr_assert_str_eq(MEMBER(parsed(line_at(request->body.data, 3)), "file", "path"), "/decoy/1");

	assert_settled(SEND(2,
			    "{type: opensearch, url: '%s/es/?pipeline=p', token_file: token, index: 'a\"b'}",
			    web->url),
		       "DD", NULL);
	request = web_request_at(web, 1);
	cr_assert_str_eq(request->target, "/es/_bulk?pipeline=p");
	assert_has(request->head, "Authorization: Bearer " TOKEN "\n");
	cr_assert_str_eq(MEMBER(parsed(line_at(request->body.data, 0)), "create", "_index"), "a\"b");

	assert_settled(SEND(2, "{type: opensearch, url: '%s/_bulk'}", web->url), "DD", NULL);
	cr_assert_str_eq(web_request_at(web, 2)->target, "/_bulk");
}

Test(bulk, each_item_has_its_own_fate)
{
	static const struct {
		unsigned int status;
		const char *body, *fates, *cause;
	} rows[] = {
		{ 200, ITEMS(CREATED "," FAILED(409, "version_conflict_engine_exception", "exists")), "DD",
		  NULL },
		{ 200, ITEMS(UNMAPPED "," CREATED), "RD",
		  "document_parsing_exception: failed to parse field [a]" },
		{ 200, ITEMS(FAILED(429, "es_rejected_execution_exception", "full") "," CREATED), "WD",
		  "got 429" },
		{ 200, ITEMS(UNMAPPED "," FAILED(503, "unavailable_shards_exception", "")), "RW", "got 503" },
		{ 200, ITEMS(FAILED(403, "security_exception", "unauthorized") "," UNMAPPED), "WR",
		  "got 403" },
		{ 200, ITEMS(CREATED "," FAILED(404, "index_not_found_exception", "")), "DW", "check index" },
		{ 200, ITEMS(CREATED "," FAILED(400, "index_closed_exception", "closed")), "DW",
		  "check index" },
		{ 200,
		  ITEMS(CREATED "," FAILED(400, "mapper_parsing_exception", "value: index_closed_exception")),
		  "DR", "mapping" },
		{ 200, ITEMS(CREATED ",7"), "DW", "got 0" },
		{ 200, ITEMS(CREATED), "WW", "no reply of the bulk API" },
		{ 200, "", "WW", "no reply of the bulk API" },
		{ 200, "{\"errors\":true}", "WW", "no reply of the bulk API" },
		{ 200, "{\"errors\":false}", "DD", NULL },
		{ 401, "{\"error\":{\"type\":\"security_exception\",\"reason\":\"who?\"}}", "WW",
		  "(security_exception: who?)" },
	};
	struct fixed_answer fixed = { 0 };
	struct web *web = fixed_server(&fixed);

	for (size_t i = 0; i < ARRAY_SIZE(rows); i++) {
		fixed = (struct fixed_answer){ .status = rows[i].status, .body = rows[i].body };
		assert_settled(SEND(2, "{type: elasticsearch, url: '%s'}", web->url), rows[i].fates,
			       rows[i].cause);
	}
}

static void answer_at_length(const struct web_request *request, struct web_answer *answer, void *context)
{
	(void)context;
	if (count_in(request->body.data, "\n") > 2)
		buf_printf(&answer->body, "{\"errors\":true,\"items\":[%*s]}", HTTP_REPLY_BYTES_MOST, "");
	else
		buf_add_text(&answer->body,
			     strstr(request->body.data, "/poison") ? ITEMS(UNMAPPED) : ITEMS(CREATED));
}

Test(bulk, a_reply_too_long_to_read_splits_the_batch)
{
	const char *entry =
		textf("{type: elasticsearch, url: '%s'}", WEB_START(.script = answer_at_length)->url);

	assert_settled(send_records(entry, records_like("x."), 2), "RD", "document_parsing_exception");
}
