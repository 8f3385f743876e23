#include "base/escape.h"
#include "base/json.h"
#include "base/log.h"
#include "cli/boot_line.h"
#include "cli/commands.h"
#include "cli/doctor_door.h"
#include "cli/doctor_exporters.h"
#include "cli/doctor_runtimes.h"
#include "cli/options.h"
#include "kernel/proof.h"
#include "kernel/requirements.h"
#include "policy/notices.h"

#include <sys/utsname.h>

static const char usage[] =
	"Usage: picket doctor [-c CONFIG] [-o KEY=VALUE]... [--json]\n"
	"       picket doctor --exporters [-c CONFIG] [-o KEY=VALUE]... [--json]\n"
	"Prove, with real refusals in a sandbox of its own, what this kernel can enforce.\n"
	"Name the container runtimes, at the places in the daemon's configuration.\n"
	"Without root, say whether the daemon runs sandboxes for you.\n"
	"With --exporters, send one test alert to each exporter of the daemon's configuration instead.\n"
	"\n"
	"Exits with 0 when a backend works, or when every exporter has taken the alert, and otherwise with 1.\n";

static const struct option known[] = {
	{ "json", no_argument, NULL, 'j' },
	{ "exporters", no_argument, NULL, 'e' },
	{ "config", required_argument, NULL, 'c' },
	{ "option", required_argument, NULL, 'o' },
	{ "help", no_argument, NULL, 'h' },
	{ "version", no_argument, NULL, 'V' },
	{ 0 },
};

struct examination {
	struct arena arena;
	struct utsname host;
	bool met[REQUIREMENT_COUNT];
	const char *failures[BACKEND_COUNT]; /* NULL for a backend that works */
	enum backend strongest;		     /* BACKEND_COUNT if none does */
	struct boot_line boot;
	json_t *runtimes;
	json_t *door; /* NULL for root */
};

static const char *lsm_advice(struct boot_line boot, struct arena *arena)
{
	static const char *const needs[] = {
		[BPF_LSM_UNKNOWN] =
			"it needs CONFIG_BPF_LSM=y, 'bpf' among the active LSMs, and a kernel that allows trampolines",
		[BPF_LSM_NOT_BUILT] = "it needs a kernel built with CONFIG_BPF_LSM=y, which this one is not",
		[BPF_LSM_ACTIVE] = "'bpf' is an active LSM, but the kernel must also allow trampolines",
	};

	return boot.state == BPF_LSM_INACTIVE
		       ? arena_printf(arena, "to switch it on, boot with %s", boot.parameter)
		       : needs[boot.state];
}

/* The hook backends share their programs, and verifying them is slow, so one that works does it for both. */
static const char *try_backend(enum backend backend, struct examination *found)
{
	const uint32_t tried = EVENTS_OPEN | EVENT_BIT(EVENT_EXEC) | EVENT_BIT(EVENT_CONNECT);
	const struct guard_needs for_trials = { .watched = tried, .enforced = tried };
	const struct guard_needs everything = {
		.watched = EVENTS_ALL,
		.enforced = EVENTS_ALL,
		.killing = EVENTS_ALL,
		.hooked = UINT64_MAX,
		.counts = true,
	};
	const bool verified = backend_uses_hooks(backend) && found->strongest < backend;
	struct arena *arena = &found->arena;
	AUTO(guard_close) struct guard guard = { 0 };

	if (guard_open_proved(&guard, backend, verified ? &for_trials : &everything) == 0)
		return NULL;
	if (backend == BACKEND_LSM)
		return arena_printf(arena, "%s; %s", guard.failure, lsm_advice(found->boot, arena));
	return arena_str(arena, str_of(guard.failure)).data;
}

static void examine(struct examination *found, const struct finder_settings *places)
{
	const struct lsm_evidence evidence = lsm_evidence_gather(&found->arena);
	bool ready = true;

	found->boot = boot_line_of(&evidence, &found->arena);
	uname(&found->host);
	for (enum requirement requirement = 0; requirement < REQUIREMENT_COUNT; requirement++) {
		found->met[requirement] = requirement_met(requirement);
		ready &= found->met[requirement];
	}
	found->strongest = BACKEND_COUNT;
	for (enum backend backend = 0; backend < BACKEND_COUNT; backend++) {
		found->failures[backend] = ready ? try_backend(backend, found) : "not tried";
		if (!found->failures[backend])
			found->strongest = MIN(found->strongest, backend);
	}
	/* A refusal outweighs what a config says. */
	if (found->strongest == BACKEND_LSM)
		found->boot = (struct boot_line){ .state = BPF_LSM_ACTIVE };
	found->runtimes = examine_runtimes(places, evidence.active);
}

static void print_boot_line(const char *parameter, struct buf *out)
{
	buf_add_text(
		out,
		"To switch the BPF LSM on, add this to GRUB_CMDLINE_LINUX in /etc/default/grub, in place of any\n"
		"other lsm=, then run update-grub (or grub2-mkconfig) and reboot:\n"
		"    ");
	buf_add_printable(out, str_of(parameter));
	buf_add_char(out, '\n');
}

