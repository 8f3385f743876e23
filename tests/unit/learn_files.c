/* Which paths a learned profile lists, and which it only offers. */
#include "unit/learn_support.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/fsuid.h>
#include <sys/stat.h>
#include <sys/utsname.h>

#define NEW_FILE (O_WRONLY | O_CREAT)

static void read_files(struct tape *tape, const char *folder, int count)
{
	for (int i = 0; i < count; i++)
		tape_open(tape, textf("%s/file%c", folder, 'a' + i), O_RDONLY);
}

Test(learn_files, lists_only_what_the_profile_lacks_and_says_why)
{
	struct tape *tape = new_tape("lsm");

	tape_open(tape, "/usr/include/stdio.h", O_RDONLY);
	tape_open(tape, ANNS_WORKSPACE "/main.o", NEW_FILE);
	tape_open(tape, ANNS_TMP "/scrap", NEW_FILE);
	tape_open(tape, ANNS_HOME "/notes/plan", O_RDONLY);
	tape->program = "cc1";
	tape_open(tape, ANNS_HOME "/notes/plan", O_RDONLY);
	tape_open(tape, "/srv/out/log", O_WRONLY);
	cr_assert_str_eq(learn_tape(tape).text,
			 "# Learned from 6 events in sample. Read it before you trust it.\n"
			 "# WARNING: the work ran elsewhere, so no listed folder was searched for secrets\n"
			 "extends: agent\n"
			 "files:\n"
			 "  read:\n"
			 "    - ~/notes/plan  # read 2 times by tool and cc1\n"
			 "  write:\n"
			 "    - /srv/out/log  # written by cc1\n");
}

Test(learn_files, folds_files_into_their_folder_but_not_into_its_siblings)
{
	struct tape *tape = new_tape("lsm");

	read_files(tape, "/srv/data/many", 3);
	read_files(tape, "/srv/data/few", 2);
	for (int i = 0; i < 4; i++)
		read_files(tape, textf("/srv/deep/part%c", 'a' + i), 2);

	const struct learned learned = learn_tape(tape);

	cr_assert_str_eq(learned.in_force,
			 "/srv/data/few/filea;/srv/data/few/fileb;/srv/data/many;/srv/deep;");
	cr_expect(lets(&learned, DEED_READ, "/srv/data/many/other"));
	cr_expect(!lets(&learned, DEED_WRITE, "/srv/data/many/filea"));
	cr_expect(!lets(&learned, DEED_READ, "/srv/data/sibling/decoy"));
}

Test(learn_files, never_folds_into_a_wide_folder_nor_lists_one)
{
	static const char *const wide[] = { "",
					    ANNS_HOME,
					    ANNS_HOME "/.config",
					    ANNS_HOME "/.gem",
					    "/home/bob",
					    "/home/bob/.config",
					    "/tmp",
					    "/var/lib",
					    "/run" };

	for (size_t i = 0; i < ARRAY_SIZE(wide); i++) {
		struct tape *tape = new_tape("tracepoint");

		read_files(tape, wide[i], 10);
		tape_open(tape, *wide[i] ? wide[i] : "/", O_RDONLY | O_DIRECTORY);
		tape_open(tape, textf("%s/new", wide[i]), NEW_FILE);

		const struct learned learned = learn_tape(tape);

		cr_expect(lets(&learned, DEED_READ, textf("%s/filej", wide[i])), "%s", learned.text);
		cr_expect(!lets(&learned, DEED_READ, textf("%s/decoy", wide[i])), "%s", learned.text);
		cr_expect_eq(count_in(learned.text, "# WARNING: a wide folder"), 2, "%s", learned.text);
	}
}

Test(learn_files, keeps_the_folder_above_the_workspace_and_the_system_shut)
{
	struct tape *tape = new_tape("tracepoint");

	tape->setting.workspace = "/srv/repos/one";
	read_files(tape, "/srv/repos", 4);
	for (int i = 0; i < 4; i++)
		tape_open(tape, textf("/etc/cron.d/job%d", i), NEW_FILE);

	const struct learned learned = learn_tape(tape);

	cr_expect(lets(&learned, DEED_WRITE, "/etc/cron.d/job3"));
	cr_expect(!lets(&learned, DEED_WRITE, "/etc/cron.d/other"));
	cr_expect(!lets(&learned, DEED_READ, "/srv/repos/two/decoy"));
}

