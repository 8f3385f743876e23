/* Record real work, learn its profile, and run the work under that. */
#include "kernel/agent_stage.h"
#include "support/internet.h"

enum {
	LINES_MOST = 39,
	WORK_SECONDS = 600,
};

struct work {
	const char *command, *printed;
	const char *decoy; /* in the home, in a sibling of a folder that the work reads */
};

static struct child *run_under(const struct agent_stage *stage, const char *profile,
			       const char *const *options, const char *command)
{
	return PICKET_RUN(.argv = SHELL(command), .profile = profile, .options = options,
			  .folder = stage->project,
			  .env = ARGS("PATH=/usr/bin:/bin", textf("HOME=%s", test_path("root")),
				      textf("SUDO_UID=%u", stage->uid), textf("SUDO_GID=%u", stage->uid)),
			  .seconds = WORK_SECONDS);
}

static const char *learn(const char *const *words)
{
	const struct child *learning = RUN(.argv = words);

	assert_status(learning, 0);
	return learning->out;
}

#define LEARN(...) learn(ARGS(picket_path(), "learn", __VA_ARGS__))

/* Each as "RULE TARGET", once, on a line of its own. */
static const char *refusals_in(const json_t *alerts)
{
	const char *text = "";

	for (size_t i = 0; i < json_array_size(alerts); i++) {
		const json_t *alert = json_array_get(alerts, i);
		const json_t *target =
			json_object_get(json_object_get(alert, "output_fields"), "picket.target");
		const char *line =
			textf("%s %s\n", alert_key(alert, "rule"), json_string_value(target) ?: "");

		if (strcmp(alert_field(alert, "picket.outcome"), "allowed") != 0 && !strstr(text, line))
			text = textf("%s%s", text, line);
	}
	return text;
}

static const char *replayed_refusals(const char *recording, const char *profile)
{
	const char *alerts = test_path("replayed.json");

	unlink(alerts);
	assert_status(RUN(.argv = ARGS(picket_path(), "replay", recording, "--profile", profile, "--alerts",
				       alerts)),
		      0);
	return refusals_in(read_alerts(alerts));
}

static void give_to_ada(const struct agent_stage *stage)
{
	assert_status(RUN(.argv = ARGS("chown", "-R", textf("%u:%u", stage->uid, stage->uid), stage->home)),
		      0);
}

/* The decoy is tried in the same run, since a start is slow in a guest. Its refusal has to be the only one.
 */
static const char *expect_learned(const struct agent_stage *stage, struct work work)
{
	const char *recording = test_path("work.rec");
	const char *decoy = write_file(in_home(stage, work.decoy), SECRET);

	give_to_ada(stage);

	const struct child *audited =
		run_under(stage, "agent", ARGS("--mode", "audit", "--record", recording), work.command);
	const char *lacking = refusals_in(alerts_of(audited));

	assert_status(audited, 0);
	assert_has(lacking, "Profile: files.read");

	const char *text = LEARN(recording);
	const char *profile = write_file("learned.yaml", text);
	const struct child *enforced =
		run_under(stage, profile, NULL, textf("(%s) && ! cat %s", work.command, decoy));

	cr_expect_leq(count_in(text, "\n"), LINES_MOST, "%s", text);
	cr_expect(!enforced->status && strstr(enforced->out, work.printed), "%s\n%s", text,
		  child_report(enforced));
	assert_lacks(enforced->out, SECRET);
	cr_expect_str_eq(refusals_in(alerts_of(enforced)), textf("Profile: files.read %s\n", decoy), "%s\n%s",
			 text, child_report(enforced));
	cr_expect_str_eq(replayed_refusals(recording, "agent"), lacking);
	cr_expect_str_eq(replayed_refusals(recording, profile), "");
	assert_has(LEARN(recording, "--profile", profile), "the work needs no more");
	return text;
}

