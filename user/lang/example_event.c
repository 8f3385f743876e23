/* The fields of an example: those that it gives, and those that follow from them as on a real event. */
#include "lang/ascii.h"
#include "lang/example.h"

#include <errno.h>

enum {
	SOME_DESCRIPTOR = 3,
};

struct scene {
	const struct example *example;
	struct arena *arena;
};

static const struct value missing = { .presence = VALUE_MISSING };

static bool has(struct value value)
{
	return value.presence == VALUE_PRESENT;
}

static struct value of_number(int64_t number)
{
	return (struct value){ .presence = VALUE_PRESENT, .number = number };
}

const struct given *example_given(const struct example *example, const struct field_ref *field)
{
	VEC_EACH(given, &example->fields)
		if (given->field.id == field->id && given->field.argument == field->argument &&
		    given->field.index == field->index &&
		    (field->argument != ARGUMENT_KEY || strcmp(given->field.key, field->key) == 0))
			return given;
	return NULL;
}

static const struct given *find(const struct scene *scene, enum field_id id)
{
	return example_given(scene->example, &(struct field_ref){ .id = id });
}

/* Without defaults, for fields that follow from each other. */
static struct value stated(const struct scene *scene, enum field_id id)
{
	const struct given *given = find(scene, id);

	return given ? given->value : missing;
}

static struct value argument(const struct scene *scene, const char *name)
{
	const struct given *given = example_given(
		scene->example,
		&(struct field_ref){ .id = FIELD_EVT_ARG, .argument = ARGUMENT_KEY, .key = name });

	return given ? given->value : missing;
}

static struct value get(const void *event, const struct field_ref *field, struct arena *arena);

static struct value value_of(const struct scene *scene, enum field_id id)
{
	return get(scene->example, &(struct field_ref){ .id = id }, scene->arena);
}

static bool type_starts(const struct scene *scene, const char *prefix)
{
	return str_starts(str_of(scene->example->type), str_of(prefix));
}

static bool is_open(const struct scene *scene)
{
	static const char *const words[] = { "open", "openat", "openat2", "open_by_handle_at", "creat" };

	return index_of(str_of(scene->example->type), words, ARRAY_SIZE(words)) < ARRAY_SIZE(words);
}

static bool has_flag(const struct scene *scene, const char *flag)
{
	const struct value flags = argument(scene, "flags");

	return has(flags) && strstr(flags.text.data, flag);
}

static struct value open_mode(const struct scene *scene, const char *flag, const char *other)
{
	if (!is_open(scene))
		return of_number(false);
	return has(argument(scene, "flags")) ? of_number(has_flag(scene, flag) || has_flag(scene, other))
					     : missing;
}

static struct value raw_result(const struct scene *scene)
{
	const struct value name = stated(scene, FIELD_EVT_RES);
	const struct value descriptor = stated(scene, FIELD_FD_NUM);

	if (has(name) && !str_is(name.text, "SUCCESS")) {
		for (int err = 1; err <= EHWPOISON; err++)
			if (strerrorname_np(err) && str_is(name.text, strerrorname_np(err)))
				return of_number(-err);
		return of_number(-EPERM);
	}
	if (stated(scene, FIELD_EVT_FAILED).number)
		return of_number(-EPERM);
	if (is_open(scene) || type_starts(scene, "accept") || type_starts(scene, "socket"))
		return has(descriptor) ? descriptor : of_number(SOME_DESCRIPTOR);
	return of_number(type_starts(scene, "dup") ? SOME_DESCRIPTOR : 0);
}

static bool failed(const struct scene *scene)
{
	return value_of(scene, FIELD_EVT_RAWRES).number < 0;
}

static struct value result_name(const struct scene *scene)
{
	const int64_t result = value_of(scene, FIELD_EVT_RAWRES).number;

	if (result >= 0)
		return value_of_text("SUCCESS");
	return result >= -EHWPOISON && strerrorname_np((int)-result)
		       ? value_of_text(strerrorname_np((int)-result))
		       : missing;
}

static bool is_ip(const struct scene *scene)
{
	return has(stated(scene, FIELD_FD_SIP)) || has(stated(scene, FIELD_FD_CIP)) ||
	       has(stated(scene, FIELD_FD_SPORT));
}

