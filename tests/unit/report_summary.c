#include "cli/commands.h"
#include "report/clip.h"
#include "report/forms.h"
#include "report/places.h"
#include "support/generate_dice.h"
#include "support/lane.h"
#include "support/report_json.h"
#include "support/story.h"
#include "unit/record_support.h"

#include <errno.h>
#include <fcntl.h>
#include <getopt.h>
#include <sys/stat.h>

struct told {
	const char *text, *page;
	json_t *json;
};

static const char *form_of(const struct summary *summary,
			   void (*write_form)(const struct summary *, struct buf *))
{
	AUTO(buf_free) struct buf out = { 0 };

	write_form(summary, &out);
	cr_assert_eq(strlen(out.data), out.len);
	return arena_str(test_arena(), buf_str(&out)).data;
}

static void whole_json(const struct summary *summary, struct buf *out)
{
	report_json(summary, REPORT_JSON_BYTES, out);
}

static struct told tell_of(int fd)
{
	AUTO(summary_free) struct summary summary = { 0 };

	cr_assert_geq(fd, 0);
	cr_assert_eq(lseek(fd, 0, SEEK_SET), 0);
	summary_read(&summary, fd, &(struct progress){ 0 });
	close(fd);
	cr_assert_not_null(summary.id);
	return (struct told){ form_of(&summary, report_text), form_of(&summary, report_page),
			      report_parse(form_of(&summary, whole_json)) };
}

static struct told tell(struct story *story, int fd)
{
	cr_assert_eq(story_finish(story), 0);
	return tell_of(fd);
}

static const char *done_to(const struct told *told, const char *path)
{
	return report_part(report_row(told->json, "files", "path", path), "own");
}

static json_t *data_of(const char *page)
{
	const char *start = strchr(strstr(page, "id=\"data\""), '>') + 1;

	return report_parse(textf("%.*s", (int)strcspn(start, "<>&"), start));
}

Test(report, each_act_counts_once_and_a_failed_one_not_at_all)
{
	const int fd = memory_file();
	struct story *story = story_start(fd, "acts", true);

	story_open(story, "/w/in", false);
	story_add(story);
	story_open(story, "/w/out", true)->event.only_enforced = true;
	story->recorded.outcome = OUTCOME_WOULD_DENY;
	story_add(story);
	story_open(story, "/w/out", true);
	story_add(story);
	story_call(story, "renameat2", "/w/out", 0)->event.texts[TEXT_SECOND_PATH] = value_of_text("/w/new");
	story_add(story);
	story_call(story, "unlinkat", "/w/old", 0);
	story_add(story);
	story_call(story, "unlinkat", "/w/absent", ENOENT);
	story_add(story);
	story_open(story, "/w/key", false)->outcome = OUTCOME_DENIED;
	story_add(story);
	story_alert(story, "One", "denied", "first");
	story_alert(story, "Two", "denied", "second");
	story_call(story, "openat", "/w/fenced", EACCES);
	story_add(story);
	story_alert(story, "Profile: files.read", "denied", "outside");
	story_connect(story, "api.example.com", 0xc0000207, 443);
	story_add(story);
	story_connect(story, "api.example.com", 0xc0000208, 443);
	story_add(story);

	const struct told told = tell(story, fd);

	cr_assert_str_eq(done_to(&told, "/w/in"), "{'read':1}");
	cr_assert_str_eq(done_to(&told, "/w/out"), "{'wrote':1,'moved':1,'would_refuse':1}");
	cr_assert_str_eq(done_to(&told, "/w/new"), "{'wrote':1}");
	cr_assert_str_eq(done_to(&told, "/w/old"), "{'deleted':1}");
	cr_assert_str_eq(done_to(&told, "/w/absent"), "absent");
	cr_assert_str_eq(done_to(&told, "/w/key"), "{'alerted':2,'refused':1}");
	cr_assert_str_eq(done_to(&told, "/w/fenced"), "{'alerted':1,'refused':1}");
	cr_assert_str_eq(
		report_part(report_row(told.json, "destinations", "name", "api.example.com:443"), "total"),
		"{'contacted':2}");
	cr_assert_str_eq(report_part(told.json, "complete"), "true");
	assert_has(told.text, "No event was lost.");
	assert_lacks(told.text, "folded");
}

