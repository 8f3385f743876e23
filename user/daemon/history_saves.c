/*
 * A save gets its name at once, for the record of the new level. It copies the history at the loop's next
 * turn, when the reports that led up to it have been read. The loop then writes it to memory in slices, and a
 * thread takes it to the disk.
 */
#include "base/log.h"
#include "daemon/daemon.h"
#include "daemon/history_folder.h"
#include "daemon/history_writer.h"
#include "sandbox/clock.h"

#include <errno.h>
#include <inttypes.h>
#include <limits.h>
#include <sys/mman.h>

enum {
	SLICE_US = 5000,
	DISK_LOOK_MS = 10,
	STOP_PATIENCE_MS = 5000,
};

enum save_stage {
	SAVE_DUE,
	SAVE_COPIED,
	SAVE_WRITING,
	SAVE_DELIVERING,
};

struct history_save {
	struct history_save *next;
	enum save_stage stage;
	uint64_t sandbox;
	uint64_t ticket; /* for the clients that wait; no other save has it */
	struct arena arena;
	const char *folder, *name, *path;

	struct identity identity;
	const struct run_setting *setting;
	struct history_log log;
	size_t bytes; /* its part of `waiting_bytes` */
	struct history_writer writer;
	struct history_delivery *delivery;
};

static struct history_save *due_save(struct daemon *daemon, const struct member *member)
{
	struct histories *all = &daemon->histories;

	if (member->history->due)
		return member->history->due;

	struct history_save *save = must_realloc(NULL, 1, sizeof(*save));
	const char *folder = daemon->charter->config.history.folder;

	all->last_name_ms = MAX(all->last_name_ms + 1, wall_nanoseconds() / 1000000);
	*save = (struct history_save){ .sandbox = member->ward.id, .ticket = (uint64_t)all->last_name_ms };
	save->folder = arena_printf(&save->arena, "%s", folder);
	save->name = history_file_name(all->last_name_ms, member->identity.id, &save->arena);
	save->path = arena_printf(&save->arena, "%s%s%s", folder,
				  folder[strlen(folder) - 1] == '/' ? "" : "/", save->name);
	member->history->due = save;
	all->has_due = true;
	return save;
}

const char *history_save_on_rise(void *daemon, const struct ward *ward)
{
	const struct member *member = (const struct member *)ward;

	return member->history ? due_save(daemon, member)->path : NULL;
}

Control__Status history_save_on_request(void *daemon, const struct ward *ward, struct client *client,
					const char *who)
{
	const struct member *member = (const struct member *)ward;

	if (!member->history) {
		client_say(
			client,
			"no history is kept of %s; 'history: {enabled: true}' in the configuration starts one",
			ward->identity->name);
		return CONTROL__STATUS__FAILED;
	}
	log_line("%s saves the history of %s", who, ward->identity->name);
	client_defer(client, due_save(daemon, member)->ticket);
	return CONTROL__STATUS__DONE;
}

static void save_free(struct history_save *save)
{
	if (save->stage == SAVE_WRITING)
		history_writer_close(&save->writer);
	history_log_free(&save->log);
	identity_free(&save->identity);
	arena_free(&save->arena);
	free(save);
}

/* `problem` is NULL if the file is there. The news is the host's if the sandbox has gone. */
static void conclude(struct daemon *daemon, struct history_save *save, const char *problem)
{
	const struct ward *ward = warden_find(&daemon->warden, save->sandbox);
	const char *whose = arena_printf(&save->arena, "%s (%s)", save->identity.name, save->identity.id);
	const struct news news = {
		.rule = problem ? "History not saved" : "History saved",
		.priority = problem ? PRIORITY_ERROR : PRIORITY_INFORMATIONAL,
		.text = problem ? arena_printf(&save->arena, "The history of %s cannot be saved as %s: %s",
					       whose, save->path, problem)
				: arena_printf(&save->arena, "The last %" PRIu64 " events of %s are in %s",
					       save->log.ring.events, whose, save->path),
		.extras = { { "picket.history", save->path, 0 } },
	};

	if (problem)
		log_line("cannot save the history of %s as %s: %s", whose, save->path, problem);
	if (ward)
		warden_announce(&daemon->warden, ward, &news);
	else
		status_announce(daemon, &news);
	server_conclude(&daemon->warden.server, save->ticket,
			problem ? CONTROL__STATUS__FAILED : CONTROL__STATUS__DONE,
			problem ? arena_printf(&save->arena, "cannot save %s: %s", save->path, problem)
				: save->path);
	save_free(save);
}

