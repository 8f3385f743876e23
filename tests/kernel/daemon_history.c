/* The histories that a daemon keeps, and saves. */
#include "event/names.h"
#include "kernel/daemon_stage.h"
#include "record/reader.h"

#include <fcntl.h>
#include <signal.h>
#include <sys/stat.h>

#define TOKEN "hunter2hunter2"

/* What a saved file holds. */
struct saved {
	const char *path, *name;
	struct buf lines; /* one for each entry */
	uint64_t events, lost;
	bool opens_with_loss;
	const struct recording_header *header;
};

static void on_header(const struct recording_header *header, void *context)
{
	struct saved *saved = context;

	saved->header = header;
	saved->name = textf("%s", header->identity->name);
}

static void add_value(struct buf *lines, const struct value *value)
{
	if (value->presence == VALUE_PRESENT)
		buf_printf(lines, " %.*s", (int)strnlen(value->text.data, value->text.len), value->text.data);
}

static void on_event(const struct recorded_event *recorded, void *context)
{
	struct saved *saved = context;
	const struct event *event = &recorded->event;
	const struct value *words = &event->lineage[0].texts[TEXT_ARGS];

	saved->events++;
	buf_add_text(&saved->lines, event_kind_name(event->kind, test_arena()));
	add_value(&saved->lines,
		  event->kind == EVENT_EXEC
			  ? &event->lineage[0].texts[TEXT_EXEPATH]
			  : &event->texts[event->kind < EVENT_CALL ? TEXT_FD_NAME : TEXT_PATH]);
	for (size_t i = 0; event->kind == EVENT_EXEC && i < words->text.len; i++)
		buf_add_char(&saved->lines, (char)(words->text.data[i] ?: ' '));
	for (size_t i = 0; i < recorded->match_count; i++)
		buf_printf(&saved->lines, " by %s",
			   saved->header->rules.items[recorded->matches[i].rule].name);
	buf_add_char(&saved->lines, '\n');
}

static void on_losses(const struct recorded_losses *losses, void *context)
{
	struct saved *saved = context;

	saved->opens_with_loss |= !saved->events;
	saved->lost += losses->lost;
}

static void on_news(const struct recorded_news *news, void *saved)
{
	buf_printf(&((struct saved *)saved)->lines, "%s: %s\n", news->rule, news->text);
}

static void free_lines(void *lines)
{
	buf_free(lines);
}

static const struct saved *read_saved(const char *path)
{
	struct saved *saved = NEW(test_arena(), struct saved);
	AUTO(close_fd) int fd = open(path, O_RDONLY | O_CLOEXEC);
	const struct recording_visitor visitor = { .on_header = on_header,
						   .on_event = on_event,
						   .on_losses = on_losses,
						   .on_news = on_news,
						   .context = saved };
	struct stat status;

	saved->path = path;
	buf_add_text(&saved->lines, "");
	at_test_end(free_lines, &saved->lines);
	cr_assert(fd >= 0 && fstat(fd, &status) == 0, "%s is missing", path);
	cr_assert_eq(status.st_mode & 07777, 0600);
	cr_assert(str_starts(str_of(path), str_of(test_path("saved/2"))) && !strstr(path, ".."), "%s", path);
	cr_assert_eq(recording_read(fd, &visitor).err, 0);
	return saved;
}

static const struct saved *save(const struct test_daemon *daemon, const char *sandbox)
{
	const struct child *order = OPERATE(daemon, "save", sandbox);

	assert_status(order, 0);
	return read_saved(textf("%.*s", (int)strcspn(order->out, "\n"), order->out));
}

/* The file that the record of the new level names. */
static const struct saved *saved_on_rise(const struct test_daemon *daemon, const char *sandbox)
{
	const char *path = alert_field(daemon_alert_in(daemon, "Level changed", sandbox), "picket.history");

	EVENTUALLY(file_exists(path), "%s does not appear", path);
	return read_saved(path);
}

static const char *config_with(const struct test_daemon *daemon, const char *keys)
{
	return textf("history: {enabled: true, dir: saved, %s}\nsandboxes:\n"
		     "- {match: {cgroup: '%s/boxes/*'}, profile: none, workspace: work}\n"
		     "- {match: {cgroup: '%s/private/*'}, profile: none, history: false}\n",
		     keys, daemon->scope, daemon->scope);
}

static const char *trap_rules(void)
{
	return JOIN(stage_decoy(), rule_on_file("Trap", "trap", "escalate: isolated"));
}

