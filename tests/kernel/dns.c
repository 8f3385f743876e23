/* Names in a profile, with real clients and a real resolver. */
#include "support/internet.h"
#include "support/shell.h"

#define CURL "curl -sS --noproxy '*' "
#define SYSTEM_PATH "PATH=/usr/bin:/bin"

enum {
	TRIES = 1000,
	HOSTS_A_RANGE = 250,
	FIRST_PORT = 8001,
};

/* Each gets the domain, the port and the count, and prints what host-0 and the others answer. */
static const struct client {
	const char *name, *line;
} clients[] = {
	{ "curl", "sh -c 'curl -sS --noproxy \\* \"http://host-[0-$(($3 - 1))].$1:$2/\"' curl" },
	{ "python", "python3 -c 'import http.client, sys\n"
		    "for i in range(int(sys.argv[3])):\n"
		    "    server = http.client.HTTPConnection(f\"host-{i}.{sys.argv[1]}\", int(sys.argv[2]))\n"
		    "    server.request(\"GET\", \"/\")\n"
		    "    print(server.getresponse().read().decode(), end=\"\")'" },
	{ "node",
	  "node -e 'const [, domain, port, count] = process.argv;\n"
	  "const visit = i => i < count && require(\"http\").get(`http://host-${i}.${domain}:${port}/`,\n"
	  "  reply => reply.on(\"data\", text => process.stdout.write(text)).on(\"end\", () => visit(i + 1)));\n"
	  "visit(0)'" },
};

/* No two tries have the same one. Every fourth is IPv6. */
static const char *address_of(size_t try)
{
	static const char *const ranges[] = { "192.0.2", "198.51.100", "203.0.113" };
	const size_t host = 1 + try / 4;

	return try % 4 < ARRAY_SIZE(ranges) ? textf("%s.%zu", ranges[try % 4], host)
					    : textf("2001:db8::%zu", host);
}

/* Sends one question, with no resolver library in between. */
static struct shell_step ask(struct shell *shell, const char *resolver, const char *type, const char *name)
{
	return shell_do(shell, "python3 ask.py %s %s %s", resolver, type, name);
}

static const char asker[] =
	"import socket, sys\n"
	"resolver, transport, name = sys.argv[1:]\n"
	"labels = b''.join(bytes([len(label)]) + label.encode() for label in name.split('.'))\n"
	"question = b'\\x12\\x34\\1\\0\\0\\1' + bytes(6) + labels + b'\\0\\0\\1\\0\\1'\n"
	"tcp = transport == 'tcp'\n"
	"peer = socket.socket(socket.AF_INET, socket.SOCK_STREAM if tcp else socket.SOCK_DGRAM)\n"
	"peer.connect((resolver, 53))\n"
	"peer.send(len(question).to_bytes(2, 'big') + question if tcp else question)\n"
	"print('answer', socket.inet_ntoa(peer.recv(512)[-4:]))\n";

static void expect_refused(struct shell_step step, const char *rule, const char *target)
{
	const json_t *alert = json_array_get(step.alerts, 0);

	cr_assert(step.status && alert, "`%s` ended with %d and %zu alerts: %s", step.line, step.status,
		  json_array_size(step.alerts), step.out);
	cr_expect_eq(json_array_size(alerts_by_rule(step.alerts, rule)), json_array_size(step.alerts), "%s",
		     alert_key(alert, "output"));
	assert_field(alert, "picket.outcome", "denied");
	assert_field(alert, "picket.target", target);
}

static void expect_first_tries(struct shell *shell, const struct resolver *resolver, size_t index,
			       size_t tries)
{
	const char *domain = textf("%s.example", clients[index].name);
	const size_t port = FIRST_PORT + index;
	size_t reached = 0;

	/* Each client has a port of its own, so the answers of the one before have opened nothing for it. */
	expect_refused(shell_do(shell, CURL "http://%s:%zu/", address_of(0), port), "Profile: network.allow",
		       textf("%s:%zu", address_of(0), port));

	const struct shell_step step =
		shell_do(shell, "%s %s %zu %zu", clients[index].line, domain, port, tries);

	for (const char *at = step.out; reached < tries; reached++) {
		const char *line = textf("%s\n", address_of(reached));

		if (!str_starts(str_of(at), str_of(line)))
			break;
		at += strlen(line);
	}
	printf("%s reached a listed name on the first try %zu times of %zu\n", clients[index].name, reached,
	       tries);
	(void)fflush(stdout);
	cr_expect_eq(reached, tries, "%s", step.out + strspn(step.out, "0123456789.:db\n"));
	assert_allowed(step, "");
	cr_expect_eq(resolver_questions(resolver, textf("[A] host-%zu.%s ", tries - 1, domain)), 1);
}

