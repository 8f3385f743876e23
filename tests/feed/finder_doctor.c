#include "cli/doctor_runtimes.h"
#include "feed/finder_stage.h"

static const char *report_on(const char *modules)
{
	const struct finder_settings settings = stage_settings();
	json_auto_t *report = examine_runtimes(&settings, modules);
	AUTO(buf_free) struct buf text = { 0 };

	print_runtimes(report, &text);
	return textf("%s", text.data);
}

Test(finder_doctor, names_each_runtime_and_whether_it_answers)
{
	assert_has(report_on(NULL), "runtime     none found\npicket works beside AppArmor (perhaps active)");
	stand_in_stop(stand_in_start(STAND_IN_CRI, CONTAINERD_SOCKET));
	stand_in_start(STAND_IN_CRI, CRIO_SOCKET);
	stand_in_start(STAND_IN_DOCKER, DOCKER_SOCKET);
	make_folder(STORAGE "/overlay-containers");
	write_file(STORAGE "/db.sql", "");
	cr_assert_str_eq(
		report_on("capability,apparmor,bpf"),
		"runtime     no: /run/containerd/containerd.sock does not answer: Connection refused\n"
		"runtime     cri-o 1.31.0, at /run/crio/crio.sock\n"
		"runtime     docker 27.0.1, at /run/docker.sock\n"
		"runtime     podman, at /var/lib/containers/storage/overlay-containers\n"
		"bundles     /var/lib/containers/storage/overlay-containers\n"
		"picket works beside AppArmor (active) and SELinux (not active): what either refuses stays refused.\n"
		"picket cannot see inside gVisor, Kata or Firecracker workloads, and does not guard them.\n");
}