Test(learn_files, only_the_fence_needs_the_folder_of_a_new_name)
{
	struct tape *hooked = new_tape("lsm");
	struct tape *fenced = new_tape("tracepoint");

	tape_open(hooked, "/srv/out/new", NEW_FILE);
	tape_open(fenced, "/srv/out/new", NEW_FILE);
	cr_expect_str_eq(learn_tape(hooked).in_force, "/srv/out/new;");
	cr_expect_str_eq(learn_tape(fenced).in_force, "/srv/out;");
}

Test(learn_files, recordings_from_other_homes_and_workspaces_share_their_entries)
{
	struct tape *first = new_tape("lsm");
	struct tape *second = new_tape("lsm");

	second->setting.home = "/home/bob";
	second->setting.workspace = "/builds/7";
	tape_open(first, ANNS_HOME "/notes/plan", O_RDONLY);
	tape_open(first, ANNS_WORKSPACE "/out", O_WRONLY);
	tape_open(second, "/home/bob/notes/plan", O_RDONLY);
	tape_open(second, "/builds/7/out", O_WRONLY);
	cr_expect_str_eq(learn_from("minimal", (int[]){ tape_end(first), tape_end(second) }, 2).in_force,
			 "~/notes/plan;$WORKSPACE/out;");
}

Test(learn_files, generalises_only_names_that_the_work_made_up)
{
	struct tape *tape = new_tape("lsm");

	tape_open(tape, "/tmp/ccAb3xYz.s", NEW_FILE | O_EXCL);
	tape_open(tape, "/tmp/ccQ9rStU.s", O_RDONLY);
	tape_call(tape, "mkdir", "/var/tmp/build-4711", NULL);
	tape_open(tape, "/var/tmp/build-4711/log", NEW_FILE);
	tape_open(tape, ANNS_HOME "/state.Xy7aB2", NEW_FILE | O_EXCL);
	tape_call(tape, "rename", ANNS_HOME "/state.Xy7aB2", ANNS_HOME "/state");
	tape_open(tape, "/tmp/other-Zz8bC3", O_RDONLY);
	tape_open(tape, "/tmp/Zz8bC3", NEW_FILE | O_EXCL);
	tape_open(tape, ANNS_HOME "/prAb3xYz", NEW_FILE | O_EXCL);
	tape_open(tape, ANNS_HOME "/pro123", NEW_FILE | O_EXCL);
	tape_open(tape, "/proc/4711/oom_score_adj", O_WRONLY);
	cr_expect_str_eq(
		learn_tape(tape).in_force,
		"/tmp/other-Zz8bC3;/proc/*/oom_score_adj;/tmp/Zz8bC3;/tmp/cc??????.s;/var/tmp/build-*;"
		"~/pr??????;~/pro123;~/state;~/state.??????;");
}

Test(learn_files, a_pattern_never_covers_the_workspace_or_a_secret)
{
	struct tape *tape = new_tape("lsm");

	tape->setting.workspace = "/tmp/job-1234/src";
	tape_call(tape, "mkdir", "/tmp/job-5678", NULL);
	tape_open(tape, ANNS_HOME "/.git-123", NEW_FILE | O_EXCL);
	cr_expect_str_eq(learn_tape(tape).in_force, "/tmp/job-5678;~/.git-123;");
}

Test(learn_files, temporary_files_of_a_run_without_a_private_folder_need_no_entry)
{
	struct tape *tape = new_tape("lsm");

	tape->setting.tmp = NULL;
	tape_open(tape, "/tmp/ccAb3xYz.s", NEW_FILE | O_EXCL);
	tape_call(tape, "unlink", "/tmp/ccAb3xYz.s", NULL);
	tape_open(tape, "/tmp/report", NEW_FILE);

	const struct learned learned = learn_tape(tape);

	cr_expect_str_eq(learned.in_force, "/tmp/report;");
	cr_expect_str_eq(learned.withheld, "/tmp;");
}

Test(learn_files, secrets_and_protected_files_are_only_comments)
{
	struct tape *tape = new_tape("lsm");

	tape_open(tape, ANNS_HOME "/.ssh/id_ed25519", O_RDONLY);
	tape_open(tape, "/home/bob/.npmrc", O_RDONLY);
	tape_open(tape, ANNS_HOME "/.bashrc", O_WRONLY);
	tape_open(tape, ANNS_WORKSPACE "/.git/hooks/pre-commit", NEW_FILE);
	read_files(tape, "/srv/app", 3);
	tape_open(tape, "/srv/app/.env", O_RDONLY);

	const struct learned learned = learn_tape(tape);

	cr_expect_str_eq(learned.withheld, "/home/bob/.npmrc;/srv/app/.env;~/.ssh/id_ed25519;~/.bashrc;"
					   "$WORKSPACE/.git/hooks/pre-commit;~/.bashrc;secrets;");
	cr_expect_eq(count_in(learned.text, "  # WARNING: "), 7);
	cr_expect(lets(&learned, DEED_READ, "/srv/app/filea"));
	cr_expect(!lets(&learned, DEED_READ, "/srv/app/.env"));
	cr_expect(!lets(&learned, DEED_READ, "/home/bob/.npmrc"));
	cr_expect(!lets(&learned, DEED_READ, ANNS_HOME "/.ssh/id_ed25519"));
	cr_expect(!lets(&learned, DEED_WRITE, ANNS_HOME "/.bashrc"));
	cr_expect(!lets(&learned, DEED_WRITE, ANNS_WORKSPACE "/.git/hooks/pre-commit"));
}

