#include "cli/doctor_runtimes.h"

#include "base/escape.h"
#include "base/json.h"
#include "container/cri.h"
#include "container/docker.h"
#include "container/host_files.h"
#include "container/places.h"
#include "container/texts.h"

#include <errno.h>
#include <fcntl.h>

enum {
	ANSWER_MS = 3000,
};

static void add_runtime(json_t *runtimes, const char *name, const char *place, const char *reason)
{
	json_array_append_new(runtimes, json_pack("{so so sb so}", "name", json_of_text(name), "place",
						  json_of_text(place), "answers", !reason, "reason",
						  json_of_text(reason)));
}

static void try_socket(json_t *runtimes, int host_root, const char *path,
		       int (*ask_version)(struct runtime_socket *, struct buf *))
{
	AUTO(buf_free) struct buf version = { 0 };
	struct runtime_socket socket = { host_root, path, .stop = -1, .timeout_ms = ANSWER_MS };
	const int err = ask_version(&socket, &version);

	if (err != -ENOENT)
		add_runtime(runtimes, version.data, path, socket.why.data);
	buf_free(&socket.why);
}

static bool is_there(int host_root, const char *path)
{
	AUTO(close_fd) int file = host_open(host_root, path, 0);

	return file >= 0;
}

/* Podman has no socket that picket asks; its database lies beside the bundles. */
static void try_folder(json_t *runtimes, json_t *folders, int host_root, const char *path)
{
	AUTO(arena_free) struct arena arena = { 0 };
	AUTO(close_fd) int folder = host_open(host_root, path, 0);

	if (folder < 0 && folder != -ENOENT)
		add_runtime(runtimes, NULL, path,
			    arena_printf(&arena, "cannot be opened: %s", strerror(-folder)));
	if (folder < 0)
		return;
	json_array_append_new(folders, json_of_text(path));
	if (is_there(host_root, arena_printf(&arena, "%s/../db.sql", path)) ||
	    is_there(host_root, arena_printf(&arena, "%s/../libpod/bolt_state.db", path)))
		add_runtime(runtimes, engine_name(ENGINE_PODMAN), path, NULL);
}

static json_t *activity_of(const char *modules, const char *name)
{
	return modules ? json_boolean(strstr(modules, name)) : json_null();
}

json_t *examine_runtimes(const struct finder_settings *settings, const char *modules)
{
	AUTO(arena_free) struct arena arena = { 0 };
	const struct finder_settings places = places_complete(&arena, settings);
	AUTO(close_fd) int host_root = open(places.host_root, O_PATH | O_DIRECTORY | O_CLOEXEC);
	json_t *runtimes = json_array(), *folders = json_array();

	if (host_root < 0) {
		add_runtime(runtimes, NULL, places.host_root,
			    arena_printf(&arena, "cannot be opened as the host's root: %m"));
	} else {
		VEC_EACH(path, &places.cri_sockets)
			try_socket(runtimes, host_root, *path, cri_version);
		VEC_EACH(path, &places.docker_sockets)
			try_socket(runtimes, host_root, *path, docker_version);
		VEC_EACH(path, &places.bundle_folders)
			try_folder(runtimes, folders, host_root, *path);
	}
	return json_pack("{so so s{so so} s[sss]}", "runtimes", runtimes, "bundle_folders", folders,
			 "works_beside", "AppArmor", activity_of(modules, "apparmor"), "SELinux",
			 activity_of(modules, "selinux"), "cannot_see_inside", "gVisor", "Kata",
			 "Firecracker");
}

static void print_line(struct buf *out, const char *label, const char *text)
{
	buf_printf(out, "%-12s", label);
	buf_add_printable(out, str_of(text));
	buf_add_char(out, '\n');
}

static const char *activity_in(const json_t *report, const char *name)
{
	const json_t *is_active = json_object_get(json_object_get(report, "works_beside"), name);

	if (json_is_null(is_active))
		return "perhaps active";
	return json_is_true(is_active) ? "active" : "not active";
}

void print_runtimes(const json_t *report, struct buf *out)
{
	AUTO(arena_free) struct arena arena = { 0 };
	const json_t *runtimes = json_object_get(report, "runtimes");
	const json_t *folders = json_object_get(report, "bundle_folders");

	for (size_t i = 0; i < json_array_size(runtimes); i++) {
		const json_t *runtime = json_array_get(runtimes, i);
		const char *place = json_text_at(runtime, "place"), *reason = json_text_at(runtime, "reason");

		print_line(out, "runtime",
			   *reason ? arena_printf(&arena, "no: %s %s", place, reason)
				   : arena_printf(&arena, "%s, at %s", json_text_at(runtime, "name"), place));
	}
	if (!json_array_size(runtimes))
		print_line(out, "runtime", "none found");
	for (size_t i = 0; i < json_array_size(folders); i++)
		print_line(out, "bundles", json_string_value(json_array_get(folders, i)));
	buf_printf(
		out,
		"picket works beside AppArmor (%s) and SELinux (%s): what either refuses stays refused.\n"
		"picket cannot see inside gVisor, Kata or Firecracker workloads, and does not guard them.\n",
		activity_in(report, "AppArmor"), activity_in(report, "SELinux"));
}
