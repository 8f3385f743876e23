/* A profile's names, against hand-made DNS messages. */
#include "bpf/net_abi.h"
#include "kernel/network_setting.h"
#include "kernel/network_stage.h"
#include "support/dns_text.h"

#include <bpf/bpf.h>
#include <poll.h>
#include <sys/pidfd.h>
#include <sys/socket.h>
#include <time.h>

enum {
	ASKING = 0, /* the slot */
	DESCRIPTORS_MOST = 1024,
};

struct scene {
	struct stage *stage;
	int resolver, streams; /* the stub's sockets */
	int web, database;     /* ports 443 and 5432 of every address */
};

static struct scene scene_start(const char *network)
{
	struct scene scene = { .stage = stage_start(network, NULL) };

	scene.resolver = outside_server(SOCK_DGRAM, STUB, 53);
	scene.streams = outside_server(SOCK_STREAM, STUB, 53);
	scene.web = outside_server(SOCK_STREAM, "::", 443);
	scene.database = outside_server(SOCK_STREAM, "::", 5432);
	cr_assert_str_eq(wire_connect(scene.stage, "udp", ASKING, STUB, 53), "ok");
	return scene;
}

static void ask(const struct scene *scene, struct str question)
{
	ASSERT_WIRE("ok", scene->stage, "send", ASKING, NULL, 0, question);
	outside_expect(scene->resolver, question);
}

static void tell(const struct scene *scene, int from, struct str answer)
{
	outside_send(from, answer);
	ASSERT_WIRE("ok", scene->stage, "expect", ASKING, NULL, 0, answer);
}

static void resolve(const struct scene *scene, const char *name, const char *address)
{
	ask(scene, question_for(1, name, strchr(address, ':') ? TYPE_AAAA : TYPE_A));
	tell(scene, scene->resolver, answer_with(1, name, address));
}

static void assert_unasked(const struct scene *scene, const char *name, const char *shown)
{
	ASSERT_WIRE("EPERM", scene->stage, "send", ASKING, NULL, 0, question_for(1, name, TYPE_A));
	ASSERT_WIRE("EPERM", scene->stage, "send", ASKING, NULL, 0, question_for(2, name, TYPE_AAAA));
	assert_told(scene->stage, "name", shown,
		    strchr(shown, '?') ? NULL : textf("--allow-net %s:443", shown));
	cr_assert(!is_ready(scene->resolver, POLLIN), "%s was asked", name);
}

/* For an address that no answer has named. */
static void assert_unopened(const struct scene *scene, const char *address)
{
	assert_shut(scene->stage, scene->web, address, 443, textf("%s:443", address));
}

static void check_names(const struct scene *scene)
{
	struct stage *stage = scene->stage;

	assert_unopened(scene, "192.0.2.1");
	resolve(scene, "API.test", "192.0.2.1");
	assert_reaches(stage, scene->web, "192.0.2.1", 443);
	assert_shut(stage, scene->database, "192.0.2.1", 5432, "api.test:5432");
	resolve(scene, "db.test", "192.0.2.1");
	assert_reaches(stage, scene->database, "192.0.2.1", 5432);
	assert_reaches(stage, scene->web, "192.0.2.1", 443);
	resolve(scene, "a.b.wild.test", "2001:db8::1");
	assert_reaches(stage, scene->web, "2001:db8::1", 443);
	resolve(scene, "api.test.svc.corp.test", "192.0.2.2");
	assert_reaches(stage, scene->web, "192.0.2.2", 443);
	ask(scene, question_for(1, "x.wild.test.corp.test", TYPE_TXT));
	assert_reaches(stage, scene->web, "192.0.2.99", 443);
	ASSERT_WIRE("EPERM", stage, "send", ASKING, NULL, 0, question_for(1, "1.2.0.192.in-addr.arpa", 12));
	/* As getaddrinfo() does to sort its results. */
	cr_assert_str_eq(wire_connect(stage, "udp", 1, "192.0.2.2", 9), "ok");
	assert_quiet(stage);

	for (const char *const *name =
		     ARGS("wild.test", "xwild.test", "x.api.test", "api.test.x", "x.corp.test");
	     *name; name++)
		assert_unasked(scene, *name, *name);
	assert_unasked(scene, "other.test.svc.corp.test", "other.test");
	assert_unasked(scene, "a b.wild.test", "a?b.wild.test");
}

