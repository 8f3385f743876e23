#include "base/log.h"
#include "cli/options.h"
#include "cli/session.h"
#include "delegate/rights.h"
#include "git/preflight.h"
#include "kernel/listed_sockets.h"
#include "policy/notices.h"
#include "policy/profile_options.h"
#include "policy/saved_extras.h"

#include <errno.h>

int session_make_identity(struct session *session, const struct run_options *options, const char *id)
{
	struct identity *identity = &session->identity;
	const int err = identity_init(identity, options->name);

	if (err < 0)
		return log_errno(err, "cannot make up an id for the sandbox");
	if (id) {
		memcpy(identity->id, id, SANDBOX_ID_DIGITS);
		identity->name = options->name ?: arena_printf(&identity->arena, "picket-%s", id);
	}
	VEC_EACH(label, &options->labels) {
		const struct str text = str_of(*label);
		const size_t equals = strcspn(text.data, "=");

		identity_add_label(identity, str_slice(text, 0, equals),
				   str_slice(text, equals + 1, text.len));
	}
	return 0;
}

/* Under --redact the command must not open the files behind its output by name. */
static void note_streams(const struct session *session, struct rule_sources *sources)
{
	const struct terminal *terminal = &session->redaction.terminal;
	const char **streams = sources->profile.context.streams;

	profile_context_add_streams(&sources->profile.context, &sources->arena);
	for (int fd = STDIN_FILENO; session->limits.redaction && fd <= STDERR_FILENO; fd++) {
		if (terminal_stands_for(terminal, fd))
			streams[fd] = terminal->path;
		else if (fd != STDIN_FILENO)
			streams[fd] = NULL;
	}
}

/* The profile's private folder is named after the sandbox. */
void session_describe(struct session *session, struct run_options *options)
{
	struct rule_sources *sources = &options->sources;
	struct profile_context *context = &sources->profile.context;

	profile_context_finish(context, &sources->arena, session->identity.id);
	context->environment = session->variables ?: environ;
	note_streams(session, sources);
	context->preflight = options->mode == MODE_ENFORCE ? preflight_program(&sources->arena) : NULL;
	if (session->is_nested) {
		context->tmp = session->nested_tmp;
		context->lasting = LASTING_IN_TMP;
	}
}

/* Takes in what `picket allow` has saved, and keeps what it needs to load the profile again. */
static void prepare_widening(struct session *session, struct run_options *options)
{
	struct profile_request *request = &options->sources.profile;
	struct arena *arena = &options->sources.arena;

	request->texts = request->texts ?: &session->texts;
	session->widener.request = request;
	session->widener.saved_name = saved_extras_name(request, arena);
	if (!options->omits_saved)
		session->saved_path = saved_extras_load(request, session->widener.saved_name, arena,
							&session->rules.diagnostics);
}

static int load_rules(struct session *session, struct run_options *options)
{
	options->sources.omits_examples = true;
	prepare_widening(session, options);

	const int err =
		session->rules.diagnostics.errors ? -EINVAL : rules_load(&session->rules, &options->sources);
	struct fingerprint print = session->rules.set.print;

	fingerprint_add(&print, KEY_OF(session->rules.profile.print));
	fingerprint_add_text(&print, options->mode == MODE_AUDIT ? "audit" : "enforce");
	session->identity.policy =
		arena_str(&session->identity.arena, str_of(fingerprint_text(print).digits)).data;
	session->identity.has_launcher = true;
	session->identity.launcher = launching_user();
	return err;
}

static int compile_for_traces(struct session *session, const struct run_options *options,
			      struct diagnostics *diagnostics)
{
	const struct profile *profile = &session->rules.profile;
	const bool is_fenced = options->mode == MODE_ENFORCE && fence_holds_lists(profile);

	session->lacks_traces = false;
	return profile_rules_compile(&session->by_traces, profile,
				     is_fenced ? PROFILE_BY_FENCE : PROFILE_BY_TRACES, diagnostics);
}

int session_load_traces(struct session *session, const struct run_options *options)
{
	AUTO(diagnostics_free) struct diagnostics diagnostics = { 0 };
	const int err = session->lacks_traces ? compile_for_traces(session, options, &diagnostics) : 0;

	tell_diagnostics(&diagnostics);
	return err;
}

/*
 * Which backend will work is not known yet, so the profile is compiled for each that may be tried. Root's own
 * run can put off the one that a daemon seldom has.
 */
static int compile_profile(struct session *session, const struct run_options *options)
{
	const struct profile *profile = &session->rules.profile;
	struct diagnostics *diagnostics = &session->rules.diagnostics;

	session->by_hooks.holds_levels = session->by_traces.holds_levels = session->rules.policy.escalates;

	int err =
		listed_sockets_compile(&profile->paths[PATHS_SOCKETS], &session->listed_sockets, diagnostics);

	if (!err && options->backend != BACKEND_TRACEPOINT)
		err = profile_rules_compile(&session->by_hooks, profile, PROFILE_BY_HOOKS, diagnostics);
	if (options->backend == BACKEND_STRONGEST && !session->caller && !session->is_client)
		session->lacks_traces = true;
	else if (!err && (options->backend == BACKEND_TRACEPOINT || options->backend == BACKEND_STRONGEST))
		err = compile_for_traces(session, options, diagnostics);
	return err;
}

int session_load(struct session *session, struct run_options *options)
{
	const int err = load_rules(session, options);

	return err < 0 ? err : compile_profile(session, options);
}

int session_as_caller(struct session *session, int (*work)(void *context), void *context)
{
	char **own = environ;

	if (!session->caller)
		return work(context);
	environ = session->safe_variables;

	const int result = rights_call(session->caller, work, context);

	environ = own;
	return result;
}

struct confined_work {
	int (*work)(void *context);
	void *context;
};

static int work_without_files(void *context)
{
	const struct confined_work *confined = context;
	const int err = rights_shut_files();

	return err < 0 ? log_errno(err, "cannot give up the right to open files")
		       : confined->work(confined->context);
}

int session_confined(struct session *session, int (*work)(void *context), void *context)
{
	if (!session->caller)
		return work(context);
	file_tap_set(session->tap, session->tap_context);

	const int result =
		session_as_caller(session, work_without_files, &(struct confined_work){ work, context });

	file_tap_set(NULL, NULL);
	return result;
}