static void an_escalation_saves_what_led_to_it(const struct test_daemon *daemon)
{
	const struct listener *server = listener_open(AF_INET, SOCK_STREAM);
	const char *act = helper_path("act");

	ACT_IN(daemon, "boxes/other", "creat", test_path("elsewhere"));
	cr_assert(!can_read(daemon, "boxes/a", DECOY));
	assert_status(DAEMON_RUN_IN(daemon, "boxes/a",
				    .argv = SHELL(textf("%s creat made say --token=" TOKEN
							" tcp 127.0.0.1 %u; rm made;"
							"%s open trap",
							act, server->port, act))),
		      0);

	const struct saved *saved = saved_on_rise(daemon, "a");
	const char *lines = saved->lines.data;
	const struct child *replay = OPERATE(daemon, "replay", saved->path, "-r", test_path(DAEMON_RULES));

	cr_assert_str_eq(saved->name, "a");
	assert_has(lines, textf("exec %s creat made say --token=[masked] tcp", act));
	assert_has(lines, textf("create %s\n", test_path("made")));
	assert_has(lines, "\nconnect");
	assert_has(lines, textf("call:unlinkat %s\n", test_path("made")));
	assert_has(lines, textf("open %s by Decoy\n", test_path(DECOY)));
	assert_has(lines, textf("open %s by Trap\n", test_path("trap")));
	assert_has(lines, "Level changed: The sandbox went from normal to isolated");
	assert_lacks(lines, TOKEN);
	assert_lacks(lines, "elsewhere");
	assert_lacks(lines, "History incomplete");
	cr_assert_eq(saved->lost, 0);
	assert_has(textf("%s%s", replay->out, replay->err), textf("Saw %s", test_path("trap")));
	assert_field(daemon_alert_in(daemon, "History saved", "a"), "picket.history", saved->path);
	assert_has(OPERATE(daemon, "report", saved->path)->out, "Trap");
}

static void a_profile_can_be_learned_from_it(const struct test_daemon *daemon)
{
	assert_status(ACT_IN(daemon, "boxes/pupil", "creat", write_file("work/output", ""), "open",
			     write_file("data/input", PLAIN)),
		      0);

	const struct child *learn = OPERATE(daemon, "learn", save(daemon, "pupil")->path);

	assert_status(learn, 0);
	assert_has(learn->out, test_path("data"));
	assert_lacks(learn->out, test_path("work"));
	assert_lacks(textf("%s%s", learn->out, learn->err), "guessed");
}

static void an_anomaly_can_be_judged_again(const struct test_daemon *daemon)
{
	const char *rule =
		"- {rule: Odd, desc: Odd, priority: WARNING, output: 'Odd %evt.arg.name', escalate: restricted,\n"
		"   condition: 'evt.type = anomaly and evt.arg.name endswith /novel'}\n";

	put_in_force(daemon, rule,
		     textf("%s- {match: {cgroup: '%s/compared/*'}, profile: none, compare: '%s'}\n",
			   config_with(daemon, ""), daemon->scope, save(daemon, "pupil")->path));
	DAEMON_RUN_IN(daemon, "compared/odd",
		      .argv = ARGS(copy_program("novel", helper_path("act")), "say", "hello"));

	const struct child *replay =
		OPERATE(daemon, "replay", saved_on_rise(daemon, "odd")->path, "-r", test_path(DAEMON_RULES));

	assert_has(textf("%s%s", replay->out, replay->err), textf("Odd %s", test_path("novel")));
}

static void a_selector_can_do_without(const struct test_daemon *daemon)
{
	ACT_IN(daemon, "private/p", "open", test_path("trap"));
	cr_assert(!json_object_get(
		json_object_get(daemon_alert_in(daemon, "Level changed", "p"), "output_fields"),
		"picket.history"));

	const struct child *order = OPERATE(daemon, "save", "p");

	assert_status(order, 1);
	assert_has(order->err, "no history is kept of p");
}

static void a_run_has_its_own_rules_named_and_its_name_steers_nothing(const struct test_daemon *daemon)
{
	struct child *run =
		DAEMON_START_RUN(daemon, .rules = rule_on_file("Own", "own", "action: deny"),
				 .options = ARGS("--name", "../../escape"), .folder = test_folder(),
				 .argv = SHELL("cat own; echo ready; read -r _"));

	child_await_line(run, "ready");

	const struct saved *saved = save(daemon, "../../escape");

	assert_has(saved->lines.data, textf("open %s by Own\n", test_path("own")));
	assert_lacks(saved->path, "escape");
	child_finish(run);
}

