#include "base/json.h"
#include "base/log.h"
#include "cli/commands.h"
#include "cli/options.h"
#include "lang/profile_builtin.h"

static const char usage[] = "Usage: picket profiles [--json] [NAME]\n"
			    "List the built-in profiles, or print one as a file that --profile takes.\n"
			    "'picket check --profile NAME' shows what its entries come to here.\n"
			    "\n"
			    "      --json           print one JSON object\n"
			    "  -h, --help\n"
			    "      --version\n";

enum option_id {
	OPTION_JSON = 256,
};

static const struct option known[] = {
	{ "json", no_argument, NULL, OPTION_JSON },
	{ "help", no_argument, NULL, 'h' },
	{ "version", no_argument, NULL, 'V' },
	{ 0 },
};

static json_t *json_of_builtin(const struct builtin_profile *profile)
{
	return json_pack("{ss ss so}", "name", profile->name, "summary", profile->summary, "text",
			 json_of_str(profile->text));
}

static int list(bool json)
{
	AUTO(buf_free) struct buf out = { 0 };

	if (json) {
		json_t *all = json_array();

		for (size_t i = 0; i < BUILTIN_PROFILES; i++)
			json_array_append_new(all, json_of_builtin(&builtin_profiles[i]));
		buf_add_json_line(&out, json_pack("{so}", "profiles", all));
	} else {
		for (size_t i = 0; i < BUILTIN_PROFILES; i++)
			buf_printf(&out, "%-10s  %s\n", builtin_profiles[i].name,
				   builtin_profiles[i].summary);
	}
	return finish_with(buf_str(&out), EXIT_SUCCESS);
}

static int print(const char *name, bool json)
{
	const struct builtin_profile *profile = builtin_profile_find(name);
	AUTO(arena_free) struct arena arena = { 0 };
	AUTO(buf_free) struct buf out = { 0 };

	if (!profile) {
		log_line("there is no built-in profile '%s'%s", name, builtin_profile_advice(&arena, name));
		return EXIT_FAILURE;
	}
	if (json)
		buf_add_json_line(&out, json_of_builtin(profile));
	return finish_with(json ? buf_str(&out) : profile->text, EXIT_SUCCESS);
}

int command_profiles(int argc, char **argv)
{
	bool json = false;

	for (int id; (id = getopt_long(argc, argv, ":h", known, NULL)) != -1;) {
		if (id == 'h')
			return finish_with(str_of(usage), EXIT_SUCCESS);
		if (id == 'V')
			return finish_with_version();
		if (id != OPTION_JSON) {
			complain_of_option("profiles", id, argv, known);
			return EXIT_USAGE;
		}
		json = true;
	}
	if (argc - optind > 1) {
		log_line("give at most one name; see 'picket profiles --help'");
		return EXIT_USAGE;
	}
	return optind < argc ? print(argv[optind], json) : list(json);
}
