#include "cli/judge_options.h"

#include "base/log.h"

#include <errno.h>
#include <sys/utsname.h>

int judge_option_take(struct judge_options *options, struct arena *arena, int id, const char *value)
{
	if (id == OPTION_JUDGE_PROFILE) {
		VEC_PUSH(arena, &options->profiles, value);
		if (*value)
			return 0;
		log_line("cannot use --profile '': give a file, or a name from 'picket profiles'");
		return -EINVAL;
	}

	/* An absolute one may be another machine's. */
	AUTO(free_text) char *real = *value == '/' ? NULL : realpath(value, NULL);

	if (*value != '/' && !real) {
		log_errno(-errno, "cannot use --%s '%s'", id == OPTION_JUDGE_HOME ? "home" : "workspace",
			  value);
		return -EINVAL;
	}
	*(id == OPTION_JUDGE_HOME ? &options->home : &options->workspace) =
		arena_str(arena, str_of(real ?: value)).data;
	return 0;
}

int judge_options_check(const struct judge_options *options)
{
	AUTO(judge_close) struct judge judge = { 0 };
	struct utsname host = { 0 };

	uname(&host);
	return judge_open(&judge, options,
			  &(struct recording_header){ .hostname = host.nodename,
						      .setting = &(struct run_setting){ 0 } },
			  NULL);
}
