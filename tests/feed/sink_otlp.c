/* Against the OpenTelemetry Collector's receiver, which otel-tui embeds, and a stand-in for the rarer
 * replies. */
#include "feed/collectors.h"

#include <sys/ioctl.h>

enum {
	REDRAW_MS = 300,
};

/* The letters that a terminal was sent, without escape sequences and spaces. */
static const char *letters_of(const char *drawn)
{
	char *letters = NEW_ARRAY(test_arena(), char, strlen(drawn) + 1), *end = letters;

	for (const char *at = drawn; *at; at++) {
		if (at[0] == '\x1b' && at[1] && at[2])
			at += 2 + strspn(at + 2, "0123456789;?>");
		else if (*at > ' ')
			*end++ = *at;
		if (!*at)
			break;
	}
	return letters;
}

/* It draws only what has changed, unless its window gets another size. */
static bool shows(struct child *viewer, const char *part)
{
	static int64_t next_resize;
	static bool is_wider;

	child_skip_output(viewer);
	if (strstr(letters_of(viewer->out), part))
		return true;
	if (!ms_until(next_resize)) {
		const struct winsize size = { .ws_row = 150, .ws_col = is_wider ? 300 : 301 };

		cr_assert_eq(ioctl(viewer->input_fd, TIOCSWINSZ, &size), 0);
		is_wider = !is_wider;
		next_resize = monotonic_ms() + REDRAW_MS;
	}
	return false;
}

Test(otlp, the_collectors_receiver_reads_the_fields)
{
	const uint16_t port = reserve_port();
	struct child *viewer =
		START(.terminal = true, .env = ARGS("TERM=xterm", "AUTH_TOKEN=" TOKEN),
		      .argv = ARGS(textf("%s/bin/otel-tui", receiver_folder("otel-tui")), "--host",
				   "127.0.0.1", "--http", textf("%u", port), "--grpc",
				   textf("%u", reserve_port()), "--disable-internal-metrics"));
	const char *entry =
		textf("{type: otlp, url: 'http://127.0.0.1:%u', token_file: token, gzip: true}", port);
	const char *const *parts = ARGS("Decoyread|file=/decoy/2", "service.name:picket", "host.name:node1",
					"picket.id:r-0", "security_rule.name:Readadecoy", "process.pid:4242",
					"file.path:/decoy/0", "timestamp:2026-01-0203:04:05.123456Z", "(13)");

	cr_assert(await_port(port, START_SECONDS), "%s", child_report(child_wait(viewer)));
	write_file("token", "wrong");
	assert_settled(SEND(3, "%s", entry), "WWW", "answered 401");
	write_file("token", TOKEN);
	assert_settled(SEND(3, "%s", entry), "DDD", NULL);

	EVENTUALLY(shows(viewer, "Traces"), "the first page");
	child_send(viewer, "\t\t");
	for (; *parts; parts++)
		EVENTUALLY(shows(viewer, *parts), "%s in %s", *parts, letters_of(viewer->out));
}

/* The replies are encoded here, so that they do not depend on picket's own schema. */
Test(otlp, a_reply_says_how_many_were_rejected)
{
	static const struct {
		unsigned int status;
		const char *body, *fates, *cause;
		size_t unnamed;
	} rows[] = {
		{ 200, "", "DDD", NULL, 0 },
		{ 200, "\x0a\x06\x12\x04note", "DDD", NULL, 0 },
		{ 200, "\x0a\x07\x08\x02\x12\x03old", "DDD", "(2 of 3 rejected: old)", 2 },
		{ 200, "\x0a\x02\x08\x03", "RRR", "3 of 3", 0 },
		{ 200, "\x0a\x02\x08\x7f", "RRR", "3 of 3", 0 },
		{ 200, "{\"partialSuccess\":{}}", "DDD", NULL, 0 },
		{ 200, "{\"partialSuccess\":{\"rejectedLogRecords\":\"1\"}}", "DDD", "1 of 3", 1 },
		{ 200, "<html>", "WWW", "no reply of OTLP", 0 },
		{ 429, "", "WWW", "answered 429", 0 },
		{ 502, "", "WWW", "answered 502", 0 },
		{ 503, "\x08\x0e\x12\x04slow", "WWW", "answered 503 (slow)", 0 },
		{ 504, "", "WWW", "answered 504", 0 },
	};
	struct fixed_answer fixed = { 0 };
	struct web *web = fixed_server(&fixed);

	for (size_t i = 0; i < ARRAY_SIZE(rows); i++) {
		fixed = (struct fixed_answer){ .status = rows[i].status, .body = rows[i].body };

		const struct delivery *delivery = SEND(3, "{type: otlp, url: '%s'}", web->url);

		assert_settled(delivery, rows[i].fates, rows[i].cause);
		cr_assert_eq(delivery->rejected_unnamed, rows[i].unnamed);
		cr_assert_eq(web_count(web), i + 1);
	}
	cr_assert_str_eq(web_request_at(web, 0)->target, "/v1/logs");
	assert_has(web_request_at(web, 0)->head, "Content-Type: application/x-protobuf\n");

	fixed = (struct fixed_answer){ .status = 400, .body = "\x12\x03odd" };
	assert_settled(SEND(2, "{type: otlp, url: '%s'}", web->url), "RR", "answered 400 (odd)");
}
