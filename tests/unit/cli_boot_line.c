#include "cli/boot_line.h"
#include "unit/lang_support.h"

#define CONFIG "CONFIG_BPF_LSM=y\nCONFIG_LSM_MMAP_MIN_ADDR=0\nCONFIG_LSM=\"yama,apparmor\"\n"
#define CONFIG_WITHOUT "# CONFIG_BPF_LSM is not set\nCONFIG_LSM=\"yama,bpf\"\n"

Test(boot_line, the_best_evidence_gives_the_parameter)
{
	static const struct {
		struct lsm_evidence evidence;
		const char *parameter;
	} cases[] = {
		{ { "capability,yama", "lsm=other\n", CONFIG }, "lsm=capability,yama,bpf" },
		{ { "capability,notbpf\n", NULL, NULL }, "lsm=capability,notbpf,bpf" },
		{ { NULL, "lsm=bpf ro lsm=\"landlock,yama\"\n", CONFIG }, "lsm=landlock,yama,bpf" },
		{ { NULL, "lsm= ro\n", NULL }, "lsm=bpf" },
		{ { NULL, "xlsm=a -- lsm=b\n", CONFIG }, "lsm=yama,apparmor,bpf" },
		{ { NULL, "security=selinux\n", CONFIG }, "lsm=selinux,yama,apparmor,bpf" },
	};

	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		const struct boot_line line = boot_line_of(&cases[i].evidence, test_arena());

		cr_assert_eq(line.state, BPF_LSM_INACTIVE, "case %zu", i);
		cr_assert_str_eq(line.parameter, cases[i].parameter);
	}
}

Test(boot_line, there_is_none_where_it_would_not_help)
{
	static const struct {
		struct lsm_evidence evidence;
		enum bpf_lsm state;
	} cases[] = {
		{ { "capability,bpf,ima", "ro\n", CONFIG_WITHOUT }, BPF_LSM_ACTIVE },
		{ { NULL, "lsm=bpf\n", CONFIG }, BPF_LSM_ACTIVE },
		{ { "capability", "ro\n", CONFIG_WITHOUT }, BPF_LSM_NOT_BUILT },
		{ { NULL, "ro\n", CONFIG_WITHOUT }, BPF_LSM_NOT_BUILT },
		{ { NULL, "ro\n", NULL }, BPF_LSM_UNKNOWN },
		{ { NULL, NULL, CONFIG }, BPF_LSM_UNKNOWN },
	};

	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		const struct boot_line line = boot_line_of(&cases[i].evidence, test_arena());

		cr_assert_eq(line.state, cases[i].state, "case %zu", i);
		cr_assert_null(line.parameter);
	}
}
