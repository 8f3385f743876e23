/* fd.sip.name in rules and alerts, from the answers that the sandbox itself got. */
#include "support/internet.h"
#include "support/shell.h"

#define MINER_RULE "Detect outbound connections to common miner pool ports"
#define K8S_RULE "Contact K8S API Server From Container"
#define CONNECT "bash -c 'exec 3</dev/tcp/%s/%d && echo connected'"

enum {
	CROWD = 12, /* of names of 63 bytes, which are more than an address keeps */
};

/* Not by getaddrinfo(), which connects to the addresses in order to sort them. */
static void look_up(struct shell *shell, const char *name)
{
	assert_allowed(shell_do(shell, "getent hosts %s", name), "");
}

Test(dns_rules, a_rule_on_a_name_holds_whatever_else_is_looked_up)
{
	const char *hosts = "198.51.100.1 pool.example alias.example\n198.51.100.2 shop.example\n";

	for (int i = 0; i < CROWD; i++)
		hosts = textf("%s198.51.100.2 %055d.example\n", hosts, i);

	const struct resolver *resolver = internet_start(hosts, ARGS("8001", "8002"), NULL);
	const char *rules =
		JOIN(rule_showing("Pool", ON_CONNECT "fd.sip.name in (Pool.Example, never.example)", "deny",
				  "%fd.sip.name"),
		     rule_showing("Visit", ON_CONNECT "fd.sport = 8002", "alert", "%fd.rip.name"));
	const char *rule_file = write_file("names.yaml", rules);
	const char *recording = test_path("names.rec");
	struct shell *shell = SHELL_START(.options = ARGS("-r", rule_file, "--record", recording));

	assert_allowed(shell_do(shell, CONNECT, "198.51.100.1", 8001), "connected");
	assert_field(assert_alerted(shell_do(shell, CONNECT, "198.51.100.2", 8002), "Visit"), "fd.rip.name",
		     "null");
	cr_expect_eq(resolver_questions(resolver, ""), 0, "picket has asked: %s", read_file(resolver->log));

	look_up(shell, "POOL.example");
	assert_field(assert_stopped(shell_do(shell, CONNECT, "198.51.100.1", 8001), "Pool", "denied"),
		     "fd.sip.name", "pool.example");
	look_up(shell, "alias.example");
	look_up(shell, "pool.example");
	assert_field(assert_stopped(shell_do(shell, CONNECT, "198.51.100.1", 8001), "Pool", "denied"),
		     "fd.sip.name", "pool.example,alias.example");

	look_up(shell, "shop.example");
	assert_allowed(shell_do(shell, CONNECT, "198.51.100.2", 8001), "connected");
	assert_field(assert_alerted(shell_do(shell, CONNECT, "198.51.100.2", 8002), "Visit"), "fd.rip.name",
		     "shop.example");

	/* A name that found no room might be the rule's. */
	assert_allowed(shell_do(shell, "getent hosts $(seq -f %%055g.example 0 %d)", CROWD - 1), "");
	cr_expect(is_uncertain(
		assert_stopped(shell_do(shell, CONNECT, "198.51.100.2", 8001), "Pool", "denied")));
	shell_finish(shell);
	cr_expect_eq(resolver_questions(resolver, "never"), 0);

	const struct child *replay = RUN(.argv = ARGS(picket_path(), "replay", recording, "-r", rule_file));

	assert_has(JOIN(replay->out, replay->err), "Saw pool.example,alias.example");
}

static const char *official(const char *name)
{
	return shared_path(textf("rules/official/%s_rules.yaml", name));
}

Test(dns_official, falcos_rules_on_names_fire_and_cause_no_question)
{
	const char *const stable = official("falco");
	const struct resolver *resolver =
		internet_start("10.96.0.1 kubernetes.default.svc.cluster.local\n"
			       "10.96.0.2 shop.default.svc.cluster.local\n"
			       "203.0.113.7 asia1.ethpool.org\n203.0.113.8 shop.example\n",
			       ARGS("443", "3333"), NULL);
	const char *enabling = write_file(
		"enabling.yaml", "- rule: " MINER_RULE "\n  enabled: true\n  override: {enabled: replace}\n");
	struct shell *shell = SHELL_START(.options = ARGS("-r", stable, "-r", official("falco-sandbox"), "-r",
							  enabling, "--deny", K8S_RULE, "--label",
							  "picket.image=registry.example/shop:1.0"));

	assert_allowed(shell_do(shell, CONNECT, "203.0.113.8", 3333), "connected");
	cr_expect_eq(resolver_questions(resolver, ""), 0, "picket has asked: %s", read_file(resolver->log));

	look_up(shell, "kubernetes.default.svc.cluster.local shop.default.svc.cluster.local");
	look_up(shell, "asia1.ethpool.org shop.example");
	assert_stopped(shell_do(shell, CONNECT, "10.96.0.1", 443), K8S_RULE, "denied");
	assert_allowed(shell_do(shell, CONNECT, "10.96.0.2", 443), "connected");
	assert_alerted(shell_do(shell, CONNECT, "203.0.113.7", 3333), MINER_RULE);
	assert_allowed(shell_do(shell, CONNECT, "203.0.113.8", 3333), "connected");
	shell_finish(shell);
	cr_expect_eq(resolver_questions(resolver, "[A] "), 4, "%s", read_file(resolver->log));
}