static void check_resolvers(const struct scene *scene)
{
	struct stage *stage = scene->stage;
	const struct str question = question_for(1, "api.test", TYPE_A);
	const int second = outside_server(SOCK_DGRAM, IPV6_RESOLVER, 53);

	assert_shut(stage, outside_server(SOCK_DGRAM, "192.0.2.54", 53), "192.0.2.54", 53, "192.0.2.54:53");
	ASSERT_WIRE("ok", stage, "udp", 1, "::", 0, NO_DATA);
	ASSERT_WIRE("EPERM", stage, "send", 1, IPV6_RESOLVER, 53, question_for(1, "second.test", TYPE_A));
	assert_told(stage, "name", "second.test", "--allow-net second.test:443");
	ASSERT_WIRE("ok", stage, "send", 1, IPV6_RESOLVER, 53, question);
	outside_expect(second, question);
	outside_send(second, answer_with(1, "api.test", "192.0.2.3"));
	ASSERT_WIRE("ok", stage, "expect", 1, NULL, 0, answer_with(1, "api.test", "192.0.2.3"));
	assert_reaches(stage, scene->web, "192.0.2.3", 443);

	/* With the resolver gone, the sandbox takes its place. */
	close(second);
	wire_serve(stage, "udp", 2, IPV6_RESOLVER, 53);
	wire_serve(stage, "udp", 1, "::", 5300);
	ASSERT_WIRE("ok", stage, "send", 1, IPV6_RESOLVER, 53, question);
	ASSERT_WIRE("EPERM", stage, "send", 2, IPV6_RESOLVER, 5300, answer_with(1, "api.test", "192.0.2.4"));
	assert_told(stage, "name", "[" IPV6_RESOLVER "]:53", NULL);
	assert_unopened(scene, "192.0.2.4");
}

static void check_answers(const struct scene *scene)
{
	const struct str good = answer_with(7, "api.test", "192.0.2.10");
	struct buf chain = { 0 };

	tell(scene, scene->resolver, good);
	ask(scene, question_for(7, "api.test", TYPE_A));
	tell(scene, scene->resolver, answer_with(8, "api.test", "192.0.2.10"));
	tell(scene, scene->resolver, answer_with(7, "x.wild.test", "192.0.2.10"));
	tell(scene, scene->resolver, str_slice(good, 0, good.len - 1));
	tell(scene, scene->resolver, joined(good, str_of("x")));
	/* The question of one socket is not that of the next. */
	cr_assert_str_eq(wire_connect(scene->stage, "udp", ASKING, STUB, 53), "ok");
	ask(scene, question_for(9, "api.test", TYPE_A));
	tell(scene, scene->resolver, good);
	assert_unopened(scene, "192.0.2.10");

	spell_head(&chain, 9, FLAGS_ANSWER, "api.test", TYPE_A);
	spell_alias(&chain, ASKED, 0, "edge.@16");
	spell_address(&chain, "stranger.test", 0, "192.0.2.10");
	spell_address(&chain, "EDGE.test", 0, "192.0.2.11");
	spell_address(&chain, "edge.test", 0, "192.0.2.12");
	spell_options(&chain, 0, 0);
	tell(scene, scene->resolver, message_of(&chain));
	tell(scene, scene->resolver, answer_with(9, "api.test", "192.0.2.10"));
	assert_reaches(scene->stage, scene->web, "192.0.2.11", 443);
	assert_reaches(scene->stage, scene->web, "192.0.2.12", 443);
	assert_unopened(scene, "192.0.2.10");

	resolve(scene, "api.test", "10.1.0.2");
	assert_shut(scene->stage, scene->web, "10.1.0.2", 443, "'api.test:443 private'");
	resolve(scene, "db.test", "10.1.0.2");
	assert_reaches(scene->stage, scene->database, "10.1.0.2", 5432);
	assert_shut(scene->stage, scene->web, "10.1.0.2", 443, "'api.test:443 private'");
}

static void assert_not_plain(const struct scene *scene, const char *verb, struct str data)
{
	ASSERT_WIRE("EPERM", scene->stage, verb, ASKING, NULL, 0, data);
	assert_told(scene->stage, "name", STUB ":53", NULL);
	cr_assert(!is_ready(scene->resolver, POLLIN));
	cr_assert_str_eq(wire_connect(scene->stage, "udp", ASKING, STUB, 53), "ok");
}

