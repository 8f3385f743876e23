/* The finder against a real containerd, the daemon against a real Podman, and hosts with cgroup v1. */
#include "container/finder.h"
#include "container/runtime_socket.h"
#include "kernel/daemon_stage.h"
#include "sandbox/cgroup.h"
#include "sandbox/clock.h"
#include "support/runtimes.h"
#include "support/wire.h"

#include <errno.h>
#include <poll.h>
#include <sys/stat.h>
#include <sys/wait.h>

#define BOT "example.org/bot:1"
#define HOST_NETWORK WIRE_MESSAGE(1, wire_number(1, 2))

enum {
	CALL_MS = 60000,
};

static void require_program(const char *name)
{
	if (RUN(.argv = ARGS("sh", "-c", "command -v \"$0\"", name))->status)
		cr_skip_test("needs Debian's %s", name);
}

/* As `docker save` writes one. Its command sleeps. */
static const char *image_archive(const char *tag)
{
	static const char script[] =
		"tar -C image -cf layer.tar . && sum=$(sha256sum <layer.tar) && "
		"printf '{\"os\":\"linux\",\"architecture\":\"amd64\",\"author\":\"%s\",\"config\":{\"Cmd\":[\"/bin/busybox\","
		"\"sleep\",\"600\"]},\"rootfs\":{\"type\":\"layers\",\"diff_ids\":[\"sha256:%.64s\"]}}' \"$0\" \"$sum\" >c.json && "
		"printf '[{\"Config\":\"c.json\",\"RepoTags\":[\"%s\"],\"Layers\":[\"layer.tar\"]}]' \"$0\" >manifest.json && "
		"tar -cf image.tar manifest.json c.json layer.tar";

	if (!file_exists("image")) {
		copy_program("image/bin/busybox", "/bin/busybox");
		write_file("image/decoy", SECRET "\n");
		write_file("image/etc/passwd", "worker:x:1000:1000::/home/worker:/bin/sh\n");
	}
	assert_status(RUN(.argv = ARGS("sh", "-c", script, tag), .folder = test_folder()), 0);
	return test_path("image.tar");
}

/*
 * A program that runs its arguments without the machine's /run, /var/lib and /dev/shm, where an engine puts
 * what no option moves. `top` is all that it sees of cgroups, since a runtime switches controllers on in each
 * one above.
 */
static const char *engine_room(const char *top)
{
	make_folder("own/run");
	make_folder("own/var/lib");
	make_folder("own/dev/shm");
	return write_script(
		"room",
		textf("#!/bin/sh -e\n"
		      "[ \"$IS_INSIDE\" ] || IS_INSIDE=1 exec unshare --mount --net \"$0\" \"$@\"\n"
		      "for folder in /run /var/lib /dev/shm; do mount --bind %s$folder $folder; done\n"
		      "mount --bind %s /sys/fs/cgroup\n"
		      "exec \"$@\"\n",
		      test_path("own"), top));
}

static const char *cri_call(struct runtime_socket *socket, const char *method, struct str request)
{
	AUTO(buf_free) struct buf reply = { 0 };

	cr_assert_eq(runtime_call(socket, method, request, &reply), 0, "%s %s", method, socket->why.data);
	/* The id that is the only field of some replies. */
	return textf("%s", reply.len > 2 ? reply.data + 2 : "");
}

/* It copies all of a pod's annotations. Its runc waits before the container's start while the file "hold"
 * exists. */
static struct child *start_containerd(void)
{
	const char *runc = write_script(
		"runc",
		textf("#!/bin/sh\ncase \" $* \" in *' start '*)\n"
		      "while [ -e %1$s/hold ]; do touch %1$s/held; sleep 0.02; done\nesac\nexec runc \"$@\"\n",
		      test_folder()));
	const char *config = write_file(
		"containerd.toml",
		textf("version = 2\nroot = '/var/lib/containerd'\ndisabled_plugins = ['io.containerd.internal.v1.opt']\n"
		      "[plugins.'io.containerd.grpc.v1.cri']\nsandbox_image = '" BOT
		      "'\nrestrict_oom_score_adj = true\n"
		      "disable_apparmor = true\ndisable_cgroup = true\ncni = {conf_dir = '/run/cni'}\n"
		      "[plugins.'io.containerd.grpc.v1.cri'.containerd]\nsnapshotter = 'native'\n"
		      "runtimes.runc = {runtime_type = 'io.containerd.runc.v2', pod_annotations = ['*'], options = {BinaryName = '%s'}}\n",
		      runc));
	/* Its containers' cgroups are made beside its own. */
	struct child *containerd =
		START(.argv = ARGS(engine_room(test_cgroup()), "containerd", "--config", config),
		      .cgroup = make_folder(textf("%s/engine", test_cgroup())));

