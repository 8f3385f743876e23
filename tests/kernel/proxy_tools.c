/* Real clients through tinyproxy, to a server with a private authority. */
#include "support/certificates.h"
#include "support/company_proxy.h"
#include "support/namespaces.h"
#include "support/shell.h"

#define LISTED "listed.example"
#define OTHER "other.example"
#define PASSWORD "pass-9f3c1"
#define CODED_PASSWORD "bWU6cGFzcy05ZjNjMQ"

struct scene {
	struct company_proxy *proxy;
	const char *authority;
};

static struct scene scene_set(void)
{
	cover_file("/etc/hosts", "127.0.0.1 localhost " LISTED " " OTHER "\n");

	const struct certificate authority = make_authority("authority");
	const struct certificate server = make_certificate(authority, "server", "DNS:" LISTED ",DNS:" OTHER);
	struct company_proxy *proxy = company_proxy_start("me:" PASSWORD);

	child_await_line(START(.argv = ARGS("tests/kernel/scripts/origin", make_folder("served"), LISTED,
					    server.cert, server.key)),
			 "serving");
	return (struct scene){ proxy, authority.cert };
}

static struct child *run(const struct scene *scene, const char *const *options, const char *script)
{
	const char *profile = write_file("profile.yaml", "extends: agent\n"
							 "network: {proxy: environment, allow: ['" LISTED
							 ":443', '" LISTED ":80']}\n");

	return PICKET_RUN(.argv = SHELL(script), .profile = profile, .options = options,
			  .folder = make_folder("work"),
			  .env = ARGS(textf("HTTPS_PROXY=%s", scene->proxy->url),
				      "PATH=/usr/local/bin:/usr/bin:/bin",
				      textf("HOME=%s", make_folder("home")),
				      textf("CURL_CA_BUNDLE=%s", scene->authority),
				      textf("GIT_SSL_CAINFO=%s", scene->authority),
				      textf("NODE_EXTRA_CA_CERTS=%s", scene->authority),
				      textf("REQUESTS_CA_BUNDLE=%s", scene->authority)));
}

/* The script uses $host, and prints `got` if it has worked. */
static void assert_only_listed(const char *script, const char *got)
{
	const struct scene scene = scene_set();
	const struct child *both = run(
		&scene, NULL,
		textf("try() { host=$1; mkdir $TMPDIR/$1; cd $TMPDIR/$1; %s; }; try " LISTED "; try " OTHER,
		      script));
	const json_t *alerts = alerts_of(both);

	cr_assert_eq(count_in(both->out, got), 1, "%s", child_report(both));
	cr_assert_gt(company_proxy_requests(scene.proxy, "CONNECT " LISTED ":443"), 0);
	cr_assert_eq(company_proxy_requests(scene.proxy, OTHER), 0);
	cr_assert_gt(json_array_size(alerts), 0);
	for (size_t i = 0; i < json_array_size(alerts); i++)
		assert_field(json_array_get(alerts, i), "picket.hint", "--allow-net " OTHER ":443");
}

Test(proxy_tools, git_clones_from_the_listed_host_only)
{
	assert_only_listed("git clone -q https://$host/project.git && cat project/file", "from git");
}

Test(proxy_tools, npm_installs_from_the_listed_host_only)
{
	assert_only_listed(
		"echo {} >package.json; npm install --globalconfig=/dev/null --no-audit --fetch-retries=0 "
		"--registry=https://$host tiny && cat node_modules/tiny/index.js",
		"from npm");
}

Test(proxy_tools, pip_installs_from_the_listed_host_only)
{
	assert_only_listed("/usr/bin/python3 -m pip install -q --retries 0 --target . "
			   "--index-url https://$host/simple tiny && cat tiny.py",
			   "from pip");
}

Test(proxy_tools, curl_reaches_the_listed_host_and_never_sees_the_password)
{
	const struct scene scene = scene_set();
	const char *recording = test_path("run.rec");
	const struct child *curl = run(
		&scene, ARGS("--record", recording),
		textf("for url in https://" LISTED " http://" LISTED " https://" OTHER " http://" OTHER
		      "; do\n"
		      "  curl -sv $url/page\n"
		      "done\n"
		      "head -c 3000000 /dev/urandom >$TMPDIR/big; sum=$(sha256sum <$TMPDIR/big | cut -c -64)\n"
		      "for url in https://" LISTED " http://" LISTED "; do\n"
		      "  [ $(curl -s -H Expect: --data-binary @$TMPDIR/big $url) = $sum ] && echo whole\n"
		      "done\n"
		      "curl -s -x http://127.0.0.1:%u https://" OTHER " || echo shut\n"
		      "env",
		      scene.proxy->port));
	const json_t *alerts = alerts_of(curl);

	cr_assert_eq(count_in(curl->out, "the page"), 2, "%s", child_report(curl));
	cr_assert_eq(count_in(curl->out, "whole"), 2, "%s", child_report(curl));
	assert_has(curl->out, "shut\n");
	assert_has(curl->out,
		   "picket: the profile refuses " OTHER ":80; to allow it: --allow-net " OTHER ":80\n");
	assert_has(curl->err,
		   "403 picket: the profile refuses " OTHER ":443; to allow it: --allow-net " OTHER ":443");
	assert_has(curl->err, "receipt: through the proxy: " LISTED ":443 (2), " LISTED ":80 (2)\n");
	assert_has(curl->err, "refused 3 acts: 3 by \"Profile: network.allow\"");
	cr_assert_eq(company_proxy_requests(scene.proxy, LISTED), 4);
	cr_assert_eq(company_proxy_requests(scene.proxy, OTHER), 0);
	cr_assert_eq(json_array_size(alerts), 3, "%s", json_dumps(alerts, 0));
	assert_field(json_array_get(alerts, 0), "picket.target", OTHER ":443");
	assert_field(json_array_get(alerts, 2), "picket.target", textf("127.0.0.1:%u", scene.proxy->port));

	const struct child *report = RUN(.argv = ARGS(picket_path(), "report", recording));
	const struct child *replay = RUN(.argv = ARGS(picket_path(), "replay", recording));
	const struct child *learnt = RUN(.argv = ARGS(picket_path(), "learn", recording));
	const char *said = JOIN(curl->out, curl->err, read_file(curl->alerts), report->out, learnt->out);

	assert_lacks(said, PASSWORD);
	assert_lacks(said, CODED_PASSWORD);
	assert_has(report->out, LISTED ":443");
	assert_has(JOIN(replay->out, replay->err), "refuses TCP to " OTHER ":443, through the proxy");
	assert_has(learnt->out, OTHER ":443");
	assert_has(learnt->out, LISTED ":80");
	assert_lacks(learnt->out, " private");
	cr_assert_eq(count_in(learnt->out, "localhost:"), 1, "only the proxy itself: %s", learnt->out);
	assert_lacks(learnt->out, "[::]");
}
