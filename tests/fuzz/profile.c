/* The input is a profile file. */
#include "cli/check_entries.h"
#include "compile/path_entries.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

static const struct profile_request request = {
	.context = {
		.caller = { .home = "/dev/null/home" },
		.user = { .home = "/dev/null/ho[me", .differs = true },
		.workspace = "/dev/null/w*rk\\",
		.tmp = "/dev/null/tmp",
		.search_path = "/dev/null/bin",
	},
};

static bool is_tidy(const struct path_entry *entry)
{
	const char *path = entry->path;

	return *path == '/' && !strstr(path, "//") && !strstr(path, "/../") &&
	       (!path[1] || path[strlen(path) - 1] != '/');
}

static bool is_sound(const struct profile *profile)
{
	AUTO(arena_free) struct arena arena = { 0 };
	const uint32_t items = profile->refused | profile->permitted;

	for (enum path_list_kind kind = 0; kind < PATH_LISTS; kind++)
		VEC_EACH(entry, &profile->paths[kind].entries)
			if (*entry->path != '@' && (!is_tidy(entry) || !path_entry_pattern(entry, &arena)))
				return false;
	VEC_EACH(entry, &profile->network.allow)
		if (!entry->first_port || entry->first_port > entry->last_port || entry->prefix > 128)
			return false;
	return !(profile->refused & profile->permitted) && (!items || items == BASELINE_ALL);
}

/* With a slash, or an escape that spells one, `extends` would read this machine's files. */
static bool may_read_files(struct str text)
{
	const bool has_escape = memchr(text.data, '\\', text.len) && memchr(text.data, '"', text.len);

	return has_escape || memchr(text.data, '\0', text.len) ||
	       (memmem(text.data, text.len, "extends", strlen("extends")) &&
		memchr(text.data, '/', text.len));
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	const struct str input = { (const char *)data, size };
	AUTO(profile_free) struct profile profile = { 0 };
	AUTO(diagnostics_free) struct diagnostics diagnostics = { 0 };
	AUTO(buf_free) struct buf shown = { 0 };

	if (size && may_read_files(input))
		return -1;

	const int err = profile_load_text(&profile, &request, "/dev/null/profile.yaml", input, &diagnostics);

	VEC_EACH(diagnostic, &diagnostics.list)
		diagnostic_format(diagnostic, &shown);
	if ((err < 0) != (diagnostics.errors > 0) || !is_sound(&profile))
		abort();
	if (!err)
		print_entries(&profile, BACKEND_LSM, &shown);
	return 0;
}
