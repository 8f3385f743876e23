/* What one command line of git would change, and what of that the profile refuses. */
#pragma once

#include "git/arguments.h"
#include "git/repository.h"
#include "lang/profile.h"

#define WORDS(...) ((const char *const[]){ __VA_ARGS__, NULL })

struct obstacle {
	const char *path;
	enum path_list_kind list;
	enum file_permit permit; /* that would allow it, if any */
};

struct forecast {
	struct arena arena;
	struct profile profile;
	const char *program; /* the real git */
	bool is_system_git;
	const char *tmp;

	git_words globals;  /* the options before the command */
	const char *folder; /* real, and after each -C */
	const char *command;
	struct git_arguments arguments;
	struct git_repository repository; /* without `top` if it is bare */

	VEC(struct obstacle) obstacles; /* the first of each kind */
	const char *way_round;		/* that leaves git's configuration alone, or NULL */
};

static inline bool is_on(const struct forecast *forecast, const char *option)
{
	return git_option_is_on(&forecast->arguments, option);
}

static inline const char *operand(const struct forecast *forecast, size_t number)
{
	return git_operand(&forecast->arguments, number);
}

/* probe.c: questions to the real git. Its errors are dropped, since the command itself will give them. */

/* The parts of the answer, between NULs if the question has -z, and else between line ends. */
git_words git_ask(struct forecast *forecast, const char *const *question, const git_words *more);
/* The first line, which may be empty; NULL if git fails. */
const char *git_ask_line(struct forecast *forecast, const char *const *question);
/* NULL if it is not set. */
const char *git_setting(struct forecast *forecast, const char *format, ...) PRINTF(2, 3);
bool git_is_false(const char *setting);
/* The id of the commit, or NULL. */
const char *git_commit(struct forecast *forecast, const char *name);
/* Likewise, of a commit or a tree. */
const char *git_tree(struct forecast *forecast, const char *name);
/* NULL if HEAD is detached. */
const char *git_current_branch(struct forecast *forecast);

/* forecast.c */

/* Absolute, and without links as far as it exists. */
const char *forecast_path(struct forecast *forecast, const char *typed);
void will_change(struct forecast *forecast, const char *folder, const char *name);
void will_change_each(struct forecast *forecast, const char *folder, git_words names);
void will_change_configuration(struct forecast *forecast);
void will_change_refs(struct forecast *forecast);
/* Notes it if git could not even read the repository that it would find. */
void check_reach(struct forecast *forecast);
/* Whether a question to a remote could still change the verdict. */
bool is_worth_fetching(const struct forecast *forecast);
void tell_obstacles(struct forecast *forecast);

/* The commands. Each has a table for git_arguments_read(). */
struct git_command {
	const char *name, *options;
	void (*foresee)(struct forecast *forecast);
	bool needs_no_repository;
};

/* Both end with an empty item. */
extern const struct git_command configuring_commands[], checking_out_commands[];

/* foresee_configuration.c. For a new branch `name` that starts at `start`. */
void foresee_tracking(struct forecast *forecast, const char *name, const char *start);
/* The remote's branch that git would take the name for, or NULL. */
const char *guess_remote_branch(struct forecast *forecast, const char *name);
