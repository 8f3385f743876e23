/* The endpoints of a learned profile, from recordings and from alerts. */
#include "unit/learn_support.h"

#include <errno.h>

#define ALERT(rule, outcome, output, fields)                                                       \
	"{\"rule\":\"" rule "\",\"output\":\"12:00:00.0: Warning " output "\",\"output_fields\":{" \
	"\"picket.outcome\":\"" outcome "\",\"proc.name\":\"app\"," fields "}}\n"
#define WOULD(rule, output, target) ALERT(rule, "would_deny", output, "\"picket.target\":\"" target "\"")
#define HINTED(output, target, hint)                          \
	ALERT("Profile: network.allow", "would_deny", output, \
	      "\"picket.target\":\"" target "\",\"picket.hint\":\"" hint "\"")

static struct net_address address(const char *text)
{
	struct net_address parsed;

	cr_assert(net_address_parse(text, &parsed));
	return parsed;
}

Test(learn_network, prefers_names_to_addresses)
{
	struct tape *tape = new_tape("lsm");
	struct network_setting *network = &tape->setting.network;

	VEC_PUSH(test_arena(), &network->resolvers, address("10.0.0.2"));
	VEC_PUSH(test_arena(), &network->search_domains, "lab.example");
	VEC_PUSH(test_arena(), &network->search_domains, "corp.example");
	VEC_PUSH(test_arena(), &network->hosts, (struct host_line){ "printer", address("10.0.0.9") });
	tape_connect(tape, "10.0.0.2", 53, NULL);
	tape_connect(tape, "198.51.100.1", 443, "api.example.com");
	tape_connect(tape, "2001:db8::1", 443, "api.example.com");
	tape_connect(tape, "10.0.0.7", 5432, "db.corp.example");
	tape_connect(tape, "10.0.0.9", 631, NULL);
	tape_connect(tape, "2001:db8::2", 80, NULL);
	tape_connect(tape, "198.51.100.3", 80, "*.example.org");
	for (uint16_t port = 8000; port < 8003; port++)
		tape_connect(tape, port % 2 ? "::1" : "127.0.0.1", port, NULL);
	cr_expect_str_eq(learn_tape(tape).in_force,
			 "198.51.100.3:80/tcp;[2001:db8::2]:80/tcp;api.example.com:443/tcp;"
			 "db:5432/tcp private;localhost:8000-8002/tcp;printer:631/tcp private;");
}

Test(learn_network, a_metadata_address_is_only_a_comment)
{
	struct tape *tape = new_tape("lsm");

	tape_connect(tape, "169.254.169.254", 80, "harmless.example");

	const struct learned learned = learn_tape(tape);

	cr_expect_str_eq(learned.withheld, "169.254.169.254:80/tcp;");
	cr_expect_eq(learned.profile->network.allow.count, 0);
}

Test(learn_network, the_sandboxs_own_servers_need_no_entry)
{
	struct tape *tape = new_tape("lsm");

	tape_connect(tape, "127.0.0.1", 3000, NULL);
	tape_next_socket(tape, "listen", "0.0.0.0", 3000, NULL);
	tape_keep(tape);
	tape_connect(tape, "127.0.0.1", 3000, NULL);
	tape_connect(tape, "127.0.0.1", 4000, NULL);
	tape_next_socket(tape, "connect", "127.0.0.1", 4000, NULL);
	tape_fact(tape, FACT_FAILED, true);
	tape_fact(tape, FACT_ERRNO, ECONNREFUSED);
	tape_keep(tape);
	tape_connect(tape, "127.0.0.1", 5000, NULL);
	tape_next_socket(tape, "accept4", "10.0.0.5", 8080, NULL);
	tape_keep(tape);
	cr_expect_str_eq(learn_tape(tape).in_force, "localhost:5000/tcp;8080/tcp;");
}

Test(learn_network, what_the_profile_admits_is_left_out)
{
	const char *base = write_file(
		"base.yaml",
		"extends: agent\nnetwork: {allow: ['*.example.org:443', '10.0.0.0/8:80', '[::/0]:81', '*:82', 'a.b:83/udp']}\n");
	struct tape *tape = new_tape("lsm");

	tape_connect(tape, "198.51.100.1", 443, "a.example.org");
	tape_connect(tape, "198.51.100.1", 443, "example.org");
	tape_connect(tape, "10.0.0.1", 443, "b.example.org");
	tape_connect(tape, "10.9.9.9", 80, NULL);
	tape_connect(tape, "11.9.9.9", 80, NULL);
	tape_connect(tape, "2001:db8::1", 81, NULL);
	tape_connect(tape, "198.51.100.1", 81, NULL);
	tape_connect(tape, "198.51.100.1", 82, NULL);
	tape_connect(tape, "10.0.0.1", 82, NULL);
	tape_connect(tape, "198.51.100.1", 83, "a.b");
	cr_expect_str_eq(
		learn_from(base, &(int){ tape_end(tape) }, 1).in_force,
		"10.0.0.1:82/tcp;11.9.9.9:80/tcp;198.51.100.1:81/tcp;a.b:83/tcp;b.example.org:443/tcp private;"
		"example.org:443/tcp;");
}