/* Names that do not compress. The marks come after the daemon has caught up, so the kernel loses neither. */
static void flood(const struct test_daemon *daemon, const char *name)
{
	const char *cgroup = textf("boxes/%s", name);

	ACT_IN(daemon, cgroup, "creat", test_path("first-mark"));
	for (int round = 0; round < 4; round++) {
		DAEMON_RUN_IN(
			daemon, cgroup,
			.argv = SHELL("head -c 100000 /dev/urandom | base64 -w 800 |"
				      "while read -r name; do true <\"absent/$name\"; done 2>/dev/null"));
		daemon_sandbox(daemon, name);
	}
	ACT_IN(daemon, cgroup, "creat", test_path("last-mark"));
}

static void assert_overflowed(const struct saved *saved)
{
	struct stat status;

	assert_has(saved->lines.data, "older events were dropped");
	assert_has(saved->lines.data, "last-mark");
	assert_lacks(saved->lines.data, "first-mark");
	cr_assert(saved->opens_with_loss && saved->events > 50);
	cr_assert(stat(saved->path, &status) == 0 && status.st_size < 300 << 10);
}

static void a_flood_costs_only_its_own_past(const struct test_daemon *daemon)
{
	put_in_force(daemon, trap_rules(), config_with(daemon, "per_sandbox: 256K"));
	flood(daemon, "loud");
	assert_overflowed(save(daemon, "loud"));

	put_in_force(daemon, stage_decoy(), config_with(daemon, "per_sandbox: 256K, memory: 256K"));
	flood(daemon, "louder");
	assert_overflowed(save(daemon, "louder"));

	const char *quiet = save(daemon, "a")->lines.data;

	assert_has(quiet, textf("open %s by Trap\n", test_path("trap")));
	assert_lacks(quiet, "History incomplete");
}

static void a_failure_is_told(const struct test_daemon *daemon)
{
	cr_assert_eq(chmod(test_path("saved"), 0777), 0);

	const struct child *order = OPERATE(daemon, "save", "a");

	assert_status(order, 1);
	assert_has(order->err, "no other user may write there");
	daemon_alert_in(daemon, "History not saved", "a");
	assert_has(OPERATE(daemon, "reload")->err, "cannot save histories in");
	cr_assert_eq(chmod(test_path("saved"), 0700), 0);
}

static void a_new_daemon_says_when_it_began(struct test_daemon *daemon)
{
	daemon_kill(daemon);
	ACT_IN(daemon, "boxes/other", "creat", test_path("meanwhile"));
	daemon_up(daemon);
	assert_status(OPERATE(daemon, "freeze", "other"), 0);

	const char *lines = saved_on_rise(daemon, "other")->lines.data;

	assert_has(lines, "History incomplete: The sandbox is older than its history");
	assert_has(lines, "meanwhile");
	assert_lacks(lines, "elsewhere");
}

/* The daemon first hears of it when its cgroup has gone. */
static void one_that_has_ended_is_saved_too(const struct test_daemon *daemon)
{
	put_in_force(daemon, trap_rules(), config_with(daemon, ""));
	kill(daemon->child->pid, SIGSTOP);
	ACT_IN(daemon, "boxes/brief", "open", test_path("trap"));
	daemon_remove_cgroup(daemon, "boxes/brief");
	kill(daemon->child->pid, SIGCONT);
	assert_has(saved_on_rise(daemon, "brief")->lines.data, " by Trap\n");
}

Test(daemon_history, it_is_bounded_and_saved_as_a_recording)
{
	struct test_daemon *daemon = daemon_new((struct daemon_setup){ .rules = trap_rules() });

	daemon_write_config(daemon, config_with(daemon, ""));
	daemon_up(daemon);
	an_escalation_saves_what_led_to_it(daemon);
	a_profile_can_be_learned_from_it(daemon);
	a_selector_can_do_without(daemon);
	a_run_has_its_own_rules_named_and_its_name_steers_nothing(daemon);
	a_flood_costs_only_its_own_past(daemon);
	an_anomaly_can_be_judged_again(daemon);
	a_failure_is_told(daemon);
	a_new_daemon_says_when_it_began(daemon);
	one_that_has_ended_is_saved_too(daemon);
}