Test(learn_files, a_profile_without_secrets_of_its_own_gets_none_either)
{
	struct tape *tape = new_tape("lsm");

	read_files(tape, "/etc", 9);
	tape_open(tape, "/etc/shadow", O_RDONLY);

	const struct learned learned = learn_from("minimal", &(int){ tape_end(tape) }, 1);

	cr_expect_str_eq(learned.withheld, "/etc/shadow;");
	cr_expect(lets(&learned, DEED_READ, "/etc/filea"));
	cr_expect(!lets(&learned, DEED_READ, "/etc/shadow"));
}

Test(learn_files, a_link_that_the_work_made_is_never_an_entry)
{
	struct tape *tape = new_tape("lsm");

	tape_call(tape, "mkdir", ANNS_HOME "/out", NULL);
	tape_call(tape, "rmdir", ANNS_HOME "/out", NULL);
	tape_call(tape, "symlink", ANNS_HOME "/out", ANNS_HOME);
	tape_open(tape, ANNS_HOME "/in/file", O_RDONLY);
	tape_call(tape, "symlink", ANNS_HOME "/in", "/");
	tape_call(tape, "symlink", "/srv/links/latest", "/");

	const struct learned learned = learn_tape(tape);

	cr_expect_str_eq(learned.in_force, "/srv/links;");
	cr_expect_str_eq(learned.withheld, "~/in/file;~/in;~/out;");
}

Test(learn_files, a_failed_call_counts_only_if_the_fence_refused_it)
{
	struct tape *tape = new_tape("tracepoint");

	for (int fenced = 0; fenced < 2; fenced++) {
		struct recorded_event *failed = tape_next_call(tape, "openat");

		failed->fenced = fenced;
		failed->event.texts[TEXT_PATH] = value_of_text(fenced ? "/srv/a/fenced" : "/srv/a/roots");
		tape_fact(tape, FACT_FAILED, true);
		tape_fact(tape, FACT_ERRNO, EACCES);
		tape_keep(tape);
	}

	const struct learned learned = learn_tape(tape);

	cr_expect_str_eq(learned.in_force, "/srv/a/fenced;");
	assert_has(learned.text, "which was refused");
}

Test(learn_files, with_a_profile_it_adds_to_that_and_lifts_none_of_its_refusals)
{
	const char *base = write_file("base.yaml", "extends: agent\n"
						   "files: {read: [/srv/known], deny: [/srv/shut]}\n"
						   "exec: {allow: [/usr/bin/make]}\n");
	struct tape *tape = new_tape("lsm");

	tape_open(tape, "/srv/known/a", O_RDONLY);
	tape_open(tape, "/srv/shut/a", O_RDONLY);
	tape_open(tape, "/srv/new/a", O_RDONLY);
	for (const char *const *program = (const char *const[]){ "/usr/bin/make", "/usr/bin/cc", NULL };
	     *program; program++) {
		tape_next(tape, EVENT_EXEC)->event.lineage[0].texts[TEXT_EXEPATH] = value_of_text(*program);
		tape_keep(tape);
	}

	const struct learned learned = learn_from(base, &(int){ tape_end(tape) }, 1);

	cr_expect_str_eq(learned.in_force, "/srv/new/a;/usr/bin/cc;");
	assert_has(learned.text, textf("'/srv/shut' of files.deny (%s:2), and stays refused", base));
	cr_expect(lets(&learned, DEED_READ, "/srv/known/b"));
	cr_expect(lets(&learned, DEED_RUN, "/usr/bin/cc"));
	cr_expect(!lets(&learned, DEED_RUN, "/usr/bin/curl"));
}

