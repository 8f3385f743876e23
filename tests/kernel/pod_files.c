/* A profile's paths in real containers, and what those of one pod may do to each other. */
#include "container/paths.h"
#include "kernel/container_stage.h"
#include "support/namespaces.h"

#include <fcntl.h>
#include <stdio.h>
#include <sys/mount.h>
#include <sys/socket.h>
#include <sys/un.h>

#define PROFILE                                                                                     \
	"extends: container\nfiles:\n  deny: [/etc/keys/token, /var/run/key]\n  write: [/shared]\n" \
	"exec: {deny: [tool]}\nnetwork: {sockets: [/host/listed]}\n"
#define CONNECT "/call socket AF_UNIX SOCK_STREAM 0 , connect @1 unix:"

static void update_secret(const char *stamp)
{
	write_file(textf("secret/%s/token", stamp), SECRET "\n");
	write_file(textf("secret/%s/ca.crt", stamp), PLAIN "\n");
	cr_assert_eq(rename(make_symlink("secret/..data_tmp", stamp), test_path("secret/..data")), 0);
}

static json_t *make_volumes(void)
{
	json_t *mounts = loose_json("[{'destination': '/dev/pts', 'type': 'devpts', 'source': 'devpts',"
				    " 'options': ['newinstance', 'ptmxmode=0666']}]");
	const char *const binds[][2] = { { "/etc/keys", make_folder("secret") },
					 { "/app", make_folder("work") },
					 { "/shared", make_folder("shared") },
					 { "/host", make_folder("sockets") },
					 { "/dev/termination-log", write_file("last-words", "") } };

	for (size_t i = 0; i < ARRAY_SIZE(binds); i++)
		json_array_append(mounts,
				  loose_json("{'destination': '%s', 'source': '%s', 'options': ['bind']}",
					     binds[i][0], binds[i][1]));
	update_secret("..2026_01_02_03_04_05.678");
	make_symlink("secret/token", "..data/token");
	make_symlink("secret/ca.crt", "..data/ca.crt");
	return mounts;
}

static void fill_image(void)
{
	write_file("image/run/key", SECRET "\n");
	write_file("image/run/other", PLAIN "\n");
	make_symlink("image/var/run", "/run");
	write_file("image/root/.aws/credentials", SECRET "\n");
	write_file("image/root/notes", PLAIN "\n");
	make_folder("image/tmp");
	copy_program("image/call", helper_path("call"));
	copy_program("image/opt/real", helper_path("act"));
	make_symlink("image/bin/tool", "/opt/real");
}

static void serve(const char *name)
{
	struct sockaddr_un address = { .sun_family = AF_UNIX };
	const int fd = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0);

	(void)snprintf(address.sun_path, sizeof(address.sun_path), "%s", test_path(name));
	cr_assert(fd >= 0 && bind(fd, (struct sockaddr *)&address, sizeof(address)) == 0 &&
		  listen(fd, 8) == 0);
}

/* In a shell of its own, since the tracepoint backend kills. */
static bool works(struct child *shell, const char *line)
{
	child_send(shell, "sh -c '%s'; echo status=$?\n", line);
	return strcmp(child_await_line(shell, "status="), "0") == 0;
}

static void assert_pair(struct child *shell, const char *allowed, const char *refused)
{
	cr_assert(works(shell, allowed), "%s: %s", allowed, child_report(shell));
	cr_assert(!works(shell, refused), "%s: %s", refused, child_report(shell));
	assert_lacks(shell->out, SECRET);
}