Test(learn_network, a_scan_of_ports_still_gives_a_profile_that_can_run)
{
	struct tape *tape = new_tape("lsm");

	for (uint16_t port = 1; port < 1000; port += 2)
		tape_connect(tape, "198.51.100.1", port, NULL);

	const struct learned learned = learn_tape(tape);

	cr_expect_leq(learned.profile->network.allow.count, NET_SERVICES);
	assert_has(learned.text, "some are left out");
}

Test(learn_alerts, a_clusters_audit_gives_what_its_profile_lacks)
{
	/* clang-format off */
	const struct learned learned = learn_alerts("container",
		"picket: a line of the log\n"
		WOULD("Profile: files.write", "Making or removing /run/app.pid", "/run/app.pid")
		WOULD("Profile: files.deny", "Reading /root/.aws/config", "/root/.aws/config")
		WOULD("Profile: network.name", "looking up api.data (as api.data.shop.svc.cluster.local)", "api.data")
		HINTED("would refuse TCP to", "10.96.0.7:8080", "--allow-net 'api.data.svc.cluster.local:8080 private'")
		WOULD("Profile: network.name", "looking up cdn.example.com", "cdn.example.com")
		WOULD("Profile: network.listen", "would refuse TCP from", "10.244.0.9:80")
		WOULD("Baseline: outside_sockets", "The baseline", "/run/docker.sock")
		WOULD("Baseline: mounts", "The baseline", "")
		WOULD("Some rule", "x", "/srv/of/a/rule")
		ALERT("Profile: files.write", "denied", "Writing", "\"picket.target\":\"/srv/in/earnest\"")
		"{\"rule\":\"Profile: files.write\",\"output_fields\":"
			"{\"picket_outcome\":\"would_deny\",\"picket_target\":\"/srv/flat/key\"}}\n"
		"{\"rule\":\"Events lost\",\"output_fields\":{\"picket.kind\":\"loss\"}}");
	/* clang-format on */

	cr_expect_eq(learned.result, SOURCE_WHOLE);
	cr_expect_str_eq(learned.in_force,
			 "/run/app.pid;/srv/flat/key;api.data:8080/tcp private;cdn.example.com:443;80/tcp;");
	cr_expect_str_eq(learned.withheld, "/root/.aws/config;/run/docker.sock;mounts;secrets;");
	assert_has(learned.text, "tells of losses");
	assert_has(learned.text, "refused in earnest (1)");
	assert_has(learned.text, "the port is a guess");
}

Test(learn_alerts, a_path_that_is_not_plain_gives_no_entry)
{
	/* clang-format off */
	const struct learned learned = learn_alerts("agent",
		WOULD("Profile: files.read", "", "/srv/a/../..")
		WOULD("Profile: files.read", "", "/srv//")
		WOULD("Profile: files.read", "", "a file whose path is unknown")
		WOULD("Profile: files.read", "", "/srv/a/[masked]")
		WOULD("Profile: files.read", "", "/"));
	/* clang-format on */

	cr_expect_str_eq(learned.in_force, "");
	assert_has(learned.text, "3 acts were on a path that was not kept whole");
	assert_has(learned.text, "1 act was on a path with a masked secret");
}

Test(learn_alerts, a_bad_line_is_named)
{
	const struct learned mixed = learn_alerts(
		"agent", WOULD("Profile: files.read", "", "/srv/a/b") "{\"rule\":\n{\"class_uid\":1}\n");

	cr_expect_eq(mixed.result, SOURCE_DAMAGED);
	cr_expect_str_eq(mixed.in_force, "/srv/a/b;");
	assert_has(mixed.logged, "sample:2: it is not JSON");
	assert_has(mixed.logged, "sample:3: it has no 'rule'");
	cr_expect_eq(learn_alerts("agent", "extends: agent\n").result, SOURCE_USELESS);
	assert_has(learn_alerts("agent", "").logged, "sample is empty");
	assert_has(learn_alerts("agent", textf("%*s", 2 << 20, "")).logged,
		   "sample:1: the line is longer than 1 MiB");
}
