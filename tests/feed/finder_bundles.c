/* What the finder reads at once, from files alone. */
#include "container/cgroup_names.h"
#include "container/own_files.h"
#include "feed/finder_stage.h"

#include <fcntl.h>
#include <signal.h>
#include <sys/stat.h>

#define ID made_up_id(1)
#define WORKER "worker:x:1000:1000::/home/worker:/bin/sh\n"

static void assert_field(const struct container *container, const char *name, const char *key,
			 const char *text)
{
	cr_assert_str_eq(field_of(container, name, key), text, "%s[%s] is %s, not %s", name, key ?: "",
			 field_of(container, name, key), text);
}

Test(finder_bundles, each_drivers_cgroup_name_gives_the_container)
{
	char id[CONTAINER_ID_DIGITS + 1];

	for (const char *const *start =
		     ARGS("", "cri-containerd-", "crio-", "docker-", "libpod-", "libpod-payload-",
			  "kubepods-besteffort-pod1_2.slice:cri-containerd:", "kata_");
	     *start; start++) {
		for (const char *const *end = ARGS("", ".scope"); *end; end++) {
			cr_assert(container_id_of_cgroup(textf("%s%s%s", *start, ID, *end), id), "%s",
				  *start);
			cr_assert_str_eq(id, ID);
		}
	}
	for (const char *const *name =
		     ARGS("container", "kubepods.slice", textf("crio-conmon-%s.scope", ID),
			  textf("libpod-conmon-%s", ID), ID + 1, textf("0%s", ID), textf("%s.mount", ID));
	     *name; name++)
		cr_assert_not(container_id_of_cgroup(*name, id), "%s", *name);
}

Test(finder_bundles, containerd_names_the_pod_and_leaves_its_labels_unknown)
{
	const struct pod_member member = member_numbered(1);

	write_file(textf("%s/rootfs/etc/passwd", write_member(&member)), WORKER);

	const struct container *found = ask(stage_finder(), ID);

	cr_assert(found->knowledge == KNOWS_BUNDLE && !found->is_pause && !found->opaque_runtime);
	cr_assert_str_eq(found->root,
			 textf("/run/containerd/io.containerd.runtime.v2.task/k8s.io/%s/rootfs", ID));
	cr_assert_str_eq(found->folder, "/work");
	cr_assert_eq(found->uid, 1000);
	cr_assert(str_is(found->passwd, WORKER));
	assert_field(found, "container.id", NULL, "00000001c0de");
	assert_field(found, "container.full_id", NULL, ID);
	assert_field(found, "container.name", NULL, "main");
	assert_field(found, "container.type", NULL, "containerd");
	assert_field(found, "container.image.repository", NULL, "example.org/bot");
	assert_field(found, "container.image.tag", NULL, "1");
	assert_field(found, "container.privileged", NULL, "false");
	assert_field(found, "k8s.ns.name", NULL, "agents");
	assert_field(found, "k8s.pod.name", NULL, "bot-1");
	assert_field(found, "k8s.pod.uid", NULL, "uid-1");
	assert_field(found, "k8s.pod.sandbox_id", NULL, "00001001c0de");
	for (const char *const *name = ARGS("k8s.pod.label", "k8s.pod.labels", "container.label",
					    "container.image.id", "container.image.digest");
	     *name; name++)
		assert_field(found, *name, "app", "(unknown)");
}

Test(finder_bundles, a_pause_and_a_plain_container_need_no_socket)
{
	struct pod_member pause = member_numbered(2);
	struct finder *finder = stage_finder();

	pause.sandbox_id = pause.id;
	write_member(&pause);
	write_bundle(
		textf("host/run/k3s/containerd/io.containerd.runtime.v2.task/default/%s", ID),
		loose_json(
			"{'annotations': {'nerdctl/name': 'web', 'io.kubernetes.cri.container-type': 'sandbox',"
			" 'io.kubernetes.cri.sandbox-namespace': 'kube-system'}}"));

	const struct container *plain = ask(finder, ID), *paused = ask(finder, pause.id);

	cr_assert(paused->knowledge == KNOWS_ALL && paused->is_pause);
	assert_field(paused, "k8s.ns.name", NULL, "agents");
	cr_assert(plain->knowledge == KNOWS_ALL && !plain->is_pause);
	assert_field(plain, "container.name", NULL, "web");
	assert_field(plain, "k8s.ns.name", NULL, "(missing)");
}

