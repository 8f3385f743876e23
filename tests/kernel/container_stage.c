#include "kernel/container_stage.h"

#include "base/fingerprint.h"

/* The runtime sees only the scope. It would switch controllers on above it, and use every v1 hierarchy too.
 */
#define ONLY_SCOPE "mount --bind \"$0\" /sys/fs/cgroup && exec \"$@\""

enum {
	START_SECONDS = 240, /* it may wait for a daemon to start */
};

static void make_image(void)
{
	copy_program("image/bin/busybox", "/bin/busybox");
	copy_program("image/act", helper_path("act"));
	for (const char *const *name = ARGS("sh", "cat", "echo", "sleep", "true"); *name; name++)
		make_symlink(textf("image/bin/%s", *name), "busybox");
	write_file("image/decoy", SECRET "\n");
	write_file("image/twin", SECRET "\n");
	write_file("image/etc/passwd",
		   "root:x:0:0::/root:/bin/sh\nworker:x:1000:1000::/home/worker:/bin/sh\n");
	make_folder("image/proc");
	make_folder("image/dev");
}

struct container_stage *container_stage_new(void)
{
	struct container_stage *stage = NEW(test_arena(), struct container_stage);

	make_image();
	stage->daemon = daemon_new((struct daemon_setup){ 0 });
	stage->cri = stand_in_start(STAND_IN_CRI, "cri.sock");
	stage->keys = textf("bundle_folders: [%s], cri_sockets: [%s], docker_sockets: [%s]",
			    make_folder("bundles"), test_path("cri.sock"), test_path("no-docker.sock"));
	return stage;
}

const char *container_config(const struct container_stage *stage, const char *keys, const char *rest)
{
	return textf("containers: {%s%s%s}\n%s", stage->keys, *keys ? ", " : "", keys, rest);
}

static json_t *json_of_words(const char *const *words)
{
	json_t *array = json_array();

	while (*words)
		json_array_append_new(array, json_string(*words++));
	return array;
}

static struct pod_member member_of(const struct test_container *container)
{
	const struct container_plan *plan = &container->plan;
	struct pod_member member = { .id = container->id,
				     .name = plan->name,
				     .image = plan->image,
				     .sandbox_id = textf("%.32s%032d", container->id, 0),
				     .pod = plan->pod,
				     .pod_namespace = plan->space,
				     .pod_uid = textf("uid-of-%s", plan->pod),
				     .pod_labels = loose_json("{'app': '%s'}", plan->label ?: ""),
				     .pod_annotations = loose_json("{}") };

	if (plan->asked_profile)
		json_object_set_new(member.pod_annotations, "picket.dev/profile",
				    json_string(plan->asked_profile));
	return member;
}

static json_t *namespace_of(const char *type, const char *file, pid_t holder)
{
	return json_pack("{ss ss*}", "type", type, "path",
			 holder ? textf("/proc/%d/ns/%s", holder, file) : NULL);
}

static json_t *spec_of(const struct test_container *container, const char *scope)
{
	const struct container_plan *plan = &container->plan;
	const struct pod_member member = member_of(container);
	json_t *namespaces =
		json_pack("[{ss} o]", "type", "mount", namespace_of("network", "net", plan->network_of));
	json_t *capabilities =
		json_of_words(plan->has_hosts_powers ? ARGS("CAP_SYS_ADMIN") : ARGS("CAP_KILL"));

	if (!plan->has_hosts_powers)
		json_array_append_new(namespaces, namespace_of("pid", "pid", plan->pids_of));
	return json_pack("{ss s{ss} s{so ss s[s] s{sisi} s{sO sO so}} s[{ss ss ss} {ss ss ss}] s{ss so} sO}",
			 "ociVersion", "1.0.2", "root", "path", test_path("image"), "process", "args",
			 json_of_words(plan->argv), "cwd", plan->folder ?: "/", "env", "PATH=/bin", "user",
			 "uid", plan->uid, "gid", plan->uid, "capabilities", "bounding", capabilities,
			 "permitted", capabilities, "effective", capabilities, "mounts", "destination",
			 "/proc", "type", "proc", "source", "proc", "destination", "/dev", "type", "tmpfs",
			 "source", "tmpfs", "linux", "cgroupsPath", container->cgroup + strlen(scope),
			 "namespaces", namespaces, "annotations", containerd_annotations(&member));
}