Test(report, a_chain_ends_at_the_sandbox_and_is_whole_where_the_event_was_not)
{
	const int fd = memory_file();
	struct story *story = story_start(fd, "chains", true);

	story_run(story, "/usr/bin/curl", "-s");
	story_run(story, "/usr/bin/curl", "-s");
	story_alert(story, "Whole", "allowed", "ran");
	story_connect(story, NULL, 0xc0000207, 80)->of_network = true;
	story->recorded.outcome = OUTCOME_DENIED;
	story->recorded.event.lineage_count = 1;
	story->recorded.event.lineage_cut = true;
	story_add(story);
	story_alert(story, "Cut", "denied", "refused");

	const struct told told = tell(story, fd);
	const char *chain = "[{'pid':103,'command':'curl -s'},{'pid':101,'command':'python3 agent.py'}]";

	cr_assert_str_eq(report_part(report_row(told.json, "alerts", "rule", "Whole"), "chain"), chain);
	cr_assert_str_eq(report_part(report_row(told.json, "alerts", "rule", "Cut"), "chain"), chain);
	cr_assert_eq(json_array_size(json_object_get(told.json, "processes")), 2);
	cr_assert_str_eq(report_part(report_row(told.json, "processes", "program", "/usr/bin/curl"), "own"),
			 "{'ran':2,'alerted':2,'refused':1}");
}

Test(report, a_released_recording_gives_its_refusals_and_its_losses)
{
	const struct told told = tell_of(open("tests/recordings/v1.rec", O_RDONLY | O_CLOEXEC));

	cr_assert_str_eq(report_part(told.json, "events"), "7");
	cr_assert_str_eq(report_part(told.json, "rules"),
			 "[{'rule':'Key read','count':2},{'rule':'Forced push','count':1}]");
	cr_assert_str_eq(report_part(told.json, "complete"), "false");
	assert_has(told.text, "This report is incomplete:\n  7 events were lost to a full buffer.\n");
	assert_has(told.text, "does not hold its alerts");
	assert_has(told.text, "by 101 git push\n     < 100 sh\n");
}

Test(report, what_a_history_dropped_is_told_once)
{
	AUTO(identity_free) struct identity identity = { .id = "0123456789ab", .name = "late" };
	const int fd = memory_file();
	AUTO(recording_writer_free)
	struct recording_writer *writer = recording_start(
		fd, &(struct recording_header){
			    .identity = &identity, .hostname = "h", .backend = "lsm", .alerts = true });

	recording_add_losses(writer, &(struct recorded_losses){ .lost = 9 });
	recording_add_news(writer,
			   &(struct recorded_news){ .rule = "History incomplete", .text = "9 were dropped" });
	recording_add_losses(writer, &(struct recorded_losses){ .lost = 1 });
	cr_assert_eq(recording_finish(writer), 0);
	cr_assert_str_eq(report_part(tell_of(fd).json, "gaps"),
			 "['9 were dropped.','1 event was lost to a full buffer.']");
}

Test(report, a_flood_of_alerts_and_levels_hides_neither_a_rare_rule_nor_the_end)
{
	const int fd = memory_file();
	struct story *story = story_start(fd, "flood", true);

	for (int i = 0; i < 1200; i++) {
		story_alert(story, "Noisy", "allowed", textf("number %d", i));
		story_alert(story, "Same", "allowed", "again");
	}
	for (int i = 0; i < 150; i++)
		story_level(story, i % 2 ? LEVEL_NORMAL : LEVEL_RESTRICTED, "to and fro");
	story_alert(story, "Rare", "allowed", "once");
	story_level(story, LEVEL_KILLED, "the end");

	const struct told told = tell(story, fd);

	cr_assert_eq(report_count(told.json, "totals", "alerted"), 2401);
	cr_assert_eq(report_count(told.json, "folded", "alerts"), 200);
	cr_assert_eq(report_count(told.json, "folded", "levels"), 51);
	assert_has(told.text, "Rare\n    once\n");
	assert_has(told.text, "Same (1200 times)");
	assert_has(told.text, "(1162 more folded: Noisy)");
	assert_has(told.text, "(51 more folded)\n  +0.000s normal to killed: the end\n");
}

