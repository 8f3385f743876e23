/* `picket top` in tmux, against a real daemon and real runs. */
#include "kernel/daemon_stage.h"

#include <signal.h>

/* It would set the title, clear the screen and turn the text round. */
#define HOSTILE "x\033]2;owned\007\033[2J\302\23331m\342\200\256\342\200\254"
#define HOSTILE_SHOWN "x\\u001b]2;owned\\u0007\\u001b[2J\\u009b31m\\u202e\\u202c"
#define WIDE "\xe6\x97\xa5\xe6\x9c\xac"

#define TMUX(...) tmux(ARGS("tmux", "-u", "-f", "/dev/null", "-S", test_path("tmux"), __VA_ARGS__))
#define PRESS(...) TMUX("send-keys", __VA_ARGS__)

static const char *tmux(const char *const *words)
{
	const struct child *child = RUN(.argv = words, .env = ARGS("LC_ALL=C.UTF-8"));

	assert_status(child, 0);
	return child->out;
}

static const char *screen(void)
{
	return TMUX("capture-pane", "-p");
}

static const char *await_text(const char *part)
{
	const char *shown;

	EVENTUALLY(strstr(shown = screen(), part), "'%s' does not show in:\n%s", part, shown);
	return shown;
}

static void await_absence(const char *part)
{
	const char *shown;

	EVENTUALLY(!strstr(shown = screen(), part), "'%s' stays in:\n%s", part, shown);
}

/* The first line that has `part`, or "". */
static const char *line_with(const char *text, const char *part)
{
	const char *at = strstr(text, part);

	while (at && at > text && at[-1] != '\n')
		at--;
	return at ? textf("%.*s", (int)strcspn(at, "\n"), at) : "";
}

static void await_line(const char *part, const char *other)
{
	const char *shown;

	EVENTUALLY(strstr(line_with(shown = screen(), part), other), "no '%s' beside '%s' in:\n%s", other,
		   part, shown);
}

static void resize(int width, int height)
{
	TMUX("resize-window", "-x", textf("%d", width), "-y", textf("%d", height));
}

/* The shell stays, to tell how it ended and whether the terminal is as it was. */
static void start_top(const struct test_daemon *daemon)
{
	const char *script = write_script(
		"top.sh",
		textf("#!/bin/sh\nbefore=$(stty -g)\n%s %s top --interval 100ms --for 7m\nstatus=$?\n"
		      "[ \"$before\" = \"$(stty -g)\" ] && echo \"restored, status $status\"\nread -r _\n",
		      daemon->env[0], picket_path()));

	TMUX("new-session", "-d", "-x", "200", "-y", "30", script);
}

static void choose(const char *name)
{
	const char *shown = await_text(textf(" %s ", name));
	const char *row = strstr(shown, textf(" %s ", name));

	PRESS("Home");
	for (size_t below = count_in(textf("%.*s", (int)(row - shown), shown), "\n") - 2; below; below--)
		PRESS("Down");
	await_text(textf("> %s ", name));
}

static const char *id_of(const struct test_daemon *daemon, const char *name)
{
	return alert_key(daemon_sandbox(daemon, name), "id");
}

static void text_stays_text(const struct test_daemon *daemon)
{
	const char *file = write_file("hostile/" HOSTILE, SECRET);

	cr_assert(!can_read(daemon, "boxes/" HOSTILE, file));
	daemon_cgroup(daemon, "boxes/" WIDE);
	await_text(" " WIDE " ");

	const char *shown = await_text("hostile/" HOSTILE_SHOWN);
	const char *wide = line_with(shown, WIDE);
	const char *plain = line_with(shown, " calm ");

	assert_has(shown, "LATEST REFUSALS");
	/* Each of the two takes three bytes, and two columns. */
	cr_assert_eq(strstr(wide, "normal") - wide - 2, strstr(plain, "normal") - plain, "%s", shown);
	choose(HOSTILE_SHOWN);
	PRESS("Enter");
	shown = await_text("Refusals");
	assert_has(shown, "name      " HOSTILE_SHOWN);
	assert_has(shown, "Hostile");
	PRESS("f");
	await_text("y freeze");
	assert_has(screen(), HOSTILE_SHOWN);
	PRESS("n", "q");
	await_text("q quit");
	assert_lacks(TMUX("display-message", "-p", "#{pane_title}"), "owned");
}

