/* From an untrusted request to rules and a profile, with the caller's rights and none of the disk's files. */
#include "base/log.h"
#include "cli/options.h"
#include "delegate/rights.h"
#include "delegate/supervisor.h"

#include <errno.h>
#include <sys/mman.h>
#include <sys/stat.h>

enum {
	NAME_BYTES_MOST = 128,
	LABELS_MOST = 64,
	LABEL_BYTES_MOST = 1024,
};

static int refuse(const char *what, const char *why)
{
	log_line("%s: %s", what, why);
	return -EPERM;
}

static int receive(struct supervisor *supervisor, const char *id)
{
	struct hello hello = { .version = DELEGATE_VERSION,
			       .is_nested = supervisor->admission.caller.sandboxes.count > 0 };

	memcpy(hello.id, id, sizeof(hello.id));
	line_queue(&supervisor->line, MESSAGE_HELLO, KEY_OF(hello));
	line_flush(&supervisor->line, 0);

	const char *fault = request_receive(&supervisor->request, &supervisor->line, REQUEST_SECONDS * 1000);

	if (fault)
		log_line("the daemon refuses the run: its request %s", fault);
	return fault ? -EINVAL : 0;
}

/* The working folder belongs to the process, so relative paths go on meaning what they do to the client. */
static int parse(void *context)
{
	struct supervisor *supervisor = context;
	const struct run_request *request = &supervisor->request;
	struct run_options *options = &supervisor->options;
	const char *folder = request->settings[SETTING_FOLDER];

	if (folder && chdir(folder) < 0)
		return log_errno(-errno, "the daemon cannot enter %s", folder);
	options->knows_user = true;
	if (run_options_parse(options, (int)request->arguments.count, request->arguments.items) < 0)
		return -EINVAL;
	return options->help || options->version ? -EINVAL : 0;
}

static int describe(void *context)
{
	struct supervisor *supervisor = context;
	struct profile_request *request = &supervisor->options.sources.profile;

	session_describe(&supervisor->session, &supervisor->options);
	request_describe(&supervisor->request, &request->context);
	request->texts = &supervisor->request.unnamed_profiles;
	return 0;
}

static int study(struct supervisor *supervisor, int recording)
{
	struct session *session = &supervisor->session;
	const char *name = supervisor->options.compare;
	const char *remark;

	if (!habits_read_open(&session->recorded, recording, &remark)) {
		log_line("cannot compare with %s: it %s", name, remark);
		return -EINVAL;
	}
	session->monitor.lookout.recorded = &session->recorded;
	return 0;
}

static int load_recording(struct supervisor *supervisor)
{
	AUTO(close_fd) int recording = memfd_create("recording", MFD_CLOEXEC);
	const int err =
		recording < 0 ? -errno : write_all(recording, buf_str(&supervisor->request.recording));

	buf_free(&supervisor->request.recording);
	if (recording < 0 || err < 0 || lseek(recording, 0, SEEK_SET) < 0)
		return log_errno(err ?: -errno, "cannot keep the recording to compare with");
	return study(supervisor, recording);
}

/* The client has told of every fault that it met. Others could name what a sandbox may not list. */
static int load(void *context)
{
	struct supervisor *supervisor = context;
	struct session *session = &supervisor->session;

	if (session_load(session, &supervisor->options) < 0 ||
	    !fingerprint_equal(profile_shape(&session->rules.profile), supervisor->request.submission.shape))
		return refuse(
			"the daemon refuses the run",
			"the rules or the profile mean something else to it. It may see other files, or be another build of picket");
	return supervisor->options.compare ? load_recording(supervisor) : 0;
}

