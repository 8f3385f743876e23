#include "base/buf.h"
#include "base/escape.h"
#include "base/table.h"
#include "tests/support/scratch.h"

#include <criterion/criterion.h>
#include <errno.h>
#include <stdalign.h>
#include <stdint.h>

Test(arena, memory_is_zeroed_and_aligned_at_every_size)
{
	AUTO(arena_free) struct arena arena = { 0 };

	for (size_t size = 1; size < 1 << 21; size = size * 3 + 1) {
		char *memory = arena_alloc(&arena, 1, size);

		cr_assert_eq((uintptr_t)memory % alignof(max_align_t), 0);
		cr_assert(!memory[0] && !memory[size - 1]);
		memset(memory, 0xff, size);
	}
}

Test(arena, a_vector_keeps_its_items_as_it_grows)
{
	VEC(int) numbers = { 0 };
	int sum = 0;

	for (int i = 1; i <= 1000; i++)
		VEC_PUSH(test_arena(), &numbers, i);
	VEC_EACH(number, &numbers)
		sum += *number;
	cr_assert_eq(sum, 500500);
}

Test(table, keys_are_bytes_and_survive_growth)
{
	static int values[5000];
	struct table table = { 0 };

	for (size_t i = 0; i < ARRAY_SIZE(values); i++)
		*table_slot(test_arena(), &table, KEY_OF(i)) = &values[i];
	for (size_t i = 0; i < ARRAY_SIZE(values); i++)
		cr_assert_eq(table_get(&table, KEY_OF(i)), &values[i]);
	cr_assert_null(table_get(&table, str_of("")));
	cr_assert_eq(table.count, ARRAY_SIZE(values));
}

Test(buf, a_file_is_read_up_to_its_limit)
{
	AUTO(buf_free) struct buf buf = { 0 };
	const char *path = write_file("five", "12345");

	cr_assert_eq(buf_add_file(&buf, path, 5), 0);
	cr_assert_str_eq(buf_str(&buf).data, "12345");
	cr_assert_eq(buf_add_file(&buf, path, 4), -EFBIG);
	cr_assert_eq(buf_add_file(&buf, test_path("absent"), 5), -ENOENT);
}

static const char *through(void (*add)(struct buf *, struct str), const char *text)
{
	AUTO(buf_free) struct buf buf = { 0 };

	add(&buf, str_of(text));
	return textf("%s", buf_str(&buf).data);
}

Test(escape, untrusted_bytes_become_harmless)
{
	cr_assert_str_eq(through(buf_add_utf8, "\u00e9\xff\n"), "\u00e9\ufffd\n");
	cr_assert_str_eq(through(buf_add_utf8, "\xc0\x80"), "\ufffd\ufffd");
	cr_assert_str_eq(through(buf_add_printable, "a\n\033[2J\u2028\""), "a\\n\\u001b[2J\\u2028\"");
	cr_assert_str_eq(through(buf_add_escaped, "\"\\\t"), "\\\"\\\\\\t");
}
