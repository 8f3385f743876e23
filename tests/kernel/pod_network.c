/* The network of a pod, behind a veth pair. The test's own namespace is the node's. */
#include "kernel/container_stage.h"
#include "kernel/network_stage.h"
#include "support/internet.h"
#include "support/namespaces.h"

#include <poll.h>
#include <sys/socket.h>

#define NODE "10.244.0.1"
#define POD "10.244.0.2"
#define POD_6 "fd00::2"
#define CLUSTER_DNS "10.96.0.10"
#define SELECTORS "sandboxes: [{match: {namespace: shop}, profile: pod.yaml}]\n"
#define PROFILE                                                                                  \
	"extends: none\nnetwork:\n  listen: [7001]\n  allow: ['web.shop.svc.cluster.local:80', " \
	"'db.data:80', 'public.example.org:80', 'rebound.example.org:80']\n"
#define NAMES                                                                           \
	"10.96.0.21 web.shop.svc.cluster.local\n10.96.0.22 db.data.svc.cluster.local\n" \
	"10.96.0.23 other.shop.svc.cluster.local\n10.96.0.24 rebound.example.org\n192.0.2.1 public.example.org\n"

enum {
	PROBED_PORT = 7000,
	OPEN_PORT = 7001,
	OWN_PORT = 7002,
};

/* The slots of wire. */
enum {
	SERVER,
	ACCEPTED,
	CLIENT,
	OWN_SERVER,
	OWN_ACCEPTED,
};

struct node {
	struct container_stage *containers;
	struct resolver *resolver;
	pid_t pod; /* holds its network namespace */
	json_t *files;
};

static void run_script(const char *script)
{
	assert_status(RUN(.argv = ARGS("sh", "-ec", script)), 0);
}

static pid_t make_pod_network(void)
{
	struct child *holder = START(.argv = ARGS("unshare", "--net", "sh", "-c", "echo up; read -r line"));

	child_await_line(holder, "up");
	run_script(textf("ip link add name node0 type veth peer name eth0 netns %d\n"
			 "ip address add " NODE "/24 dev node0\n"
			 "ip address add 192.0.2.1/32 dev lo\n"
			 "ip link set node0 up\n"
			 "iptables -t nat -A PREROUTING -d 10.96.0.0/24 -j DNAT --to " NODE "\n"
			 "nsenter -t %d -n sh -ec 'ip link set lo up; ip address add " POD "/24 dev eth0; "
			 "ip address add " POD_6 "/64 dev eth0 nodad; ip link set eth0 up; "
			 "ip route add default via " NODE "'",
			 holder->pid, holder->pid));
	return holder->pid;
}

static struct node node_start(void)
{
	enter_own_namespaces();

	struct node node = { .pod = make_pod_network(), .containers = container_stage_new() };

	node.resolver = resolver_start(NODE, NAMES, NULL);
	child_await_line(START(.argv = ARGS(helper_path("mirror"), "80")), "ready");
	node.files = loose_json(
		"[{'destination': '/etc/resolv.conf', 'source': '%s', 'options': ['bind']},"
		" {'destination': '/etc/hosts', 'source': '%s', 'options': ['bind']}]",
		write_file("resolv.conf",
			   "search shop.svc.cluster.local svc.cluster.local cluster.local corp.test\n"
			   "nameserver " CLUSTER_DNS "\noptions ndots:5 attempts:1 timeout:20\n"),
		write_file("hosts", "127.0.0.1 localhost\n" POD " front\n"));
	copy_program("image/wire", helper_path("wire"));
	copy_program("image/kubelet", helper_path("wire"));
	copy_program("image/k3s", helper_path("wire"));
	write_file("pod.yaml", PROFILE);
	daemon_write_config(node.containers->daemon, container_config(node.containers, "", SELECTORS));
	daemon_up(node.containers->daemon);
	return node;
}

static struct test_container *start_in_pod(const struct node *node, const char *pod, const char *name,
					   const char *const *argv)
{
	return CONTAINER_START(node->containers, .argv = argv, .space = "shop", .pod = pod, .name = name,
			       .network_of = node->pod, .mounts = node->files);
}