/* The operator's orders go by names and ids. */
static int check_names(const struct run_options *options)
{
	const char *name = options->name ?: "";
	const size_t len = strlen(name);
	bool labels_fit = options->labels.count <= LABELS_MOST;

	VEC_EACH(label, &options->labels)
		labels_fit &= strlen(*label) <= LABEL_BYTES_MOST;
	if (len > NAME_BYTES_MOST || !labels_fit) {
		log_line(
			"without sudo a name has at most %d bytes, and there are at most %d labels of %d bytes",
			NAME_BYTES_MOST, LABELS_MOST, LABEL_BYTES_MOST);
		return -E2BIG;
	}
	if (cgroup_is_of_run(name) || (len == SANDBOX_ID_DIGITS && strspn(name, "0123456789abcdef") == len))
		return refuse("cannot use this --name", "it could be taken for another sandbox's id");
	/* The door, too, asks a run by that path whether a cgroup is its own. */
	if (*name == '/')
		return refuse("cannot use this --name", "it could be taken for the path of a cgroup");
	return 0;
}

static int check_wishes(const struct supervisor *supervisor)
{
	const struct run_options *options = &supervisor->options;

	if (supervisor->session.is_nested && options->record)
		return refuse(
			"a nested run cannot have --record",
			"a recording holds accounts and settings of the host. Record the enclosing run");
	return check_names(options);
}

static bool shares_network(const struct caller *caller)
{
	AUTO(arena_free) struct arena arena = { 0 };
	struct stat own;
	struct stat callers;

	return stat("/proc/self/ns/net", &own) == 0 &&
	       stat(arena_printf(&arena, "/proc/%d/ns/net", caller->pid), &callers) == 0 &&
	       own.st_ino == callers.st_ino && caller_lives(caller);
}

/* The relay must reach nothing that the caller could not. */
static int check_proxy(const struct session *session)
{
	if (!session->rules.profile.network.proxy.is_used)
		return 0;
	if (session->is_nested)
		return refuse("a nested run cannot have network.proxy",
			      "its relay would be outside the enclosing sandbox. Give '--proxy none'");
	return shares_network(session->caller) ? 0
					       : refuse("this run cannot have network.proxy",
							"its network namespace is not the daemon's");
}

static void settle(struct supervisor *supervisor)
{
	struct session *session = &supervisor->session;
	const struct run_request *request = &supervisor->request;

	session_init(session, &supervisor->options);
	session->caller = session->monitor.caller = &supervisor->admission.caller;
	session->is_nested = session->caller->sandboxes.count > 0;
	session->nested_tmp = session->is_nested ? request->settings[SETTING_TMP] : NULL;
	session->is_on_terminal = request->submission.is_on_terminal != 0;
	session->limits.caller = session->caller->pid;
	session->limits.elsewhere = LIMIT_BIT(LIMIT_OUTPUT) | (session->is_nested ? LIMIT_BIT(LIMIT_TMP) : 0);
	session->tap = request_give_file;
	session->tap_context = &supervisor->request;
	session->safe_variables = request_safe_variables(&supervisor->request);
	session->variables = request->variables.items;
	session->own_paths.items = request->own_paths.items;
	session->own_paths.count = request->own_paths.count;
}

int supervisor_load(struct supervisor *supervisor)
{
	struct session *session = &supervisor->session;
	const struct caller *caller = &supervisor->admission.caller;
	char id[SANDBOX_ID_DIGITS + 1];
	int err = identity_new_id(id) ?: rights_prepare(caller) ?: admission_name_run(&supervisor->admission, id);

	if (err < 0)
		return log_errno(err, "cannot begin a run for user %u", caller->uid);
	err = receive(supervisor, id) ?: rights_call(caller, parse, supervisor);
	if (err < 0)
		return err;
	settle(supervisor);
	err = check_wishes(supervisor) ?: session_make_identity(session, &supervisor->options, id);
	if (!err)
		err = session_as_caller(session, describe, supervisor)
			      ?: session_confined(session, load, supervisor) ?: check_proxy(session);
	if (err < 0)
		return err;
	session->identity.launcher = caller->uid;
	session->monitor.lookout.workspace = supervisor->options.sources.profile.context.workspace;
	session->monitor.lookout.reports_all = supervisor->options.reports_anomalies;
	return 0;
}
