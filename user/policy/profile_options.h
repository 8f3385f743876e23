/* The options that make up a profile, which `run` and `check` share. */
#pragma once

#include "lang/profile.h"

#include <getopt.h>

#define TMP_ROOT "/run/picket-tmp"

enum profile_option {
	OPTION_PROFILE = 512,
	OPTION_ALLOW_READ,
	OPTION_ALLOW_WRITE,
	OPTION_ALLOW_NET,
	OPTION_ALLOW_LISTEN,
	OPTION_PROXY,
	OPTION_ENV,
	OPTION_PERMIT,
	OPTION_USER,
	OPTION_WORKSPACE,
};

/* clang-format off */
#define PROFILE_OPTIONS \
	{ "profile", required_argument, NULL, OPTION_PROFILE }, \
	{ "allow-read", required_argument, NULL, OPTION_ALLOW_READ }, \
	{ "allow-write", required_argument, NULL, OPTION_ALLOW_WRITE }, \
	{ "allow-net", required_argument, NULL, OPTION_ALLOW_NET }, \
	{ "allow-listen", required_argument, NULL, OPTION_ALLOW_LISTEN }, \
	{ "proxy", required_argument, NULL, OPTION_PROXY }, \
	{ "env", required_argument, NULL, OPTION_ENV }, \
	{ "permit", required_argument, NULL, OPTION_PERMIT }, \
	{ "user", required_argument, NULL, OPTION_USER }, \
	{ "workspace", required_argument, NULL, OPTION_WORKSPACE }
/* clang-format on */

static inline bool is_profile_option(int id)
{
	return id >= OPTION_PROFILE;
}

/* Logs what is wrong, and returns -EINVAL. */
int profile_option_take(struct profile_request *request, struct arena *arena, int id, const char *value);
/* Fills what no option gave of the context, from this process and the host's accounts. */
void profile_context_finish(struct profile_context *context, struct arena *arena, const char *sandbox_id);
/* Who has started this process: the caller, or whoever has called sudo. */
uid_t launching_user(void);
void profile_context_add_streams(struct profile_context *context, struct arena *arena);
/* A system account's home may be a project, and so a workspace. */
bool is_person_or_root(uid_t uid);