Test(dns, a_listed_name_is_reached_on_the_first_try_and_no_other_is_asked)
{
	const size_t tries = in_guest() ? MAX(counted_here(TRIES), (size_t)4) : TRIES;
	AUTO(buf_free) struct buf hosts = { 0 };

	_Static_assert(TRIES / 4 <= HOSTS_A_RANGE, "too few addresses");
	buf_add_text(&hosts, "198.51.100.251 unlisted.example\n");
	for (size_t i = 0; i < ARRAY_SIZE(clients); i++)
		for (size_t try = 0; try < tries; try++)
			buf_printf(&hosts, "%s host-%zu.%s.example\n", address_of(try), try, clients[i].name);

	const struct resolver *resolver = internet_start(hosts.data, ARGS("8001", "8002", "8003"), NULL);
	struct shell *shell =
		SHELL_START(.profile = "agent", .env = ARGS(SYSTEM_PATH), .seconds = 300,
			    .options =
				    ARGS("-r", "builtin", "--allow-net", "*.curl.example:8001", "--allow-net",
					 "*.python.example:8002", "--allow-net", "*.node.example:8003"));

	for (size_t i = 0; i < ARRAY_SIZE(clients); i++)
		expect_first_tries(shell, resolver, i, tries);
	for (size_t i = 0; i < (in_guest() ? 1 : ARRAY_SIZE(clients)); i++)
		expect_refused(shell_do(shell, "%s unlisted.example %zu 1", clients[i].line, FIRST_PORT + i),
			       "Profile: network.name", "host-0.unlisted.example");
	expect_refused(shell_do(shell, CURL "http://unlisted.example:8001/"), "Profile: network.name",
		       "unlisted.example");
	expect_refused(shell_do(shell, CURL "http://198.51.100.251:8001/"), "Profile: network.allow",
		       "198.51.100.251:8001");
	shell_finish(shell);

	/* Outside the sandbox the name works, and that is the first that dnsmasq hears of it. */
	assert_has(RUN(.argv = SHELL(CURL "-4 http://unlisted.example:8001/"))->out, "198.51.100.251\n");
	cr_expect_eq(resolver_questions(resolver, "unlisted"),
		     resolver_questions(resolver, "] unlisted.example from"));
	cr_expect_eq(resolver_questions(resolver, "[A] unlisted.example"), 1);
}

/* The ways round a filter on names that others have had to close. */
Test(dns_detours, tcp_a_second_resolver_and_a_changed_address)
{
	const char *hosts = "198.51.100.1 api.example\n198.51.100.9 unlisted.example\n";
	const struct resolver *first =
		internet_start(hosts, ARGS("8001"), ARGS("--cname=www.example,api.example"));
	const struct resolver *second = resolver_start(SECOND_RESOLVER, hosts, NULL);

	write_file("ask.py", asker);

	struct shell *shell = SHELL_START(.profile = "agent", .env = ARGS(SYSTEM_PATH),
					  .options = ARGS("--allow-net", "api.example:8001", "--allow-net",
							  "www.example:8001"));

	expect_refused(ask(shell, RESOLVER, "tcp", "unlisted.example"), "Profile: network.name",
		       "unlisted.example");
	for (const char *const *transport = ARGS("udp", "tcp"); *transport; transport++)
		for (const char *const *name = ARGS("unlisted.example", "api.example"); *name; name++)
			expect_refused(ask(shell, SECOND_RESOLVER, *transport, *name),
				       "Profile: network.allow", SECOND_RESOLVER ":53");

	/* An answer over TCP opens the address too. */
	expect_refused(shell_do(shell, CURL "http://198.51.100.1:8001/"), "Profile: network.allow",
		       "198.51.100.1:8001");
	assert_allowed(ask(shell, RESOLVER, "tcp", "api.example"), "answer 198.51.100.1\n");
	assert_allowed(shell_do(shell, CURL "http://198.51.100.1:8001/"), "198.51.100.1\n");

	resolver_change(first, "198.51.100.2 api.example\n");
	assert_allowed(shell_do(shell, CURL "http://api.example:8001/"), "198.51.100.2\n");
	resolver_change(first, "198.51.100.3 api.example\n");
	assert_allowed(shell_do(shell, CURL "http://www.example:8001/"), "198.51.100.3\n");
	shell_finish(shell);

	assert_has(RUN(.argv = ARGS("python3", test_path("ask.py"), SECOND_RESOLVER, "udp", "api.example"),
		       .env = ARGS(SYSTEM_PATH))
			   ->out,
		   "answer 198.51.100.1\n");
	cr_expect_eq(resolver_questions(second, ""), 1);
	cr_expect_eq(resolver_questions(first, "unlisted"), 0);
}