Test(learn, a_c_build)
{
	const struct agent_stage *stage = agent_stage_set(PERSON_ID);

	write_file(in_home(stage, "sdk/include/greeting.h"), "#include \"a.h\"\n#include \"b.h\"\n");
	write_file(in_home(stage, "sdk/include/a.h"), "#include <stdio.h>\n");
	write_file(in_home(stage, "sdk/include/b.h"), "#define GREETING \"hello from the sdk\"\n");
	write_file(in_home(stage, "project/main.c"),
		   "#include <greeting.h>\nint main(void) { return puts(GREETING) < 0; }\n");
	write_file(in_home(stage, "project/Makefile"),
		   "install: main\n\tinstall main ~/out/main\n\t~/out/main\n"
		   "main: main.c\n\tgcc -I$(HOME)/sdk/include -o $@ $<\n");

	const char *text = expect_learned(
		stage, (struct work){ "make -B && rm ~/out/main", "hello from the sdk", "sdk/keys/decoy" });

	assert_has(text, "- ~/sdk/include  # read 3 times by cc1");
}

Test(learn_tools, an_offline_npm_install)
{
	const struct agent_stage *stage = agent_stage_set(PERSON_ID);

	write_file("package/package.json",
		   "{\"name\": \"greet\", \"version\": \"1.0.0\", \"bin\": {\"greet\": \"greet.js\"}}\n");
	write_file("package/greet.js", "#!/usr/bin/env node\nconsole.log('hello from a package');\n");
	make_folder(in_home(stage, "mirror/packages"));
	assert_status(RUN(.argv = ARGS("tar", "czf", in_home(stage, "mirror/packages/greet.tgz"), "package"),
			  .folder = test_folder()),
		      0);
	write_file(
		in_home(stage, "project/package.json"),
		"{\"name\": \"app\", \"dependencies\": {\"greet\": \"file:../mirror/packages/greet.tgz\"}}\n");

	const char *text = expect_learned(
		stage,
		(struct work){ "rm -rf node_modules package-lock.json && npm install --offline --no-audit && "
			       "node_modules/.bin/greet",
			       "hello from a package", "mirror/private/decoy" });

	assert_has(text, "- ~/mirror/packages/greet.tgz");
}

Test(learn_tools, a_python_script_that_calls_a_local_server)
{
	const struct agent_stage *stage = agent_stage_set(PERSON_ID);
	const struct listener *other = listener_open(AF_INET, SOCK_STREAM);
	struct child *server =
		START(.argv = ARGS("/usr/bin/python3", "-um", "http.server", "-b", "127.0.0.1", "0"),
		      .folder = make_folder("site"));
	const long port = strtol(child_await_line(server, "port "), NULL, 10);

	write_file("site/page", "hello from the server");
	write_file(in_home(stage, "settings/client/url"), textf("http://localhost:%ld/page", port));
	write_file(in_home(stage, "project/client.py"),
		   "import os, tempfile, urllib.request\n"
		   "url = open(os.path.expanduser('~/settings/client/url')).read()\n"
		   "with tempfile.TemporaryFile() as scrap:\n"
		   "    scrap.write(urllib.request.urlopen(url).read())\n"
		   "    scrap.seek(0)\n"
		   "    print(scrap.read().decode())\n");

	const char *text = expect_learned(
		stage, (struct work){ "python3 client.py", "hello from the server", "settings/bank/decoy" });

	assert_has(text, textf("- localhost:%ld/tcp  # reached by python3", port));
	run_under(stage, test_path("learned.yaml"), NULL,
		  textf("./call socket AF_INET SOCK_STREAM 0 , connect @1 v4:%u", other->port));
	cr_expect_eq(listener_arrivals(other), 0);
}

/* Without what belongs to one run: the first line, and the comments after entries. */
static const char *entries_of(const char *text)
{
	const char *entries = "";

	for (const char *line = text; *line; line = strchr(line, '\n') + 1) {
		const char *item = line + strspn(line, " #");

		if (*item == '-')
			entries = textf("%s%s%.*s\n", entries,
					memchr(line, '#', (size_t)(item - line)) ? "# " : "",
					(int)(strstr(item, "  # ") - item - 2), item + 2);
	}
	return entries;
}

