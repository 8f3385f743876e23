#include "base/buf.h"
#include "base/table.h"
#include "lang/profile.h"

static void add_text(struct buf *shape, const char *text)
{
	buf_add_text(shape, text ?: "");
	buf_add_char(shape, '\0');
}

/* All else follows from the texts. So do the origins, but not which entry has which. */
struct fingerprint profile_shape(const struct profile *profile)
{
	AUTO(buf_free) struct buf shape = { 0 };
	struct fingerprint print = profile->print;

	add_text(&shape, profile->paths[PATHS_WRITE].confines ? NULL : profile->workspace);
	VEC_EACH(file, &profile->files)
		add_text(&shape, *file);
	for (size_t i = 0; i <= PATH_LISTS; i++) {
		const struct path_list *list = i < PATH_LISTS ? &profile->paths[i] : &profile->opened;

		buf_add_str(&shape, KEY_OF(list->entries.count));
		VEC_EACH(entry, &list->entries) {
			buf_add_str(&shape, KEY_OF(entry->is_glob));
			buf_add_str(&shape, KEY_OF(entry->is_file));
			add_text(&shape, entry->path);
			add_text(&shape, entry->origin.text);
			VEC_EACH(hole, &entry->holes)
				add_text(&shape, *hole);
		}
	}
	fingerprint_add(&print, buf_str(&shape));
	return print;
}
