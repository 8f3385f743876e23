#include "report/family.h"

#include "mask/mask.h"
#include "report/clip.h"

enum {
	ARGUMENTS_BYTES_MOST = 1024,
};

/* The path is the kernel's word, and the name only the process's own. */
static void name_process(const struct kin *kin, struct buf *name)
{
	struct str program = text_in(&kin->texts[TEXT_EXEPATH]);
	const struct str arguments = text_in(&kin->texts[TEXT_ARGS]);

	if (!program.len)
		program = text_in(&kin->texts[TEXT_NAME]);
	buf_cut(name, 0);
	buf_add_clipped(name, program.len ? program : str_of(UNKNOWN_NAME), EXEPATH_ROOM);
	buf_add_clipped(name, arguments, ARGUMENTS_BYTES_MOST);
}

const struct family_member *family_find(const struct process_family *family, uint32_t pid)
{
	const struct family_member *member = &family->members[pid % FAMILY_SLOTS];

	return member->twig && member->pid == pid ? member : NULL;
}

struct twig *family_place(struct process_family *family, const struct event *event)
{
	const struct family_member *known = family_find(family, event->lineage[0].pid);
	struct twig *twig = tree_root(family->tree);
	uint32_t parent = 0;
	size_t count = 1;

	_Static_assert((int)LINEAGE_ROOM < (int)TREE_DEPTH_MOST, "no room for the mark of a cut lineage");
	if (!event->lineage[0].pid) /* it is of the sandbox as a whole */
		return twig;
	/* The network's programs know little more than the pid. */
	if (known && event->lineage_cut && event->lineage_count < LINEAGE_ROOM && event->kind != EVENT_EXEC)
		return known->twig;
	while (count < event->lineage_count &&
	       (!family->outsider || event->lineage[count].pid != family->outsider))
		count++;
	if (event->lineage_cut && count == event->lineage_count)
		twig = tree_child(family->tree, twig, str_of(UNKNOWN_NAME));
	while (count--) {
		const uint32_t pid = event->lineage[count].pid;

		name_process(&event->lineage[count], &family->name);
		/* A child that has not yet run a program of its own counts as its parent. */
		if (!str_equal(buf_str(&family->name), twig->name))
			twig = tree_child(family->tree, twig, buf_str(&family->name));
		twig->doer.pid = twig->doer.pid ?: pid;
		family->members[pid % FAMILY_SLOTS] = (struct family_member){ pid, parent, twig };
		parent = pid;
	}
	return twig;
}

void family_trim(struct process_family *family)
{
	if (tree_trim(family->tree))
		memset(family->members, 0, sizeof(family->members));
}

struct command command_of(const struct twig *process, struct arena *arena)
{
	const size_t len = strnlen(process->name.data, process->name.len);
	struct kin kin = { 0 };

	kin.texts[TEXT_EXEPATH] = value_of_str(str_slice(process->name, 0, len));
	kin.texts[TEXT_ARGS] = value_of_str(str_slice(process->name, len, process->name.len));
	kin_mask(NULL, &kin, arena);

	const struct str vector = kin.texts[TEXT_ARGS].text;
	char *spaced = arena_copy(arena, vector.data, vector.len);

	for (size_t i = 0; i < vector.len; i++)
		if (!spaced[i])
			spaced[i] = ' ';
	return (struct command){ kin.texts[TEXT_EXEPATH].text,
				 str_slice((struct str){ spaced, vector.len }, MIN(vector.len, (size_t)1),
					   vector.len) };
}
