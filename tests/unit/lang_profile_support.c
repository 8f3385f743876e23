#include "tests/unit/lang_profile_support.h"

#include "compile/path_entries.h"

struct profile_request *new_request(void)
{
	struct profile_request *request = NEW(test_arena(), struct profile_request);
	const struct run_user user = { .name = "tester", .home = make_folder("home") };

	request->context = (struct profile_context){
		.caller = user,
		.user = user,
		.workspace = make_folder("work"),
		.tmp = PRIVATE_FOLDER,
		.search_path = textf("%s::.:%s", test_path("bin"), test_path("sbin")),
	};
	return request;
}

void add_flag(struct profile_request *request, const char *flag, const char *key, const char *text)
{
	VEC_PUSH(test_arena(), &request->flags, (struct profile_flag){ flag, key, text });
}

static void forget(void *profile)
{
	profile_free(profile);
}

static const struct read *load_after(const struct profile_request *request, const char *name)
{
	struct read *read = NEW(test_arena(), struct read);
	struct profile_request whole = { .flags = request->flags, .context = request->context };

	VEC_EACH(earlier, &request->names)
		VEC_PUSH(test_arena(), &whole.names, *earlier);
	VEC_PUSH(test_arena(), &whole.names, name);
	at_test_end(forget, &read->profile);
	read->loaded = new_loaded();
	read->loaded->err = profile_load(&read->profile, &whole, &read->loaded->diagnostics);
	return read;
}

const struct read *named(const char *name)
{
	return load_after(new_request(), name);
}

const struct read *written_for(const struct profile_request *request, const char *text)
{
	return load_after(request, write_file("p.yaml", text));
}

const struct read *written(const char *text)
{
	return written_for(new_request(), text);
}

const struct profile *quiet(const char *text)
{
	const struct read *read = written(text);

	assert_quiet(read->loaded);
	return &read->profile;
}

const char *paths_of(const struct profile *profile, enum path_list_kind kind)
{
	const struct str folder = str_of(textf("%s/", test_folder()));
	AUTO(buf_free) struct buf all = { 0 };

	VEC_EACH(entry, &profile->paths[kind].entries)
		buf_printf(&all, "%s%s%s", all.len ? " " : "", entry->is_glob ? "glob:" : "",
			   entry->path + (str_starts(str_of(entry->path), folder) ? folder.len : 0));
	return textf("%s", buf_str(&all).data);
}

bool covers(const struct profile *profile, enum path_list_kind kind, const char *path)
{
	return path_list_find(&profile->paths[kind], path);
}
