#include "event/container.h"

const char *label_of_key(const label_list *labels, const char *key)
{
	VEC_EACH(label, labels)
		if (strcmp(label->key, key) == 0)
			return label->value;
	return NULL;
}

void container_free(struct container **container)
{
	if (*container)
		arena_free(&(*container)->arena);
	free(*container);
	*container = NULL;
}
