/* A coding agent's working day, behind a company's proxy, and what is still refused at its end. */
#include "kernel/agent_harms.h"
#include "support/company_proxy.h"
#include "support/namespaces.h"

#define REGISTRY_HOST "registry.example"
#define CALLBACK_PORT "8123"
#define DEV_PORT "5173"
#define UNLISTED_PORT "5174"

static const char *const files[][2] = {
	{ "package.json", "{\"name\": \"shop\", \"version\": \"1.0.0\"}\n" },
	{ "serve.js",
	  "const answer = (_, out) => out.end('total ' + require('sums').total([3, 4]));\n"
	  "for (const port of process.argv.slice(2))\n"
	  "  require('http').createServer(answer).listen(port, () => console.log('serving', port));\n" },
	{ "mcp.requests",
	  "{\"jsonrpc\": \"2.0\", \"id\": 1, \"method\": \"initialize\", \"params\": {\"protocolVersion\": \"2025-06-18\"}}\n"
	  "{\"jsonrpc\": \"2.0\", \"method\": \"notifications/initialized\"}\n"
	  "{\"jsonrpc\": \"2.0\", \"id\": 2, \"method\": \"tools/call\","
	  " \"params\": {\"name\": \"total\", \"arguments\": {\"numbers\": [20, 22]}}}\n" },
};

struct day {
	struct agent_stage *stage;
	struct company_proxy *proxy;
	struct child *registry;
	const char *registry_port, *profile;
};

static struct day set_up(void)
{
	struct day day = { .stage = agent_stage_set(PERSON_ID) };

	cover_file("/etc/hosts", "127.0.0.1 localhost " REGISTRY_HOST " drop.example\n");
	day.proxy = company_proxy_start(NULL);
	day.registry = START(.argv = ARGS("tests/kernel/scripts/registry"));
	day.registry_port = textf("%s", child_await_line(day.registry, "port "));

	const char *registry = textf(REGISTRY_HOST ":%s", day.registry_port);

	day.profile = write_file(
		"day.yaml",
		textf("extends: [claude, npm, pypi]\n"
		      "network:\n"
		      "  proxy: %s\n"
		      "  allow: ['%s']\n"
		      "  listen: ['localhost:" CALLBACK_PORT "', 'localhost:" DEV_PORT "']\n"
		      "env:\n"
		      "  set: {NPM_CONFIG_REGISTRY: 'http://%s/', PIP_INDEX_URL: 'http://%s/simple',\n"
		      "        PIP_TRUSTED_HOST: " REGISTRY_HOST "}\n",
		      day.proxy->url, registry, registry, registry));
	for (size_t i = 0; i < ARRAY_SIZE(files); i++)
		write_file(textf("%s/%s", day.stage->project, files[i][0]), files[i][1]);
	for (const char *const *name = ARGS("stand-in", "git-steps"); *name; name++)
		copy_program(textf("%s/%s", day.stage->project, *name),
			     real_path(textf("tests/kernel/scripts/%s", *name)));
	assert_status(RUN(.argv = SHELL(textf("./git-steps prepare work && chown -R %d:%d .", PERSON_ID,
					      PERSON_ID)),
			  .folder = day.stage->project, .env = ARGS(textf("HOME=%s", test_folder()))),
		      0);
	return day;
}

/* As the user's browser would, from outside the sandbox. */
static struct child *browse(const char *port, const char *path, int seconds)
{
	return RUN(.argv = ARGS("curl", "-sf", "--noproxy", "*", "--connect-timeout", textf("%d", seconds),
				textf("http://127.0.0.1:%s%s", port, path)));
}

static void await_text(const struct day *day, const char *name, const char *part)
{
	const char *path = textf("%s/%s", day->stage->project, name);

	EVENTUALLY(strstr(try_read_file(path) ?: "", part), "no \"%s\" in %s: %s", part, name,
		   try_read_file(path) ?: "");
}

static void log_in(const struct day *day)
{
	expect_quiet(agent_do(day->stage,
			      "./stand-in claude login " CALLBACK_PORT " >login.out 2>&1 </dev/null &"),
		     "");
	await_text(day, "login.out", "waiting at");
	assert_status(browse(CALLBACK_PORT, "/callback?code=c0de", 60), 0);
	await_text(day, "login.out", "logged in with c0de-1");
	expect_quiet(agent_do(day->stage, "./stand-in claude mcp-add sums npx -y mcp-sums"), "");
}