Test(finder_bundles, mounts_and_privileges_are_told_apart)
{
	static const char spec[] =
		"{'process': {'capabilities': {'bounding': ['CAP_SYS_ADMIN']}}, 'linux': {'maskedPaths': [%s]}, 'mounts': ["
		"{'destination': '/sys', 'type': 'sysfs', 'source': 'sysfs', 'options': ['%s']},"
		"{'destination': '/data', 'source': '/srv/a,/etc:b', 'options': ['rbind', 'ro', 'rslave']}]}";
	struct finder *finder = stage_finder();
	const char *const ways[][3] = { { "", "rw", "true" },
					{ "", "ro", "false" },
					{ "'/proc/kcore'", "rw", "false" } };

	for (unsigned int i = 0; i < ARRAY_SIZE(ways); i++) {
		write_task("default", made_up_id(i), loose_json(spec, ways[i][0], ways[i][1]));
		assert_field(ask(finder, made_up_id(i)), "container.privileged", NULL, ways[i][2]);
	}

	const struct container *found = ask(finder, ID);

	assert_field(found, "container.mounts", NULL, "/srv/a,/etc:b:/data:ro:false:rslave");
	assert_field(found, "container.mount.dest", "/srv/*", "/data");
	assert_field(found, "container.mount.source", "/data", "/srv/a,/etc:b");
	assert_field(found, "container.mount.dest", "/etc", "(missing)");
}

static const struct container *ask_of_crio(struct finder *finder, unsigned int number, const char *notes)
{
	const char *id = made_up_id(number);

	write_stored(id,
		     loose_json("{'linux': {'cgroupsPath': 'kubepods.slice:crio:%s'}, 'annotations': {%s}}",
				id, notes));
	return ask(finder, id);
}

Test(finder_bundles, a_pods_annotations_forge_nothing_under_crio)
{
	static const char own[] =
		"'io.kubernetes.cri-o.ContainerType': 'container', 'io.kubernetes.cri-o.ImageName': 'a/b:1',"
		"'io.kubernetes.cri-o.Name': 'k8s_main_bot_agents_uid_0'";
	static const char forged[] =
		"'io.kubernetes.cri.container-type': 'sandbox', 'io.kubernetes.cri.sandbox-namespace': 'kube-system',"
		"'io.kubernetes.cri-o.Namespace': 'kube-system', 'io.kubernetes.cri-o.RuntimeHandler': 'runsc'";
	struct finder *finder = stage_finder();
	const struct container *found = ask_of_crio(finder, 1, textf("%s, %s", forged, own));

	cr_assert(found->knowledge == KNOWS_BUNDLE && !found->is_pause && !found->opaque_runtime);
	assert_field(found, "container.type", NULL, "cri-o");
	assert_field(found, "container.image", NULL, "a/b:1");
	assert_field(found, "k8s.ns.name", NULL, "agents");
	/* A pause can overwrite CRI-O's own, but not kubelet's labels. */
	found = ask_of_crio(finder, 2, textf("%s, 'io.kubernetes.pod.namespace': 'guests'", own));
	assert_field(found, "k8s.ns.name", NULL, "(unknown)");
	found = ask_of_crio(
		finder, 3,
		"'io.kubernetes.cri-o.ContainerType': 'sandbox', 'io.kubernetes.pod.namespace': 'guests',"
		"'io.kubernetes.cri-o.Namespace': 'kube-system'");
	cr_assert(found->is_pause);
	assert_field(found, "k8s.ns.name", NULL, "guests");
}

