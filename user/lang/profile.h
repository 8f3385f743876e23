/* Loads a profile: built-in ones and files, those that they extend, and entries from the command line. */
#pragma once

#include "base/fingerprint.h"
#include "base/table.h"
#include "lang/baseline.h"
#include "lang/diagnostic.h"
#include "lang/file_view.h"
#include "lang/profile_entries.h"
#include "lang/profile_lasting.h"

#define PROFILE_NONE "none"
#define PROFILE_BASELINE "baseline"
#define PROFILE_MINIMAL "minimal"
#define PROFILE_AGENT "agent"

/* A zeroed struct is the profile `none`. */
struct profile {
	struct arena arena;
	uint32_t refused;	  /* BASELINE_BIT of each item */
	uint32_t permitted;	  /* those that it would refuse, but for a `permit` */
	VEC(const char *) files;  /* that were read, from the first one on */
	struct fingerprint print; /* of their texts, those of built-in ones, and the flags */

	struct path_list paths[PATH_LISTS];
	uint32_t file_permits;	 /* PERMIT_BIT of each */
	struct path_list opened; /* what those took out of PATHS_PROTECTED; see lang/permits.h */
	const char *preflight;	 /* the program that stands in PATH as git, or NULL */
	struct network_policy network;
	struct profile_limit limits[LIMIT_KINDS];
	struct privileges privileges;
	struct lasting_folders lasting;
	bool has_private_tmp;
	bool has_private_terminals;
	const char *workspace, *tmp;
};

/* What a profile's words stand for. Paths are absolute, and NULL where unknown. */
struct profile_context {
	struct run_user caller;
	struct run_user user; /* whom the command runs as, if privileges are dropped */
	bool user_is_named;   /* which drops them under any profile */
	const char *workspace;
	bool workspace_is_named;
	VEC(const char *) homes; /* of other users */
	const char *tmp;
	enum lasting_place lasting;
	const char *ssh_agent;		   /* as in SSH_AUTH_SOCK */
	const char *search_path;	   /* as in PATH */
	const char *streams[3];		   /* the files that the standard streams lead to */
	const char *preflight;		   /* the real path of picket, if it may stand in for git */
	VEC(const char *) private_folders; /* picket's own, which are denied if an entry would open them */
	/* The caller's, for a run. Without it there is no relay to a proxy. */
	char *const *environment;

	/* Of a container, whose image may have no workspace and no home. */
	struct file_view *container_files;
	VEC(const char *) outputs; /* writable, as the standard streams are */
	/* They say what listed names open, and outlast the container: its next start would trust them. */
	VEC(const char *) resolver_files;
};

/* One more item for a key, such as "files.read". */
struct profile_flag {
	const char *flag, *key, *text;
};

/* An item from `picket allow`. Its path was a real one, and so grants nothing if a link is now on its way. */
struct profile_addition {
	struct profile_flag item;
	uint32_t line; /* in the file that `item.flag` names; or 0 */
};

/* The files that profiles were read from, so that a later load gets the same. A zeroed struct is empty. */
struct profile_texts {
	struct arena arena;
	struct table by_path;
};

struct profile_request {
	struct profile_texts *texts; /* preferred to the disk, and filled from it; or NULL */
	VEC(const char *) names;     /* built-in profiles or files; a built-in name wins */
	VEC(struct profile_flag) flags;
	VEC(struct profile_addition) additions; /* after the flags */
	struct profile_context context;
};

/* These return -EINVAL after adding an error, and the profile may then only be freed. */
int profile_load(struct profile *profile, const struct profile_request *request,
		 struct diagnostics *diagnostics);
/* The text stands for the file `path`, which comes after the request's names. */
int profile_load_text(struct profile *profile, const struct profile_request *request, const char *path,
		      struct str text, struct diagnostics *diagnostics);
void profile_free(struct profile *profile);
/* Equal for two profiles that compile to the same, and whose alerts name the same entries. */
struct fingerprint profile_shape(const struct profile *profile);
/* Follows the links of a container's workspace, and drops one that comes to "/" or a home unasked. */
void profile_context_settle_workspace(struct profile_context *context, struct arena *arena);
/* Whether its command is kept from writing the entries of `picket allow --save`, and so from widening itself.
 */
bool profile_guards_saved(const struct profile *profile);
#define UNGUARDED_SAVED \
	"this profile confines no file and does not refuse picket_files, so its command could save entries too"
/* Gives the proxy variables their value, once the relay has a port. */
void profile_point_at_relay(struct profile *profile, uint16_t port);
/* Whether it is a regular file with a profile's keys, as opposed to rules. */
bool is_profile_file(const char *path);

const char *path_list_key(enum path_list_kind kind); /* "files.read" */
const char *limit_key(enum limit_kind kind);	     /* "memory" */
/* As a profile would give it: "2G", "1.5", "1h30m". */
const char *limit_text(enum limit_kind kind, uint64_t amount, struct arena *arena);
/* As in a profile: "1h30m", "2 GiB". False for anything else, and for 0. */
bool duration_parse(const char *text, uint64_t *milliseconds);
bool size_parse(const char *text, uint64_t *bytes);