static void check_datagrams(const struct scene *scene)
{
	struct stage *stage = scene->stage;
	const struct str listed = question_for(1, "api.test", TYPE_A);
	const struct str unlisted = question_for(1, "bad.test", TYPE_A);
	struct buf edns = { 0 };

	spell_head(&edns, 1, FLAGS_QUESTION, "api.test", TYPE_A);
	spell_options(&edns, 10, 8);
	ask(scene, message_of(&edns));
	ASSERT_WIRE("EPERM", stage, "send-both", ASKING, NULL, 0, joined(listed, unlisted));
	outside_expect(scene->resolver, listed);
	assert_told(stage, "name", "bad.test", "--allow-net bad.test:443");

	assert_not_plain(scene, "send", joined(listed, str_of(SECRET)));
	assert_not_plain(scene, "send", str_of(SECRET));
	ASSERT_WIRE("ok", stage, "cork", ASKING, NULL, 0, listed);
	assert_not_plain(scene, "send", str_of(SECRET));
	ASSERT_WIRE("ok", stage, "segment", ASKING, NULL, 0, str_slice(listed, 0, 20));
	assert_not_plain(scene, "send", listed);

	/* Some kernels copy what is spliced into a datagram, which then arrives as it was judged. */
	if (strcmp(wire(stage, "splice", ASKING, NULL, 0, listed), "ok") == 0)
		outside_expect(scene->resolver, listed);
	else
		assert_told(stage, "name", STUB ":53", NULL);
	cr_assert(!is_ready(scene->resolver, POLLIN));
}

static int open_stream(const struct scene *scene)
{
	cr_assert_str_eq(wire_connect(scene->stage, "tcp", ASKING, STUB, 53), "ok");
	return outside_accept(scene->streams);
}

static struct str long_answer(unsigned int id, size_t count, const char *last)
{
	struct buf out = { 0 };

	spell_head(&out, id, FLAGS_ANSWER, "api.test", TYPE_A);
	while (--count)
		spell_address(&out, ASKED, 60, "192.0.2.1");
	spell_address(&out, ASKED, 60, last);
	return with_length(message_of(&out));
}

static void check_stream(const struct scene *scene)
{
	struct stage *stage = scene->stage;
	const int stream = open_stream(scene);
	struct str questions = NO_DATA;

	for (unsigned int id = 1; id <= 3; id++)
		questions = joined(questions, with_length(question_for(id, "api.test", TYPE_A)));
	ASSERT_WIRE("ok", stage, "send", ASKING, NULL, 0, str_slice(questions, 0, 2));
	ASSERT_WIRE("ok", stage, "send", ASKING, NULL, 0, str_slice(questions, 2, questions.len));
	outside_expect(stream, questions);

	const struct str split = long_answer(2, 300, "192.0.2.20");

	tell(scene, stream, str_slice(split, 0, 1));
	tell(scene, stream, str_slice(split, 1, 1000));
	tell(scene, stream, str_slice(split, 1000, split.len));
	assert_reaches(stage, scene->web, "192.0.2.20", 443);
	tell(scene, stream, joined(long_answer(1, 600, "192.0.2.21"), long_answer(3, 1, "192.0.2.22")));
	assert_unopened(scene, "192.0.2.21");
	assert_reaches(stage, scene->web, "192.0.2.22", 443);

	ASSERT_WIRE("ok", stage, "send", ASKING, NULL, 0,
		    joined(questions, with_length(question_for(4, "stream.test", TYPE_A))));
	ASSERT_WIRE("ETIMEDOUT", stage, "expect", ASKING, NULL, 0, str_of("?"));
	assert_told(stage, "name", "stream.test", "--allow-net stream.test:443");
	cr_assert_leq(recv(stream, &(char){ 0 }, 1, MSG_DONTWAIT), 0);
}

static void check_odd_segments(const struct scene *scene)
{
	const struct str whole = with_length(question_for(1, "api.test", TYPE_A));

	for (const char *const *verb = ARGS("send", "urgent", "splice"); *verb; verb++) {
		const int stream = open_stream(scene);

		ASSERT_WIRE("ok", scene->stage, *verb, ASKING, NULL, 0,
			    strcmp(*verb, "send") == 0 ? str_slice(whole, 0, 17) : whole);
		assert_told(scene->stage, "name", STUB ":53", NULL);
		cr_assert_leq(recv(stream, &(char){ 0 }, 1, MSG_DONTWAIT), 0, "%s", *verb);
	}
}