Test(report, folding_keeps_every_count_and_the_rare_names)
{
	AUTO(tree_free) struct tree tree = { .bytes_most = 256 << 10 };
	const struct doing doing = { .time = 1, .pid = 1 };
	const size_t count = 20000;
	uint64_t folded = 0;
	size_t rare = 0;

	for (size_t i = 0; i < count; i++) {
		tree_trim(&tree);
		cr_assert_leq(tree.arena.size, tree.bytes_most);
		tree_count(&tree, file_twig(&tree, str_of(textf("/w/many/%zu", i))), VERB_WROTE, &doing);
		tree_count(&tree, file_twig(&tree, str_of(textf("/keys/%zu", i))), VERB_REFUSED, &doing);
		if (i == count / 2) {
			tree_count(&tree, file_twig(&tree, str_of("/w/many/rare")), VERB_REFUSED, &doing);
			tree_count(&tree, file_twig(&tree, str_of("/home/.aws/rare")), VERB_READ, &doing);
		}
	}

	const row_list rows =
		tree_rows(&tree, (struct allowance){ MEASURE_LINES, 20, .verbs = VERBS_ALL }, test_arena());

	VEC_EACH(row, &rows) {
		folded += row->folded;
		rare += str_is(row->twig->name, "rare");
		if (str_is(row->twig->name, "many"))
			cr_assert_eq(row->twig->total.of[VERB_WROTE], count);
	}
	cr_assert(tree.has_folded);
	cr_assert_eq(rows.count, 1 + 20);
	cr_assert_eq(rare, 2);
	cr_assert_eq(folded + 20, (2 * count) + 7, "each name is a row or is counted as folded");
}

Test(report, the_timeline_keeps_every_count_as_it_widens)
{
	struct timeline *timeline = NEW(test_arena(), struct timeline);
	uint64_t total = 0;

	timeline_begin(timeline, 5);
	for (int64_t i = 0; i < 1000; i++)
		timeline_at(timeline, i * i * 1000000)->verbs.of[VERB_READ]++;
	cr_assert_eq(timeline->slot_ms, 8192);
	cr_assert_eq(timeline->slots[0].verbs.of[VERB_READ], 91);
	timeline_at(timeline, INT64_MAX)->verbs.of[VERB_READ]++;
	for (size_t i = 0; i < timeline->count; i++)
		total += timeline->slots[i].verbs.of[VERB_READ];
	cr_assert_eq(total, 1001);
}

static const char right_to_left[] = { '\xe2', '\x80', '\xae', 0 };

static const char *awkward_name(struct dice *dice)
{
	static const char *const parts[] = { "<script>", "<!--",	"<b>",	   "&lt;", "\"",
					     "'",	 "\\",		"\033[2J", "\n",   "\r",
					     "\xc2\x9b", right_to_left, "%s",	   "%n",   "\xc3\xa9",
					     "*",	 "\x7f",	"]]>",	   "${x}", " " };
	const char *name = "n";

	for (size_t left = 1 + roll(dice, 6); left; left--)
		name = textf("%s%s", name, PICK(dice, parts));
	return name;
}

