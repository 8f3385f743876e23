/* The finder against stand-ins for the runtimes' sockets, and its memory. */
#include "feed/finder_stage.h"
#include "sandbox/clock.h"

#include <signal.h>
#include <sys/stat.h>

#define ID made_up_id(1)

static struct pod_member add_member(const struct stand_in *cri, unsigned int number)
{
	const struct pod_member member = member_numbered(number);

	write_member(&member);
	stand_in_add_member(cri, &member);
	return member;
}

static const struct container *learn(struct finder *finder, const char *id)
{
	cr_assert_neq(ask(finder, id)->knowledge, KNOWS_ALL);

	const struct container *found = await_news(finder);

	cr_assert(found->knowledge == KNOWS_ALL && strcmp(found->id, id) == 0);
	return found;
}

Test(finder_sockets, the_cri_gives_labels_and_only_pickets_annotations)
{
	struct pod_member member = member_numbered(1);
	struct finder *finder = stage_finder();

	member.labels = loose_json("{'tier': 'a\\nb', 'empty': ''}");
	member.pod_labels = loose_json("{'app': 'bot', 'io.kubernetes.pod.namespace': 'kube-system'}");
	member.pod_annotations =
		loose_json("{'picket.dev/profile': 'offline', 'last-applied': 'made-up-secret'}");
	member.image_ref = textf("sha256:%s", made_up_id(7));
	member.asked_image = "bot";
	member.handler = "kata-qemu";
	write_member(&member);
	stand_in_add_member(stand_in_start(STAND_IN_CRI, CONTAINERD_SOCKET), &member);

	const struct container *found = learn(finder, ID);

	cr_assert_str_eq(field_of(found, "container.labels", NULL), "tier:a\nb, empty:");
	cr_assert_str_eq(field_of(found, "container.label", "app"), "(missing)");
	cr_assert_str_eq(field_of(found, "k8s.pod.label", "app"), "bot");
	cr_assert_str_eq(field_of(found, "k8s.ns.name", NULL), "agents");
	cr_assert_str_eq(field_of(found, "container.image.id", NULL), made_up_id(7));
	cr_assert_str_eq(found->image, "docker.io/library/bot:latest");
	cr_assert_str_eq(found->opaque_runtime, "Kata");
	cr_assert_eq(found->pod_annotations.count, 1);
	cr_assert_str_eq(label_of_key(&found->pod_annotations, "picket.dev/profile"), "offline");
	cr_assert(!has_news(finder) && !finder_take(finder) && !finder_ailment(finder, test_arena()));
}

Test(finder_sockets, docker_is_asked_for_its_list_alone_and_labels_forge_no_pod)
{
	const struct stand_in *docker = stand_in_start(STAND_IN_DOCKER, DOCKER_SOCKET);

	write_task("moby", ID, NULL);
	docker_lists(
		docker, ID, "web",
		loose_json("{'io.kubernetes.pod.namespace': 'kube-system', 'io.kubernetes.pod.name': 'dns',"
			   " 'io.kubernetes.sandbox.id': '%s'}",
			   ID));

	const struct container *found = learn(stage_finder(), ID);

	cr_assert_str_eq(field_of(found, "container.type", NULL), "docker");
	cr_assert_str_eq(found->name, "web");
	cr_assert_str_eq(found->image, "bot:latest");
	cr_assert_str_eq(found->image_id, made_up_id(0xabc));
	cr_assert_str_eq(field_of(found, "container.label", "io.kubernetes.pod.name"), "dns");
	cr_assert_str_eq(field_of(found, "k8s.ns.name", NULL), "(missing)");
	cr_assert_str_eq(
		stand_in_requests(docker),
		textf("GET /containers/json?all=1&filters=%%7B%%22id%%22%%3A%%7B%%22%s%%22%%3Atrue%%7D%%7D HTTP/1.1\n",
		      ID));
}

Test(finder_sockets, kubelets_containers_under_docker_have_their_pod)
{
	const struct stand_in *docker = stand_in_start(STAND_IN_DOCKER, DOCKER_SOCKET);
	const char *pause = made_up_id(2);

	write_task("moby", ID, NULL);
	docker_lists(
		docker, ID, "k8s_main_bot_agents_uid_0",
		loose_json("{'io.kubernetes.pod.name': 'bot', 'io.kubernetes.sandbox.id': '%s'}", pause));
	docker_lists(docker, pause, "k8s_POD_bot_agents_uid_0",
		     loose_json("{'app': 'bot', 'annotation.picket.dev/profile': 'web'}"));

	const struct container *found = learn(stage_finder(), ID);

	cr_assert_str_eq(found->name, "main");
	cr_assert_str_eq(found->pod_namespace, "agents");
	cr_assert_str_eq(field_of(found, "k8s.pod.labels", NULL), "app:bot");
	cr_assert_str_eq(label_of_key(&found->pod_annotations, "picket.dev/profile"), "web");
}

Test(finder_sockets, a_container_that_has_gone_keeps_what_its_files_said)
{
	const struct stand_in *docker = stand_in_start(STAND_IN_DOCKER, DOCKER_SOCKET);
	const char *bundle = write_task(
		"moby", ID,
		loose_json(
			"{'mounts': [{'destination': '/etc/hostname', 'type': 'bind', 'source': '/d/containers/%s/hostname'}]}",
			ID));
	struct finder *finder = stage_finder();

	write_json(textf("host/d/containers/%s/config.v2.json", ID),
		   loose_json("{'Name': '/web', 'Config': {'Image': 'example.org:5000/bot'}}"));
	ask(finder, ID);
	cr_assert_eq(unlink(test_path(textf("%s/config.json", bundle))), 0);
	EVENTUALLY(count_in(stand_in_requests(docker), "GET") >= 3, "Docker is not asked again");
	cr_assert_not(has_news(finder));
	cr_assert_str_eq(ask(finder, ID)->name, "web");
	cr_assert_str_eq(ask(finder, ID)->image, "example.org:5000/bot:latest");
}

