#include "daemon/tenants.h"
#include "unit/daemon_support.h"

#include <fcntl.h>

static struct container_choice choice_of(const char *config, const struct container *container)
{
	return container_choose(CONFIG_OF(config), container, test_arena());
}

Test(container_choice, an_image_fits_in_each_of_its_spellings_and_no_other_does)
{
	static const struct {
		const char *pattern, *image;
		bool fits;
	} cases[] = {
		{ "nginx", "docker.io/library/nginx:1.27", true },
		{ "docker.io/library/nginx:latest", "nginx", true },
		{ "library/nginx:1.*", "nginx:1.27@sha256:ab", true },
		{ "team/bot", "docker.io/team/bot@sha256:ab", true },
		{ "example.org:5000/bot", "example.org:5000/bot:2", true },
		{ "example.org/*", "example.org/team/bot:2", true },
		{ "nginx", "example.org/nginx:1", false },
		{ "nginx", "nginx-proxy", false },
		{ "nginx:1", "nginx:2", false },
		{ "example.org", "example.org:5000/bot", false },
	};

	for (size_t i = 0; i < ARRAY_SIZE(cases); i++)
		cr_assert_eq(choice_of(textf("sandboxes: [{match: {image: '%s'}}]", cases[i].pattern),
				       &(struct container){ .knowledge = KNOWS_ALL, .image = cases[i].image })
				     .verdict,
			     cases[i].fits ? CONTAINER_SELECTED : CONTAINER_WATCHED, "%s, %s",
			     cases[i].pattern, cases[i].image);
}

Test(container_choice, what_has_not_arrived_lets_no_container_off)
{
	const char *config =
		"sandboxes:\n- {match: {namespace: a, labels: {app: bot}}}\n- {match: {namespace: a}}\n";
	struct container container = { .knowledge = KNOWS_ID };

	cr_assert_eq(choice_of(config, &container).verdict, CONTAINER_UNDECIDED);
	container = (struct container){ .knowledge = KNOWS_BUNDLE, .pod = "p", .pod_namespace = "b" };
	cr_assert_eq(choice_of(config, &container).verdict, CONTAINER_WATCHED);
	container.pod_namespace = "a";
	cr_assert_eq(choice_of(config, &container).verdict, CONTAINER_UNDECIDED);
	container.knowledge = KNOWS_ALL;
	VEC_PUSH(test_arena(), &container.labels, { "app", "bot" });
	cr_assert_eq(choice_of(config, &container).selector, 1, "an image's label is not the pod's");
	container.pod_labels = container.labels;
	cr_assert_eq(choice_of(config, &container).selector, 0);
}

Test(container_choice, an_opaque_runtime_is_judged_by_its_labels_too)
{
	const char *config = "sandboxes: [{match: {namespace: a, labels: {app: bot}}}]";
	struct container container = {
		.knowledge = KNOWS_BUNDLE, .pod = "p", .pod_namespace = "a", .opaque_runtime = "gVisor"
	};

	cr_assert_eq(choice_of(config, &container).verdict, CONTAINER_UNDECIDED);
	container.knowledge = KNOWS_ALL;
	cr_assert_eq(choice_of(config, &container).verdict, CONTAINER_WATCHED);
	container.is_pause = true;
	cr_assert_eq(choice_of(config, &container).verdict, CONTAINER_OPAQUE);
	container.is_pause = false;
	VEC_PUSH(test_arena(), &container.pod_labels, { "app", "bot" });
	cr_assert_eq(choice_of(config, &container).verdict, CONTAINER_OPAQUE);
}

Test(container_choice, an_annotation_never_weakens)
{
	static const char *const cases[][3] = {
		{ "container", "offline", "offline" }, { "agent", "container", "agent" },
		{ "none", "container", "container" },  { "container", "nameless", "offline" },
		{ "minimal", "offline", "minimal" },   { "minimal", "nameless", "minimal" },
	};

	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		struct container container = { .knowledge = KNOWS_ALL };

		VEC_PUSH(test_arena(), &container.pod_annotations, { PROFILE_ANNOTATION, cases[i][1] });

		const struct container_choice choice = choice_of(
			textf("sandboxes: [{match: {engine: any}, profile: %s}]", cases[i][0]), &container);

		cr_assert_str_eq(choice.profile.source, cases[i][2]);
		cr_assert_eq(!choice.complaint, strcmp(cases[i][1], cases[i][2]) == 0);
	}
}

Test(container_choice, a_match_that_could_not_hold_is_an_error)
{
	static const char *const cases[][2] = {
		{ "sandboxes: [{match: {cgroup: /a, image: b}}]", "cannot be combined" },
		{ "sandboxes: [{match: {namespace: []}}]", "is empty" },
		{ "sandboxes: [{match: {namespace: 'a, b'}}]", "several are a sequence" },
		{ "sandboxes: [{match: {labels: app=bot}}]", "has to be a mapping" },
		{ "sandboxes: [{match: {engine: rkt}}]", "podman" },
		{ "sandboxes: [{match: {image: a}}, {match: {image: [a]}}]", "has the same match" },
		{ "containers: {enabled: false}\nsandboxes: [{match: {image: a}}]",
		  "containers.enabled is false" },
		{ "containers: {profiles: [agent, agent]}", "in the list twice" },
		{ "containers: {cri_sockets: [run/x.sock]}", "starts with '/'" },
	};

	for (size_t i = 0; i < ARRAY_SIZE(cases); i++)
		assert_error(CONFIGURE(cases[i][0])->loaded, cases[i][1]);
}

Test(container_packs, are_shared_and_go_with_their_last_container)
{
	static const char *const folders[] = { "/one", "/one", "/two" };
	AUTO(close_fd) int root = open(test_folder(), O_PATH | O_CLOEXEC);
	AUTO(charter_free) struct charter *charter = must_realloc(NULL, 1, sizeof(*charter));
	const struct selector selector = { .kind = SELECTOR_CONTAINER };
	const struct selected selected = { .selector = &selector };
	struct tenant all[ARRAY_SIZE(folders)] = { 0 };
	struct guard guard = { 0 };

	*charter = (struct charter){ 0 };
	for (size_t i = 0; i < ARRAY_SIZE(all); i++) {
		const struct container container = { .root = "/image", .folder = folders[i] };

		make_folder(textf("image%s", folders[i]));
		all[i].leases[0].selected = &selected;
		cr_assert_eq(
			container_pack_find(all[i].leases, &container, "container", root, charter, &guard),
			0);
	}
	cr_assert_eq(all[0].leases[0].pack, all[1].leases[0].pack);
	cr_assert_eq(charter->container_packs.count, 2);
	container_packs_sweep(charter, &(struct tenants){ .all = all + 1, .count = 2 }, 0);
	cr_assert_eq(charter->container_packs.count, 2);
	container_packs_sweep(charter, &(struct tenants){ .all = all + 2, .count = 1 }, 0);
	cr_assert_eq(charter->container_packs.count, 1);
	cr_assert_eq(&charter->container_packs.items[0]->pack, all[2].leases[0].pack);
}
