/* What the relay makes of a sandbox's bytes. */
#include "support/generate_dice.h"
#include "support/proxy_property.h"
#include "support/support.h"

/* The head for the proxy, or the fault. */
static const char *passed_as(const char *head)
{
	AUTO(buf_free) struct buf out = { 0 };
	struct http_request request;

	cr_assert_eq(http_head_length(str_of(head)), (ssize_t)strlen(head), "%s", head);
	return http_read_request(str_of(head), &request, &out) ?: textf("%s", out.data);
}

Test(proxy_http, a_target_has_one_spelling)
{
	static const char *const rows[][2] = {
		{ "A.Example.:443", "a.example:443" },
		{ "a.example:0443", "a.example:443" },
		{ "2130706433:80", "127.0.0.1:80" },
		{ "0x7f.1:80", "127.0.0.1:80" },
		{ "0177.0.0.1.:80", "127.0.0.1:80" },
		{ "0:80", "127.0.0.1:80" },
		{ "LocalHost:80", "127.0.0.1:80" },
		{ "[::]:80", "[::1]:80" },
		{ "[::ffff:10.0.0.1]:80", "10.0.0.1:80" },
		{ "1e100.example:1", "1e100.example:1" },
		{ "a.example" },
		{ "a.example:" },
		{ "a.example:0" },
		{ "a.example:65536" },
		{ "a.example:+1" },
		{ ":443" },
		{ "a..example:1" },
		{ "a.example..:1" },
		{ "a.example@b.example:1" },
		{ "a%2eexample:1" },
		{ "a.example\\b:1" },
		{ "::1:80" },
		{ "[a.example]:1" },
		{ "[fe80::1%lo]:1" },
		{ "a.1:1" },
		{ "1.2.3.4 x:1" },
		{ "\xc3\xa4.example:1" },
	};

	for (size_t i = 0; i < ARRAY_SIZE(rows); i++) {
		struct target target;
		const bool is_read = target_parse(str_of(rows[i][0]), 0, &target);

		cr_expect_str_eq(is_read ? target_text(&target, test_arena()) : "none", rows[i][1] ?: "none",
				 "%s", rows[i][0]);
	}
}

Test(proxy_http, a_request_is_written_anew)
{
	cr_assert_str_eq(
		passed_as(
			"connect A.example:443 HTTP/1.0\r\nHost: b\r\nContent-Length: 9\r\nUser-Agent:x \r\n\r\n"),
		"CONNECT a.example:443 HTTP/1.0\r\nHost: a.example:443\r\nUser-Agent: x\r\n");
	cr_assert_str_eq(
		passed_as("GET HTTP://a.example:80?q HTTP/1.1\r\nhost: b\r\nProxy-Authorization: x\r\n"
			  "Upgrade: h2c\r\nMax-Forwards: 0\r\nAccept: */*\r\n\r\n"),
		"GET http://a.example/?q HTTP/1.1\r\nHost: a.example\r\nAccept: */*\r\nConnection: close\r\n");
}