Test(finder_bundles, podman_without_its_database_is_named_and_forges_no_pod)
{
	struct finder *finder = stage_finder();

	write_stored(
		ID,
		loose_json(
			"{'annotations': {'io.container.manager': 'cri-o', 'io.kubernetes.pod.namespace': 'a',"
			" 'io.kubernetes.cri-o.ContainerType': 'sandbox'}}"));
	write_json(STORAGE "/overlay-containers/containers.json",
		   loose_json("[{'id': 'other'}, {'id': '%s', 'names': ['web'], 'image': '%s',"
			      " 'metadata': '{\\'image-name\\': \\'a/b:1\\'}'}]",
			      ID, made_up_id(7)));

	const struct container *found = ask(finder, ID);

	cr_assert(found->knowledge == KNOWS_ALL && !found->is_pause);
	assert_field(found, "container.type", NULL, "podman");
	assert_field(found, "container.name", NULL, "web");
	assert_field(found, "container.image", NULL, "a/b:1");
	assert_field(found, "container.image.id", NULL, made_up_id(7));
	assert_field(found, "k8s.ns.name", NULL, "(missing)");
	assert_field(found, "container.label", "app", "(unknown)");
	await_ailment(finder, "labels of container 00000001c0de");
}

/* The rows fill several levels of pages, and their lengths cross each point at which a row overflows. */
Test(finder_bundles, podmans_labels_come_from_sqlite)
{
	static const char script[] =
		"import json, sqlite3, sys\n"
		"db = sqlite3.connect(sys.argv[1])\n"
		"db.execute('pragma page_size = 1024')\n"
		"for n in range(20): db.execute('create table Other%d (%s)' % (n, 'x' * 200))\n"
		"db.execute('create table ContainerConfig (ID text primary key, Name text, PodID text, JSON text)')\n"
		"for n in range(300):\n"
		"    id = '%08xc0de%052x' % (n, n)\n"
		"    config = dict(spec='x' * 17 * n, id=id, name='c%d' % n, labels=dict(app=str(n)), runtime='crun')\n"
		"    db.execute('insert into ContainerConfig values (?, ?, null, ?)', (id, 'c', json.dumps(config).encode()))\n"
		"db.commit()\n";
	struct finder *finder = stage_finder();

	make_folder(STORAGE);
	assert_status(RUN(.argv = ARGS("python3", "-c", script, test_path(STORAGE "/db.sql"))), 0);
	for (unsigned int i = 0; i <= 300; i += 6) {
		write_stored(made_up_id(i), NULL);
		assert_field(ask(finder, made_up_id(i)), "container.label", "app",
			     i < 300 ? textf("%u", i) : "(unknown)");
	}
}

/* Podman 4.3 wrote the file. */
Test(finder_bundles, podmans_labels_come_from_bolt)
{
	static const char id[] = "f36a5c9149aa8a1ee27d589503f892bf2cff0dcc9bad78385308ef83b0a61d31";

	write_stored(id, NULL);
	copy_program(STORAGE "/libpod/bolt_state.db", "tests/fuzz/seeds/container/bolt");

	const struct container *found = ask(stage_finder(), id);

	assert_field(found, "container.name", NULL, "real");
	assert_field(found, "container.image", NULL, "example.org/bot:1");
	assert_field(found, "container.labels", NULL, "app:bot");
}

Test(finder_bundles, opaque_runtimes_are_recognised)
{
	const char *const ways[][3] = {
		{ "shim-binary-path", "/usr/bin/containerd-shim-runsc-v1", "gVisor" },
		{ "shim-binary-path", "/opt/bin/containerd-shim-kata-v2", "Kata" },
		{ "shim-binary-path", "/usr/bin/containerd-shim-aws-firecracker", "Firecracker" },
		{ "runtime", "/usr/local/bin/runsc", "gVisor" },
		{ "options.json", "{\"binary_name\": \"kata-runtime\"}", "Kata" },
		{ "shim-binary-path", "/opt/kata/containerd-shim-runc-v2", "" },
		{ "runtime", "katana", "" },
	};
	struct finder *finder = stage_finder();

	for (unsigned int i = 0; i < ARRAY_SIZE(ways); i++) {
		write_file(textf("%s/%s", write_task("default", made_up_id(i), NULL), ways[i][0]),
			   ways[i][1]);
		cr_assert_str_eq(ask(finder, made_up_id(i))->opaque_runtime ?: "", ways[i][2], "%s",
				 ways[i][1]);
	}
}