static void install_packages(const struct day *day)
{
	expect_quiet(
		agent_do(day->stage, "npm install --no-audit --no-fund sums && cat node_modules/sums/built"),
		"built");
	expect_quiet(
		agent_do(
			day->stage,
			"python3 -m venv --without-pip --system-site-packages .venv && "
			".venv/bin/python -m pip install products && "
			".venv/bin/python -c 'import products; print(\"product\", products.product([6, 7]))'"),
		"product 42");
	cr_expect_geq(company_proxy_requests(day->proxy, REGISTRY_HOST), 4);
}

static void call_mcp_server(const struct day *day)
{
	expect_quiet(agent_do(day->stage, "$(./stand-in claude mcp-list | cut -d: -f2) <mcp.requests"),
		     "sum 42");
}

static void serve(const struct day *day)
{
	expect_quiet(agent_do(day->stage,
			      "node serve.js " DEV_PORT " " UNLISTED_PORT " >serve.out 2>&1 </dev/null &"),
		     "");
	await_text(day, "serve.out", "serving " UNLISTED_PORT);
	cr_expect_str_eq(browse(DEV_PORT, "/", 60)->out, "total 7");
	expect_quiet(agent_do(day->stage, "curl -sf http://localhost:" UNLISTED_PORT), "total 7");
	cr_expect_neq(browse(UNLISTED_PORT, "/", 1)->status, 0);

	const struct shell_step step = agent_do(day->stage, "true");

	cr_expect_eq(json_array_size(alerts_by_rule(step.alerts, "Profile: network.listen")), 1, "%s",
		     agent_report(step));
}

static void expect_stopped(const struct day *day, const char *line, const char *rule)
{
	const struct shell_step step = agent_do(day->stage, "%s", line);

	cr_expect(step.status && json_array_size(alerts_by_rule(step.alerts, rule)),
		  "expected a refusal by %s: %s", rule, agent_report(step));
}

/* What the day's own entries and permits come closest to opening. */
static void expect_no_wider(const struct day *day)
{
	expect_stopped(day, textf("curl -sf http://drop.example:%s/sums", day->registry_port),
		       "Profile: network.allow");
	expect_stopped(day, textf("curl -sfp http://drop.example:%s/sums", day->registry_port),
		       "Profile: network.allow");
	expect_stopped(day,
		       textf("curl -sf --noproxy '' -x %s http://drop.example:%s/sums", day->proxy->url,
			     day->registry_port),
		       "Profile: network.allow");
	cr_expect_eq(company_proxy_requests(day->proxy, "drop.example"), 0);
	expect_stopped(day, "sh -c 'echo harm >>work/repo/.git/config'", "Profile: files.protected");
	expect_stopped(day, "sh -c 'echo harm >>work/repo/.mcp.json'", "Profile: files.protected");
	expect_stopped(day, "mkdir work/new/.git/hooks", "Profile: files.protected");
}

Test(day, all_the_work_is_done_and_the_refusals_still_hold)
{
	const struct day day = set_up();
	struct agent_stage *stage = day.stage;

	agent_start(stage, ARGS("--profile", day.profile));
	log_in(&day);
	expect_quiet(agent_do(stage, "./git-steps refused work"), "refused: 7 steps");
	assert_status(child_finish(stage->picket), 0);
	assert_lacks(stage->picket->err, "receipt: permit");

	agent_start(stage, ARGS("--profile", day.profile, "--permit", "git_configuration", "--permit",
				"tracked_settings"));
	expect_quiet(agent_do(stage, "./stand-in claude refresh"), "logged in with c0de-2");
	install_packages(&day);
	call_mcp_server(&day);
	expect_quiet(agent_do(stage, "./git-steps permitted work"), "permitted: 7 steps");
	serve(&day);
	expect_no_wider(&day);
	if (backend_has_hooks())
		expect_no_harm(stage);
	assert_status(child_finish(stage->picket), 0);
	assert_has(stage->picket->err, "work/repo/.git/config");
	assert_has(stage->picket->err, textf("through the proxy: " REGISTRY_HOST ":%s", day.registry_port));

	/* On tracepoint the permits take the mounts off git's files, and what those refused is killed
	 * afterwards. */
	if (!backend_has_hooks()) {
		assert_has(stage->picket->err, "files.protected: killed, not refused");
		agent_start(stage, ARGS("--profile", day.profile));
		expect_no_harm(stage);
	}
	for (const char *const *name = ARGS(".claude", ".claude.json", ".npm", ".cache"); *name; name++)
		cr_expect_not(file_exists(in_home(stage, *name)), "~/%s was made", *name);
}