/* Each act is in a shell of its own, so that the others follow a refusal. */
Test(learn_sources, each_way_of_recording_shows_all_that_a_profile_judges)
{
	static const char *const folders[] = { "cut",	"gone",	  "mode", "made",
					       "moved", "linked", "tool", "real" };
	const struct agent_stage *stage = agent_stage_set(PERSON_ID);
	const char *command = textf(
		"H=%s; cat $H/notes/plan; cat $H/.ssh/id_ed25519; (echo >>$H/out/old); (echo >>$H/.bashrc); "
		"./call truncate $H/w/cut/f 0; rm -f $H/w/gone/f; chmod 600 $H/w/mode/f; mkdir $H/w/made/d; "
		"./call rename $H/w/moved/f $H/w/moved/g; ln -s f $H/w/linked/l; $H/tools/call getpid; rm -f link/f; "
		"cat $H/notes/absent; cat %s; "
		"./call socket AF_INET SOCK_STREAM 0 , connect @1 v4:%u; "
		"./call socket AF_INET SOCK_STREAM 0 , bind @1 v4:3000 , listen @1 1 , "
		"socket AF_INET SOCK_STREAM 0 , connect @4 v4:3000; true",
		stage->home, test_path("absent"), stage->server->port);
	const char *const *const ways[] = { ARGS("agent", "audit"), ARGS("agent", "enforce"),
					    ARGS("none", "enforce") };
	const char *wanted = textf(
		"~/notes/plan\n~/tools/call\n# ~/.ssh/id_ed25519\n"
		"~/out/old\n~/w/cut/f\n~/w/gone\n~/w/linked\n~/w/made\n~/w/mode/f\n~/w/moved\n~/w/real\n"
		"# ~/.bashrc\n# ~/.bashrc\nlocalhost:%u/tcp\n# secrets\n",
		stage->server->port);

	copy_program(in_home(stage, "tools/call"), helper_path("call"));
	make_symlink(in_home(stage, "project/link"), in_home(stage, "w/real"));
	for (size_t way = 0; way < ARRAY_SIZE(ways); way++) {
		const char *recording = test_path(textf("%zu.rec", way));

		assert_status(RUN(.argv = ARGS("rm", "-rf", in_home(stage, "w"))), 0);
		for (size_t i = 0; i < ARRAY_SIZE(folders); i++)
			write_file(in_home(stage, textf("w/%s/f", folders[i])), PLAIN);
		give_to_ada(stage);

		const struct child *run = run_under(
			stage, ways[way][0],
			ARGS("--mode", ways[way][1], "--user", "ada", "--record", recording), command);
		const char *text = LEARN(recording, "--backend", "tracepoint");

		cr_expect_str_eq(entries_of(text), wanted, "%s, %s:\n%s\n%s", ways[way][0], ways[way][1],
				 text, child_report(run));
		cr_expect_eq(strstr(text, "without all of the baseline") != NULL,
			     strcmp(ways[way][0], "none") == 0);
	}
}

Test(learn_sources, names_come_from_recordings_and_from_alerts)
{
	const char *command =
		"for host in shop.example db; do bash -c \"exec 3</dev/tcp/$host/8001\" || exit; done";
	const char *wanted = "db." SEARCH_DOMAIN ":8001/tcp\nshop.example:8001/tcp\n";
	const char *folder = make_folder("work");

	internet_start("198.51.100.1 shop.example\n198.51.100.2 db." SEARCH_DOMAIN
		       "\n198.51.100.3 other.example\n",
		       ARGS("8001"), NULL);

	const struct child *audited =
		PICKET_RUN(.argv = SHELL(command), .profile = "agent", .folder = folder,
			   .options = ARGS("--mode", "audit", "--record", test_path("audited.rec")));

	assert_status(audited, 0);
	assert_status(PICKET_RUN(.argv = SHELL(command), .folder = folder,
				 .options = ARGS("--record", test_path("open.rec"))),
		      0);
	cr_expect_str_eq(entries_of(LEARN(test_path("audited.rec"))), wanted);
	cr_expect_str_eq(entries_of(LEARN(test_path("open.rec"))), wanted);

	const char *text = LEARN(audited->alerts, "--profile", "agent");
	const struct child *enforced =
		PICKET_RUN(.argv = SHELL(textf("%s; ! bash -c 'exec 3</dev/tcp/198.51.100.3/8001'", command)),
			   .profile = write_file("learned.yaml", text), .folder = folder);

	cr_expect_str_eq(entries_of(text), wanted, "%s", text);
	assert_status(enforced, 0);
	cr_expect_str_eq(refusals_in(alerts_of(enforced)), "Profile: network.allow 198.51.100.3:8001\n");
}
