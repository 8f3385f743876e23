/* The relay, byte by byte: the test plays the proxy, and the sandbox runs tests/helpers/wire.c. */
#include "kernel/network_stage.h"
#include "kernel/warden_stage.h"
#include "support/company_proxy.h"
#include "support/dns_text.h"
#include "support/namespaces.h"

#include <poll.h>
#include <signal.h>

#define LOCAL "127.0.0.1"
#define LISTS "{proxy: environment, allow: ['a.example:*', 'b.example:443'], restricted: ['a.example:443']}"
#define PASSWORD "Proxy-Authorization: Basic bWU6cEBzcw==\r\n"
#define OPENED "HTTP/1.1 200 Connection established\r\n\r\n"

enum {
	PROXY_PORT = 3128,
	CONNECTIONS_MOST = 256,
};

enum slot {
	FIRST,
	SECOND,
	BRIEF,
};

struct scene {
	struct stage stage;
	int proxy, relay_port;
};

static struct scene scene_start(const char *network, const char *rules, const char *const *options)
{
	struct scene scene = { 0 };

	use_own_state();
	forget_proxy_variables();
	cover_file("/etc/hosts", LOCAL " localhost proxy.example\n");
	scene.proxy = outside_server(SOCK_STREAM, LOCAL, PROXY_PORT);
	scene.stage.picket =
		PICKET_START(.argv = ARGS("sh", "-c", "echo at $https_proxy; exec $0", helper_path("wire")),
			     .options = options,
			     .rules = rules ?: rule_text("Idle", ON_EXEC "proc.name = absent", "alert"),
			     .profile = write_file("profile.yaml",
						   textf("extends: none\nnetwork: %s\n", network)),
			     .env = ARGS("HTTPS_PROXY=http://me:p%40ss@proxy.example:3128"));
	scene.relay_port =
		(int)strtol(child_await_line(scene.stage.picket, "at http://" LOCAL ":"), NULL, 10);
	return scene;
}

/* A guest loads few modules. */
static bool can_tell_senders(void)
{
	return !in_guest() || file_exists("/sys/module/tcp_diag");
}

static struct child *scene_finish(struct scene *scene)
{
	cr_assert(!is_ready(scene->proxy, POLLIN), "the proxy got a connection too many");
	assert_status(child_finish(scene->stage.picket), 0);
	return scene->stage.picket;
}

static void say(struct scene *scene, enum slot slot, const char *text)
{
	ASSERT_WIRE("ok", &scene->stage, "send", slot, NULL, 0, str_of(text));
}

static void hear(struct scene *scene, enum slot slot, const char *text)
{
	ASSERT_WIRE("ok", &scene->stage, "expect", slot, NULL, 0, str_of(text));
}

static void request(struct scene *scene, enum slot slot, const char *text)
{
	cr_assert_str_eq(wire_connect(&scene->stage, "tcp", slot, LOCAL, scene->relay_port), "ok");
	say(scene, slot, text);
}

static const char *connect_to(const char *target)
{
	return textf("CONNECT %s HTTP/1.1\r\n\r\n", target);
}

static int take_connect(const struct scene *scene, const char *target)
{
	const int fd = outside_accept(scene->proxy);

	outside_expect(fd,
		       str_of(textf("CONNECT %s HTTP/1.1\r\nHost: %s\r\n" PASSWORD "\r\n", target, target)));
	return fd;
}

/* Gives the proxy's end. */
static int tunnel(struct scene *scene, enum slot slot, const char *target)
{
	request(scene, slot, connect_to(target));

	const int fd = take_connect(scene, target);

	outside_send(fd, str_of("HTTP/1.0 200 OK\r\nVia: test\r\n\r\nhello"));
	hear(scene, slot, OPENED "hello");
	return fd;
}

static void assert_ends_unfed(int fd)
{
	EVENTUALLY(is_ready(fd, POLLIN), "the connection stays open");
	cr_assert_eq(read(fd, &(char){ 0 }, 1), 0, "more came");
}

static json_t *assert_refused(struct scene *scene, const char *target, const char *why, const char *rule)
{
	request(scene, BRIEF, connect_to(target));
	hear(scene, BRIEF, textf("HTTP/1.1 403 picket: %s", why));

	const json_t *alerts = alerts_of(scene->stage.picket);
	json_t *last = json_array_get(alerts, json_array_size(alerts) - 1);

	cr_assert_not_null(last);
	cr_assert_str_eq(alert_key(last, "rule"), rule);
	return last;
}