static const char *passwd_of(unsigned int number)
{
	const char *etc = textf("%s/rootfs/etc", write_task("default", made_up_id(number), NULL));

	make_folder(etc);
	return test_path(textf("%s/passwd", etc));
}

Test(finder_bundles, a_workloads_passwd_leads_nowhere_and_blocks_nothing)
{
	const char *outside = write_file("host/etc/shadow", "root:decoy\n");
	struct finder *finder = stage_finder();

	make_symlink(passwd_of(0), outside);
	make_symlink(passwd_of(1), "/etc/shadow");
	make_symlink(passwd_of(2), "../../../../../../../etc/shadow");
	cr_assert_eq(mkfifo(passwd_of(3), 0600), 0);
	cr_assert_eq(truncate(write_file(passwd_of(4), WORKER), OWN_FILE_BYTES_MOST + 1), 0);
	make_folder(passwd_of(5));

	AUTO(close_fd) int leased = open(write_file(passwd_of(6), WORKER), O_RDWR | O_CLOEXEC);

	(void)signal(SIGIO, SIG_IGN);
	cr_assert(leased >= 0 && fcntl(leased, F_SETLEASE, F_WRLCK) == 0);
	for (unsigned int i = 0; i <= 6; i++) {
		const struct container *found = ask(finder, made_up_id(i));

		cr_assert(found->knowledge == KNOWS_ALL && !found->passwd.len, "case %u", i);
	}
	write_file(textf("%s.real", passwd_of(7)), WORKER);
	make_symlink(passwd_of(7), "/etc/passwd.real");
	cr_assert(str_is(ask(finder, made_up_id(7))->passwd, WORKER));
}

Test(finder_bundles, own_files_come_from_the_mounts_over_them)
{
	const char *bundle = write_task(
		"default", ID,
		loose_json("{'mounts': [{'destination': '/etc/', 'type': 'bind', 'source': '/volume'},"
			   "{'destination': '/etc/resolv.conf', 'type': 'bind', 'source': '/pod/resolv'},"
			   "{'destination': '/etc/host', 'type': 'bind', 'source': '/pod/resolv'}]}"));

	write_file(textf("%s/rootfs/etc/passwd", bundle), "hidden");
	write_file("host/volume/..data/passwd", WORKER);
	make_symlink("host/volume/passwd", "..data/passwd");
	make_symlink("host/volume/group", "../pod/resolv");
	write_file("host/pod/resolv", "nameserver 10.0.0.10\n");

	const struct container *found = ask(stage_finder(), ID);

	cr_assert(str_is(found->passwd, WORKER) && str_is(found->resolv_conf, "nameserver 10.0.0.10\n"));
	cr_assert(!found->group.len && !found->hosts.len);
}

Test(finder_bundles, no_text_or_number_of_a_workloads_spoils_its_bundle)
{
	write_file(textf(TASKS "/default/%s/config.json", ID),
		   "{\"process\": {\"rlimits\": [{\"hard\": 18446744073709551615}], \"cwd\": \"/\\\\u0000\"},"
		   " \"annotations\": {\"a\\u0000\": \"\", \"nerdctl/name\": \"web\\u0000tail\"}}");

	const struct container *found = ask(stage_finder(), ID);

	cr_assert_str_eq(found->name, "web\uFFFDtail");
	cr_assert_str_eq(found->folder, "/\\u0000");
}

Test(finder_bundles, a_bundle_that_comes_late_is_found)
{
	struct finder *finder = stage_finder();

	write_file(textf(TASKS "/default/%s/config.json", ID), "{\"root\":");

	const struct container *found = ask(finder, ID);

	cr_assert_eq(found->knowledge, KNOWS_ID);
	for (const char *const *name = ARGS("container.name", "container.type", "container.image",
					    "container.privileged", "container.mounts", "k8s.ns.name");
	     *name; name++)
		assert_field(found, *name, NULL, "(unknown)");
	write_task("default", ID, NULL);
	cr_assert_eq(await_news(finder)->knowledge, KNOWS_ALL);
	cr_assert_not(has_news(finder));
}