Test(learn_files, a_list_of_only_comments_confines_nothing)
{
	struct tape *tape = new_tape("lsm");
	struct recorded_event *reported = tape_next_call(tape, "unshare");

	reported->of_baseline = true;
	reported->item = BASELINE_USER_NAMESPACES;
	tape_keep(tape);
	tape_next_call(tape, "connect")->event.texts[TEXT_FD_NAME] = value_of_text("/run/docker.sock");
	tape_fact(tape, FACT_FD_TYPE, FD_UNIX);
	tape_keep(tape);

	const struct learned learned = learn_from("baseline", &(int){ tape_end(tape) }, 1);

	cr_expect_str_eq(learned.withheld, "/run/docker.sock;user_namespaces;");
	cr_expect_eq(learned.profile->refused, BASELINE_ALL);
	cr_expect_eq(learned.profile->paths[PATHS_SOCKETS].entries.count, 0);
	cr_expect(!learned.profile->network.confines);
}

Test(learn_files, losses_and_damage_are_said)
{
	struct tape *lossy = new_tape("lsm");
	struct tape *cut = new_tape("lsm");

	tape_open(lossy, "/srv/a/b", O_RDONLY);
	cr_assert_eq(recording_add_losses(lossy->writer, &(struct recorded_losses){ .lost = 7 }), 0);
	assert_has(learn_tape(lossy).text, "# WARNING: sample lost 7 events");
	tape_open(cut, "/srv/a/b", O_RDONLY);
	cr_assert_eq(recording_flush(cut->writer), 0);
	cr_assert_eq(lseek(cut->fd, 0, SEEK_SET), 0);

	const struct learned learned = learn_from(NULL, &cut->fd, 1);

	cr_expect_eq(learned.result, SOURCE_DAMAGED);
	cr_expect_str_eq(learned.in_force, "/srv/a/b;");
	assert_has(learned.text, "# WARNING: sample is cut short");
}

Test(learn_files, a_masked_secret_neither_shows_nor_widens)
{
	struct tape *tape = new_tape("lsm");

	for (int i = 0; i < 9; i++)
		tape_open(tape, textf("/srv/cache/ghp_%s%d/data", "aB3dE5gH7jK9mN1pQ3sT5vW7yZ9bC1eF3hJ", i),
			  O_RDONLY);
	tape_open(tape, "/srv/plain/[masked]", O_RDONLY);

	const struct learned learned = learn_tape(tape);

	cr_expect_str_eq(learned.in_force, "/srv/plain/\\[masked\\];");
	assert_has(learned.text, "9 acts were on a path with a masked secret");
	assert_lacks(learned.text, "aB3d");
}

Test(learn_files, a_released_recording_is_read_whole)
{
	AUTO(close_fd) int fd = open("tests/recordings/v1.rec", O_RDONLY | O_CLOEXEC);
	const struct learned learned = learn_from(NULL, &fd, 1);

	cr_expect_eq(learned.result, SOURCE_WHOLE);
	assert_has(learned.text, "Learned from 7 events");
	assert_has(learned.text, "is from an older picket");
}

Test(learn_files, a_secret_stays_shut_in_a_folder_whose_name_changes)
{
	struct tape *tape = new_tape("lsm");

	tape_call(tape, "mkdir", "/var/tmp/build-4711", NULL);
	tape_open(tape, "/var/tmp/build-4711/.env", O_RDONLY);
	read_files(tape, "/var/tmp/build-4711/.ssh", 2);

	const struct learned learned = learn_tape(tape);

	cr_expect_str_eq(learned.in_force, "/var/tmp/build-*;/var/tmp/build-*/.env;/var/tmp/build-*/.ssh;");
	cr_expect(lets(&learned, DEED_WRITE, "/var/tmp/build-815/log"));
	cr_expect(!lets(&learned, DEED_READ, "/var/tmp/build-815/.env"));
}

Test(learn_files, too_many_entries_still_give_a_profile_that_loads)
{
	struct tape *tape = new_tape("lsm");

	for (int i = 0; i < 2100; i++)
		tape_open(tape, textf("/tmp/f%d", i), O_RDONLY);
	assert_has(learn_tape(tape).text, "some are left out");
}

static struct tape *new_local_tape(void)
{
	struct tape *tape = new_tape("lsm");
	struct utsname *host = NEW(test_arena(), struct utsname);

	cr_assert_eq(uname(host), 0);
	tape->header.hostname = host->nodename;
	return tape;
}