static void check_paths(struct child *shell)
{
	assert_pair(shell, "cat /var/run/other", "cat /var/run/key");
	assert_pair(shell, "cat /root/notes", "cat /root/.aws/credentials");
	assert_pair(shell, "/act say ran", "/opt/real say " SECRET);
	assert_pair(shell, "echo >/app/new && echo >/tmp/new", "echo >/etc/new");
	assert_pair(shell, "echo >/dev/termination-log && echo >/dev/stdout && echo >/dev/stderr",
		    "echo >/dev/new");
	assert_pair(shell, ": <>/dev/ptmx", "echo >/host/new");
	assert_pair(shell, "cat /etc/keys/ca.crt", "cat /etc/keys/token");
	update_secret("..2027_06_07_08_09_10.111");
	assert_pair(shell, "cat /etc/keys/ca.crt", "cat /etc/keys/token");
	assert_pair(shell, CONNECT "/host/listed", CONNECT "/host/unlisted");
}

static pid_t first_process_of(const struct test_container *container)
{
	return (pid_t)number_in(read_file(textf("%s/cgroup.procs", container->cgroup)));
}

/* The stranger shares the processes and the volume too, as pods with hostPID and a hostPath do. */
static void check_pod(struct container_stage *stage, const struct test_container *main, json_t *mounts)
{
	const pid_t pid = first_process_of(main);
	struct child *sidecar = CONTAINER_START(stage, .argv = ARGS("sh"), .pod = main->plan.pod,
						.name = "sidecar", .mounts = mounts, .pids_of = pid)
					->child;
	struct child *stranger =
		CONTAINER_START(stage, .argv = ARGS("sh"), .mounts = mounts, .pids_of = pid)->child;

	child_send(
		main->child,
		"/call socket AF_UNIX SOCK_STREAM 0 , bind @1 unix:/shared/own , listen @1 8 , run /bin/sleep 1000\n");
	EVENTUALLY(file_exists("shared/own") && works(sidecar, CONNECT "/shared/own"), "%s",
		   child_report(sidecar));
	assert_pair(stranger, CONNECT "/host/listed", CONNECT "/shared/own");
	assert_pair(sidecar, "kill -WINCH 1", ": </proc/1/mem");
	assert_pair(stranger, "kill -WINCH $$", "kill -WINCH 1");
}

Test(pod_files, are_the_containers_own)
{
	struct container_stage *stage = container_stage_new();
	json_t *mounts = make_volumes();

	fill_image();
	serve("sockets/listed");
	serve("sockets/unlisted");
	write_file("pod.yaml", PROFILE);
	daemon_write_config(
		stage->daemon,
		container_config(stage, "", "sandboxes: [{match: {engine: any}, profile: pod.yaml}]\n"));
	daemon_up(stage->daemon);

	const struct test_container *main =
		CONTAINER_START(stage, .argv = ARGS("sh"), .folder = "/app", .mounts = mounts);

	check_paths(main->child);
	check_pod(stage, main, mounts);
}

static void unmount(void *path)
{
	umount2(path, MNT_DETACH);
}

/* Nobody reads the device, so each request would wait for ever. */
Test(pod_volumes, a_silent_file_server_is_not_waited_for, .timeout = 60)
{
	AUTO(close_fd) int device = open("/dev/fuse", O_RDWR | O_CLOEXEC);
	AUTO(profile_free) struct profile profile = { 0 };
	AUTO(diagnostics_free) struct diagnostics diagnostics = { 0 };
	struct container container = { .root = make_folder("image"), .folder = "/app" };
	const char *volume = make_folder("volume");

	if (device < 0)
		cr_skip_test("this kernel has no FUSE");
	enter_own_namespaces();
	cr_assert_eq(mount("silent", volume, "fuse", 0,
			   textf("fd=%d,rootmode=40000,user_id=0,group_id=0", device)),
		     0);
	at_test_end(unmount, (void *)volume);
	VEC_PUSH(test_arena(), &container.mounts,
		 (struct container_mount){ .source = volume, .destination = "/app" });

	AUTO(close_fd) int root = open("/", O_PATH | O_CLOEXEC);

	cr_assert_eq(
		container_profile_load(&profile, "offline", NULL, &container, root, NULL, NULL, &diagnostics),
		0);
	cr_assert_eq(diagnostics.list.count, 1);
	assert_has(diagnostics.list.items[0].message, "/app are not followed");
}
