#include "container/cgroup_names.h"

static bool cut_ending(struct str *text, const char *ending)
{
	const size_t len = strlen(ending);
	const bool has_it = text->len >= len && str_is(str_slice(*text, text->len - len, text->len), ending);

	text->len -= has_it ? len : 0;
	return has_it;
}

bool container_id_of_cgroup(const char *name, char id[static CONTAINER_ID_DIGITS + 1])
{
	struct str text = str_of(name);

	cut_ending(&text, ".scope");
	if (text.len < CONTAINER_ID_DIGITS)
		return false;
	text.len -= CONTAINER_ID_DIGITS;
	if (strspn(name + text.len, "0123456789abcdef") != CONTAINER_ID_DIGITS ||
	    (text.len && !strchr("-:_", name[text.len - 1])))
		return false;
	memcpy(id, name + text.len, CONTAINER_ID_DIGITS);
	id[CONTAINER_ID_DIGITS] = '\0';
	return !cut_ending(&text, "conmon-");
}