Test(proxy, a_tunnel_opens_only_to_a_listed_host_and_port)
{
	struct scene scene = scene_start(LISTS, NULL, NULL);
	const int fd = tunnel(&scene, FIRST, "b.example:443");

	say(&scene, FIRST, PLAIN);
	outside_expect(fd, str_of(PLAIN));

	const json_t *alert = assert_refused(&scene, "b.example:22", "the profile refuses b.example:22",
					     "Profile: network.allow");

	assert_field(alert, "picket.outcome", "denied");
	assert_field(alert, "picket.hint", "--allow-net b.example:22");
	if (can_tell_senders())
		assert_field(alert, "proc.name", "wire");
	assert_refused(&scene, "C.Example.:443", "the profile refuses c.example:443",
		       "Profile: network.allow");
	assert_refused(&scene, "0x7f.1:443", "the profile refuses " LOCAL ":443", "Profile: network.allow");
	cr_assert_str_eq(wire_connect(&scene.stage, "tcp", BRIEF, LOCAL, PROXY_PORT), "EPERM");

	const struct child *picket = scene_finish(&scene);

	assert_has(picket->err, "picket: through the proxy: b.example:443\n");
	assert_lacks(picket->err, "not enforced");
}

Test(proxy, nothing_that_was_not_judged_reaches_the_proxy)
{
	struct scene scene = scene_start(LISTS, NULL, NULL);

	request(&scene, FIRST,
		"POST http://a.example/x HTTP/1.1\r\nHost: c.example\r\nContent-Length: 2\r\n\r\nhi"
		"GET http://c.example/ HTTP/1.1\r\n\r\n");

	int fd = outside_accept(scene.proxy);

	outside_expect(fd,
		       str_of("POST http://a.example/x HTTP/1.1\r\nHost: a.example\r\nContent-Length: 2\r\n"
			      "Connection: close\r\n" PASSWORD "\r\nhi"));
	outside_send(
		fd,
		str_of("HTTP/1.1 100 Continue\r\n\r\nHTTP/1.1 200 OK\r\nConnection: keep-alive\r\n\r\nok"));
	hear(&scene, FIRST, "HTTP/1.1 100 Continue\r\n\r\nHTTP/1.1 200 OK\r\nConnection: close\r\n\r\nok");
	say(&scene, FIRST, "GET http://c.example/ HTTP/1.1\r\n\r\n");
	wire_connect(&scene.stage, "tcp", FIRST, LOCAL, scene.relay_port);
	assert_ends_unfed(fd);

	request(&scene, FIRST, JOIN(connect_to("a.example:443"), connect_to("c.example:443")));
	fd = take_connect(&scene, "a.example:443");
	outside_send(fd, str_of("HTTP/1.1 503 Later\r\nContent-Length: 0\r\n\r\n"));
	hear(&scene, FIRST, "HTTP/1.1 503 picket: the proxy itself");
	assert_ends_unfed(fd);

	request(&scene, FIRST, "GET / HTTP/1.1\r\nHost: a.example\r\n\r\n");
	hear(&scene, FIRST, "HTTP/1.1 400 picket: a proxy needs a whole");
	scene_finish(&scene);
}

Test(proxy, a_page_that_could_quote_the_password_is_withheld)
{
	struct scene scene = scene_start(LISTS, NULL, NULL);

	request(&scene, FIRST, "GET http://a.example/ HTTP/1.1\r\n\r\n");
	outside_send(outside_accept(scene.proxy),
		     str_of("HTTP/1.1 500 Oops\r\nContent-Length: 41\r\n\r\n" PASSWORD));
	hear(&scene, FIRST, "HTTP/1.1 500 Oops\r\nContent-Length: 0\r\nConnection: close\r\n\r\n");
	cr_assert_str_neq(wire(&scene.stage, "expect", FIRST, NULL, 0, str_of("P")), "ok");
	request(&scene, FIRST, connect_to("a.example:443"));
	outside_send(take_connect(&scene, "a.example:443"), str_of("HTTP/1.1 407 Who\r\n\r\n"));
	hear(&scene, FIRST, "HTTP/1.1 502 picket: the proxy does not accept the password");
	scene_finish(&scene);
}

/* The run is stopped meanwhile, so the cut cannot depend on its being quick. */
Test(proxy, a_taint_cuts_an_open_tunnel_before_its_next_byte)
{
	struct scene scene =
		scene_start(LISTS, keyed_rule("Taint", opens_of("taint"), "escalate: restricted"), NULL);
	const int spared = tunnel(&scene, FIRST, "a.example:443");
	const int cut = tunnel(&scene, SECOND, "b.example:443");

	kill(scene.stage.picket->pid, SIGSTOP);
	ASSERT_WIRE("ok", &scene.stage, "open", BRIEF, NULL, 0, str_of(write_file("taint", SECRET)));
	say(&scene, SECOND, SECRET);
	say(&scene, FIRST, PLAIN);
	kill(scene.stage.picket->pid, SIGCONT);
	outside_expect(spared, str_of(PLAIN));
	assert_ends_unfed(cut);
	assert_field(
		assert_refused(&scene, "a.example:22", "the level restricted refuses", "Level: restricted"),
		"picket.target", "a.example:22");
	tunnel(&scene, SECOND, "a.example:443");
	scene_finish(&scene);
}

