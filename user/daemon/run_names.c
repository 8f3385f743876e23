#include "daemon/run_names.h"

#include <stdio.h>

/* They are among the labels, which is where an earlier release steps over them. No label's key has a '='. */
#define LAUNCHER_KEY "=launcher"
#define POLICY_KEY "=policy"

static void add(struct buf *out, const char *text)
{
	buf_add(out, text, strlen(text) + 1);
}

void run_names_write(const struct identity *identity, const char *profile, struct buf *out)
{
	add(out, identity->id);
	add(out, identity->name);
	add(out, profile);
	VEC_EACH(label, &identity->labels) {
		add(out, label->key);
		add(out, label->value);
	}
	add(out, LAUNCHER_KEY);
	buf_printf(out, "%u", identity->launcher);
	add(out, "");
	add(out, POLICY_KEY);
	add(out, identity->policy ?: "");
}

/* Empty once there is no more. */
static struct str take(struct str *rest)
{
	const size_t len = strnlen(rest->data, rest->len);
	const struct str text = str_slice(*rest, 0, len);

	*rest = str_slice(*rest, MIN(len + 1, rest->len), rest->len);
	return text;
}

struct str run_names_profile(struct str names)
{
	take(&names);
	take(&names);
	return take(&names);
}

void run_names_read(struct str names, struct identity *identity)
{
	(void)snprintf(identity->id, sizeof(identity->id), "%s",
		       arena_str(&identity->arena, take(&names)).data);
	identity->name = arena_str(&identity->arena, take(&names)).data;
	take(&names);
	while (names.len) {
		const struct str key = take(&names);
		const struct str value = arena_str(&identity->arena, take(&names));

		if (str_is(key, LAUNCHER_KEY)) {
			identity->has_launcher = true;
			identity->launcher = (uint32_t)strtoul(value.data, NULL, 10);
		} else if (str_is(key, POLICY_KEY)) {
			identity->policy = value.len ? value.data : NULL;
		} else {
			identity_add_label(identity, key, value);
		}
	}
}
