/* The sink http against a stand-in, and with it what all sinks over HTTP share. */
#include "exporters/http_client.h"
#include "feed/collectors.h"

#include <sys/eventfd.h>
#include <sys/stat.h>

static const char *head_of(struct web *web, size_t number)
{
	return web_request_at(web, number)->head;
}

Test(http, each_record_is_a_post_on_one_connection)
{
	struct web *web = WEB_START();
	struct test_sink *sink = test_sink_open(textf("{type: http, url: '%s/in?a=b'}", web->url));
	const struct delivery *first = test_sink_send(sink, sample_records(2), 2);

	assert_settled(first, "DD", NULL);
	assert_settled(test_sink_send(sink, sample_records(1), 1), "D", NULL);
	cr_assert_eq(web_count(web), 3);

	const struct web_request *second = web_request_at(web, 1);

	cr_assert(str_equal(second->body, first->parcels[1].text));
	cr_assert_str_eq(MEMBER(parsed(second->body.data), "output_fields", "fd.name"), "/decoy/1");
	cr_assert_str_eq(second->target, "/in?a=b");
	assert_has(second->head, "Content-Type: application/json\n");
	assert_has(second->head, "User-Agent: picket/");
	assert_lacks(second->head, "Authorization");
	cr_assert_eq(web_request_at(web, 0)->peer_port, web_request_at(web, 2)->peer_port);
}

Test(http, a_batch_is_lines_and_may_be_compressed)
{
	struct web *web = WEB_START();

	assert_settled(SEND(3, "{type: http, url: '%s', format: ecs, batch: 9, gzip: true}", web->url), "DDD",
		       NULL);
	assert_has(head_of(web, 0), "Content-Type: application/x-ndjson\n");
	assert_has(head_of(web, 0), "Content-Encoding: gzip\n");
	cr_assert_str_eq(MEMBER(parsed(line_at(web_request_at(web, 0)->body.data, 2)), "picket", "id"),
			 "r-2");

	assert_settled(SEND(1, "{type: http, url: '%s', format: cef}", web->url), "D", NULL);
	assert_has(head_of(web, 1), "Content-Type: text/plain; charset=utf-8\n");
	assert_has(web_request_at(web, 1)->body.data, "CEF:");
}

Test(http, a_large_batch_is_cut_into_requests_of_a_megabyte)
{
	struct web *web = WEB_START();
	size_t lines = 0;

	assert_fates(SEND(1000, "{type: http, url: '%s', format: ocsf, batch: 1000}", web->url),
		     PARCEL_DELIVERED);
	cr_assert_gt(web_count(web), 1);
	for (size_t i = 0; i < web_count(web); i++) {
		cr_assert_leq(web_request_at(web, i)->body.len, 1000000);
		lines += count_in(web_request_at(web, i)->body.data, "\n");
	}
	cr_assert_eq(lines, 1000);
}

Test(http, headers_and_logins_are_sent)
{
	struct web *web = WEB_START();

	write_file("password", "open sesame\r\n");
	assert_settled(
		SEND(1,
		     "{type: http, url: '%s', username: Aladdin, password_file: password, user_agent: mine,"
		     " headers: {X-Team: red, content-type: text/x-mine}}",
		     web->url),
		"D", NULL);
	assert_has(head_of(web, 0), "Authorization: Basic QWxhZGRpbjpvcGVuIHNlc2FtZQ==\n");
	assert_has(head_of(web, 0), "User-Agent: mine\n");
	assert_has(head_of(web, 0), "X-Team: red\n");
	assert_has(head_of(web, 0), "content-type: text/x-mine\n");
	assert_lacks(head_of(web, 0), "application/json");

	assert_settled(SEND(1, "{type: http, url: 'http://Aladdin:open%%20sesame@127.0.0.1:%u'}", web->port),
		       "D", NULL);
	assert_has(head_of(web, 1), "Authorization: Basic QWxhZGRpbjpvcGVuIHNlc2FtZQ==\n");
}

Test(http, the_token_is_read_for_each_request)
{
	struct web *web = WEB_START();
	struct test_sink *sink =
		test_sink_open(textf("{type: http, url: '%s', token_file: token}", web->url));
	Feed__Record **one = sample_records(1);

	assert_settled(test_sink_send(sink, one, 1), "W", "cannot use token_file: No such file");
	cr_assert_eq(mkfifo(test_path("token"), 0600), 0);
	assert_settled(test_sink_send(sink, one, 1), "W", "no regular file");
	cr_assert_eq(unlink(test_path("token")), 0);
	write_file("token", "\n");
	assert_settled(test_sink_send(sink, one, 1), "W", "empty");
	write_file("token", TOKEN "\r\nX-Forged: 1\n");
	assert_settled(test_sink_send(sink, one, 1), "W", "control character");
	write_file("token", textf("%020000d", 1));
	assert_settled(test_sink_send(sink, one, 1), "W", "longer than");
	cr_assert_eq(web_count(web), 0);

	write_file("token", "first\n");
	assert_settled(test_sink_send(sink, one, 1), "D", NULL);
	write_file("token", "second");
	assert_settled(test_sink_send(sink, one, 1), "D", NULL);
	assert_has(head_of(web, 0), "Authorization: Bearer first\n");
	assert_has(head_of(web, 1), "Authorization: Bearer second\n");
}