Test(proxy_http, what_could_be_read_in_two_ways_is_refused)
{
	static const char *const rows[][2] = {
		{ "GET http://a.example@b.example/ HTTP/1.1", "whole http:// URL" },
		{ "GET http://a.example#@b.example/ HTTP/1.1", "whole http:// URL" },
		{ "GET ftp://a.example/ HTTP/1.1", "whole http:// URL" },
		{ "GET http://a.example/ x HTTP/1.1", "no request" },
		{ "GET http://a.example/\rx HTTP/1.1", "no request" },
		{ "PRI * HTTP/2.0", "no request" },
		{ "TRACE http://a.example/ HTTP/1.1", "TRACE" },
		{ "GET http://a.example/ HTTP/1.1\r\nA: b\r\n Host: c", "malformed" },
		{ "GET http://a.example/ HTTP/1.1\r\nHost : c", "malformed" },
		{ "GET http://a.example/ HTTP/1.1\r\nContent-Length: 1", "such a body" },
		{ "PUT http://a.example/ HTTP/1.0\r\nTransfer-Encoding: chunked", "such a body" },
		{ "PUT http://a.example/ HTTP/1.1\r\nContent-Length: 1, 1", "in doubt" },
		{ "PUT http://a.example/ HTTP/1.1\r\nTransfer-Encoding: gzip, chunked", "in doubt" },
		{ "PUT http://a.example/ HTTP/1.1\r\nContent-Length: 0\r\nTransfer-Encoding: chunked",
		  "in doubt" },
	};

	for (size_t i = 0; i < ARRAY_SIZE(rows); i++)
		assert_has(passed_as(textf("%s\r\n\r\n", rows[i][0])), rows[i][1]);
	cr_assert_eq(http_head_length(str_of("GET http://a.example/ HTTP/1.1\nHost: b")), -1);
	cr_assert_eq(http_head_length(str_of(textf("%0*d\r\n\r\n", HTTP_HEAD_MOST - 4, 0))), HTTP_HEAD_MOST);
	cr_assert_eq(http_head_length(str_of(textf("%0*d\r\n\r\n", HTTP_HEAD_MOST - 3, 0))), -1);
}

Test(proxy_http, chunks_end_where_they_say)
{
	static const struct {
		const char *body, *rest;
		enum body_state state;
	} rows[] = {
		{ "A\r\n0\r\n\r\n12345\r\n0\r\n\r\n", "GET", BODY_DONE },
		{ "5\r\nab", "", BODY_CHUNK },
		{ "1", ";x\r\n", BODY_BROKEN },
		{ "1\r\na", "b\r\n", BODY_BROKEN },
		{ "0\r\n", "Trailer: x\r\n", BODY_BROKEN },
		{ "fffffffffffffff", "f\r\n", BODY_BROKEN },
		{ "", "\r\n", BODY_BROKEN },
	};

	for (size_t i = 0; i < ARRAY_SIZE(rows); i++) {
		struct http_body body = { .state = BODY_SIZE };

		cr_expect_eq(http_take_body(&body, str_of(textf("%s%s", rows[i].body, rows[i].rest))),
			     strlen(rows[i].body), "row %zu", i);
		cr_expect_eq(body.state, rows[i].state, "row %zu", i);
	}
}

Test(proxy_http, the_proxy_gets_what_was_judged_whatever_is_sent)
{
	static const char *const lines[] = { "CONNECT a.example:443 HTTP/1.1", "CONNECT [::1]:1 HTTP/1.0",
					     "POST http://a.example/x HTTP/1.1",
					     "GET https://10.1:8?y HTTP/1.1", "HTTP/1.1 404 No" };
	static const char *const headers[] = {
		"Host: b.example",  "Content-Length: 3",      "Transfer-Encoding: chunked",
		"User-Agent: \xff", "Proxy-Authorization: x", "A:"
	};
	static const char noise[] = "\r\n\0 \t:@/.[]0x%#";
	struct dice dice = { 5 };
	size_t passed = 0;

	for (size_t round = 0; round < 5000; round++) {
		AUTO(buf_free) struct buf bytes = { 0 };
		bool is_passed;

		buf_printf(&bytes, "%s\r\n", PICK(&dice, lines));
		for (size_t left = roll(&dice, 4); left; left--)
			buf_printf(&bytes, "%s\r\n", PICK(&dice, headers));
		buf_add_text(&bytes, "\r\n3\r\nabc\r\n0\r\n\r\nGET http://b.example/ HTTP/1.1\r\n\r\n");
		for (size_t left = roll(&dice, 3); left; left--)
			bytes.data[roll(&dice, bytes.len)] = PICK(&dice, noise);

		const char *fault = proxy_property_fault(buf_str(&bytes), &is_passed);

		if (fault)
			cr_assert_fail("round %zu: %s: %s", round, fault, bytes.data);
		passed += is_passed;
	}
	cr_assert(passed > 1000 && passed < 4000, "%zu", passed);
}