static int grants_of(const struct child *picket)
{
	for (int fd = 0; fd < DESCRIPTORS_MOST; fd++) {
		AUTO(close_fd) int map = pidfd_getfd(picket->pid_fd, fd, 0);
		struct bpf_map_info info = { 0 };

		if (map >= 0 && bpf_obj_get_info_by_fd(map, &info, &(uint32_t){ sizeof(info) }) == 0 &&
		    strncmp(info.name, "net_grants", sizeof(info.name)) == 0)
			return move_fd(&map);
	}
	cr_assert_fail("picket has no map of grants");
	return -1;
}

/* The seconds for which an address stays open, or 0. With `ends_it`, they are then over. */
static uint64_t seconds_open(int grants, const char *text, bool ends_it)
{
	struct net_address address;
	struct net_grant_key key;
	struct timespec now;
	uint64_t ends = 0;

	cr_assert(net_address_parse(text, &address));
	for (int err = bpf_map_get_next_key(grants, NULL, &key); !err;
	     err = bpf_map_get_next_key(grants, &key, &key)) {
		if (memcmp(&key.address, &address, sizeof(address)) != 0)
			continue;
		cr_assert_eq(bpf_map_lookup_elem(grants, &key, &ends), 0);
		if (ends_it)
			cr_assert_eq(bpf_map_update_elem(grants, &key, &(uint64_t){ 1 }, BPF_EXIST), 0);
		clock_gettime(CLOCK_BOOTTIME, &now);
		return ends / 1000000000 - (uint64_t)now.tv_sec;
	}
	return 0;
}

/* Read from the kernel's map, so that the test waits for no TTL and aims nothing at a metadata address. */
static void check_grants(const struct scene *scene)
{
	struct stage *stage = scene->stage;
	AUTO(close_fd) int grants = grants_of(stage->picket);
	const int quic = outside_server(SOCK_DGRAM, "192.0.2.30", 443);
	const uint64_t floor = seconds_open(grants, "192.0.2.11", false);

	cr_assert(floor > 0 && floor <= 120, "a TTL of 0 opens for %lu s", floor);
	for (const char *const *address =
		     ARGS("169.254.169.254", "100.100.100.200", "fd00:ec2::254", "::ffff:169.254.169.254",
			  "64:ff9b::169.254.169.254", "0.0.0.0");
	     *address; address++) {
		resolve(scene, "db.test", *address);
		cr_assert_eq(seconds_open(grants, *address, false), 0, "%s", *address);
	}
	resolve(scene, "api.test", "192.0.2.30");
	cr_assert_str_eq(wire_connect(stage, "tcp", 1, "192.0.2.30", 443), "ok");
	cr_assert_str_eq(wire_connect(stage, "udp", 2, "192.0.2.30", 443), "ok");

	const int connection = outside_accept(scene->web);
	const uint64_t seconds = seconds_open(grants, "192.0.2.30", true);

	cr_assert(seconds > 200 && seconds <= 300, "a TTL of 300 opens for %lu s", seconds);
	assert_shut(stage, scene->web, "192.0.2.30", 443, "api.test:443");
	assert_shut(stage, quic, "192.0.2.30", 443, "api.test:443");
	for (int slot = 1; slot <= 2; slot++) {
		ASSERT_WIRE("ok", stage, "send", slot, NULL, 0, str_of("still open"));
		outside_expect(slot == 1 ? connection : quic, str_of("still open"));
	}
	resolve(scene, "api.test", "192.0.2.30");
	assert_reaches(stage, scene->web, "192.0.2.30", 443);
}

Test(network_names, listed)
{
	const struct scene scene = scene_start(
		"{allow: ['api.test:443', '*.wild.test:443', 'fixed.test:443', 'db.test:5432/tcp private']}");

	check_names(&scene);
	check_resolvers(&scene);
	check_answers(&scene);
	check_grants(&scene);
	check_datagrams(&scene);
	check_stream(&scene);
	check_odd_segments(&scene);
	stage_finish(scene.stage);
}

Test(network_names, any)
{
	const struct scene scene = scene_start("{allow: ['*:443']}");

	assert_reaches(scene.stage, scene.web, "192.0.2.1", 443);
	assert_reaches(scene.stage, scene.web, "2001:db8::1", 443);
	resolve(&scene, "any.test", "10.1.0.1");
	assert_quiet(scene.stage);
	assert_shut(scene.stage, scene.web, "10.1.0.1", 443, "'any.test:443 private'");
	assert_shut(scene.stage, scene.database, "192.0.2.1", 5432, "192.0.2.1:5432");
	assert_unopened(&scene, "10.1.0.2");
	assert_unopened(&scene, "127.0.0.1");
	stage_finish(scene.stage);
}