Test(http, bad_settings_are_refused)
{
	const char *const url = textf("http://127.0.0.1:%u", reserve_port());
	static const char *const rows[][2] = {
		{ "proxy: 'ftp://u:" TOKEN "@127.0.0.1'",
		  "proxy must start with http://, https://, socks5:// or socks5h://" },
		{ "proxy: 'http://u:" TOKEN "/@127.0.0.1'", "proxy is malformed" },
		{ "headers: {'X Y': " TOKEN "}", "a name in headers" },
		{ "headers: {content-length: 1}", "cannot set Content-Length" },
		{ "headers: {Authorization: " TOKEN "}, token_file: token", "only one of" },
		{ "username: me", "go together" },
		{ "username: 'me:" TOKEN "', password_file: password", "colon" },
		{ "tls: {key_file: key}", "needs tls.cert_file" },
	};

	cr_assert_not_null(test_sink_open(textf("{type: http, url: '%s'}", url))->sink);
	for (size_t i = 0; i < ARRAY_SIZE(rows); i++)
		assert_unusable(textf("{type: http, url: '%s', %s}", url, rows[i][0]), rows[i][1]);
	assert_unusable(textf("{type: http, url: 'file://%s'}", test_path(TOKEN)), "http:// or https://");
	assert_unusable("{type: http, url: '127.0.0.1/" TOKEN "'}", "http:// or https://");
}

Test(http, what_is_not_a_records_fault_leaves_it_waiting)
{
	static const struct {
		unsigned int status;
		const char *advice;
	} rows[] = {
		{ 401, "token_file" }, { 403, "token_file" },
		{ 404, "the path" },   { 405, "the path" },
		{ 408, "busy" },       { 415, "format" },
		{ 429, "busy" },       { 500, "log" },
		{ 503, "busy" },       { 0, "cannot send to http://127.0.0.1:" },
	};
	struct fixed_answer fixed = { 0 };
	struct web *web = fixed_server(&fixed);
	struct test_sink *sink = test_sink_open(textf("{type: http, url: '%s'}", web->url));

	for (size_t i = 0; i < ARRAY_SIZE(rows); i++) {
		fixed.status = rows[i].status;
		assert_settled(test_sink_send(sink, sample_records(2), 2), "WW", rows[i].advice);
	}
	fixed.status = 204;
	assert_settled(test_sink_send(sink, sample_records(2), 2), "DD", NULL);
	web_stop(web);
	assert_settled(test_sink_send(sink, sample_records(2), 2), "WW", "that the receiver runs");
	WEB_START(.port = web->port);
	assert_settled(test_sink_send(sink, sample_records(2), 2), "DD", NULL);
}

Test(http, a_redirect_is_not_followed)
{
	const struct listener *other = listener_open(AF_INET, SOCK_STREAM);
	struct fixed_answer fixed = { 307, NULL, "Location", textf("http://127.0.0.1:%u/", other->port) };

	assert_settled(SEND(1, "{type: http, url: '%s'}", fixed_server(&fixed)->url), "W", "redirects");
	cr_assert_eq(listener_arrivals(other), 0);
}

static uint32_t pause_for(const char *retry_after)
{
	struct fixed_answer fixed = { 429, NULL, "Retry-After", retry_after };

	return SEND(1, "{type: http, url: '%s'}", fixed_server(&fixed)->url)->retry_after_ms;
}

Test(http, retry_after_is_seconds_or_a_date)
{
	const time_t later = time(NULL) + 120;
	char date[64];

	strftime(date, sizeof(date), "%a, %d %b %Y %H:%M:%S GMT", gmtime(&later));

	const uint32_t until_date = pause_for(date);

	cr_assert(until_date > 60000 && until_date <= 120000, "%u", until_date);
	cr_assert_eq(pause_for("7"), 7000);
	cr_assert_eq(pause_for("99999999999"), HTTP_PAUSE_SECONDS_MOST * 1000);
	cr_assert_eq(pause_for("Sun, 06 Nov 1994 08:49:37 GMT"), 0);
	cr_assert_eq(pause_for("-5"), 0);
	cr_assert_eq(pause_for("soon"), 0);
}

struct picky {
	unsigned int refusal;
	size_t taken;
};

static void refuse_poison(const struct web_request *request, struct web_answer *answer, void *context)
{
	struct picky *picky = context;

	if (strstr(request->body.data, "/poison"))
		answer->status = picky->refusal;
	else
		picky->taken += count_in(request->body.data, "\n");
}

Test(http, a_refused_batch_is_split_to_find_the_bad_records)
{
	static const unsigned int refusals[] = { 400, 413, 422 };

	for (size_t i = 0; i < ARRAY_SIZE(refusals); i++) {
		struct picky picky = { refusals[i], 0 };
		struct web *web = WEB_START(.script = refuse_poison, .context = &picky);

		assert_settled(send_records(textf("{type: http, url: '%s', batch: 50}", web->url),
					    records_like("x....xx...x"), 11),
			       "RDDDDRRDDDR", textf("answered %u", refusals[i]));
		web_stop(web);
		cr_assert_eq(picky.taken, 7);
	}
}

