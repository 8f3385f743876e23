#include "cli/options.h"

#include "base/log.h"
#include "base/suggest.h"

#include <errno.h>

int complain_of_option(const char *command, int result, char **argv, const struct option *options)
{
	AUTO(arena_free) struct arena arena = { 0 };
	const char *given = argv[optind - 1];

	if (result == ':') {
		log_line("%s needs a value; see 'picket %s --help'", given, command);
		return -EINVAL;
	}
	if (optopt > ' ' && optopt <= '~' && !str_starts(str_of(given), str_of("--"))) {
		log_line("unknown option '-%c'; see 'picket %s --help'", optopt, command);
		return -EINVAL;
	}

	struct suggestion near = { .word = { given, strcspn(given, "=") } };

	for (; options->name; options++)
		suggest_offer(&near, arena_printf(&arena, "--%s", options->name));
	log_line("cannot use option '%s'%s See 'picket %s --help'", given,
		 near.best ? arena_printf(&arena, "; did you mean '%s'?", near.best) : ".", command);
	return -EINVAL;
}

int parse_backend(const char *text, enum backend *backend)
{
	for (*backend = 0; *backend < BACKEND_COUNT; ++*backend)
		if (strcmp(text, backend_name(*backend)) == 0)
			return 0;
	if (strcmp(text, "auto") == 0)
		return 0;
	log_line("there is no backend '%s': choose lsm, fmod_ret, tracepoint or auto", text);
	return -EINVAL;
}

int finish_with(struct str text, int status)
{
	const int err = write_all(STDOUT_FILENO, text);

	return err < 0 && log_errno(err, "cannot write to stdout") ? EXIT_FAILURE : status;
}

int finish_with_version(void)
{
	return finish_with(str_of("picket " PICKET_VERSION "\n"), EXIT_SUCCESS);
}

int parse_mask(const char *pattern, struct masker *masker)
{
	AUTO(buf_free) struct buf why = { 0 };

	if (masker_add(masker, str_of(pattern), &why) == 0)
		return 0;
	log_line("cannot use pattern %zu of --mask: %s", masker->count + 1, why.data);
	return -EINVAL;
}