Test(report, any_name_stays_text_in_each_form)
{
	struct dice dice = { 9 };

	for (size_t round = 0; round < counted(5000); round++, end_round()) {
		const char *name = awkward_name(&dice);
		const char *path = textf("/w/%s", name);
		const int fd = memory_file();
		struct story *story = story_start(fd, name, true);

		story_run(story, path, textf("</script>\xff%s", name));
		story_connect(story, name, 0xc0000207, 1);
		story_add(story);
		story_open(story, path, true);
		story_add(story);
		story_alert(story, name, name, name);
		story_level(story, LEVEL_FROZEN, name);

		const struct told told = tell(story, fd);

		cr_assert_str_eq(done_to(&told, path), "{'ran':1,'wrote':1,'alerted':1}");
		cr_assert(json_equal(data_of(told.page), told.json), "the page's data holds a bracket");
		cr_assert_eq(count_in(told.page, "</script"), 2);
		cr_assert_null(strpbrk(told.text, "\033\r\x7f\xff"), "%s", told.text);
		assert_lacks(told.text, "\xc2\x9b");
		assert_lacks(told.text, right_to_left);
		cr_assert_eq(count_in(told.text, "\n"), 24, "a name has made a line of its own:\n%s",
			     told.text);
	}
}

Test(report, the_page_keeps_its_size_when_every_byte_needs_an_escape)
{
	const int fd = memory_file();
	struct story *story = story_start(fd, "wide", true);
	const char *wide = memset(NEW_ARRAY(test_arena(), char, 2001), '<', 2000);

	for (int i = 0; i < 500; i++) {
		const char *path = textf("/w/%d%s", i, wide);

		story_open(story, path, true);
		story_add(story);
		story_alert(story, textf("%d%s", i, wide), "allowed", wide);
	}

	const struct told told = tell(story, fd);
	const json_t *data = data_of(told.page);

	cr_assert_leq(strlen(told.page), PAGE_BYTES_MOST);
	cr_assert_eq(report_count(report_row(data, "files", "path", "/w"), "total", "wrote"), 500);
	cr_assert_gt(report_count(data, "folded", "files"), 0);
	cr_assert_eq((size_t)report_count(data, "folded", "alerts") +
			     json_array_size(json_object_get(data, "alerts")),
		     500);
}

/* Both streams go to the file "out". */
static int run_report(const char *recording, const char *page)
{
	char *argv[] = { "report", (char *)recording, "--html", (char *)page, NULL };
	AUTO(close_fd) int real_out = dup(STDOUT_FILENO);
	AUTO(close_fd) int real_err = dup(STDERR_FILENO);
	AUTO(close_fd) int out = open(write_file("out", ""), O_WRONLY | O_CLOEXEC);

	cr_assert(out >= 0 && real_out >= 0 && real_err >= 0);
	dup2(out, STDOUT_FILENO);
	dup2(out, STDERR_FILENO);
	optind = 0;

	const int status = command_report(page ? 4 : 2, argv);

	dup2(real_out, STDOUT_FILENO);
	dup2(real_err, STDERR_FILENO);
	return status;
}

Test(report, the_command_tells_of_damage_and_spares_other_files)
{
	const struct str bytes = sample_recording();
	const char *recording = write_file("run.rec", "");
	const char *page = write_file("page.html", "an older page");
	AUTO(close_fd) int fd = open(recording, O_WRONLY | O_CLOEXEC);
	struct stat status;

	cr_assert_eq(run_report(recording, page), EXIT_FAILURE);
	cr_assert_str_eq(read_file(page), "an older page");
	cr_assert_eq(write_all(fd, bytes), 0);
	cr_assert_eq(run_report(recording, make_symlink("link", recording)), EXIT_FAILURE);
	assert_has(read_file("out"), "will not write the page over the recording");
	cr_assert_eq(run_report(recording, page), EXIT_SUCCESS);
	cr_assert_str_eq(read_file("out"),
			 "picket: the report is incomplete: 7 events were lost to a full buffer.\n");
	cr_assert(stat(page, &status) == 0 && (status.st_mode & 0777) == 0600);
	cr_assert(str_starts(str_of(read_file(page)), str_of("<!DOCTYPE html>")));
	cr_assert_eq(run_report(recording, "/dev/full"), EXIT_FAILURE);
	cr_assert_eq(ftruncate(fd, (off_t)bytes.len - 3), 0);
	cr_assert_eq(run_report(recording, NULL), EXIT_FAILURE);
	assert_has(read_file("out"), "The recording is cut short at offset");
	assert_has(read_file("out"), "/home/ann/key");
}