Test(http, a_receiver_that_refuses_everything_does_not_drain_the_spool)
{
	struct picky picky = { 400, 0 };
	struct web *web = WEB_START(.script = refuse_poison, .context = &picky);
	struct test_sink *sink = test_sink_open(textf("{type: http, url: '%s', batch: 50}", web->url));

	assert_settled(test_sink_send(sink, records_like("xxxxxxxxxxxx"), 12), "RRRRRRRRWWWW",
		       "every record so far");
	assert_settled(test_sink_send(sink, records_like("xxxx"), 4), "WWWW", "every record so far");
	assert_settled(test_sink_send(sink, records_like(".xxxxxxxxxx"), 11), "DRRRRRRRRRR", "answered 400");
}

static void stall(const struct web_request *request, struct web_answer *answer, void *stop)
{
	(void)request;
	answer->delay_ms = 600000;
	if (*(int *)stop >= 0)
		eventfd_write(*(int *)stop, 1);
}

Test(http, a_silent_receiver_meets_the_timeout_or_a_stop)
{
	int stop = -1;
	struct web *web = WEB_START(.script = stall, .context = &stop);
	struct test_sink *patient = test_sink_open(textf("{type: http, url: '%s', timeout: 60s}", web->url));
	const int64_t start = monotonic_ms();

	assert_settled(SEND(2, "{type: http, url: '%s', timeout: 200ms}", web->url), "WW", "raise timeout");
	web_lock(web);
	stop = patient->stop;
	web_unlock(web);
	assert_settled(test_sink_send(patient, sample_records(2), 2), "WW", "stopped");
	cr_assert_lt(monotonic_ms() - start, AT_ONCE_MS);
}

Test(http, a_reply_is_bounded_and_stays_text)
{
	struct fixed_answer fixed = {
		.status = 200, .body = textf("\x1b[2J\nforged\xff %0*d", 2 * HTTP_REPLY_BYTES_MOST, 0)
	};
	struct web *web = fixed_server(&fixed);

	assert_settled(SEND(1, "{type: http, url: '%s'}", web->url), "D", NULL);
	fixed.status = 500;

	const struct delivery *failed = SEND(1, "{type: http, url: '%s'}", web->url);

	assert_settled(failed, "W", "(\\u001b[2J forged\xef\xbf\xbd 000");
	cr_assert_lt(failed->why.len, 1000);
}

/* Repeats the request's credentials whole, cut short, in another case and escaped. */
static void echo(const struct web_request *request, struct web_answer *answer, void *context)
{
	(void)context;
	answer->status = 403;
	buf_printf(&answer->body, "no entry: %.10s... ZQ7XW93K made%%2Dup%%2DZq7Xw93k %s %s", TOKEN,
		   request->target, request->head);
}

Test(http, no_credential_comes_back_in_the_cause)
{
	struct web *web = WEB_START(.script = echo);
	const char *const host = textf("127.0.0.1:%u", web->port);
	const char *const settings[] = {
		textf("url: 'http://%s', token_file: token", host),
		textf("url: 'http://%s', username: me, password_file: token", host),
		textf("url: 'http://%s', headers: {X-Key: " TOKEN "}", host),
		textf("url: 'http://me:" TOKEN "@%s'", host),
		textf("url: 'http://%s/?key=" TOKEN "'", host),
		textf("url: 'http://%s/hooks/" TOKEN "'", host),
		textf("url: 'http://%s', proxy: 'http://me:" TOKEN "@%s'", host, host),
	};

	write_file("token", TOKEN "\n");
	for (size_t i = 0; i < ARRAY_SIZE(settings); i++) {
		const struct delivery *delivery = SEND(1, "{type: http, %s}", settings[i]);

		assert_settled(delivery, "W", "answered 403 (no entry: *** *** *** ");
		assert_lacks(delivery->why.data, "bWU6bWFk"); /* "me:mad" in base64 */
	}
	assert_has(head_of(web, 1), "bWU6bWFk");
	web_stop(web);
	for (size_t i = 0; i < ARRAY_SIZE(settings); i++)
		assert_settled(SEND(1, "{type: http, %s}", settings[i]), "W", "cannot send");
}

Test(http, the_environment_names_no_proxy)
{
	const struct listener *unwanted = listener_open(AF_INET, SOCK_STREAM);
	struct web *web = WEB_START(), *proxy = WEB_START();

	setenv("http_proxy", textf("http://127.0.0.1:%u", unwanted->port), true);
	unsetenv("no_proxy");
	unsetenv("NO_PROXY");
	assert_settled(SEND(1, "{type: http, url: '%s'}", web->url), "D", NULL);
	cr_assert_eq(listener_arrivals(unwanted), 0);

	setenv("no_proxy", "*", true);
	assert_settled(SEND(1, "{type: http, url: '%s', proxy: '%s'}", web->url, proxy->url), "D", NULL);
	cr_assert_str_eq(web_request_at(proxy, 0)->target, textf("%s/", web->url));
}