static struct value descriptor_type(const struct scene *scene)
{
	const struct value name = stated(scene, FIELD_FD_NAME);
	const struct value server = stated(scene, FIELD_FD_SIP);
	const struct value address = has(server) ? server : stated(scene, FIELD_FD_CIP);

	if (is_ip(scene))
		return value_of_text(has(address) && !address_is_ipv4(&address.address) ? "ipv6" : "ipv4");
	if (!has(name))
		return missing;
	if (type_starts(scene, "connect") || type_starts(scene, "bind"))
		return str_has(name.text, '/') ? value_of_text("unix") : missing;
	if (!str_starts(name.text, str_of("/")))
		return missing;
	return value_of_text(has_flag(scene, "O_DIRECTORY") ? "directory" : "file");
}

static bool descriptor_is(const struct scene *scene, const char *type)
{
	const struct value value = value_of(scene, FIELD_FD_TYPE);

	return has(value) && str_is(value.text, type);
}

static struct value descriptor_letter(const struct scene *scene)
{
	static const char *const letters[][2] = { { "file", "f" }, { "directory", "d" }, { "ipv4", "4" },
						  { "ipv6", "6" }, { "unix", "u" },	 { "pipe", "p" } };

	for (size_t i = 0; i < ARRAY_SIZE(letters); i++)
		if (descriptor_is(scene, letters[i][0]))
			return value_of_text(letters[i][1]);
	return missing;
}

static struct value path_part(const struct scene *scene, bool directory)
{
	const struct value name = stated(scene, FIELD_FD_NAME);
	const char *slash = has(name) ? strrchr(name.text.data, '/') : NULL;

	if (descriptor_is(scene, "directory"))
		return directory ? name : missing;
	if (!slash || !descriptor_is(scene, "file"))
		return missing;
	if (!directory)
		return value_of_text(slash + 1);
	return value_of_str(str_slice(name.text, 0, MAX((size_t)(slash - name.text.data), (size_t)1)));
}

static bool is_server(const struct scene *scene)
{
	if (has(stated(scene, FIELD_FD_IS_SERVER)))
		return stated(scene, FIELD_FD_IS_SERVER).number;
	return type_starts(scene, "accept") || type_starts(scene, "listen") || type_starts(scene, "bind");
}

static struct value both_ends(const struct scene *scene, enum field_id client, enum field_id server)
{
	const struct value ends[] = { stated(scene, client), stated(scene, server) };

	if (!has(ends[0]) && !has(ends[1]))
		return missing;
	return (struct value){ .presence = VALUE_PRESENT,
			       .items = arena_copy(scene->arena, ends, sizeof(ends)),
			       .count = ARRAY_SIZE(ends) };
}

static struct value socket_field(const struct scene *scene, enum field_id id)
{
	const bool server = is_server(scene);

	switch (id) {
	case FIELD_FD_IP:
	case FIELD_FD_NET:
		return both_ends(scene, FIELD_FD_CIP, FIELD_FD_SIP);
	case FIELD_FD_PORT:
	case FIELD_FD_PROTO:
		return both_ends(scene, FIELD_FD_CPORT, FIELD_FD_SPORT);
	case FIELD_FD_SNET:
		return stated(scene, FIELD_FD_SIP);
	case FIELD_FD_CNET:
		return stated(scene, FIELD_FD_CIP);
	case FIELD_FD_LIP:
	case FIELD_FD_RIP:
		return stated(scene, server == (id == FIELD_FD_LIP) ? FIELD_FD_SIP : FIELD_FD_CIP);
	case FIELD_FD_RIP_NAME:
		return server ? missing : stated(scene, FIELD_FD_SIP_NAME);
	case FIELD_FD_LNET:
		return value_of(scene, FIELD_FD_LIP);
	case FIELD_FD_RNET:
		return value_of(scene, FIELD_FD_RIP);
	case FIELD_FD_LPORT:
	case FIELD_FD_RPORT:
		return stated(scene, server == (id == FIELD_FD_LPORT) ? FIELD_FD_SPORT : FIELD_FD_CPORT);
	case FIELD_FD_IS_SERVER:
		return is_ip(scene) ? of_number(server) : missing;
	case FIELD_FD_SOCKFAMILY:
		if (descriptor_is(scene, "unix"))
			return value_of_text("unix");
		return descriptor_is(scene, "ipv4") || descriptor_is(scene, "ipv6") ? value_of_text("ip")
										    : missing;
	default:
		return missing;
	}
}

