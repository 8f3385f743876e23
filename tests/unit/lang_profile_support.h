/* Loads profiles for a made-up user, whose home and workspace are home/ and work/ in the test's folder. */
#pragma once

#include "lang/profile.h"
#include "tests/unit/lang_support.h"

#define PRIVATE_FOLDER "/made-up/private"

struct read {
	struct profile profile;
	struct loaded *loaded;
};

/* Its PATH is bin/ and sbin/. */
struct profile_request *new_request(void);
void add_flag(struct profile_request *request, const char *flag, const char *key, const char *text);

const struct read *named(const char *name);
/* The text becomes the file p.yaml, which comes after the request's names. */
const struct read *written_for(const struct profile_request *request, const char *text);
const struct read *written(const char *text);
/* Fails the test on any diagnostic. */
const struct profile *quiet(const char *text);

/* With spaces between them, without the test's folder, and with "glob:" before a pattern. */
const char *paths_of(const struct profile *profile, enum path_list_kind kind);
bool covers(const struct profile *profile, enum path_list_kind kind, const char *path);