void history_copy_if_due(struct daemon *daemon, struct member *member)
{
	struct histories *all = &daemon->histories;
	struct history_save *save = member->history ? member->history->due : NULL;

	if (!save)
		return;
	member->history->due = NULL;
	history_identity_copy(&member->identity, &save->identity);
	if (all->first &&
	    all->waiting_bytes + member->history->counted > daemon->charter->config.history.memory_bytes) {
		conclude(daemon, save, "the saves that wait for the disk fill history.memory");
		return;
	}
	save->log = history_log_copy(&member->history->log);
	save->setting = history_setting(member->ward.profile, member->identity.container, &save->arena);
	save->stage = SAVE_COPIED;
	save->bytes =
		sizeof(*save) + save->arena.size + save->identity.arena.size + history_log_bytes(&save->log);
	all->waiting_bytes += save->bytes;
	*(all->first ? &all->last->next : &all->first) = save;
	all->last = save;
}

static void copy_those_due(struct daemon *daemon)
{
	if (!daemon->histories.has_due)
		return;
	members_drain_reports(daemon);
	members_look(daemon); /* for the losses */
	daemon->histories.has_due = false;
	for (size_t place = 0; place < daemon->warden.count; place++)
		history_copy_if_due(daemon, (struct member *)daemon->warden.wards[place]);
}

static void conclude_first(struct daemon *daemon, const char *problem)
{
	struct history_save *save = daemon->histories.first;

	daemon->histories.first = save->next;
	daemon->histories.waiting_bytes -= save->bytes;
	conclude(daemon, save, problem);
}

static int start_writing(struct daemon *daemon, struct history_save *save)
{
	const struct ward *ward = warden_find(&daemon->warden, save->sandbox);
	const struct history_source source = {
		.log = &save->log,
		.identity = &save->identity,
		.setting = save->setting,
		.policy = ward ? ward->policy : &daemon->charter->rule_sets.items[0]->policy,
		.masker = &daemon->charter->config.masker,
		.hostname = daemon->warden.hostname,
		.backend = daemon->guard.backend,
		.boot_time = daemon->guard.boot_time,
		.path = save->path,
	};
	const int fd = memfd_create("picket-history", MFD_CLOEXEC);

	if (fd < 0)
		return -errno;
	history_writer_start(&save->writer, &source, fd);
	save->stage = SAVE_WRITING;
	return 0;
}

static int write_some(const struct daemon *daemon, struct history_save *save)
{
	if (history_writer_step(&save->writer))
		return 0;
	if (save->writer.recorder.failed)
		return -EIO;
	save->delivery = history_delivery_start(save->folder, save->name, move_fd(&save->writer.recorder.fd),
						daemon->charter->config.history.disk_bytes);
	history_writer_close(&save->writer);
	save->stage = SAVE_DELIVERING;
	return 0;
}

/* Takes the first save a step further. False if it has to wait longer for the disk. */
static bool advance(struct daemon *daemon, int patience_ms)
{
	struct history_save *save = daemon->histories.first;
	const enum save_stage stage = save->stage;
	const int err = stage == SAVE_DELIVERING ? history_delivery_await(&save->delivery, patience_ms)
			: stage == SAVE_WRITING	 ? write_some(daemon, save)
						 : start_writing(daemon, save);

	if (err == -EINPROGRESS)
		return false;
	if (err < 0 || stage == SAVE_DELIVERING)
		conclude_first(daemon, err < 0 ? history_folder_problem(err) : NULL);
	return true;
}

int history_saves_work(struct daemon *daemon)
{
	copy_those_due(daemon);
	for (const int64_t end = monotonic_us() + SLICE_US; daemon->histories.first;) {
		if (!advance(daemon, 0))
			return DISK_LOOK_MS;
		if (monotonic_us() >= end)
			return 0;
	}
	return INT_MAX;
}

void history_saves_restart(struct daemon *daemon)
{
	struct history_save *save = daemon->histories.first;

	if (!save || save->stage != SAVE_WRITING)
		return;
	history_writer_close(&save->writer);
	save->stage = SAVE_COPIED;
}

/* A thread that is stuck on the disk keeps its delivery, and ends with the process. */
void history_saves_finish(struct daemon *daemon)
{
	copy_those_due(daemon);
	for (const int64_t end = monotonic_ms() + STOP_PATIENCE_MS; daemon->histories.first && ms_until(end);)
		advance(daemon, ms_until(end));
	while (daemon->histories.first)
		conclude_first(daemon, "the daemon has stopped");
}
