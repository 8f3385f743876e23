#include "feed/finder_stage.h"

#include "event/identity.h"
#include "sandbox/clock.h"

#include <poll.h>

struct finder_settings stage_settings(void)
{
	return (struct finder_settings){ .host_root = make_folder("host"), .memory = test_path("memory") };
}

static void close_finder(void *finder)
{
	finder_close(&(struct finder *){ finder });
}

struct finder *stage_finder(void)
{
	const struct finder_settings settings = stage_settings();
	struct finder *finder = NULL;

	cr_assert_eq(finder_open(&finder, &settings), 0);
	at_test_end(close_finder, finder);
	return finder;
}

static void free_container(void *container)
{
	container_free(&(struct container *){ container });
}

static const struct container *lasting(struct container *container)
{
	cr_assert_not_null(container);
	at_test_end(free_container, container);
	return container;
}

const struct container *ask(struct finder *finder, const char *id)
{
	return lasting(finder_ask(finder, id));
}

static bool is_readable(const struct finder *finder, int timeout_ms)
{
	return poll(&(struct pollfd){ .fd = finder_fd(finder), .events = POLLIN }, 1, timeout_ms) == 1;
}

const struct container *await_news(struct finder *finder)
{
	cr_assert(is_readable(finder, ms_until(test_deadline())), "no news; %s",
		  finder_ailment(finder, test_arena()) ?: "and no ailment");
	return lasting(finder_take(finder));
}

bool has_news(const struct finder *finder)
{
	return is_readable(finder, 0);
}

void await_ailment(struct finder *finder, const char *part)
{
	EVENTUALLY(strstr(finder_ailment(finder, test_arena()) ?: "", part), "the ailment lacks '%s': %s",
		   part, finder_ailment(finder, test_arena()) ?: "there is none");
}

const char *write_bundle(const char *folder, const json_t *more)
{
	json_t *spec =
		loose_json("{'root': {'path': 'rootfs'}, 'process': {'cwd': '/work', 'user': {'uid': 1000},"
			   " 'env': ['TOKEN=made-up-secret']}, 'linux': {'maskedPaths': ['/proc/kcore']}}");

	json_object_update(spec, (json_t *)more);
	write_json(textf("%s/config.json", folder), spec);
	return folder;
}

const char *write_task(const char *space, const char *id, const json_t *more)
{
	return write_bundle(textf(TASKS "/%s/%s", space, id), more);
}

const char *write_stored(const char *id, const json_t *more)
{
	return write_bundle(textf(STORAGE "/overlay-containers/%s/userdata", id), more);
}

struct pod_member member_numbered(unsigned int number)
{
	return (struct pod_member){
		.id = made_up_id(number),
		.name = "main",
		.image = "example.org/bot:1",
		.sandbox_id = made_up_id(number + 0x1000),
		.pod = textf("bot-%u", number),
		.pod_namespace = "agents",
		.pod_uid = textf("uid-%u", number),
		.pod_labels = loose_json("{'app': 'bot'}"),
	};
}

const char *write_member(const struct pod_member *member)
{
	json_t *more = loose_json("{}");

	json_object_set(more, "annotations", containerd_annotations(member));
	return write_task("k8s.io", member->id, more);
}

void docker_lists(const struct stand_in *docker, const char *id, const char *name, const json_t *labels)
{
	json_t *list = loose_json(
		"[{'Id': '%s', 'Names': ['/other/alias', '/%s'], 'Image': 'bot', 'ImageID': 'sha256:%s'}]",
		id, name, made_up_id(0xabc));

	json_object_set(json_array_get(list, 0), "Labels", (json_t *)labels);

	AUTO(free_text) char *text = json_dumps(list, 0);

	stand_in_answer(docker, id, text, strlen(text));
}

const char *field_of(const struct container *container, const char *name, const char *key)
{
	AUTO(identity_free) struct identity identity = { 0 };
	struct field_ref field = { .argument = key ? ARGUMENT_KEY : ARGUMENT_NONE, .key = key };

	while (strcmp(field_name(field.id), name) != 0)
		field.id++;
	identity_take_container(&identity, container);

	const struct value value = identity_value(&identity, &field, test_arena());

	if (value.presence != VALUE_PRESENT)
		return value.presence == VALUE_MISSING ? "(missing)" : "(unknown)";
	if (field_type(&field) == TYPE_BOOL)
		return value.number ? "true" : "false";
	return arena_str(test_arena(), value.text).data;
}
