/* What the levels restricted and isolated do to traffic. */
#include "kernel/network_stage.h"
#include "kernel/warden_stage.h"
#include "support/dns_text.h"

#include <poll.h>
#include <sys/socket.h>

#define LISTS                                                                                 \
	"{allow: ['192.0.2.1:7000-7001', 'api.test:443', 'other.test:443'], listen: [7030], " \
	"restricted: ['192.0.2.0/30:7000', 'api.test:443']}"
#define SPARED_ADDRESS "192.0.2.11"
#define OTHER_ADDRESS "192.0.2.12"

enum {
	SPARED_PORT = 7000,
	CUT_PORT = 7001,
	SERVED_PORT = 7030,
	OWN_PORT = 7040,
	RETRIES_MS = 1500, /* in which TCP tries a segment three times more */
};

/* The slots of wire. The stage uses 6 and 7 itself, and so may a test, for a moment. */
enum {
	SPARED,
	SPARED_BY_NAME,
	CUT,
	CUT_BY_NAME,
	DATAGRAMS,
	SERVER,
	ACCEPTED,
	BRIEF,
};

struct scene {
	struct stage *stage;
	int resolver, web, spared, cut, spared_datagrams, cut_datagrams; /* servers */
	int peers[BRIEF];						 /* by slot */
};

static struct scene scene_start(const char *network, bool with_rules)
{
	use_own_state();

	const char *rules = write_file(
		"levels.yaml", JOIN(keyed_rule("Taint", opens_of("taint"), "escalate: restricted"),
				    keyed_rule("Isolating", opens_of("isolating"), "escalate: isolated")));
	struct scene scene = { .stage = stage_start(network, with_rules ? NAMED("-r", rules) : NAMED()) };

	scene.resolver = outside_server(SOCK_DGRAM, STUB, 53);
	scene.web = outside_server(SOCK_STREAM, "::", 443);
	scene.spared = outside_server(SOCK_STREAM, "::", SPARED_PORT);
	scene.cut = outside_server(SOCK_STREAM, "::", CUT_PORT);
	scene.spared_datagrams = outside_server(SOCK_DGRAM, "192.0.2.1", SPARED_PORT);
	scene.cut_datagrams = outside_server(SOCK_DGRAM, "192.0.2.1", CUT_PORT);
	return scene;
}

static void read_decoy(const struct scene *scene, const char *name)
{
	ASSERT_WIRE("ok", scene->stage, "open", BRIEF, NULL, 0, str_of(write_file(name, SECRET)));
}

static void assert_carries(const struct scene *scene, int slot)
{
	ASSERT_WIRE("ok", scene->stage, "send", slot, NULL, 0, str_of(PLAIN));
	outside_expect(scene->peers[slot], str_of(PLAIN));
}

/* The loopback device delivers before the call returns. TCP may take the bytes, and then cannot send them. */
static void assert_cut(const struct scene *scene, int slot)
{
	wire(scene->stage, "send", slot, NULL, 0, str_of(SECRET));
	cr_assert(!is_ready(scene->peers[slot], POLLIN), "slot %d still carries", slot);
}

static void open_stream(struct scene *scene, int slot, int server, const char *host, int port)
{
	cr_assert_str_eq(wire_connect(scene->stage, "tcp", slot, host, port), "ok");
	scene->peers[slot] = outside_accept(server);
	assert_carries(scene, slot);
}

static void open_others(struct scene *scene)
{
	open_stream(scene, CUT, scene->cut, "192.0.2.1", CUT_PORT);
	cr_assert_str_eq(wire_connect(scene->stage, "udp", DATAGRAMS, "192.0.2.1", CUT_PORT), "ok");
	scene->peers[DATAGRAMS] = scene->cut_datagrams;
	assert_carries(scene, DATAGRAMS);
	wire_serve(scene->stage, "tcp", SERVER, "127.0.0.1", SERVED_PORT);
	scene->peers[ACCEPTED] = outside_client(SOCK_STREAM, "127.0.0.1", SERVED_PORT);
	ASSERT_WIRE("ok", scene->stage, "accept", SERVER, NULL, 0, NO_DATA);
	assert_carries(scene, ACCEPTED);
}

static void assert_others_cut(const struct scene *scene)
{
	assert_cut(scene, CUT);
	assert_cut(scene, DATAGRAMS);
	assert_cut(scene, ACCEPTED);
	cr_assert_str_eq(wire_connect(scene->stage, "tcp", BRIEF, "192.0.2.1", CUT_PORT), "EPERM");
	cr_assert(!is_ready(scene->cut, POLLIN));

	AUTO(close_fd) int client = outside_client(SOCK_STREAM, "127.0.0.1", SERVED_PORT);

	cr_assert(!is_ready(client, POLLOUT), "an outsider got in");
}

static void resolve(const struct scene *scene, const char *name, const char *address)
{
	cr_assert_str_eq(wire_connect(scene->stage, "udp", BRIEF, STUB, 53), "ok");
	ASSERT_WIRE("ok", scene->stage, "send", BRIEF, NULL, 0, question_for(1, name, TYPE_A));
	outside_expect(scene->resolver, question_for(1, name, TYPE_A));
	outside_send(scene->resolver, answer_with(1, name, address));
	ASSERT_WIRE("ok", scene->stage, "expect", BRIEF, NULL, 0, answer_with(1, name, address));
}

