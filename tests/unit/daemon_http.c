#include "support/child.h"
#include "unit/daemon_support.h"

#include <arpa/inet.h>
#include <poll.h>

struct served {
	struct http *http;
	struct http_settings settings;
	const char *ailment;
	const struct ruleset *set;
	size_t sandboxes;
};

static const char hostile[] = "a\"} 1\nfake{b=\"\\\x1b\t\xff";

static void fill(struct metrics_snapshot *snapshot, bool with_lists, void *context)
{
	const struct served *served = context;

	*snapshot = (struct metrics_snapshot){ .backend = BACKEND_LSM,
					       .version = "1.2.3",
					       .ailment = served->ailment,
					       .reloads = 5,
					       .reload_failures = 2,
					       .output_losses[OUTPUT_STDOUT] = 7 };
	for (size_t i = 0; with_lists && i < served->sandboxes; i++) {
		VEC_PUSH(&snapshot->arena, &snapshot->rules,
			 (struct rule_metrics){ served->set->rules.items, 3 });
		VEC_PUSH(&snapshot->arena, &snapshot->sandboxes,
			 (struct sandbox_metrics){ .name = i ? hostile : "plain",
						   .id = arena_printf(&snapshot->arena, "%zu", i),
						   .level = LEVEL_ISOLATED,
						   .mode = MODE_AUDIT,
						   .alerts[OUTCOME_DENIED] = 4,
						   .counters.lost = 9 });
	}
}

static void close_http(void *http)
{
	http_close(http);
}

static struct served *serve(void)
{
	struct served *served = NEW(test_arena(), struct served);

	catch_stderr();
	served->settings = CONFIG_OF("webserver: {listen_port: 0}")->http;
	served->set = &LOAD(EXEC_RULE "  tags: [a-b, a.b, T1]\n")->set;
	served->sandboxes = 2;
	cr_assert_eq(http_open(&served->http, &served->settings, fill, served), 0);
	at_test_end(close_http, (void *)&served->http);
	return served;
}

static int call(const struct served *served, const char *request)
{
	const struct sockaddr_in address = { .sin_family = AF_INET,
					     .sin_port = htons(http_port(served->http)),
					     .sin_addr.s_addr = htonl(INADDR_LOOPBACK) };
	const int fd = socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0);

	cr_assert_geq(fd, 0);
	cr_assert_eq(connect(fd, (const struct sockaddr *)&address, sizeof(address)), 0);
	cr_assert_eq(write_all(fd, str_of(request)), 0);
	return fd;
}

/* The server runs only when its descriptor says so, and has less time than it gives an idle client. */
static const char *answer_to(const struct served *served, int client)
{
	AUTO(close_fd) int fd = client;
	AUTO(buf_free) struct buf text = { 0 };
	char chunk[1 << 16];

	for (ssize_t got = 1; got > 0;) {
		struct pollfd waits[] = { { fd, POLLIN, 0 }, { http_fd(served->http), POLLIN, 0 } };

		cr_assert_gt(poll(waits, ARRAY_SIZE(waits), 8000), 0, "no answer");
		if (waits[1].revents)
			http_poll(served->http);
		if (!waits[0].revents)
			continue;
		got = read(fd, chunk, sizeof(chunk));
		if (got > 0)
			buf_add(&text, chunk, (size_t)got);
	}
	return textf("%s", buf_str(&text).data);
}

static const char *get(const struct served *served, const char *path)
{
	return answer_to(served, call(served, textf("GET %s HTTP/1.1\r\nHost: a\r\n\r\n", path)));
}

Test(http, health_and_versions_are_falcos)
{
	struct served *served = serve();

	cr_assert_str_eq(read_file("stderr"),
			 textf("picket: serving http://127.0.0.1:%u\n", http_port(served->http)));
	assert_has(get(served, "/healthz"), "200 OK");
	assert_has(get(served, "/healthz"), "{\"status\":\"ok\"}");
	assert_has(get(served, "/versions"),
		   "\"engine_version\":\"63\",\"engine_version_semver\":\"0.63.0\"");
	assert_has(get(served, "/other"), "404 Not Found");
	served->ailment = "a \"canary\" got through";
	assert_has(get(served, "/healthz"), "503 Service Unavailable");
	assert_has(get(served, "/healthz"), "\"reason\":\"a \\\"canary\\\" got through\"");
	assert_has(get(served, "/metrics"), "\npicket_healthy 0\n");
}

