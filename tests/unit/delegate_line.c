/* The messages between a run's client and its supervisor. */
#include "delegate/request.h"

#include <criterion/criterion.h>
#include <errno.h>
#include <sys/socket.h>

enum {
	ROUNDS = 200,
	SEED = 10,
};

struct pair {
	struct line near, far;
};

static struct pair pair_open(void)
{
	int ends[2];

	cr_assert_eq(socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends), 0);
	return (struct pair){ .near.fd = ends[0], .far.fd = ends[1] };
}

static void pair_close(struct pair *pair)
{
	close(pair->near.fd);
	close(pair->far.fd);
	line_free(&pair->near);
	line_free(&pair->far);
}

static int pass(struct pair *pair, size_t most)
{
	for (;;) {
		const bool is_sent = line_flush(&pair->near, 0) == 0;
		const int err = line_receive(&pair->far, most, 0);

		if (err != -EAGAIN || is_sent)
			return err;
	}
}

Test(delegate_line, a_message_of_any_length_arrives_whole)
{
	static const size_t sizes[] = { 0,
					1,
					PACKET_BYTES_MOST - 2,
					PACKET_BYTES_MOST - 1,
					PACKET_BYTES_MOST,
					(size_t)2 * (PACKET_BYTES_MOST - 1),
					1 << 20 };
	AUTO(pair_close) struct pair pair = pair_open();
	AUTO(buf_free) struct buf text = { 0 };
	unsigned int seed = SEED;

	while (text.len < sizes[ARRAY_SIZE(sizes) - 1])
		buf_add_char(&text, (char)rand_r(&seed));
	for (size_t i = 0; i < ARRAY_SIZE(sizes); i++)
		line_queue(&pair.near, MESSAGE_FILE, str_slice(buf_str(&text), 0, sizes[i]));
	for (size_t i = 0; i < ARRAY_SIZE(sizes); i++) {
		cr_assert_eq(pass(&pair, sizes[i]), 0);
		cr_assert(str_equal(buf_str(&pair.far.body), str_slice(buf_str(&text), 0, sizes[i])));
	}
	line_queue(&pair.near, MESSAGE_FILE, buf_str(&text));
	cr_assert_eq(pass(&pair, text.len - 1), -EMSGSIZE);
}

Test(delegate_line, a_silent_client_is_given_up)
{
	AUTO(pair_close) struct pair pair = pair_open();
	AUTO(request_free) struct run_request request = { 0 };

	line_queue(&pair.near, MESSAGE_ARGUMENT, str_of("run"));
	line_flush(&pair.near, 0);
	cr_assert_str_eq(request_receive(&request, &pair.far, 1), "took too long to arrive");
}

static void assert_is_path(const char *text)
{
	cr_assert(!text || *text == '/');
}

/* Few letters, so that some requests pass. The sanitizers watch the others. */
Test(delegate_line, random_parts_give_a_sound_request_or_a_refusal)
{
	static const char letters[] = { '\0', '/', '/', 'a', SETTING_WORKSPACE, SETTING_TMP, SETTINGS };
	unsigned int seed = SEED;
	size_t passed = 0;

	for (int round = 0; round < ROUNDS; round++) {
		AUTO(pair_close) struct pair pair = pair_open();
		AUTO(request_free) struct run_request request = { 0 };
		const struct submission submission = { .uid = 0 };
		struct profile_context context = { .caller.uid = 1000 };

		line_queue(&pair.near, MESSAGE_ARGUMENT, str_of("run"));
		line_queue_marked(&pair.near, MESSAGE_SETTING, SETTING_TMP, str_of("/tmp"));
		for (int parts = rand_r(&seed) % 4; parts--;) {
			char body[4];

			for (size_t i = 0; i < sizeof(body); i++)
				body[i] = letters[(size_t)rand_r(&seed) % sizeof(letters)];
			line_queue(&pair.near, (enum message_kind)(rand_r(&seed) % (MESSAGE_READY + 1)),
				   (struct str){ body, (size_t)rand_r(&seed) % (sizeof(body) + 1) });
		}
		line_queue(&pair.near, MESSAGE_SUBMIT, KEY_OF(submission));
		cr_assert_eq(line_flush(&pair.near, 0), 0);
		if (request_receive(&request, &pair.far, 0))
			continue;
		passed++;
		request_describe(&request, &context);
		cr_assert(context.user.uid == 1000 && !request.arguments.items[request.arguments.count]);
		assert_is_path(context.workspace);
		assert_is_path(context.user.home);
		VEC_EACH(home, &context.homes)
			assert_is_path(*home);
	}
	cr_assert(passed > ROUNDS / 10 && passed < ROUNDS - (ROUNDS / 10), "%zu passed", passed);
}