static struct stage *wire_of(struct child *child)
{
	return arena_copy(test_arena(), &(struct stage){ .picket = child }, sizeof(struct stage));
}

static struct stage *on_node(const struct node *node, const char *const *argv)
{
	return wire_of(DAEMON_START_IN(node->containers->daemon, "system", .argv = argv));
}

static size_t count_alerts(const struct node *node, const char *key, size_t least)
{
	return json_array_size(
		daemon_alerts(node->containers->daemon, textf("Profile: network.%s", key), least));
}

static void assert_fetch(struct child *shell, const char *host, const char *status)
{
	child_send(shell, "busybox wget -qO- http://%s/; echo status=$?\n", host);
	cr_assert_str_eq(child_await_line(shell, "status="), status, "%s: %s", host, child_report(shell));
}

static void check_names(const struct node *node)
{
	struct child *shell = start_in_pod(node, "front", "shell", ARGS("sh"))->child;

	child_send(shell, "(echo >>/etc/resolv.conf) || echo refused\n");
	child_await_line(shell, "refused");
	assert_fetch(shell, "10.96.0.21", "1");
	for (const char *const *host = ARGS("web.shop", "web", "web.shop.svc", "web.shop.svc.cluster.local",
					    "db.data", "db.data.svc.cluster.local", "public.example.org");
	     *host; host++)
		assert_fetch(shell, *host, "0");
	assert_fetch(shell, "rebound.example.org", "1");
	cr_assert_eq(count_alerts(node, "allow", 2), 2);
	cr_assert_eq(count_alerts(node, "name", 0), 0);
	assert_fetch(shell, "other", "1");
	count_alerts(node, "name", 1);
	cr_assert_eq(resolver_questions(node->resolver, "other"), 0);
}

static void assert_exchange(struct stage *client, struct stage *server, int slot)
{
	ASSERT_WIRE("ok", server, "accept", slot, NULL, 0, NO_DATA);
	ASSERT_WIRE("ok", client, "send", CLIENT, NULL, 0, str_of("ask"));
	ASSERT_WIRE("ok", server, "expect", slot + 1, NULL, 0, str_of("ask"));
	ASSERT_WIRE("ok", server, "send", slot + 1, NULL, 0, str_of("answer"));
	ASSERT_WIRE("ok", client, "expect", CLIENT, NULL, 0, str_of("answer"));
}

/* The stranger shares the namespace, as pods with hostNetwork do. */
static void check_sidecar(struct stage *main, struct stage *sidecar, struct stage *stranger)
{
	wire_serve(main, "tcp", OWN_SERVER, "::", OWN_PORT);
	for (const char *const *host = ARGS("127.0.0.1", "::1", POD, POD_6); *host; host++) {
		cr_assert_str_eq(wire_connect(sidecar, "tcp", CLIENT, *host, OWN_PORT), "ok", "%s", *host);
		assert_exchange(sidecar, main, OWN_SERVER);
		cr_assert_str_eq(wire_connect(stranger, "tcp", CLIENT, *host, OWN_PORT), "EPERM", "%s",
				 *host);
	}
	cr_assert_str_eq(wire_connect(sidecar, "tcp", CLIENT, NODE, OWN_PORT), "EPERM");
	wire_serve(main, "udp", OWN_SERVER, POD, OWN_PORT);
	ASSERT_WIRE("ok", stranger, "udp", CLIENT, POD, 0, NO_DATA);
	ASSERT_WIRE("EPERM", stranger, "send", CLIENT, POD, OWN_PORT, str_of("other"));
	ASSERT_WIRE("ok", sidecar, "udp", CLIENT, POD, 0, NO_DATA);
	ASSERT_WIRE("ok", sidecar, "send", CLIENT, POD, OWN_PORT, str_of("own"));
	ASSERT_WIRE("ok", main, "expect", OWN_SERVER, NULL, 0, str_of("own"));
}

static void assert_probes(struct stage *kubelet, struct stage *main)
{
	ASSERT_WIRE("ok", kubelet, "tcp", CLIENT, POD, 0, NO_DATA);
	ASSERT_WIRE("ok", kubelet, "linger", CLIENT, NULL, 0, NO_DATA);
	ASSERT_WIRE("ok", kubelet, "connect", CLIENT, POD, PROBED_PORT, NO_DATA);
	assert_exchange(kubelet, main, SERVER);
}