static void assert_unasked(const struct scene *scene, const char *name)
{
	ASSERT_WIRE("ok", scene->stage, "udp", BRIEF, STUB, 0, NO_DATA);
	ASSERT_WIRE("EPERM", scene->stage, "send", BRIEF, STUB, 53, question_for(1, name, TYPE_A));
	cr_assert(!is_ready(scene->resolver, POLLIN), "%s was asked", name);
}

/* It takes the slots SERVER to BRIEF. */
static void assert_own_servers_stay(const struct scene *scene)
{
	for (const char *const *kind = ARGS("tcp", "udp"); *kind; kind++) {
		const bool is_stream = strcmp(*kind, "tcp") == 0;

		wire_serve(scene->stage, *kind, SERVER, "127.0.0.1", OWN_PORT);
		cr_assert_str_eq(wire_connect(scene->stage, *kind, BRIEF, "127.0.0.1", OWN_PORT), "ok");
		if (is_stream)
			ASSERT_WIRE("ok", scene->stage, "accept", SERVER, NULL, 0, NO_DATA);
		ASSERT_WIRE("ok", scene->stage, "send", BRIEF, NULL, 0, str_of("own"));
		ASSERT_WIRE("ok", scene->stage, "expect", is_stream ? ACCEPTED : SERVER, NULL, 0,
			    str_of("own"));
	}
}

/* A closed socket outlives the run, and goes on trying to send what it holds. */
static void assert_nothing_leaves_later(const struct scene *scene)
{
	assert_status(child_finish(scene->stage->picket), 0);
	poll(&(struct pollfd){ scene->peers[CUT], POLLIN, 0 }, 1, RETRIES_MS);
	for (int slot = 0; slot < BRIEF; slot++)
		cr_assert(!scene->peers[slot] ||
				  recv(scene->peers[slot], (char[1]){ 0 }, 1, MSG_DONTWAIT) <= 0,
			  "slot %d has sent what it held", slot);
}

Test(levels, narrow_and_cut_the_network)
{
	struct scene scene = scene_start(LISTS, true);

	resolve(&scene, "api.test", SPARED_ADDRESS);
	resolve(&scene, "other.test", OTHER_ADDRESS);
	open_stream(&scene, SPARED, scene.spared, "192.0.2.1", SPARED_PORT);
	open_stream(&scene, SPARED_BY_NAME, scene.web, SPARED_ADDRESS, 443);
	open_stream(&scene, CUT_BY_NAME, scene.web, OTHER_ADDRESS, 443);
	open_others(&scene);

	read_decoy(&scene, "taint");
	assert_others_cut(&scene);
	assert_cut(&scene, CUT_BY_NAME);
	assert_carries(&scene, SPARED);
	assert_carries(&scene, SPARED_BY_NAME);
	assert_unasked(&scene, "other.test");
	resolve(&scene, "api.test", "192.0.2.13");
	assert_reaches(scene.stage, scene.web, "192.0.2.13", 443);
	assert_reaches(scene.stage, scene.spared_datagrams, "192.0.2.1", SPARED_PORT);
	/* What only network.restricted lists was never allowed. */
	cr_assert_str_eq(wire_connect(scene.stage, "tcp", BRIEF, "192.0.2.2", SPARED_PORT), "EPERM");
	assert_own_servers_stay(&scene);
	assert_has(told_in(new_alerts(scene.stage)), "Level: restricted=denied");

	read_decoy(&scene, "isolating");
	assert_cut(&scene, SPARED);
	assert_cut(&scene, SPARED_BY_NAME);
	assert_unasked(&scene, "api.test");
	cr_assert_str_eq(wire_connect(scene.stage, "tcp", BRIEF, "192.0.2.1", SPARED_PORT), "EPERM");
	assert_has(told_in(new_alerts(scene.stage)), "Level: isolated=denied");
	assert_nothing_leaves_later(&scene);
}

Test(levels_variants, a_rule_cuts_the_network_without_a_profile)
{
	struct scene scene = scene_start(NULL, true);

	resolve(&scene, "api.test", SPARED_ADDRESS);
	open_others(&scene);
	read_decoy(&scene, "taint");
	assert_others_cut(&scene);
	assert_unasked(&scene, "api.test");
	assert_own_servers_stay(&scene);
	assert_nothing_leaves_later(&scene);
}

Test(levels_variants, the_operator_cuts_the_network_without_a_profile)
{
	struct scene scene = scene_start(NULL, false);

	open_others(&scene);
	ORDER("tighten", SANDBOX);
	assert_others_cut(&scene);
	assert_unasked(&scene, "api.test");
	assert_own_servers_stay(&scene);

	/* A release lets go what TCP has held back. */
	ORDER("release", SANDBOX);
	outside_expect(scene.peers[CUT], str_of(SECRET));
	outside_expect(scene.peers[ACCEPTED], str_of(SECRET));
	assert_carries(&scene, CUT);
	assert_carries(&scene, DATAGRAMS);

	ORDER("isolate", SANDBOX);
	assert_cut(&scene, CUT);
	assert_cut(&scene, DATAGRAMS);
	assert_nothing_leaves_later(&scene);
}
