#include "daemon/daemon.h"

#include "base/escape.h"
#include "base/log.h"
#include "cli/commands.h"
#include "cli/daemon_options.h"
#include "cli/options.h"
#include "kernel/requirements.h"
#include "policy/notices.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <sys/signalfd.h>

static int validate(const struct daemon_options *options)
{
	AUTO(rule_sources_free) struct rule_sources sources = { 0 };
	AUTO(rules_free) struct rules rules = { 0 };
	AUTO(buf_free) struct buf out = { 0 };

	VEC_EACH(file, &options->validated)
		VEC_PUSH(&sources.arena, &sources.files, *file);

	const bool is_good = rules_read(&rules, &sources) == 0 && rules_compile(&rules) == 0;

	VEC_EACH(file, &options->validated) {
		bool has_findings = false;
		bool has_errors = false;

		VEC_EACH(one, &rules.diagnostics.list) {
			const bool is_its =
				!one->where.file || str_starts(str_of(one->where.file), str_of(*file));

			has_findings |= is_its;
			has_errors |= is_its && one->severity == SEVERITY_ERROR;
		}
		buf_add_printable(&out, str_of(*file));
		buf_printf(&out, ": %s\n",
			   has_errors	  ? "Invalid"
			   : has_findings ? "Ok, with warnings"
					  : "Ok");
		if (has_errors)
			break;
	}
	VEC_EACH(one, &rules.diagnostics.list)
		diagnostic_format(one, &out);
	return finish_with(buf_str(&out), is_good ? EXIT_SUCCESS : EXIT_FAILURE);
}

/* `only` is NULL for all of them. */
static int describe_rules(const struct charter *charter, const char *only)
{
	AUTO(buf_free) struct buf out = { 0 };

	VEC_EACH(rule, &charter->rule_sets.items[0]->set.rules) {
		if (only && strcmp(only, rule->name) != 0)
			continue;
		if (charter->config.outputs.json) {
			buf_add_json_line(
				&out, json_pack("{so so ss sb ss}", "name", json_of_text(rule->name),
						"description", json_of_text(rule->description), "priority",
						priority_name(rule->priority), "enabled", rule->enabled,
						"action", action_name(rule->response.action)));
			continue;
		}
		buf_add_printable(&out, str_of(rule->name));
		buf_add_text(&out, "\n    ");
		buf_add_printable(&out, str_of(rule->description));
		buf_add_char(&out, '\n');
	}
	if (only && !out.len)
		log_line("there is no rule '%s'", only);
	return finish_with(buf_str(&out), only && !out.len ? EXIT_FAILURE : EXIT_SUCCESS);
}

static int try_exporters(struct charter *charter)
{
	AUTO(feed_change_drop) struct feed_change change = { 0 };
	const int err = feed_prepare(&change, NULL, &charter->config.feed, &charter->diagnostics);

	tell_diagnostics(&charter->diagnostics);
	return err < 0 ? EXIT_FAILURE : EXIT_SUCCESS;
}

static void tell_if_armed(void)
{
	AUTO(pinned_close) struct pinned pinned = PINNED_NONE;
	const struct guard_state *state =
		pinned_find(&pinned) == 0 ? pinned_state(&pinned, &pinned.arena) : NULL;

	if (state && state->generation && !pinned_daemon(&pinned))
		log_line("the last daemon's policy stays in force");
}

static int write_pid_file(const char *path)
{
	AUTO(arena_free) struct arena arena = { 0 };
	AUTO(close_fd) int fd = open(path, O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC | O_NOCTTY, 0644);
	const int err = fd < 0 ? -errno : write_all(fd, str_of(arena_printf(&arena, "%d\n", getpid())));

	return err < 0 ? log_errno(err, "cannot write %s", path) : 0;
}

/* A signal that comes during the start waits for the loop. */
static int serve(const struct daemon_options *options)
{
	AUTO(daemon_free)
	struct daemon daemon = { .request = &options->request,
				 .pinned = PINNED_NONE,
				 .grounds = { .top = CGROUP_NONE, .scope = CGROUP_NONE } };
	sigset_t taken;

	sigemptyset(&taken);
	sigaddset(&taken, SIGHUP);
	sigaddset(&taken, SIGUSR1);
	sigprocmask(SIG_BLOCK, &taken, NULL);
	(void)signal(SIGPIPE, SIG_IGN);

	const int err = cgroup_join_host_namespace();

	if (err < 0 && !options->dry_run)
		log_errno(err, "cannot enter the cgroup namespace of process 1, and goes on in its own");
	if (daemon_prepare(&daemon) < 0)
		return EXIT_FAILURE;
	daemon.is_verbose = options->verbose || daemon.charter->config.verbose;
	if (options->lists_rules || options->described_rule)
		return describe_rules(daemon.charter, options->described_rule);
	if (options->dry_run)
		return try_exporters(daemon.charter);
	sigaddset(&taken, SIGINT);
	sigaddset(&taken, SIGTERM);
	sigprocmask(SIG_BLOCK, &taken, NULL);

	AUTO(close_fd) int signals = signalfd(-1, &taken, SFD_NONBLOCK | SFD_CLOEXEC);

	if (signals < 0 || requirements_check() < 0 || notify_open(&daemon.notifier) < 0 ||
	    daemon_start(&daemon) < 0 || (options->pid_file && write_pid_file(options->pid_file) < 0))
		return EXIT_FAILURE;
	log_line("ready");
	notify_ready(&daemon.notifier, status_line(&daemon, &daemon.lasting));
	return daemon_serve(&daemon, signals, options->seconds);
}

int command_daemon(int argc, char **argv)
{
	AUTO(daemon_options_free) struct daemon_options options = { 0 };

	if (daemon_options_parse(&options, argc, argv) < 0)
		return EXIT_USAGE;
	if (options.help)
		return finish_with(str_of(daemon_usage), EXIT_SUCCESS);
	if (options.version)
		return finish_with_version();
	if (options.validated.count)
		return validate(&options);

	const int status = serve(&options);

	if (status != EXIT_SUCCESS && !options.dry_run)
		tell_if_armed();
	return status;
}