static struct value descriptor_number(const struct scene *scene)
{
	if (is_open(scene))
		return of_number(MAX(value_of(scene, FIELD_EVT_RAWRES).number, (int64_t)-1));
	return has(stated(scene, FIELD_FD_NAME)) || has(value_of(scene, FIELD_FD_TYPE))
		       ? of_number(SOME_DESCRIPTOR)
		       : missing;
}

static struct value path_argument(const struct scene *scene)
{
	static const char *const words[] = { "path", "name", "filename", "pathname" };

	for (size_t i = 0; i < ARRAY_SIZE(words); i++)
		if (has(argument(scene, words[i])))
			return argument(scene, words[i]);
	return is_open(scene) ? stated(scene, FIELD_FD_NAME) : missing;
}

/* For a link, Falco's source is the new name and its target is what the link leads to. */
static struct value path_of_two(const struct scene *scene, bool source)
{
	if (type_starts(scene, "rename"))
		return argument(scene, source ? "oldpath" : "newpath");
	if (type_starts(scene, "link"))
		return argument(scene, source ? "newpath" : "oldpath");
	if (type_starts(scene, "symlink"))
		return argument(scene, source ? "linkpath" : "target");
	return type_starts(scene, "mount") ? argument(scene, source ? "dev" : "dir") : missing;
}

/* One fact of a process, under its names for the process itself, its parent and its ancestors. */
static const struct lineage {
	enum field_id own, parent, ancestors;
} lineages[] = {
	{ FIELD_PROC_NAME, FIELD_PROC_PNAME, FIELD_PROC_ANAME },
	{ FIELD_PROC_ARGS, FIELD_COUNT, FIELD_PROC_AARGS },
	{ FIELD_PROC_CMDLINE, FIELD_PROC_PCMDLINE, FIELD_PROC_ACMDLINE },
	{ FIELD_PROC_EXE, FIELD_PROC_PEXE, FIELD_PROC_AEXE },
	{ FIELD_PROC_EXEPATH, FIELD_PROC_PEXEPATH, FIELD_PROC_AEXEPATH },
	{ FIELD_PROC_PID, FIELD_PROC_PPID, FIELD_PROC_APID },
};
static const struct lineage *const names = &lineages[0], *const arguments = &lineages[1],
				   *const command_lines = &lineages[2];

/* NULL if the example says nothing of it. Depth 0 is the process itself. */
static const struct value *stated_at(const struct scene *scene, const struct lineage *lineage, uint32_t depth)
{
	const struct given *list = find(scene, lineage->ancestors);
	const struct given *given = example_given(
		scene->example,
		&(struct field_ref){ .id = lineage->ancestors, .argument = ARGUMENT_INDEX, .index = depth });

	if (!given && depth <= 1)
		given = find(scene, depth ? lineage->parent : lineage->own);
	if (given)
		return &given->value;
	return list && depth && depth <= list->value.count ? &list->value.items[depth - 1] : NULL;
}

static struct value joined(const struct scene *scene, const struct value *first, const struct value *rest)
{
	if (!first || !has(*first))
		return missing;
	if (!rest || !rest->text.len)
		return *first;
	return value_of_text(arena_printf(scene->arena, "%s %s", first->text.data, rest->text.data));
}

static struct value value_at(const struct scene *scene, const struct lineage *lineage, uint32_t depth)
{
	const struct value *value = stated_at(scene, lineage, depth);
	const struct value *line = stated_at(scene, command_lines, depth);

	if (value)
		return *value;
	if (lineage == command_lines)
		return joined(scene, stated_at(scene, names, depth), stated_at(scene, arguments, depth));
	if (!line || !has(*line) || (lineage != names && lineage != arguments))
		return missing;

	const size_t blank = strcspn(line->text.data, " ");