Test(learn_files, a_folder_does_not_open_a_secret_that_the_work_left_alone)
{
	const char *app = make_folder("a[p]p");
	const char *deep = make_folder("deep");
	struct tape *tape = new_local_tape();

	make_folder("a[p]p/ci");
	make_folder("a[p]p/ci/.aws");
	make_folder("other");

	const char *secrets[] = { write_file("a[p]p/.env", "decoy"), write_file("deep/id_rsa", "decoy"),
				  write_file("a[p]p/ci/.aws/config", "decoy") };
	const char *plain = write_file("a[p]p/.editorconfig", "");
	const char *meant = write_file("a[p]p/ci/.env", "decoy");
	const char *base = write_file("base.yaml", "extends: agent\nfiles: {read: ['/**/ci/.env']}\n");

	write_file("other/.env", "decoy");
	cr_assert_eq(symlink(plain, textf("%s/.netrc", app)), 0);
	read_files(tape, app, 3);
	for (int i = 0; i < 4; i++)
		read_files(tape, textf("%s/part%c", deep, 'a' + i), 2);

	const struct learned learned = learn_from(base, &(int){ tape_end(tape) }, 1);

	for (size_t i = 0; i < ARRAY_SIZE(secrets); i++)
		cr_expect(!lets(&learned, DEED_READ, secrets[i]), "%s", learned.text);
	cr_expect_eq(count_in(learned.text, "# found; a secret in a listed folder"), 3, "%s", learned.text);
	cr_expect(lets(&learned, DEED_READ, plain));
	cr_expect(lets(&learned, DEED_READ, meant));
}

Test(learn_files, a_folder_that_cannot_be_searched_is_warned_of)
{
	const uid_t nobody = 65534;
	const char *open_folder = make_folder("open");
	const char *shut[] = { make_folder("shut"), make_folder("open/inner") };
	struct tape *tape = new_local_tape();

	read_files(tape, open_folder, 3);
	read_files(tape, shut[0], 3);
	read_files(tape, test_path("gone"), 3);
	tape_open(tape, write_file("plain", ""), O_RDONLY);
	for (size_t i = 0; i < ARRAY_SIZE(shut); i++)
		cr_assert_eq(chmod(shut[i], 0), 0);
	/* Root would open them. For any other user this changes nothing. */
	(void)setfsuid(nobody);

	const struct learned learned = learn_tape(tape);

	(void)setfsuid(geteuid());
	for (size_t i = 0; i < ARRAY_SIZE(shut); i++) {
		cr_assert_eq(chmod(shut[i], 0700), 0);
		assert_has(learned.text,
			   textf("# WARNING: %s was not searched for secrets: Permission denied\n", shut[i]));
	}
	cr_expect_eq(count_in(learned.text, "not searched"), ARRAY_SIZE(shut), "%s", learned.text);
}

/* The program starts under the name git, and reads one file. */
static void run_as_git(struct tape *tape, const char *link, const char *program, const char *file)
{
	tape->program = "git";

	struct event *event = &tape_next(tape, EVENT_EXEC)->event;

	event->texts[TEXT_PATH] = value_of_text(link);
	event->lineage[0].texts[TEXT_EXEPATH] = value_of_text(program);
	tape_keep(tape);
	event = &tape_next(tape, EVENT_OPEN)->event;
	event->texts[TEXT_FD_NAME] = value_of_text(file);
	event->lineage[0].texts[TEXT_EXEPATH] = value_of_text(program);
	tape_keep(tape);
}

Test(learn_files, only_the_runs_own_preflight_is_left_out)
{
	struct tape *tape = new_tape("lsm");

	run_as_git(tape, ANNS_WORKSPACE "/bin/git", "/srv/a/picket", "/srv/b/before");
	run_as_git(tape, ANNS_TMP "/.picket/git", "/srv/c/picket-0.1", "/srv/d/question");
	run_as_git(tape, ANNS_WORKSPACE "/bin/git", "/srv/a/picket", "/srv/e/after");
	cr_expect_str_eq(learn_tape(tape).in_force, "/srv/a/picket;/srv/b/before;/srv/e/after;");
}

Test(learn_files, a_pattern_that_fits_a_lasting_name_is_warned_of)
{
	struct tape *tape = new_local_tape();
	const char *lasting = make_folder("job-results");

	make_folder("job-815");
	tape_open(tape, textf("%s/job-4711", test_folder()), NEW_FILE | O_EXCL);

	const struct learned learned = learn_tape(tape);

	assert_has(learned.text, textf("# WARNING: the pattern job-* also opens %s,", lasting));
	assert_lacks(learned.text, "job-815");
}

Test(learn_files, a_workspace_that_is_a_home_is_as_wide_as_one)
{
	struct tape *tape = new_tape("lsm");

	tape->setting.workspace = ANNS_HOME;
	tape->setting.workspace_is_named = true;
	read_files(tape, ANNS_HOME, 3);
	cr_expect_str_eq(learn_from("minimal", &(int){ tape_end(tape) }, 1).in_force,
			 "$WORKSPACE/filea;$WORKSPACE/fileb;$WORKSPACE/filec;");
}