	child_await_error_line(containerd, "containerd successfully booted");
	assert_status(RUN(.argv = ARGS("nsenter", "--mount", "--target", textf("%d", containerd->pid), "ctr",
				       "-n", "k8s.io", "images", "import", "--snapshotter", "native",
				       image_archive(BOT))),
		      0);
	return containerd;
}

static void close_finder(void *finder)
{
	finder_close(&(struct finder *){ finder });
}

Test(engines, containerd_describes_a_container_whose_start_waits)
{
	struct finder *finder = NULL;

	require_program("containerd");

	/* As the DaemonSet does, this reaches the engine's files through a process's root. */
	struct finder_settings settings = { .host_root = textf("/proc/%d/root", start_containerd()->pid) };

	cr_assert_eq(finder_open(&finder, &settings), 0);
	at_test_end(close_finder, finder);

	struct runtime_socket socket = { finder_host_root(finder), "/run/containerd/containerd.sock", -1,
					 .timeout_ms = CALL_MS };
	const struct str pod = WIRE(
		WIRE_MESSAGE(1, wire_text(1, "bot"), wire_text(2, "uid-1"), wire_text(3, "agents")),
		WIRE_MESSAGE(4, wire_text(1, "10.0.0.10")), wire_map(6, loose_json("{'app': 'bot'}")),
		wire_map(
			7,
			loose_json(
				"{'picket.dev/profile': 'web', 'io.kubernetes.cri.container-type': 'sandbox',"
				" 'io.kubernetes.cri.sandbox-namespace': 'kube-system'}")),
		WIRE_MESSAGE(8, WIRE_MESSAGE(2, HOST_NETWORK)));
	const char *sandbox = cri_call(&socket, "RunPodSandbox", wire_bytes(1, pod));
	const char *id = cri_call(&socket, "CreateContainer",
				  WIRE(wire_text(1, sandbox),
				       WIRE_MESSAGE(2, WIRE_MESSAGE(1, wire_text(1, "main")),
						    WIRE_MESSAGE(2, wire_text(1, BOT)), wire_text(5, "/etc"),
						    wire_map(9, loose_json("{'tier': 'one'}"))),
				       wire_bytes(3, pod)));

	write_file("hold", "");

	const pid_t starter = fork();

	if (!starter)
		_exit(-runtime_call(&socket, "StartContainer", wire_text(1, id), &(struct buf){ 0 }));
	EVENTUALLY(file_exists("held"), "containerd does not start the container");

	const int64_t asked = monotonic_ms();
	AUTO(container_free) struct container *pause = finder_ask(finder, sandbox);
	AUTO(container_free) struct container *first = finder_ask(finder, id);

	cr_assert(pause->is_pause && pause->knowledge == KNOWS_ALL && first->knowledge == KNOWS_BUNDLE);
	cr_assert_str_eq(pause->pod_namespace, "agents");
	cr_assert_str_eq(pause->pod_uid ?: "", "uid-1");
	cr_assert_str_eq(first->pod_namespace, "agents");
	cr_assert_str_eq(first->image, BOT);
	cr_assert_str_eq(first->folder, "/etc");
	assert_has(first->passwd.data, "worker");
	assert_has(first->resolv_conf.data, "10.0.0.10");
	poll(&(struct pollfd){ .fd = finder_fd(finder), .events = POLLIN }, 1, ms_until(test_deadline()));

	AUTO(container_free) struct container *whole = finder_take(finder);

	cr_assert_not_null(whole, "%s", finder_ailment(finder, test_arena()));
	cr_log_info("described in %d ms", (int)(monotonic_ms() - asked));
	cr_assert_str_eq(whole->name, "main");
	cr_assert_str_eq(whole->pod_uid, "uid-1");
	cr_assert_str_eq(whole->pod_sandbox_id, sandbox);
	cr_assert_eq(strlen(whole->image_id), CONTAINER_ID_DIGITS);
	cr_assert_str_eq(label_of_key(&whole->labels, "tier"), "one");
	cr_assert_str_eq(label_of_key(&whole->pod_labels, "app"), "bot");
	cr_assert_str_eq(label_of_key(&whole->pod_annotations, "picket.dev/profile"), "web");
	cr_assert(!whole->is_privileged && !whole->opaque_runtime);
	cr_assert(unlink(test_path("hold")) == 0 && waitpid(starter, NULL, 0) == starter);
}

#define PODMAN(daemon, ...)                                                                               \
	DAEMON_RUN_IN(daemon, "engine",                                                                   \
		      .argv = ARGS(test_path("room"), "podman", "--root", test_path("root"), "--runroot", \
				   test_path("run"), "--storage-driver=vfs", "--cgroup-manager=cgroupfs", \
				   "--events-backend=none", "--runtime=runc", __VA_ARGS__))