static double gauge(const json_t *row, const char *group, const char *key)
{
	const json_t *number = json_object_get(json_object_get(row, group), key);

	cr_assert(json_is_number(number), "there is no %s.%s", group, key);
	return json_number_value(number);
}

static const json_t *measured(const struct test_daemon *daemon, const char *name)
{
	const struct child *top = OPERATE(daemon, "top", "--json", "--interval", "200ms");

	assert_status(top, 0);
	return json_array_get(
		read_alerts(write_file("top.json",
				       textf("%s\n", line_with(top->out, textf("\"name\":\"%s\"", name))))),
		0);
}

static void rates_follow_the_work(const struct test_daemon *daemon)
{
	DAEMON_START_IN(daemon, "boxes/busy", .argv = SHELL("while :; do true <" TWIN "; done"));

	const json_t *busy = measured(daemon, "busy");
	const json_t *calm = measured(daemon, "calm");

	cr_assert(gauge(busy, "rates", "reads") > 10 && gauge(busy, "rates", "writes") == 0);
	cr_assert(gauge(busy, "usage", "cpu_percent") > 0 && gauge(busy, "usage", "memory_bytes") > 0);
	cr_assert(gauge(calm, "rates", "reads") == 0 && gauge(calm, "usage", "cpu_percent") == 0);
	PRESS("s", "s", "s", "s");
	await_text("by files");

	const char *shown;

	EVENTUALLY(strstr(line_with(strchr(strstr(shown = screen(), "NAME"), '\n') + 1, " "), " busy "),
		   "busy is not first in:\n%s", shown);
	PRESS("s", "s");
	await_text("by level");
	daemon_remove_cgroup(daemon, "boxes/busy");
	await_absence(" busy ");
}

static void only_a_read_question_is_answered(const struct test_daemon *daemon)
{
	choose("calm");
	PRESS("fy");
	await_text(textf("Freeze %s?", id_of(daemon, "calm")));
	PRESS("Enter");
	await_text("q quit");
	assert_level(daemon, "calm", "normal");
}

/* Meanwhile another takes its row, and one takes its id for a name. */
static void the_target_does_not_shift(const struct test_daemon *daemon)
{
	const char *id = id_of(daemon, "calm");

	PRESS("f");
	await_text("y freeze");
	daemon_cgroup(daemon, textf("boxes/%s", id));
	daemon_cgroup(daemon, "boxes/ahead");
	assert_status(OPERATE(daemon, "isolate", "ahead"), 0);
	PRESS("y");
	await_line("> calm ", "frozen");
	EVENTUALLY(is_frozen(daemon, "boxes/calm"), "calm is not frozen");
	assert_level(daemon, "ahead", "isolated");
	cr_assert(!is_frozen(daemon, textf("boxes/%s", id)));
	daemon_remove_cgroup(daemon, textf("boxes/%s", id));

	PRESS("r");
	assert_has(await_text("y release"), "frozen by hand");
	PRESS("y");
	await_line("> calm ", "normal");
	cr_assert(!is_frozen(daemon, "boxes/calm"));
	assert_level(daemon, "ahead", "isolated");
}

static void one_that_has_gone_is_not_replaced(const struct test_daemon *daemon)
{
	choose("ahead");
	PRESS("f");
	await_text("y freeze");
	daemon_remove_cgroup(daemon, "boxes/ahead");
	daemon_cgroup(daemon, "boxes/ahead");
	daemon_sandbox(daemon, "ahead");
	PRESS("y");
	await_absence("y freeze");
	await_line(" ahead ", "normal");
	await_absence("\n> ");
	PRESS("f");
	await_text("no longer listed");
	assert_lacks(OPERATE(daemon, "ps")->out, "frozen");
}