Test(http, metrics_pass_promtool_and_labels_stay_text)
{
	const char *text = strstr(get(serve(), "/metrics"), "\r\n\r\n") + 4;

	assert_has(text, "\npicket_build_info{backend=\"lsm\",version=\"1.2.3\"} 1\n");
	assert_has(text, "\npicket_reload_failures_total 2\n");
	assert_has(text, "\npicket_output_lines_lost_total{output=\"stdout\"} 7\n");
	assert_has(
		text,
		"\nfalcosecurity_falco_rules_matches_total{priority=\"6\",rule_name=\"R\",source=\"syscall\","
		"tag_T1=\"true\",tag_a_b=\"true\"} 6\n");
	assert_has(text, "_info{id=\"0\",sandbox=\"plain\",level=\"isolated\",mode=\"audit\"} 1\n");
	assert_has(text, "_alerts_total{id=\"0\",sandbox=\"plain\",outcome=\"denied\"} 4\n");
	assert_has(
		text,
		"_events_lost_total{id=\"1\",sandbox=\"a\\\"} 1\\\\nfake{b=\\\"\\\\\\\\u001b\\\\t\xef\xbf\xbd\"} 9\n");
	assert_status(RUN(.argv = ARGS("promtool", "check", "metrics"), .input = text), 0);
}

Test(http, slow_and_malformed_clients_harm_no_other)
{
	struct served *served = serve();
	const int first = call(served, "GET /hea");

	for (int i = 0; i < 300; i++) {
		call(served, i % 2 ? "GET /healthz HTTP/1.1\r\nA: " : "");
		if (i % 50 == 0)
			assert_has(get(served, "/healthz"), "200 OK");
	}
	assert_has(get(served, "/healthz"), "200 OK");
	assert_lacks(answer_to(served, first), "200 OK");
	assert_lacks(answer_to(served, call(served, "\x16\x03\x01\r\n\r\n")), "200 OK");
	assert_lacks(get(served, repeated("/healthz", 5000)), "200 OK");
	assert_has(answer_to(served,
			     call(served,
				  "POST /healthz HTTP/1.1\r\nHost: a\r\nContent-Length: 999999999\r\n\r\n")),
		   "405 Method Not Allowed");

	served->sandboxes = 4096;

	const int unread = call(served, "GET /metrics HTTP/1.0\r\n\r\n");

	assert_has(get(served, "/healthz"), "200 OK");
	cr_assert_not_null(strstr(answer_to(served, unread), "picket_sandbox_level{id=\"4095\""));
}

Test(http, a_taken_port_is_an_error_only_if_it_was_asked_for)
{
	struct served *served = serve();
	struct http_settings taken = served->settings;
	AUTO(http_close) struct http *second = NULL;

	taken.port = http_port(served->http);
	cr_assert_lt(http_open(&second, &taken, fill, served), 0);
	assert_has(read_file("stderr"), "Address already in use");
	taken.port_is_given = false;
	cr_assert_eq(http_open(&second, &taken, fill, served), 0);
	cr_assert_eq(http_port(second), 0);
	assert_has(read_file("stderr"), "because the port is taken");
}

Test(http, a_reload_keeps_what_it_can)
{
	struct served *served = serve();
	const uint16_t port = http_port(served->http);
	struct http_settings changed = served->settings;
	AUTO(http_close) struct http *other = NULL;

	changed.has_metrics = false;
	changed.health_path = "/ok";
	cr_assert_eq(http_configure(served->http, &changed), 0);
	cr_assert_eq(http_port(served->http), port);
	assert_has(get(served, "/metrics"), "404 Not Found");

	changed.port = port;
	cr_assert_eq(http_configure(served->http, &changed), 0);
	cr_assert_eq(http_open(&other, &served->settings, fill, served), 0);
	changed.port = http_port(other);
	cr_assert_lt(http_configure(served->http, &changed), 0);
	cr_assert_eq(http_port(served->http), port);
	assert_has(get(served, "/ok"), "200 OK");

	changed.enabled = false;
	cr_assert_eq(http_configure(served->http, &changed), 0);
	cr_assert_eq(http_port(served->http), 0);
}