static const struct child *podman_reads(const struct test_daemon *daemon, const char *name, const char *label,
					const char *image)
{
	return PODMAN(daemon, "run", "--rm", "--pull=never", "--network=none", "--pids-limit=0",
		      "--ulimit=nofile=1024", "--ulimit=nproc=1024", "--cgroups=no-conmon", "--name", name,
		      "--label", label, image, "/bin/busybox", "cat", "/decoy");
}

Test(engines, podmans_containers_are_selected_by_image_and_by_label)
{
	static const char other[] = "example.org/other:1";

	require_program("podman");
	require_program("runc");

	const char *rules =
		write_file("decoy.yaml", rule_with("Decoy",
						   "evt.type in (open, openat) and fd.name = /decoy and "
						   "container.type = podman and container.image.tag = 1",
						   "action: deny"));
	const struct test_daemon *daemon = DAEMON_START(
			.config = textf(
				"containers: {bundle_folders: [%1$s/root/vfs-containers], cri_sockets: [%1$s/none],"
				" docker_sockets: [%1$s/none]}\nsandboxes:\n"
				"- {match: {image: 'example.org/bot:*'}, profile: none, rules_files: [%2$s]}\n"
				"- {match: {labels: {app: bot}}, profile: none, rules_files: [%2$s]}\n",
				test_folder(), rules));

	engine_room(daemon->scope);
	assert_status(PODMAN(daemon, "load", "-i", image_archive(BOT)), 0);
	assert_status(PODMAN(daemon, "load", "-i", image_archive(other)), 0);
	assert_has(child_report(podman_reads(daemon, "twin", "app=other", other)), SECRET);
	assert_lacks(podman_reads(daemon, "imaged", "app=other", BOT)->out, SECRET);
	assert_lacks(podman_reads(daemon, "labelled", "app=bot", other)->out, SECRET);
	cr_assert_str_eq(
		alert_field(daemon_alert_in(daemon, "Decoy", "imaged"), "container.image.repository"),
		"example.org/bot");
	cr_assert_str_eq(
		alert_field(daemon_alert_in(daemon, "Decoy", "labelled"), "container.image.repository"),
		"example.org/other");
}

static void remove_v1_cgroup(void *path)
{
	for (const int64_t deadline = test_deadline();
	     rmdir(path) < 0 && errno == EBUSY && ms_until(deadline);)
		poll(NULL, 0, 10);
}

/* Each folder that this makes is removed again. */
static const char *make_v1_cgroup(const char *top, const char *path)
{
	for (const char *end = path; *end;) {
		end = strchrnul(end + 1, '/');

		const char *folder = textf("%s%.*s", top, (int)(end - path), path);

		if (mkdir(folder, 0755) == 0)
			at_test_end(remove_v1_cgroup, (void *)folder);
	}
	return textf("%s%s", top, path);
}

Test(engines, a_container_that_only_cgroup_v1_knows_makes_the_daemon_unhealthy)
{
	static const char pids[] = "/sys/fs/cgroup/pids";
	AUTO(free_text) char *top = NULL;

	if (!file_exists(textf("%s/tasks", pids)))
		cr_skip_test("needs a hybrid host");
	cr_assert_eq(cgroup_top_path(&top), 0);

	const char *id = made_up_id(1), *name = textf("docker/%s", id);
	struct test_daemon *daemon = daemon_new((struct daemon_setup){
		.config = textf("containers: {host_root: %s, bundle_folders: [/bundles]}\n",
				make_folder("host")) });
	const char *in_v1 = make_v1_cgroup(pids, textf("%s/%s", daemon->scope + strlen(top), name));
	const struct child *astray = DAEMON_START_IN(daemon, "docker.service", .argv = ARGS("cat"));

	write_file(textf("host/bundles/%s/config.json", id), "{\"root\": {\"path\": \"rootfs\"}}");
	cr_assert_eq(cgroup_write(in_v1, "cgroup.procs", textf("%d", astray->pid)), 0);
	daemon_up(daemon);
	EVENTUALLY(daemon_get(daemon, "/healthz").status != 200, "the daemon is healthy and blind");
	assert_has(daemon_get(daemon, "/healthz").body,
		   textf("container %.12s has a cgroup of its own only in cgroup v1", id));
	cr_assert_eq(cgroup_write(daemon_cgroup(daemon, name), "cgroup.procs", textf("%d", astray->pid)), 0);
	EVENTUALLY(daemon_get(daemon, "/healthz").status == 200, "%s", daemon_get(daemon, "/healthz").body);
	cr_assert_not_null(daemon_sandbox(daemon, textf("%.12s", id)));
}