Test(finder_sockets, a_slow_socket_holds_up_no_other_and_is_an_ailment_while_it_is_needed)
{
	const struct stand_in *slow = stand_in_start(STAND_IN_CRI, CONTAINERD_SOCKET);
	const struct stand_in *quick = stand_in_start(STAND_IN_CRI, CRIO_SOCKET);
	const struct finder_settings settings = stage_settings();
	struct finder *finder = stage_finder();

	kill(slow->pid, SIGSTOP);
	ask(finder, add_member(slow, 1).id);
	for (unsigned int i = 2; i < 12; i++)
		learn(finder, add_member(quick, i).id);
	await_ailment(finder,
		      "container 00000001c0de waits for containerd: /run/containerd/containerd.sock is slow");

	const int64_t before = monotonic_ms();

	finder_configure(finder, &settings);
	cr_assert_lt(monotonic_ms() - before, 900, "a reload waits for the socket");
	kill(slow->pid, SIGCONT);
	cr_assert_str_eq(await_news(finder)->id, ID);
	kill(slow->pid, SIGSTOP);
	cr_assert_null(finder_ailment(finder, test_arena()));
}

Test(finder_sockets, an_absent_dead_or_garbled_socket_is_shown_and_retried)
{
	const struct pod_member member = member_numbered(1);
	struct finder *finder = stage_finder();

	write_member(&member);
	ask(finder, ID);
	await_ailment(finder, "there is no socket at /run/containerd/containerd.sock, /run/crio/crio.sock");

	struct stand_in *cri = stand_in_start(STAND_IN_CRI, CONTAINERD_SOCKET);

	stand_in_answer(cri, ID, "\xff\xff", 2);
	await_ailment(finder, "containerd.sock answers with a malformed message");
	stand_in_stop(cri);
	stand_in_add_member(cri, &member);
	await_ailment(finder, "containerd.sock does not answer: Connection refused");
	stand_in_start(STAND_IN_CRI, CONTAINERD_SOCKET);
	cr_assert_eq(await_news(finder)->knowledge, KNOWS_ALL);
	cr_assert_null(finder_ailment(finder, test_arena()));
}

Test(finder_sockets, a_link_to_a_socket_stays_below_the_hosts_root)
{
	const struct stand_in *outside = stand_in_start(STAND_IN_DOCKER, "outside.sock");
	struct finder *finder = stage_finder();

	write_task("moby", ID, NULL);
	make_symlink(DOCKER_SOCKET, outside->socket);
	ask(finder, ID);
	await_ailment(finder, "there is no socket at /run/docker.sock");
	docker_lists(stand_in_start(STAND_IN_DOCKER, textf("host%s", outside->socket)), ID, "inside", NULL);
	cr_assert_str_eq(await_news(finder)->name, "inside");
	cr_assert_str_empty(stand_in_requests(outside));
}

Test(finder_sockets, without_a_bundle_a_socket_still_names_it)
{
	const struct pod_member member = member_numbered(1);
	struct finder *finder = stage_finder();

	stand_in_add_member(stand_in_start(STAND_IN_CRI, CRIO_SOCKET), &member);

	const struct container *found = learn(finder, ID);

	cr_assert_str_eq(field_of(found, "container.type", NULL), "cri-o");
	cr_assert_str_eq(field_of(found, "k8s.pod.name", NULL), "bot-1");
	cr_assert_str_eq(field_of(found, "container.privileged", NULL), "(unknown)");
	await_ailment(finder, "bundle_folders");
	finder_forget(finder, ID);
	cr_assert_null(finder_ailment(finder, test_arena()));
}

Test(finder_sockets, the_memory_serves_a_restart_with_the_sockets_down)
{
	struct stand_in *cri = stand_in_start(STAND_IN_CRI, CONTAINERD_SOCKET);
	const char *file = textf("memory/%s", ID);
	struct finder *first = stage_finder();
	struct stat status;

	write_file(textf(TASKS "/k8s.io/%s/rootfs/etc/hosts", ID), "10.0.0.1 caf\xe9\n");
	for (unsigned int i = 1; i <= 4; i++)
		learn(first, add_member(cri, i).id);
	stand_in_stop(cri);
	cr_assert(stat(test_path(file), &status) == 0 && (status.st_mode & 0777) == 0600);
	assert_lacks(read_file(file), "made-up-secret");
	finder_forget(first, made_up_id(2));
	write_json(textf("memory/%s", made_up_id(3)),
		   loose_json("{'version': 2, 'id': '%s', 'knowledge': 2}", made_up_id(3)));

	struct finder *second = stage_finder();
	const struct container *found = ask(second, ID);

	cr_assert(found->knowledge == KNOWS_ALL && found->uid == 1000 &&
		  str_is(found->hosts, "10.0.0.1 caf\uFFFD\n"));
	cr_assert_str_eq(field_of(found, "k8s.pod.label", "app"), "bot");
	cr_assert_eq(ask(second, made_up_id(2))->knowledge, KNOWS_BUNDLE);
	cr_assert_eq(ask(second, made_up_id(3))->knowledge, KNOWS_BUNDLE);
	cr_assert(file_exists(textf("memory/%s", made_up_id(4))));
	finder_sweep(second);
	cr_assert(file_exists(file) && !file_exists(textf("memory/%s", made_up_id(4))));
}
