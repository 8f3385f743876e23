#include "base/json.h"
#include "support/scratch.h"
#include "top/gauges.h"
#include "top/screen.h"
#include "top/top.h"

#include <criterion/criterion.h>
#include <locale.h>

static const char *hostile_text(unsigned int *seed)
{
	static const char *const parts[] = { "a",
					     " ",
					     "\033[2J",
					     "\n",
					     "\r",
					     "\t",
					     "\b",
					     "\x7f",
					     "\xc2\x9b",
					     "\xff",
					     "%n",
					     "\xe2\x80\xae\xe2\x80\xac",
					     "\xe2\x80\x8b",
					     "\xcc\x81",
					     "\xe6\x97\xa5",
					     "\xf0\x9f\x98\x80",
					     "\xf3\xa0\x80\x81",
					     "a/longer/piece/of/a/path" };
	const char *text = "";

	for (int left = rand_r(seed) % 12; left; left--)
		text = textf("%s%s", text, parts[(size_t)rand_r(seed) % ARRAY_SIZE(parts)]);
	return text;
}

static json_t *hostile(unsigned int *seed)
{
	return json_of_text(hostile_text(seed));
}

static void add_sandbox(struct source *source, const char *id, unsigned int *seed)
{
	json_object_set_new(source->rows, id,
			    json_pack("{ss so ss so s{so} s[{so ss}] s[{ss so so}]}", "id", id, "name",
				      hostile(seed), "level", "isolated", "cgroup", hostile(seed), "labels",
				      "team", hostile(seed), "causes", "rule", hostile(seed), "level",
				      "isolated", "requests", "id", textf("%s-r1", id), "rule", hostile(seed),
				      "object", hostile(seed)));
	json_object_set_new(source->refusals, id,
			    json_pack("{s[{ss so so}]}", "refusals", "time", "2026-01-02T03:04:05.000000000Z",
				      "what", hostile(seed), "rule", hostile(seed)));
}

static void assert_only_text(const struct canvas *canvas)
{
	VEC_EACH(stroke, &canvas->strokes) {
		const struct place *place = &stroke->place;
		int width = 0;
		bool is_text = true;

		for (const wchar_t *at = stroke->text; *at; at++) {
			is_text &= wcwidth(*at) > 0 && *at != 0x202e;
			width += wcwidth(*at);
		}
		if (!is_text || width != place->width || place->x < 0 || place->x + width > canvas->width ||
		    place->y < 0 || place->y >= canvas->height)
			cr_assert_fail("'%ls' at %d,%d of %dx%d", stroke->text, place->x, place->y,
				       canvas->width, canvas->height);
	}
}

Test(top_draw, any_names_keys_and_size_give_only_text_that_fits)
{
	static const int keys[] = { PRESS_DOWN,	 PRESS_UP,     PRESS_END, PRESS_HOME, ' ',
				    PRESS_ENTER, PRESS_ESCAPE, 'f',	  'r',	      'a',
				    '\t',	 's',	       '?',	  'q',	      0 };

	for (unsigned int round = 0; round < 40; round++) {
		struct source source = { .name = CONTROL_DAEMON,
					 .rows = json_object(),
					 .refusals = json_object() };
		AUTO(top_close) struct top top = TOP_NONE;
		unsigned int seed = round;

		cr_assert(setlocale(LC_CTYPE, round % 4 ? "C.UTF-8" : "C"));
		for (unsigned int i = 0; i < round % 13; i++)
			add_sandbox(&source, textf("%012x", i), &seed);
		board_fill(&top.board, &(struct sources){ .all = &source, .count = 1 }, BY_LEVEL);
		json_decref(source.rows);
		json_decref(source.refusals);
		for (int step = 0; step < 40; step++) {
			AUTO(canvas_free) struct canvas canvas = { 0 };

			canvas.width = 1 + (rand_r(&seed) % (step % 2 ? 12 : 200));
			canvas.height = 1 + (rand_r(&seed) % (step % 3 ? 40 : 4));
			top_press(&top, keys[(size_t)rand_r(&seed) % ARRAY_SIZE(keys)]);
			top_draw(&top, &canvas);
			assert_only_text(&canvas);
		}
	}
}

Test(top_draw, wrapping_loses_nothing)
{
	cr_assert(setlocale(LC_CTYPE, "C.UTF-8"));
	for (unsigned int round = 0; round < 300; round++) {
		unsigned int seed = round;
		const char *text = hostile_text(&seed);
		const int width = 2 + (rand_r(&seed) % 20);
		const char *joined = "";
		text_lines lines = { 0 };
		text_lines whole = { 0 };

		text_wrap(text, width, &lines, test_arena());
		text_wrap(text, 10000, &whole, test_arena());
		VEC_EACH(line, &lines) {
			cr_assert_leq(text_width(*line), width);
			joined = textf("%s%s", joined, *line);
		}
		cr_assert_str_eq(joined, whole.items[0]);
	}
}

Test(top_draw, a_rate_is_a_difference_over_time_or_unknown)
{
	json_t *before = json_pack("{s{si si}}", "activity", "reads", 100, "writes", 50);
	json_t *row = json_pack("{s{si si si}}", "activity", "reads", 350, "writes", 7, "syscalls", 9);

	gauges_read(row, before, 500, NULL);
	cr_assert(row_gauge(row, "rates", "reads") == 500);
	cr_assert(row_gauge(row, "rates", "writes") < 0 && row_gauge(row, "rates", "syscalls") < 0);
	cr_assert(row_gauge(row, "usage", "cpu_percent") < 0);
	json_decref(before);
	json_decref(row);
	cr_assert_str_eq(amount_text(-1, test_arena()), "-");
	cr_assert_str_eq(amount_text(0, test_arena()), "0");
	cr_assert_str_eq(amount_text(0.5, test_arena()), "0.5");
	cr_assert_str_eq(amount_text(999.7, test_arena()), "1.0k");
	cr_assert_str_eq(amount_text(12500000, test_arena()), "12M");
	cr_assert_str_eq(bytes_text(1536, test_arena()), "1.5K");
}

Test(top_draw, a_release_does_not_undo_what_came_after_the_question)
{
	struct source source = { .name = CONTROL_DAEMON, .rows = json_object(), .refusals = json_object() };
	const struct sources sources = { .all = &source, .count = 1 };
	AUTO(canvas_free) struct canvas canvas = { .width = 80, .height = 24 };
	AUTO(top_close) struct top top = TOP_NONE;
	unsigned int seed = 1;

	add_sandbox(&source, "0123456789ab", &seed);
	board_fill(&top.board, &sources, BY_LEVEL);
	top_press(&top, PRESS_HOME);
	top_press(&top, 'r');
	top_draw(&top, &canvas);
	json_object_set_new(json_object_get(source.rows, "0123456789ab"), "level", json_string("frozen"));
	board_fill(&top.board, &sources, BY_LEVEL);
	top_press(&top, 'y');
	assert_has(buf_str(&top.notice).data, "has risen to frozen");
	cr_assert_eq(top.order_given.started_ms, 0);
	json_decref(source.rows);
	json_decref(source.refusals);
}