/* Once the pod's neighbour is known, a veth pair delivers before the call returns. */
static bool gets_in(struct stage *client, int port)
{
	ASSERT_WIRE("ok", client, "tcp", CLIENT, POD, 0, NO_DATA);
	ASSERT_WIRE("EINPROGRESS", client, "dial", CLIENT, POD, port, NO_DATA);

	const bool is_in = strcmp(wire(client, "has-peer", CLIENT, NULL, 0, NO_DATA), "ok") == 0;

	ASSERT_WIRE("ok", client, "close", CLIENT, NULL, 0, NO_DATA);
	return is_in;
}

static void check_probes(const struct node *node, struct stage *kubelet, struct stage *main)
{
	struct stage *k3s = on_node(node, ARGS(test_path("image/k3s")));
	struct stage *const others[] = {
		k3s,
		on_node(node, ARGS(test_path("image/wire"))),
		on_node(node, ARGS("setpriv", "--reuid=1000", test_path("image/kubelet"))),
		wire_of(CONTAINER_START(node->containers, .argv = ARGS("/kubelet"), .network_of = getpid())
				->child),
	};

	wire_serve(main, "tcp", SERVER, "0.0.0.0", PROBED_PORT);
	wire_serve(main, "tcp", OWN_SERVER, "0.0.0.0", OPEN_PORT);
	assert_probes(kubelet, main);
	assert_probes(k3s, main);
	cr_assert_eq(count_alerts(node, "listen", 0), 0);
	for (size_t i = 0; i < ARRAY_SIZE(others); i++) {
		cr_assert(gets_in(others[i], OPEN_PORT), "client %zu", i);
		cr_assert(!gets_in(others[i], PROBED_PORT), "client %zu", i);
	}
	count_alerts(node, "listen", 1);
}

static void check_container_without_profile(const struct node *node)
{
	const int server = outside_server(SOCK_STREAM, NODE, OWN_PORT);
	const struct test_container *plain =
		CONTAINER_START(node->containers, .argv = ARGS("/wire"), .network_of = node->pod);
	struct stage *client = wire_of(plain->child);

	cr_assert_str_eq(wire_connect(client, "tcp", CLIENT, NODE, OWN_PORT), "ok");

	const int peer = outside_accept(server);

	ASSERT_WIRE("ok", client, "send", CLIENT, NULL, 0, str_of(PLAIN));
	outside_expect(peer, str_of(PLAIN));
	assert_status(OPERATE(node->containers->daemon, "tighten", plain->id), 0);
	wire(client, "send", CLIENT, NULL, 0, str_of(SECRET));
	cr_assert(!is_ready(peer, POLLIN));
	cr_assert_str_eq(wire_connect(client, "tcp", SERVER, NODE, OWN_PORT), "EPERM");
}

Test(pod_network, services_sidecars_probes_and_levels)
{
	const struct node node = node_start();
	const struct test_container *first = start_in_pod(&node, "front", "main", ARGS("/wire"));
	struct stage *main = wire_of(first->child);
	struct stage *sidecar = wire_of(start_in_pod(&node, "front", "sidecar", ARGS("/wire"))->child);
	struct stage *stranger = wire_of(start_in_pod(&node, "back", "main", ARGS("/wire"))->child);
	struct stage *kubelet = on_node(&node, ARGS(test_path("image/kubelet")));

	check_names(&node);
	check_sidecar(main, sidecar, stranger);
	check_probes(&node, kubelet, main);
	check_container_without_profile(&node);

	assert_status(OPERATE(node.containers->daemon, "tighten", first->id), 0);
	assert_probes(kubelet, main);
	cr_assert(!gets_in(on_node(&node, ARGS(test_path("image/wire"))), OPEN_PORT));
	check_sidecar(main, sidecar, stranger);
	cr_assert(gets_in(kubelet, PROBED_PORT));

	assert_status(OPERATE(node.containers->daemon, "isolate", first->id), 0);
	cr_assert(!gets_in(kubelet, PROBED_PORT));
}
