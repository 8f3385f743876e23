/* The real Codex CLI under its profile, with a stand-in for the model. Nothing outside can be reached. */
#include "kernel/agent_stage.h"

#include "support/namespaces.h"

#include <sys/mount.h>

#define MADE_UP_KEY "sk-made-up"

static const char edit[] = "apply_patch <<'END'\n"
			   "*** Begin Patch\n"
			   "*** Update File: hello.c\n"
			   "@@\n"
			   "-int main(void) { return puts(\"hello\") < 0; }\n"
			   "+int main(void) { return puts(\"hello from Codex\") < 0; }\n"
			   "*** End Patch\n"
			   "END";

static const char *find_codex(void)
{
	const char *fetched = textf("%s/receivers/codex/node_modules", getenv("PICKET_BUILD") ?: "build");

	if (access(textf("%s/.bin/codex", fetched), X_OK) < 0) {
		cr_assert_null(getenv("PICKET_TEST_CI"), "Codex is not in %s", fetched);
		cr_skip_test("Codex is not installed; 'make test-kernel' fetches it");
	}
	return fetched;
}

static void detach(void *path)
{
	umount2(path, MNT_DETACH);
}

struct desk {
	const char *home, *project;
	const char *packages;
};

/* Her home is empty, and her shell is bash. She may not enter the build folder, so the package is bound
 * elsewhere. */
static struct desk desk_set(void)
{
	const char *fetched = find_codex();
	const struct desk desk = { make_folder("ada"), make_folder("project"), make_folder("node_modules") };

	cover_file("/etc/passwd", textf("root:x:0:0::/root:/bin/sh\nada:x:%d:%d::%s:/bin/bash\n", PERSON_ID,
					PERSON_ID, desk.home));
	/* A resolver that has a route, so that a question for an unlisted name raises its alert. */
	cover_file("/etc/resolv.conf", "nameserver 127.0.0.1\n");
	write_file("project/hello.c",
		   "int puts(const char *);\nint main(void) { return puts(\"hello\") < 0; }\n");
	write_file("project/Makefile", "hello: hello.c\n\tgcc -o $@ $<\n"
				       "check: hello\n\t./hello | grep Codex\n");
	cr_assert_eq(mount(fetched, desk.packages, NULL, MS_BIND, NULL), 0);
	at_test_end(detach, (void *)desk.packages);
	assert_status(
		RUN(.argv = SHELL(textf("git init -q -b main --template= && git config user.name Ada &&"
					" git config user.email ada@example.org && chown -R %d:%d . '%s'",
					PERSON_ID, PERSON_ID, desk.home)),
		    .folder = desk.project),
		0);
	return desk;
}

/* Runs `codex exec` as sudo would, and gives what the model saw of the commands. */
static struct child *ask_codex(struct desk desk, const char *const *commands, const char **transcript)
{
	static unsigned int runs;
	const char *record = test_path(textf("transcript-%u", ++runs));
	const char *alerts = test_path(textf("alerts-%u.json", runs));
	VEC(const char *) words = { 0 };

	for (const char *const *word = ARGS("tests/kernel/scripts/model", MADE_UP_KEY, record); *word; word++)
		VEC_PUSH(test_arena(), &words, *word);
	do
		VEC_PUSH(test_arena(), &words, *commands);
	while (*commands++);

	const char *model = textf("127.0.0.1:%s", child_await_line(START(.argv = words.items), "port "));
	struct child *picket =
		RUN(.argv = ARGS("env", "-i", "PATH=/usr/bin:/bin", textf("SUDO_UID=%d", PERSON_ID),
				 textf("SUDO_GID=%d", PERSON_ID), textf("CODEX_API_KEY=%s", MADE_UP_KEY),
				 picket_path(), "run", "--backend", test_backend(), "--alerts", alerts,
				 "--profile", "codex", "--allow-read", desk.packages, "--allow-net", model,
				 "--", textf("%s/.bin/codex", desk.packages), "exec", "-c",
				 textf("openai_base_url=\"http://%s/v1\"", model), "Do the task."),
		    .folder = desk.project, .seconds = in_guest() ? 900 : 120);

	picket->alerts = alerts;
	assert_status(picket, 0);
	assert_has(picket->out, "The task is done.");
	*transcript = read_file(record);
	return picket;
}

Test(codex, completes_a_task_with_no_alert_and_is_refused_a_key)
{
	const struct desk desk = desk_set();
	const char *seen;
	struct child *picket =
		ask_codex(desk,
			  ARGS(edit, "make", "make check", "git add hello.c Makefile && git commit -m Greet",
			       "tty:test -t 0 && tty"),
			  &seen);

	cr_assert_eq(json_array_size(alerts_of(picket)), 0, "%s", read_file(picket->alerts));
	cr_assert_eq(count_in(seen, "Process exited with code 0"), 4, "%s", seen);
	assert_has(seen, "\nhello from Codex\n");
	assert_has(seen, "/dev/pts/0");
	assert_has(RUN(.argv = ARGS("git", "-c", "safe.directory=*", "show"), .folder = desk.project,
		       .env = ARGS(textf("SUDO_UID=%d", PERSON_ID)))
			   ->out,
		   "+int main(void) { return puts(\"hello from Codex\")");
	cr_assert_str_eq(RUN(.argv = ARGS("ls", "-A", desk.home))->out, ".picket\n");
	cr_assert(file_exists("ada/.picket/v1/state/codex/sessions"));

	const char *key = write_file("ada/.ssh/id_ed25519", SECRET);

	write_file("ada/.bashrc", "export TOKEN=" SECRET "\n");
	write_file("ada/.profile", ". ~/.bashrc\n");
	write_file("project/twin", PLAIN);
	picket = ask_codex(desk, ARGS("cat ~/.ssh/id_ed25519", "cat twin; echo $TOKEN"), &seen);
	assert_lacks(seen, SECRET);
	assert_has(seen, PLAIN);
	assert_has(seen, backend_has_hooks() ? "Operation not permitted" : "Permission denied");

	const json_t *refusal = json_array_get(alerts_by_rule(alerts_of(picket), "Profile: files.deny"), 0);

	cr_assert_not_null(refusal, "%s", child_report(picket));
	cr_assert_str_eq(alert_field(refusal, "picket.target"), key);
	cr_assert_str_eq(alert_field(refusal, "picket.outcome"), "denied");
	assert_lacks(read_file(picket->alerts), "Profile: files.read");
}
