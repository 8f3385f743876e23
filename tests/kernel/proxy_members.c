/* A proxy under the daemon: for a member, in a nested run, and beside the operator's rules. */
#include "kernel/members_stage.h"
#include "support/company_proxy.h"
#include "support/namespaces.h"
#include "support/web.h"

#define FETCH \
	"for host in listed other; do curl -so /dev/null -w '%%{http_code} ' http://$host.example:%u; done"

Test(proxy_members, a_member_gets_a_relay_unless_it_would_pass_the_operators_rules)
{
	cover_file("/etc/hosts", "127.0.0.1 localhost listed.example other.example\n");

	const struct company_proxy *proxy = company_proxy_start("me:pass");
	struct web *web = WEB_START();
	const struct test_daemon *daemon =
		members_daemon(rule_on_file("Taint", "taint", "escalate: restricted"));
	const char *variable = textf("HTTPS_PROXY=%s", proxy->url);
	const char *entry = textf("listed.example:%u", web->port);

#define RUN_SCRIPT(script)                                                                               \
	RUN_AS(daemon, ADA, "env", variable, shared_picket(), "run", "--proxy", "environment",           \
	       "--allow-net", entry, "--allow-read", shared_picket(), "--env", "PICKET_STATE_DIR", "--", \
	       "sh", "-c", script)

	const struct child *member =
		RUN_SCRIPT(textf(FETCH "; %s run --proxy http://127.0.0.1:%u -- true; echo $?", web->port,
				 shared_picket(), proxy->port));

	cr_assert_str_eq(member->out, "200 403 125\n", "%s", child_report(member));
	assert_has(member->err, "a nested run cannot have network.proxy");
	assert_has(member->err, textf("receipt: through the proxy: %s (1)", entry));
	cr_assert_eq(web_count(web), 1);
	cr_assert_eq(company_proxy_requests(proxy, "other.example"), 0);

	/* In audit the run has programs of its own, and the daemon's level is in another table. */
	const char *fetch = textf(FETCH, web->port);
	const struct child *audit = RUN_AS(daemon, ADA, "env", variable, shared_picket(), "run", "--proxy",
					   "environment", "--mode", "audit", "--", "sh", "-c",
					   textf("%s; : <%s; %s", fetch, test_path("taint"), fetch));

	if (!in_guest()) /* which has no tcp_diag */
		cr_assert_str_eq(audit->out, "200 200 403 403 ", "%s", child_report(audit));
	put_in_force(daemon, rule_text("No mail", ON_CONNECT "fd.sport = 25", "deny"),
		     members_config(daemon, "", ""));
	assert_refused(RUN_SCRIPT("true"), 125, "the daemon enforces rules on connections");

	const struct child *root = DAEMON_RUN_IN(
		daemon, "users",
		.argv = ARGS("env", variable, picket_path(), "run", "--proxy", "environment", "--", "true"));

	assert_status(root, 0);
	assert_has(root->err, "the daemon's enforced rules on connections do not hold behind the proxy");
}
