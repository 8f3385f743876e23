/* The options that say which profile a recording is judged by, which `learn` and `replay` share. */
#pragma once

#include "learn/judge.h"

#include <getopt.h>

enum judge_option {
	OPTION_JUDGE_PROFILE = 768,
	OPTION_JUDGE_WORKSPACE,
	OPTION_JUDGE_HOME,
};

/* clang-format off */
#define JUDGE_OPTIONS \
	{ "profile", required_argument, NULL, OPTION_JUDGE_PROFILE }, \
	{ "workspace", required_argument, NULL, OPTION_JUDGE_WORKSPACE }, \
	{ "home", required_argument, NULL, OPTION_JUDGE_HOME }
/* clang-format on */

static inline bool is_judge_option(int id)
{
	return id >= OPTION_JUDGE_PROFILE;
}

/* These log what is wrong, and return -EINVAL. */
int judge_option_take(struct judge_options *options, struct arena *arena, int id, const char *value);
/* Whether the profiles load, before any long reading. */
int judge_options_check(const struct judge_options *options);