static struct child *start_runtime(const struct container_stage *stage,
				   const struct test_container *container, const char *const *words)
{
	VEC(const char *) argv = { 0 };

	for (const char *const *word =
		     ARGS("unshare", "--mount", "sh", "-c", ONLY_SCOPE, stage->daemon->scope,
			  container->plan.runtime, "--root", test_path(container->plan.runtime));
	     *word; word++)
		VEC_PUSH(test_arena(), &argv, *word);
	for (; *words; words++)
		VEC_PUSH(test_arena(), &argv, strcmp(*words, "ID") == 0 ? container->id : *words);
	VEC_PUSH(test_arena(), &argv, NULL);
	return DAEMON_START_IN(stage->daemon, container->plan.is_run_outside ? NULL : "runtime",
			       .argv = argv.items, .seconds = START_SECONDS);
}

static const char *id_of(const char *seed)
{
	struct fingerprint print = { 0 };

	fingerprint_add_text(&print, seed);
	return textf("%s%s", fingerprint_text(print).digits, fingerprint_text(print).digits);
}

struct test_container *container_start(struct container_stage *stage, struct container_plan plan)
{
	struct test_container *container = NEW(test_arena(), struct test_container);
	const char *id = id_of(textf("%s %zu", test_folder(), ++stage->count));
	const char *name = plan.cgroup ?: "cri-containerd-%s.scope";
	const int before = (int)strcspn(name, "%");

	plan.runtime = plan.runtime ?: "runc";
	plan.name = plan.name ?: "main";
	plan.image = plan.image ?: DECOY_IMAGE;
	plan.pod = plan.pod ?: textf("pod-%zu", stage->count);
	plan.space = plan.space ?: "agents";
	*container = (struct test_container){
		.plan = plan,
		.id = id,
		.cgroup = textf("%s/%.*s%s%s", daemon_cgroup(stage->daemon, textf("kubepods/%s", plan.pod)),
				before, name, id, name + before + 2),
	};

	const char *bundle = make_folder(textf("bundles/k8s.io/%s", id));
	json_t *spec = spec_of(container, stage->daemon->scope);

	if (plan.mounts)
		json_array_extend(json_object_get(spec, "mounts"), plan.mounts);
	cr_assert_eq(json_dump_file(spec, textf("%s/config.json", bundle), 0), 0);
	json_decref(spec);
	if (plan.shim)
		write_file(textf("%s/runtime", bundle), plan.shim);
	if (!plan.is_untold)
		container_tell(stage, container);
	container->child = start_runtime(stage, container, ARGS("run", "--bundle", bundle, "ID"));
	return container;
}

void container_tell(const struct container_stage *stage, const struct test_container *container)
{
	const struct pod_member member = member_of(container);

	stand_in_add_member(stage->cri, &member);
}

struct child *container_command(const struct container_stage *stage, const struct test_container *container,
				const char *const *words)
{
	return child_finish(start_runtime(stage, container, words));
}

static bool is_held(const struct test_container *container)
{
	for (const char *line = try_read_file(textf("%s/cgroup.procs", container->cgroup)); line && *line;
	     line = strchr(line, '\n') + 1)
		if (process_is_stopped(number_in(line)))
			return true;
	return false;
}

void await_held(const struct test_container *container)
{
	EVENTUALLY(is_held(container), "the container is not held: %s", child_report(container->child));
}

json_t *container_row(const struct container_stage *stage, const struct test_container *container)
{
	return daemon_sandbox(stage->daemon, container->id);
}
