#include "lang/masked.h"

#include "lang/ascii.h"

#include <fnmatch.h>

enum {
	MARK_BYTES = sizeof(MASK_MARK) - 1,
};

/* The known parts of a text: one more than it has marks. */
typedef VEC(struct str) part_list;

/* The length of the text if there is none. */
static size_t find_mark(struct str text)
{
	for (size_t at = 0; at + MARK_BYTES <= text.len; at++)
		if (text.data[at] == MASK_MARK[0] &&
		    str_is_folded(str_slice(text, at, at + MARK_BYTES), MASK_MARK))
			return at;
	return text.len;
}

bool has_mark(struct str text)
{
	return find_mark(text) < text.len;
}

static part_list parts_of(struct str text, struct arena *arena)
{
	part_list parts = { 0 };

	for (size_t at; (at = find_mark(text)) < text.len; text = str_slice(text, at + MARK_BYTES, text.len))
		VEC_PUSH(arena, &parts, str_slice(text, 0, at));
	VEC_PUSH(arena, &parts, text);
	return parts;
}

static struct str lowered(struct str text, struct arena *arena)
{
	char *copy = arena_copy(arena, text.data, text.len);

	for (size_t i = 0; i < text.len; i++)
		copy[i] = to_lower(copy[i]);
	return (struct str){ copy, text.len };
}

static bool ends_with(struct str text, struct str end)
{
	return text.len >= end.len && str_equal(str_slice(text, text.len - end.len, text.len), end);
}

static enum truth starts(struct str head, struct str wanted)
{
	if (str_starts(head, wanted))
		return TRUTH_TRUE;
	return str_starts(wanted, head) ? TRUTH_UNKNOWN : TRUTH_FALSE;
}

static enum truth ends(struct str tail, struct str wanted)
{
	if (ends_with(tail, wanted))
		return TRUTH_TRUE;
	return ends_with(wanted, tail) ? TRUTH_UNKNOWN : TRUTH_FALSE;
}

static enum truth contains(const part_list *parts, struct str wanted)
{
	VEC_EACH(part, parts)
		if (memmem(part->data, part->len, wanted.data, wanted.len))
			return TRUTH_TRUE;
	return TRUTH_UNKNOWN;
}

static enum truth equals(const part_list *parts, struct str other)
{
	if (!str_starts(other, parts->items[0]))
		return TRUTH_FALSE;
	other = str_slice(other, parts->items[0].len, other.len);
	for (size_t i = 1; i + 1 < parts->count; i++) {
		const char *found = memmem(other.data, other.len, parts->items[i].data, parts->items[i].len);

		if (!found)
			return TRUTH_FALSE;
		other = str_slice(other, (size_t)(found - other.data) + parts->items[i].len, other.len);
	}
	return ends_with(other, parts->items[parts->count - 1]) ? TRUTH_UNKNOWN : TRUTH_FALSE;
}

/* It surely matches if stars can take the marks, and surely fails if its plain start or end does. */
static enum truth globs(const part_list *parts, const char *glob, struct arena *arena)
{
	static const char special[] = "*?[]\\\x01";
	const struct str whole = str_of(glob);
	size_t end_at = whole.len;
	size_t len = 0;

	while (end_at && !is_one_of(glob[end_at - 1], special))
		end_at--;
	if (!starts(parts->items[0], str_slice(whole, 0, strcspn(glob, special))) ||
	    !ends(parts->items[parts->count - 1], str_slice(whole, end_at, whole.len)))
		return TRUTH_FALSE;
	VEC_EACH(part, parts)
		len += part->len + 1;

	char *holed = NEW_ARRAY(arena, char, len);
	char *end = holed;

	VEC_EACH(part, parts) {
		end = mempcpy(end, part->data, part->len);
		*end++ = part + 1 < parts->items + parts->count ? '\x01' : '\0';
	}
	return !strpbrk(glob, special + 1) && fnmatch(glob, holed, 0) == 0 ? TRUTH_TRUE : TRUTH_UNKNOWN;
}

/* By the folders that come before the first mark. */
static enum truth has_path_prefix(struct str head, struct str prefix, struct arena *arena)
{
	while (head.len && head.data[head.len - 1] != '/')
		head.len--;

	char *path_rest = arena_copy(arena, head.data, head.len);
	char *prefix_rest = arena_copy(arena, prefix.data, prefix.len);

	for (const char *glob; (glob = strtok_r(prefix_rest, "/", &prefix_rest));) {
		const char *component = strtok_r(path_rest, "/", &path_rest);

		if (!component || fnmatch(glob, component, 0) != 0)
			return component ? TRUTH_FALSE : TRUTH_UNKNOWN;
	}
	return TRUTH_TRUE;
}

enum truth masked_holds(enum op op, struct str text, struct str constant)
{
	AUTO(arena_free) struct arena arena = { 0 };
	const bool folds = op == OP_ICONTAINS || op == OP_IGLOB;
	const part_list parts = parts_of(folds ? lowered(text, &arena) : text, &arena);

	constant = folds ? lowered(constant, &arena) : arena_str(&arena, constant);
	switch (op) {
	case OP_EXISTS:
		return TRUTH_TRUE;
	case OP_EQ:
	case OP_IN:
	case OP_INTERSECTS:
		return equals(&parts, constant);
	case OP_NE:
		return TRUTH_TRUE - equals(&parts, constant);
	case OP_CONTAINS:
	case OP_ICONTAINS:
		return contains(&parts, constant);
	case OP_STARTSWITH:
		return starts(parts.items[0], constant);
	case OP_ENDSWITH:
		return ends(parts.items[parts.count - 1], constant);
	case OP_GLOB:
	case OP_IGLOB:
		return globs(&parts, constant.data, &arena);
	case OP_PMATCH:
		return has_path_prefix(parts.items[0], constant, &arena);
	case OP_LT:
	case OP_LE:
	case OP_GT:
	case OP_GE:
	case OP_REGEX:
		break;
	}
	return TRUTH_UNKNOWN;
}
