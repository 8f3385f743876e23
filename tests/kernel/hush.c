/* A full-screen program under picket in tmux, and the log that takes picket's lines meanwhile. */
#include "kernel/warden_stage.h"

#define TMUX(...) \
	output_of(RUN(.argv = ARGS("tmux", "-f", "/dev/null", "-S", test_path("tmux"), __VA_ARGS__)))
#define PERSON "4321"
#define TOKEN "ghp_abcdefghijklmnopqrstuvwxyz0123456789"

/* It paints once. Each line that is typed is a command, after which the pane's title is the next number. */
static const char painter[] =
	"stty -echo; tput smcup; tput clear\n"
	"for row in 1 2 3 4 5 6; do\n"
	"  tput cup $row $row; tput setaf $row; tput bold; printf 'row %s' $row; tput sgr0\n"
	"done\n"
	"tput cup 3 0; n=0\n"
	"while printf '\\033]2;%s\\033\\\\' $n; read -r line; do\n"
	"  eval \"$line\" >/dev/null 2>&1; n=$((n + 1))\n"
	"done\n"
	"tput rmcup\n";

struct pane {
	unsigned int steps;
	const char *id, *log;
};

static const char *about_pane(const char *format)
{
	return TMUX("display-message", "-p", format);
}

static void await_step(const struct pane *pane)
{
	EVENTUALLY(strcmp(about_pane("#{pane_title}"), textf("%u\n", pane->steps)) == 0, "no step %u in:\n%s",
		   pane->steps, TMUX("capture-pane", "-p"));
}

static void type(struct pane *pane, const char *line)
{
	TMUX("send-keys", line, "Enter");
	pane->steps++;
	await_step(pane);
}

/* `why` has the run handle all reports, and tmux takes the title after whatever that wrote. */
static const char *display(struct pane *pane)
{
	ORDER("why", SANDBOX);
	type(pane, ":");
	return JOIN(TMUX("capture-pane", "-p", "-e"), about_pane("#{cursor_x} #{cursor_y}"));
}

static struct pane start_pane(const char *const *options)
{
	struct pane pane = { 0 };
	const char *rules = JOIN(keyed_rule("Ask", opens_of("work/asked"), "action: ask"),
				 keyed_rule("Seen", opens_of("work/seen"), "action: alert"));
	const char *const *words = picket_words(
		(struct invocation){
			.argv = SHELL(painter), .profile = "agent", .rules = rules, .options = options },
		NULL);

	use_own_state();
	write_file("outside/decoy", SECRET);
	write_file("work/asked", PLAIN);
	write_file("work/seen", PLAIN);
	TMUX("new-session", "-d", "-x", "400", "-y", "50", "-c", test_path("work"),
	     write_script("pane.sh",
			  textf("#!/bin/sh\nSUDO_UID=" PERSON " %s\necho \"ended with $?\"; read -r _\n",
				shell_line(words))));
	await_step(&pane);
	pane.id = alert_key(sandbox_row(), "id");
	pane.log = test_path(textf("state/logs/" PERSON "/%s.log", pane.id));
	return pane;
}

static const char *end_pane(void)
{
	const char *shown;

	TMUX("send-keys", "C-d");
	EVENTUALLY(strstr(shown = TMUX("capture-pane", "-p", "-J"), "ended with 0"), "it goes on:\n%s",
		   shown);
	return shown;
}

static int status_as(const char *uid, const char *line)
{
	return RUN(.argv = ARGS("setpriv", "--reuid", uid, "--regid", uid, "--clear-groups", "sh", "-c",
				line))
		->status;
}

static void only_its_user_reads_the_log(const struct pane *pane)
{
	cr_assert_eq(status_as(PERSON, textf("grep -q decoy %s", pane->log)), 0);
	cr_assert_neq(status_as("4322", textf("cat %s", pane->log)), 0);
}

static void a_wait_rings_the_bell(struct pane *pane, const char *before)
{
	cr_assert_str_eq(about_pane("#{window_bell_flag}"), "0\n");
	type(pane, "cat asked");
	cr_assert_str_eq(display(pane), before);
	cr_assert_str_eq(about_pane("#{window_bell_flag}"), "1\n");
	ORDER("freeze", SANDBOX);
	assert_has(ORDER("why", SANDBOX), textf("'picket release %s' lifts that", pane->id));
	ORDER("release", SANDBOX);
	ORDER("allow", SANDBOX, "--net", "localhost:9");
	cr_assert_str_eq(display(pane), before);
}

Test(hush, a_refusal_leaves_a_full_screen_program_alone)
{
	struct pane pane = start_pane(NAMED());
	const char *before = display(&pane);
	const char *decoy = test_path("outside/decoy");

	assert_has(before, "\033[33mrow 3");
	type(&pane, "cat ../outside/decoy; cat ../outside/decoy; cat seen " TOKEN);
	cr_assert_str_eq(display(&pane), before);
	assert_has(read_file(pane.log), textf("Reading %s is outside files.read", decoy));
	only_its_user_reads_the_log(&pane);
	a_wait_rings_the_bell(&pane, before);

	const char *shown = end_pane();
	const char *log = read_file(pane.log);

	assert_has(shown, textf("picket: alerts go to %s", pane.log));
	assert_has(shown,
		   textf("receipt: Reading %s is outside files.read [denied: \"Profile: files.read\"], "
			 "2 times; to allow it: --allow-read %s\n",
			 decoy, decoy));
	assert_has(shown, "receipt: Warning alert of \"Seen\"");
	assert_has(shown, "receipt: The sandbox went from normal to frozen");
	assert_has(shown, "receipt: localhost:9 was added to network.allow, by uid 0");
	assert_has(shown, textf("the log is %s\n", pane.log));
	assert_has(log, "raises " SANDBOX " to frozen");
	assert_has(log, "1 more time denied");
	assert_has(log, "cat seen ghp_[masked]");
	assert_lacks(log, TOKEN);
}

Test(hush, with_the_flag_it_is_written_over)
{
	struct pane pane = start_pane(NAMED("--show-alerts"));
	const char *before = display(&pane);

	type(&pane, "cat ../outside/decoy");

	const char *after = display(&pane);

	cr_assert_str_neq(after, before);
	assert_has(after, "is outside files.read");
	assert_lacks(end_pane(), "the log is");
	cr_assert(!file_exists("state/logs"));
}

Test(hush, without_a_receipt_one_line_points_to_the_log_which_is_out_of_reach)
{
	use_own_state();

	/* The logs lie in the workspace. */
	const struct child *run =
		PICKET_RUN(.argv = SHELL(
				   "cat state/logs/0/*.log state/logs; ls state/logs/0 && echo 'got' 'in'"),
			   .profile = "agent", .folder = test_folder(), .terminal = true,
			   .options = ARGS("--no-receipt", "--workspace", test_folder()),
			   .env = ARGS(textf("HOME=%s", make_folder("home"))));

	assert_lacks(run->out, "got in");
	assert_lacks(run->out, "receipt: ");
	assert_lacks(run->out, "[denied");
	assert_has(run->out, textf("; the log is %s/", test_path("state/logs/0")));
}

Test(hush, a_command_that_cannot_start_is_told_of_at_once)
{
	use_own_state();

	const struct child *run = PICKET_RUN(.argv = ARGS("/absent"), .terminal = true);

	assert_status(run, 127);
	assert_has(run->out, "picket: cannot run /absent");
	assert_lacks(run->out, "the log is");
}