static void an_approval_opens_what_was_shown(const struct test_daemon *daemon)
{
	cr_assert(!can_read(daemon, "boxes/calm", write_file("asked/first", PLAIN)));
	cr_assert(!can_read(daemon, "boxes/calm", write_file("asked/second", PLAIN)));
	await_text("2 to approve");
	choose("calm");
	PRESS("a");
	if (!strstr(await_text("Tab next of 2"), "asked/second"))
		PRESS("Tab");
	assert_has(await_text("asked/second"), " for 7m?");

	/* Then a question that does not fit. */
	PRESS("Tab");
	await_text("asked/first");
	resize(40, 3);
	await_absence("asked/first");
	PRESS("Tab");
	await_text("Space read on");
	PRESS("y", "Down");
	await_absence("Approve ");
	assert_has(screen(), "Space read on");
	PRESS("End");
	await_text("y approve");
	resize(200, 30);
	await_text("asked/second");
	PRESS("y");
	await_text("Done: calm may read");
	cr_assert(can_read(daemon, "boxes/calm", "asked/second"));
	cr_assert(!can_read(daemon, "boxes/calm", "asked/first"));
}

static void it_saves_a_history(void)
{
	PRESS("w");

	const char *path = strchr(line_with(await_text("Done: /"), "Done: /"), '/');

	cr_assert(file_exists(path), "%s is missing", path);
}

static void any_size_will_do(void)
{
	PRESS("?");
	await_text("only y agrees");
	PRESS("q");
	resize(1, 1);
	await_absence("NAME");
	resize(30, 4);
	assert_lacks(await_text("> calm"), "READ/s");
	await_line("NAME", "LEVEL");
	resize(200, 30);
	await_line("NAME", "READ/s");
}

static void it_outlives_the_daemon(struct test_daemon *daemon)
{
	kill(daemon->child->pid, SIGSTOP);
	await_text("the daemon does not answer");
	daemon_kill(daemon);
	await_text("no daemon");
	await_absence(" calm ");

	struct child *run =
		PICKET_START(.env = daemon->env, .options = ARGS("--name", "lone"), .rules = stage_decoy(),
			     .folder = test_folder(), .argv = SHELL("cat " DECOY "; read -r _"));

	await_text(test_path(DECOY));
	choose("lone");
	PRESS("f");
	await_text("y freeze");
	PRESS("y");
	await_line("> lone ", "frozen");
	assert_level(daemon, "lone", "frozen");
	daemon_up(daemon);
	assert_has(await_text(" calm "), "> lone ");
	assert_status(OPERATE(daemon, "release", "lone"), 0);
	child_finish(run);
}

static void it_does_without_a_terminal(const struct test_daemon *daemon)
{
	const struct child *piped = OPERATE(daemon, "top", "--interval", "100ms");

	assert_status(piped, 0);
	assert_has(line_with(piped->out, " calm "), "normal");
	assert_has(piped->out, "\\u65e5\\u672c");
	assert_lacks(piped->out, "\033");
	for (const char *const *name = ARGS("TERM=dumb", "TERM=unheard-of"); *name; name++) {
		const struct child *top = RUN(.argv = ARGS(picket_path(), "top"),
					      .env = ARGS(daemon->env[0], *name), .terminal = true);

		assert_status(top, 1);
		assert_has(top->out, "try TERM=xterm, or --once");
	}
}

Test(top, it_shows_sandboxes_and_acts_on_the_one_that_it_names)
{
	struct test_daemon *daemon = daemon_new((struct daemon_setup){
		.rules = JOIN(stage_decoy(),
			      rule_with("Hostile", ON_OPEN "fd.name contains /hostile/", "action: deny"),
			      rule_with("Asks", ON_OPEN "fd.name contains /asked/", "action: ask")) });

	daemon_write_config(
		daemon, textf("sandboxes: [{match: {cgroup: '%s/boxes/calm'}, profile: none, history: true},"
			      "            {match: {cgroup: '%s/boxes/*'}, profile: none}]\n",
			      daemon->scope, daemon->scope));
	daemon_up(daemon);
	child_await_line(DAEMON_START_IN(daemon, "boxes/calm", .argv = SHELL("echo ready; read -r _")),
			 "ready");
	start_top(daemon);
	await_text("daemon running");
	text_stays_text(daemon);
	rates_follow_the_work(daemon);
	only_a_read_question_is_answered(daemon);
	the_target_does_not_shift(daemon);
	one_that_has_gone_is_not_replaced(daemon);
	an_approval_opens_what_was_shown(daemon);
	it_saves_a_history();
	any_size_will_do();
	it_does_without_a_terminal(daemon);
	it_outlives_the_daemon(daemon);
	PRESS("q");
	await_text("restored, status 0");
	TMUX("kill-server");
}
