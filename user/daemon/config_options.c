/* Sets a key of -o, such as a.b=1, a[0].b=1 or a[].b=1, in the tree. Aliases share nodes, so it works on
 * copies. */
#include "daemon/config_reading.h"
#include "lang/limits.h"

struct option_walk {
	struct config_reading *reading;
	const struct source
		*source; /* the argument. Its name has no slash, so paths count from the working folder */
	size_t key_len;
	size_t depth;
};

static struct node *node_at(const struct option_walk *walk, enum node_kind kind, size_t from, size_t to)
{
	struct arena *arena = walk->reading->arena;
	struct node *node = node_copy(arena, source_origin(arena, walk->source, from).node);

	node->kind = kind;
	node->text = arena_str(arena, str_slice(walk->source->text, from, to));
	return node;
}

static const struct node *refuse_at(const struct option_walk *walk, size_t at, const char *cause)
{
	refuse_value(walk->reading, node_at(walk, NODE_NULL, at, at), "%s", cause);
	return NULL;
}

/* A text is taken as it stands, so that it needs no quotes of YAML's. */
static const struct node *value_of(const struct option_walk *walk)
{
	const struct str text = walk->source->text;
	const size_t from = walk->key_len + 1;

	if (!is_one_of(text.data[from], "[{"))
		return node_at(walk, NODE_SCALAR, from, text.len);

	struct source *value = NEW(walk->reading->arena, struct source);

	*value = (struct source){ .name = walk->source->name, .text = str_slice(text, from, text.len) };
	return parse_document(walk->reading, value);
}

static const struct node *set_below(struct option_walk *walk, const struct node *old, size_t at);

static struct node *collection(const struct option_walk *walk, const struct node *old, enum node_kind kind,
			       size_t at)
{
	if (!old || old->kind == NODE_NULL)
		return node_at(walk, kind, at, at);
	if (old->kind == kind)
		return node_copy(walk->reading->arena, old);
	refuse_at(walk, at,
		  kind == NODE_MAPPING ? "what comes before this is not a mapping"
				       : "what comes before this is not a sequence");
	return NULL;
}

static const struct node *set_key(struct option_walk *walk, const struct node *old, size_t at)
{
	const size_t end = at + strcspn(walk->source->text.data + at, ".[=");

	if (end == at)
		return refuse_at(walk, at, "the name of a key is missing here");

	struct node *mapping = collection(walk, old, NODE_MAPPING, at);
	const struct node *key = node_at(walk, NODE_SCALAR, at, end);
	const struct node **slot = mapping ? value_slot(mapping, key->text) : NULL;
	const struct node *value = mapping ? set_below(walk, slot ? *slot : NULL, end) : NULL;

	if (!value)
		return NULL;
	if (slot) {
		*slot = value;
	} else {
		VEC_PUSH(walk->reading->arena, &mapping->children, key);
		VEC_PUSH(walk->reading->arena, &mapping->children, value);
	}
	return mapping;
}

/* `at` is after the '['. */
static const struct node *set_item(struct option_walk *walk, const struct node *old, size_t at)
{
	const struct str text = walk->source->text;
	const size_t end = at + strcspn(text.data + at, "]=");
	const struct str inside = str_slice(text, at, end);
	struct node *list = collection(walk, old, NODE_SEQUENCE, at - 1);

	if (!list)
		return NULL;

	const size_t count = list->children.count;
	uint64_t index = count;

	if (count && str_is(inside, "-1"))
		index = count - 1;
	else if (inside.len && !read_decimal(inside, count, &index))
		index = UINT64_MAX;
	if (text.data[end] != ']' || index > count)
		return refuse_at(
			walk, at,
			arena_printf(
				walk->reading->arena,
				"write [] for a new item, [-1] for the last, or a number from [0]; there are %zu",
				count));

	const struct node *value =
		set_below(walk, index < count ? list->children.items[index] : NULL, end + 1);

	if (!value)
		return NULL;
	if (index < count)
		list->children.items[index] = value;
	else
		VEC_PUSH(walk->reading->arena, &list->children, value);
	return list;
}

static const struct node *set_below(struct option_walk *walk, const struct node *old, size_t at)
{
	if (at == walk->key_len)
		return value_of(walk);
	if (++walk->depth > LIMIT_YAML_DEPTH)
		return refuse_at(walk, at, "the key has too many parts");
	if (walk->source->text.data[at] == '[')
		return set_item(walk, old, at + 1);
	if (walk->source->text.data[at] == '.')
		return set_key(walk, old, at + 1);
	return refuse_at(walk, at, "expected '.', '[' or '='");
}

const struct node *apply_option(struct config_reading *reading, const struct node *root, const char *option)
{
	struct source *source = NEW(reading->arena, struct source);
	struct option_walk walk = { .reading = reading, .source = source, .key_len = strcspn(option, "=") };

	*source = (struct source){ .name = "-o", .text = arena_str(reading->arena, str_of(option)) };
	look_for_credentials(reading, source->text);

	const struct node *changed = option[walk.key_len] ? set_key(&walk, root, 0)
							  : refuse_at(&walk, walk.key_len, "write KEY=VALUE");

	return changed ? changed : root;
}
