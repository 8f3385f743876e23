#include "kernel/network_cluster.h"
#include "tests/unit/lang_profile_support.h"

#define IN_SHOP "search shop.svc.cluster.local svc.cluster.local cluster.local corp.test\n"

/* The names whose private addresses the entry opens. */
static const char *services_of(const char *resolv_conf, const char *name)
{
	const struct profile *profile = quiet(textf("network: {allow: ['%s:80']}", name));
	struct network_setting setting = { .hostname = "" };
	const char *all = "";

	network_setting_add_resolvers(&setting, str_of(resolv_conf), test_arena());

	const net_entries entries = network_with_services(&profile->network.allow, &setting, test_arena());

	VEC_EACH(entry, &entries)
		if (entry->is_private)
			all = textf("%s%s%s%s", all, *all ? " " : "",
				    entry->host == HOST_SUBDOMAINS ? "*." : "", entry->name);
	return all;
}

Test(network_cluster, only_a_service_opens_a_private_address)
{
	static const char *const cases[][2] = {
		{ "web", "web.shop.svc.cluster.local" },
		{ "web.shop", "web.shop.svc.cluster.local" },
		{ "web.shop.svc", "web.shop.svc.cluster.local" },
		{ "web.shop.svc.cluster.local", "web.shop.svc.cluster.local" },
		{ "db-0.db.data.svc", "db-0.db.data.svc.cluster.local" },
		{ "*.data", "*.data.svc.cluster.local" },
		{ "*.svc", "*.svc.svc.cluster.local *.svc.cluster.local" },
		{ "*.svc.cluster.local", "*.svc.cluster.local" },
		{ "api.example.org", "" },
		{ "*.example.org", "" },
		{ "*.cluster.local", "" },
		{ "10-0-0-1.shop.pod.cluster.local", "" },
		{ "*", "" },
	};

	for (size_t i = 0; i < ARRAY_SIZE(cases); i++)
		cr_expect_str_eq(services_of(IN_SHOP, cases[i][0]), cases[i][1], "%s", cases[i][0]);
	cr_assert_str_eq(services_of("search svc.corp.test corp.test\n", "web.shop.svc.corp.test"), "");
}
