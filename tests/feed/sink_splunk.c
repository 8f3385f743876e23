/* Against a stand-in, with the replies that Splunk documents for its HTTP Event Collector. */
#include "feed/collectors.h"

#define SUCCESS "{\"text\":\"Success\",\"code\":0}"

Test(splunk, an_event_has_its_metadata)
{
	struct fixed_answer fixed = { .status = 200, .body = SUCCESS };
	struct web *web = fixed_server(&fixed);

	write_file("token", TOKEN "\n");
	assert_settled(SEND(2, "{type: splunk, url: '%s', token_file: token, format: ecs}", web->url), "DD",
		       NULL);

	const struct web_request *request = web_request_at(web, 0);
	const json_t *event = parsed(line_at(request->body.data, 1));

	cr_assert_str_eq(request->target, "/services/collector/event");
	assert_has(request->head, "Authorization: Splunk " TOKEN "\n");
	assert_has(request->body.data, "{\"time\":1767323045.123456,");
	cr_assert_str_eq(MEMBER(event, "host"), "node1");
	cr_assert_str_eq(MEMBER(event, "source"), "picket");
	cr_assert_str_eq(MEMBER(event, "sourcetype"), "picket:ecs");
	cr_assert_str_eq(MEMBER(event, "index"), "(none)");
	cr_assert_str_eq(MEMBER(event, "event", "picket", "id"), "r-1");
}

Test(splunk, a_line_of_text_cannot_forge_an_event)
{
	struct web *web = WEB_START();
	Feed__Record *record = sample_record("r-0", "/\"}\n{\"index\":\"other\",\"event\":\"\\");
	const struct delivery *delivery = send_records(
		textf("{type: splunk, url: '%s/hec', format: cef, index: 'se\"c', source_type: mine}",
		      web->url),
		&record, 1);
	const json_t *event = parsed(web_request_at(web, 0)->body.data);

	assert_settled(delivery, "D", NULL);
	cr_assert_str_eq(web_request_at(web, 0)->target, "/hec");
	cr_assert_str_eq(MEMBER(event, "event"), delivery->parcels[0].text.data);
	cr_assert_str_eq(MEMBER(event, "index"), "se\"c");
	cr_assert_str_eq(MEMBER(event, "sourcetype"), "mine");
}

Test(splunk, the_code_says_whose_fault_it_is)
{
	static const struct {
		unsigned int status;
		const char *body, *fates, *cause;
	} rows[] = {
		{ 403, "{\"text\":\"Invalid token\",\"code\":4}", "WW",
		  "(code 4: Invalid token); check that token_file" },
		{ 400, "{\"text\":\"Incorrect index\",\"code\":7,\"invalid-event-number\":1}", "WW",
		  "check that index" },
		{ 400, "{\"text\":\"Data channel is missing\",\"code\":10}", "WW", "acknowledgement" },
		{ 400, "{\"text\":\"Something new\",\"code\":99}", "WW", "Something new" },
		{ 500, "{\"text\":\"Internal server error\",\"code\":8}", "WW", "code 8" },
		{ 503, "{\"text\":\"Server is busy\",\"code\":9}", "WW", "busy" },
		{ 200, "{\"text\":\"HEC is healthy\",\"code\":17}", "WW", "health check" },
		{ 200, "<html><title>Log in</title></html>", "WW",
		  "(Log in); that is no HTTP Event Collector" },
		{ 400, "{\"text\":\"Invalid data format\",\"code\":6}", "RR", "code 6" },
		{ 400, "{\"code\":12,\"invalid-event-number\":-1}", "RR", "code 12" },
		{ 400, "{\"code\":13,\"invalid-event-number\":2}", "RR", "code 13" },
		{ 200, SUCCESS, "DD", NULL },
	};
	struct fixed_answer fixed = { 0 };
	struct web *web = fixed_server(&fixed);

	for (size_t i = 0; i < ARRAY_SIZE(rows); i++) {
		fixed = (struct fixed_answer){ .status = rows[i].status, .body = rows[i].body };
		assert_settled(SEND(2, "{type: splunk, url: '%s'}", web->url), rows[i].fates, rows[i].cause);
	}
}

/* Keeps nothing of a request with a bad event, as the OpenTelemetry Collector's receiver does. */
static void name_the_poison(const struct web_request *request, struct web_answer *answer, void *taken)
{
	const char *poison = strstr(request->body.data, "/poison");
	const size_t count = count_in(request->body.data, "\n");

	if (!poison) {
		*(size_t *)taken += count;
		buf_add_text(&answer->body, SUCCESS);
		return;
	}
	answer->status = 400;
	buf_printf(&answer->body,
		   "{\"text\":\"Invalid data format\",\"code\":6,\"invalid-event-number\":%zu}",
		   count - count_in(poison, "\n"));
}

Test(splunk, the_invalid_event_is_found_by_its_number)
{
	size_t taken = 0;
	struct web *web = WEB_START(.script = name_the_poison, .context = &taken);

	assert_settled(send_records(textf("{type: splunk, url: '%s'}", web->url),
				    records_like("...........x...."), 16),
		       "DDDDDDDDDDDRDDDD", "Invalid data format");
	cr_assert_eq(web_count(web), 4);
	cr_assert_eq(taken, 15);
}