static void print_text(const struct examination *found, struct buf *out)
{
	buf_printf(out, "%-12s%s\n", "kernel", found->host.release);
	for (enum requirement requirement = 0; requirement < REQUIREMENT_COUNT; requirement++)
		buf_printf(out, "%-12s%s%s\n", requirement_name(requirement),
			   found->met[requirement] ? "yes" : "no: ",
			   found->met[requirement] ? "" : requirement_advice(requirement));
	for (enum backend backend = 0; backend < BACKEND_COUNT; backend++) {
		buf_printf(out, "%-12s%s", backend_name(backend),
			   found->failures[backend] ? "no: " : "proved:");
		if (found->failures[backend])
			buf_add_printable(out, str_of(found->failures[backend]));
		for (enum trial trial = 0; !found->failures[backend] && trial < TRIAL_COUNT; trial++)
			buf_printf(out, "%s %s %s", trial ? "," : "", trial_name(trial),
				   strength_name(trial_strength(trial, backend)));
		if (!found->failures[backend] && backend_caveat(backend))
			buf_printf(out, "; %s", backend_caveat(backend));
		buf_add_char(out, '\n');
	}
	print_runtimes(found->runtimes, out);
	if (found->boot.parameter)
		print_boot_line(found->boot.parameter, out);
	if (found->door)
		print_door(found->door, out);
	if (found->strongest == BACKEND_COUNT)
		buf_add_text(out, "picket can enforce nothing here.\n");
	else
		buf_printf(out, "picket uses the %s backend here.\n", backend_name(found->strongest));
}

static void print_json(const struct examination *found, struct buf *out)
{
	json_t *requirements = json_array();
	json_t *backends = json_array();

	for (enum requirement requirement = 0; requirement < REQUIREMENT_COUNT; requirement++)
		json_array_append_new(
			requirements,
			json_pack("{ss sb ss?}", "name", requirement_name(requirement), "met",
				  found->met[requirement], "advice",
				  found->met[requirement] ? NULL : requirement_advice(requirement)));
	for (enum backend backend = 0; backend < BACKEND_COUNT; backend++) {
		json_t *proved = json_object();

		for (enum trial trial = 0; !found->failures[backend] && trial < TRIAL_COUNT; trial++)
			json_object_set_new(proved, trial_name(trial),
					    json_string(strength_name(trial_strength(trial, backend))));
		json_array_append_new(backends, json_pack("{ss sb so so ss?}", "name", backend_name(backend),
							  "works", !found->failures[backend], "reason",
							  json_of_text(found->failures[backend]), "proved",
							  proved, "caveat", backend_caveat(backend)));
	}

	json_t *report = json_pack("{so so so ss? so}", "kernel", json_of_text(found->host.release),
				   "requirements", requirements, "backends", backends, "backend",
				   found->strongest == BACKEND_COUNT ? NULL : backend_name(found->strongest),
				   "boot_parameter", json_of_text(found->boot.parameter));

	json_object_update(report, found->runtimes);
	if (found->door)
		json_object_set(report, "daemon", found->door);
	buf_add_json_line(out, report);
}

static int examine_kernel(const struct config_request *request, bool json)
{
	AUTO(config_free) struct config config = { 0 };
	AUTO(diagnostics_free) struct diagnostics diagnostics = { 0 };
	struct examination found = { 0 };
	AUTO(buf_free) struct buf out = { 0 };

	/* A fault in a file that nobody named does not keep the kernel from being examined. */
	if (config_load(&config, request, &diagnostics) < 0) {
		tell_diagnostics(&diagnostics);
		if (request->file || request->settings.count)
			return EXIT_FAILURE;
	}
	found.door = geteuid() == 0 ? NULL : examine_door();

	const bool is_member = door_serves(found.door);

	if (is_member) {
		print_membership(found.door, json, &out);
	} else {
		examine(&found, &config.containers.finder);
		(json ? print_json : print_text)(&found, &out);
	}
	json_decref(found.runtimes);
	json_decref(found.door);
	arena_free(&found.arena);
	return finish_with(buf_str(&out),
			   is_member || found.strongest != BACKEND_COUNT ? EXIT_SUCCESS : EXIT_FAILURE);
}

int command_doctor(int argc, char **argv)
{
	AUTO(arena_free) struct arena arena = { 0 };
	struct config_request request = { 0 };
	bool json = false;
	bool of_exporters = false;

	for (int id; (id = getopt_long(argc, argv, ":hc:o:", known, NULL)) != -1;) {
		if (id == 'h')
			return finish_with(str_of(usage), EXIT_SUCCESS);
		if (id == 'V')
			return finish_with_version();
		if ((id == '?' || id == ':') && complain_of_option("doctor", id, argv, known))
			return EXIT_USAGE;
		json |= id == 'j';
		of_exporters |= id == 'e';
		if (id == 'c')
			request.file = optarg;
		if (id == 'o')
			VEC_PUSH(&arena, &request.settings, optarg);
	}
	if (optind < argc) {
		log_line("doctor takes no argument, but got '%s'", argv[optind]);
		return EXIT_USAGE;
	}
	return of_exporters ? examine_exporters(&request, json) : examine_kernel(&request, json);
}