	return value_of_str(lineage == names
				    ? str_slice(line->text, 0, blank)
				    : str_slice(line->text, MIN(blank + 1, line->text.len), line->text.len));
}

static struct value all_ancestors(const struct scene *scene, const struct lineage *lineage)
{
	VEC(struct value) items = { 0 };

	for (uint32_t depth = 1; depth <= EXAMPLE_ANCESTORS; depth++) {
		const struct value value = value_at(scene, lineage, depth);

		if (has(value))
			VEC_PUSH(scene->arena, &items, value);
	}
	return items.count ? (struct value){ .presence = VALUE_PRESENT,
					     .items = items.items,
					     .count = items.count }
			   : missing;
}

static struct value process_field(const struct scene *scene, const struct lineage *lineage,
				  const struct field_ref *field)
{
	if (field->id != lineage->ancestors)
		return field->argument == ARGUMENT_NONE
			       ? value_at(scene, lineage, field->id == lineage->parent)
			       : missing;
	return field->argument == ARGUMENT_INDEX ? value_at(scene, lineage, field->index)
						 : all_ancestors(scene, lineage);
}

static struct value exe_line(const struct scene *scene)
{
	const struct value exe = value_of(scene, FIELD_PROC_EXE);
	const struct value args = value_of(scene, FIELD_PROC_ARGS);

	return joined(scene, &exe, &args);
}

static struct value follow(const struct scene *scene, const struct field_ref *field)
{
	switch (field->id) {
	case FIELD_SYSCALL_TYPE:
		return value_of_text(scene->example->type);
	case FIELD_EVT_TYPE_IS:
		return of_number(strcmp(field->key, scene->example->type) == 0);
	case FIELD_EVT_NUM:
		return of_number(1);
	case FIELD_EVT_DIR:
		return value_of_text("<");
	case FIELD_EVT_SOURCE:
		return value_of_text("syscall");
	case FIELD_CONTAINER_ID:
		return value_of_text("0123456789ab");
	case FIELD_EVT_RAWRES:
		return raw_result(scene);
	case FIELD_EVT_RES:
		return result_name(scene);
	case FIELD_EVT_FAILED:
		return of_number(failed(scene));
	case FIELD_EVT_IS_OPEN_READ:
		return open_mode(scene, "O_RDONLY", "O_RDWR");
	case FIELD_EVT_IS_OPEN_WRITE:
		return open_mode(scene, "O_WRONLY", "O_RDWR");
	case FIELD_EVT_IS_OPEN_CREATE:
		return open_mode(scene, "O_F_CREATED", "O_TMPFILE");
	case FIELD_FD_NUM:
		return descriptor_number(scene);
	case FIELD_FD_TYPE:
		return descriptor_type(scene);
	case FIELD_FD_TYPECHAR:
		return descriptor_letter(scene);
	case FIELD_FD_DIRECTORY:
	case FIELD_FD_FILENAME:
		return path_part(scene, field->id == FIELD_FD_DIRECTORY);
	case FIELD_FS_PATH_NAME:
		return path_argument(scene);
	case FIELD_FS_PATH_SOURCE:
	case FIELD_FS_PATH_TARGET:
		return path_of_two(scene, field->id == FIELD_FS_PATH_SOURCE);
	case FIELD_PROC_EXELINE:
		return exe_line(scene);
	default:
		return socket_field(scene, field->id);
	}
}

static struct value get(const void *event, const struct field_ref *field, struct arena *arena)
{
	const struct scene scene = { event, arena };
	const struct given *given = example_given(event, field);

	if (field->id == FIELD_EVT_TYPE)
		return value_of_text(scene.example->type);
	/* A list of ancestors is merged with what the example says of single ones. */
	if (given && (!has(given->value) || field_spread(field) != SPREAD_ANCESTORS))
		return given->value;
	for (const struct lineage *lineage = lineages; lineage < lineages + ARRAY_SIZE(lineages); lineage++)
		if (field->id == lineage->own || field->id == lineage->parent ||
		    field->id == lineage->ancestors)
			return process_field(&scene, lineage, field);
	return given ? given->value : follow(&scene, field);
}

struct event_view example_view(const struct example *example)
{
	return (struct event_view){ get, example };
}