Test(proxy, isolation_holds_a_tunnel_until_the_release)
{
	struct scene scene = scene_start(LISTS, NULL, NAMED());
	const int fd = tunnel(&scene, FIRST, "a.example:443");

	ORDER("isolate", SANDBOX);
	wire(&scene.stage, "send", FIRST, NULL, 0, str_of("x"));
	cr_assert_str_eq(wire_connect(&scene.stage, "tcp", BRIEF, LOCAL, scene.relay_port), "EPERM");
	outside_send(fd, str_of(PLAIN));
	EVENTUALLY(
		strstr(read_file(scene.stage.picket->alerts), "isolated refuses traffic with a.example:443"),
		"the relay has not asked");
	cr_assert(!is_ready(fd, POLLIN));
	ORDER("release", SANDBOX);
	hear(&scene, FIRST, PLAIN);
	scene_finish(&scene);
}

Test(proxy, rules_on_names_and_ports_hold_behind_it)
{
	struct scene scene = scene_start(
		"{proxy: environment, allow: ['*:443']}",
		JOIN(rule_text("Pool", ON_CONNECT "fd.sip.name endswith .pool.example", "deny"),
		     keyed_rule("Once", ON_CONNECT "fd.sip.name = b.example", "action: deny, after: 1")),
		NULL);

	tunnel(&scene, FIRST, "a.example:443");
	assert_field(assert_refused(&scene, "x.pool.example:443", "a rule refuses", "Pool"), "picket.outcome",
		     "denied");
	tunnel(&scene, FIRST, "b.example:443");
	assert_refused(&scene, "b.example:443", "a rule refuses", "Once");
	assert_field(assert_refused(&scene, "wiki:443", "the profile refuses", "Profile: network.allow"),
		     "picket.hint", "--allow-net 'wiki:443 private'");
	assert_has(scene_finish(&scene)->err, "tests of fd.sip in \"Pool\" and the other");
}

Test(proxy, picket_allow_opens_a_host_from_the_next_request)
{
	struct scene scene = scene_start(LISTS, NULL, NAMED());

	assert_refused(&scene, "c.example:443", "the profile refuses", "Profile: network.allow");
	ORDER("allow", SANDBOX, "--net", "c.example:443");
	tunnel(&scene, FIRST, "c.example:443");
	assert_refused(&scene, "d.example:443", "the profile refuses", "Profile: network.allow");
	ORDER("allow", SANDBOX, "--net", "localhost:3128");
	assert_has(scene_finish(&scene)->err, "names are not enforced");
}

/* To the kernel the relay has the names that were answered with its address. */
Test(proxy, a_rule_that_lets_the_relay_pass_by_its_name_holds_behind_it)
{
	/* Without the file, that is the resolver too. */
	if (access("/etc/resolv.conf", F_OK) == 0)
		cover_file("/etc/resolv.conf", "nameserver " LOCAL "\n");

	struct scene scene = scene_start(
		"{proxy: environment, allow: ['*:443']}",
		rule_text("Good", ON_CONNECT "fd.sport != 53 and not fd.sip.name in (a.example)", "deny"),
		NULL);
	const int resolver = outside_server(SOCK_DGRAM, LOCAL, 53);

	cr_assert_str_eq(wire_connect(&scene.stage, "udp", SECOND, LOCAL, 53), "ok");
	ASSERT_WIRE("ok", &scene.stage, "send", SECOND, NULL, 0, question_for(1, "a.example", TYPE_A));
	outside_expect(resolver, question_for(1, "a.example", TYPE_A));
	outside_send(resolver, answer_with(1, "a.example", LOCAL));
	ASSERT_WIRE("ok", &scene.stage, "expect", SECOND, NULL, 0, answer_with(1, "a.example", LOCAL));
	tunnel(&scene, FIRST, "a.example:443");
	assert_refused(&scene, "b.example:443", "a rule refuses", "Good");
	scene_finish(&scene);
}

Test(proxy, to_approve_the_relay_approves_no_host_behind_it)
{
	struct scene scene =
		scene_start("{proxy: environment, allow: ['*:*']}",
			    keyed_rule("Asks", ON_CONNECT "fd.sport != 443", "action: ask"), NAMED());

	cr_assert_str_neq(wire_connect(&scene.stage, "tcp", BRIEF, LOCAL, scene.relay_port), "ok");
	EVENTUALLY(json_array_size(alerts_of(scene.stage.picket)), "nothing was asked");
	ORDER("approve", alert_field(json_array_get(alerts_of(scene.stage.picket), 0), "picket.request"));
	tunnel(&scene, FIRST, "a.example:443");
	request(&scene, SECOND, connect_to("a.example:22"));
	hear(&scene, SECOND, "HTTP/1.1 403");
	scene_finish(&scene);
}

