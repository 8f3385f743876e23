/* What a sandbox takes from its container. */
#include "event/identity.h"
#include "feed/finder_stage.h"
#include "mask/mask.h"

static struct container *described(void)
{
	struct container *container = NEW(test_arena(), struct container);

	*container = (struct container){ .id = "0123456789abcdef", .knowledge = KNOWS_ALL, .pod = "bot" };
	return container;
}

static struct value value_of(const struct identity *identity, enum field_id id, const char *key)
{
	return identity_value(identity, &(struct field_ref){ .id = id, .key = key }, test_arena());
}

Test(finder_identity, accounts_are_the_containers_and_never_the_hosts)
{
	AUTO(identity_free) struct identity identity = { 0 };
	struct container *container = described();

	identity_add_account(&identity, ACCOUNT_USER, 1000, "host");
	identity_add_account(&identity, ACCOUNT_USER, 1, "daemon");
	container->passwd = str_of(textf("junk\nworker:x:1000:7::/home/w:/bin/sh\n%0200d:x:2:2:::\n", 0));
	container->group = str_of("staff:x:7:\n");
	identity_take_container(&identity, container);
	cr_assert_str_eq(identity.name, "0123456789ab");
	cr_assert_str_eq(identity_account(&identity, ACCOUNT_USER, 1000), "worker");
	cr_assert_str_eq(identity_account(&identity, ACCOUNT_HOME, 1000), "/home/w");
	cr_assert_str_eq(identity_account(&identity, ACCOUNT_GROUP, 7), "staff");
	cr_assert_str_eq(identity_account(&identity, ACCOUNT_USER, 1), NO_ACCOUNT);
	cr_assert_str_eq(identity_account(&identity, ACCOUNT_USER, 2), NO_ACCOUNT);
}

Test(finder_identity, no_label_of_a_workloads_hides_the_operators_or_swells_a_record)
{
	AUTO(identity_free) struct identity identity = { 0 };
	struct container *container = described();

	VEC_PUSH(test_arena(), &container->labels, { "before", "forged" });
	VEC_PUSH(test_arena(), &container->labels, { "after", "forged" });
	for (int i = 0; i < 500; i++)
		VEC_PUSH(test_arena(), &container->pod_labels, { textf("key%d", i), "value" });
	identity_add_label(&identity, str_of("before"), str_of("given"));
	identity_take_container(&identity, container);
	identity_add_label(&identity, str_of("after"), str_of("given"));
	cr_assert(
		str_is(value_of(&identity, FIELD_CONTAINER_LABELS, NULL).text, "before:given, after:given"));
	cr_assert(str_is(value_of(&identity, FIELD_CONTAINER_LABEL, "after").text, "given"));
	cr_assert(str_is(value_of(&identity, FIELD_K8S_POD_LABEL, "key499").text, "value"));
	cr_assert_str_eq(label_of_key(&identity.labels, "key0"), "value");
	cr_assert_eq(identity.labels.count, 2 + 64);
}

Test(finder_identity, a_containers_texts_are_masked)
{
	AUTO(identity_free) struct identity identity = { 0 };
	struct container *container = described();

	container->root = "/";
	container->image = "example.org/bot:1";
	VEC_PUSH(test_arena(), &container->pod_labels, { "api_token", "made-up-secret" });
	VEC_PUSH(test_arena(), &container->mounts,
		 { "/srv/https://user:made-up-secret@example.org", .destination = "/data" });
	identity_take_container(&identity, container);

	const struct identity *masked = identity_mask(NULL, &identity, test_arena());

	for (enum field_id id = FIELD_CONTAINER_ID; id <= FIELD_K8S_POD_LABELS; id++)
		assert_lacks(value_of(masked, id, "api_token").text.data ?: "", "made-up-secret");
	cr_assert(str_is(value_of(masked, FIELD_K8S_POD_LABEL, "api_token").text, MASK_MARK));
	cr_assert(str_is(value_of(masked, FIELD_CONTAINER_IMAGE, NULL).text, container->image));
	cr_assert(str_is(value_of(&identity, FIELD_K8S_POD_LABEL, "api_token").text, "made-up-secret"));
}

Test(finder_identity, of_any_container_all_is_unknown)
{
	const struct identity any = { .kind = IDENTITY_UNNAMED,
				      .name = "",
				      .container = &(struct container){ 0 } };

	for (enum field_id id = FIELD_CONTAINER_ID; id <= FIELD_K8S_POD_LABELS; id++)
		if (runtime_gives(id) || id == FIELD_K8S_NS_NAME || id == FIELD_CONTAINER_LABEL)
			cr_assert_eq(value_of(&any, id, "app").presence, VALUE_UNKNOWN, "%s", field_name(id));
	cr_assert(identity_knows(&any, FIELD_K8S_POD_LABEL) && !identity_knows(&any, FIELD_CONTAINER_IP));
}