/* In audit the kernel lets outsiders in. */
Test(proxy, audit_refuses_nothing_but_an_outsider)
{
	struct scene scene = scene_start(LISTS, NULL, ARGS("--mode", "audit"));

	if (!can_tell_senders()) {
		request(&scene, FIRST, connect_to("a.example:443"));
		hear(&scene, FIRST, "HTTP/1.1 403 picket: cannot tell whose");
		return;
	}
	tunnel(&scene, FIRST, "c.example:443");
	assert_field(only_alert(scene.stage.picket), "picket.outcome", "would_deny");
	assert_has(ORDER("learn", scene.stage.picket->alerts), "c.example:443");

	const int outsider = outside_client(SOCK_STREAM, LOCAL, scene.relay_port);

	outside_send(outsider, str_of(connect_to("a.example:443")));
	outside_expect(outsider, str_of("HTTP/1.1 403 picket: this relay serves only its own sandbox"));
	assert_has(scene_finish(&scene)->err, "would have refused 2 acts");
}

Test(proxy, the_relay_is_confined_and_keeps_outsiders_off)
{
	struct scene scene = scene_start(LISTS, NULL, NULL);
	const pid_t run = scene.stage.picket->pid;
	const int outsider = outside_client(SOCK_STREAM, LOCAL, scene.relay_port);
	pid_t relay = 0;

	cr_assert_str_eq(alert_key(json_array_get(await_alerts(scene.stage.picket, 1), 0), "rule"),
			 "Profile: network.listen");
	cr_assert(!is_ready(outsider, POLLOUT));
	for (char *rest = (char *)read_file(textf("/proc/%d/task/%d/children", run, run)); !relay;) {
		const pid_t child = (pid_t)strtol(rest, &rest, 10);

		cr_assert_gt(child, 0, "there is no relay");
		relay = strcmp(read_file(textf("/proc/%d/comm", child)), "picket-relay\n") == 0 ? child : 0;
	}

	const char *status = read_file(textf("/proc/%d/status", relay));

	assert_has(status, "Uid:\t65534\t65534\t65534\t65534\n");
	assert_has(status, "CapPrm:\t0000000000000000\n");
	assert_has(status, "Seccomp:\t2\n");
	assert_lacks(read_file(textf("/proc/%d/maps", relay)), "bpf-map");
	tunnel(&scene, FIRST, "a.example:443");
	kill(relay, SIGKILL);
	child_await_error_line(scene.stage.picket, "the proxy's relay has ended");
	cr_assert_str_eq(wire_connect(&scene.stage, "tcp", BRIEF, LOCAL, scene.relay_port), "ECONNREFUSED");
	scene_finish(&scene);
}

Test(proxy, a_connection_past_the_limit_is_told_so)
{
	struct scene scene = scene_start(
		"{proxy: environment, allow: ['a.example:443'], listen: ['1024-65535']}", NULL, NULL);
	int idle[CONNECTIONS_MOST];

	for (size_t i = 0; i < ARRAY_SIZE(idle); i++)
		idle[i] = outside_client(SOCK_STREAM, LOCAL, scene.relay_port);

	const int last = outside_client(SOCK_STREAM, LOCAL, scene.relay_port);

	outside_expect(last, str_of("HTTP/1.1 503 picket: the sandbox has too many"));
	outside_send(idle[CONNECTIONS_MOST - 1], str_of(textf("GET http://a.example/%040000d", 0)));
	outside_expect(idle[CONNECTIONS_MOST - 1], str_of("HTTP/1.1 400 picket: the head"));
	scene_finish(&scene);
}

Test(proxy, an_entry_that_opens_the_proxy_itself_is_told_at_start)
{
	struct scene scene =
		scene_start("{proxy: environment, allow: ['127.0.0.0/8:3000-4000']}", NULL, NULL);

	assert_has(scene_finish(&scene)->err, "names are not enforced: network.allow opens " LOCAL ":3128");
}

Test(proxy, a_host_that_is_allowed_later_opens_and_the_proxy_itself_is_warned_of)
{
	struct scene scene = scene_start(LISTS, NULL, NAMED());

	assert_refused(&scene, "c.example:443", "the profile refuses c.example:443",
		       "Profile: network.allow");
	assert_lacks(ORDER("allow", SANDBOX, "--net", "c.example:443"), "not enforced");
	tunnel(&scene, FIRST, "c.example:443");
	assert_refused(&scene, "d.example:443", "the profile refuses d.example:443",
		       "Profile: network.allow");
	assert_has(ORDER("allow", SANDBOX, "--net", "proxy.example:3128"), "names are not enforced");
	scene_finish(&scene);
}
