#include "cli/replay_export.h"

#include "base/log.h"
#include "policy/notices.h"
#include "sandbox/folder.h"

#include <errno.h>
#include <inttypes.h>

enum {
	WAITS_A_SPOOL = 128, /* more than it has segments, the newest of which is always spared */
};

/*
 * A recording can be read faster than it can be sent, and it can wait. An exporter that fails keeps the spool
 * full, so a wait after each record would be a batch for each.
 */
static void forward(const struct alert *alert, const Feed__Record *record, void *context)
{
	struct replay_export *export = context;
	const uint64_t room = export->config.feed.spool_bytes;

	(void)alert;
	export->unspooled += feed_add(&export->feed, record) < 0;
	export->unawaited_bytes += feed__record__get_packed_size(record);
	if (export->unawaited_bytes < room / WAITS_A_SPOOL || spool_bytes(export->feed.spool) <= room / 2)
		return;
	feed_drain(&export->feed, 0, -1);
	export->unawaited_bytes = 0;
}

/* The default spool is the daemon's, whose backlog would go to the exporters of the replay. */
static int make_own_spool(struct replay_export *export)
{
	const char *parent = getenv("TMPDIR") ?: "/tmp";
	char *folder = arena_printf(&export->config.arena, "%s/picket-spool-XXXXXX", parent);

	if (!mkdtemp(folder))
		return log_errno(-errno, "cannot make a spool in %s", parent);
	export->config.feed.spool_folder = folder;
	export->feed.is_temporary = true;
	return 0;
}

static int join_patterns(struct replay_export *export, const struct masker *given)
{
	export->masker = export->config.masker;
	for (size_t i = 0; given && i < given->count; i++) {
		if (export->masker.count == MASK_PATTERNS_MOST) {
			log_line("--mask and mask.patterns may have %d patterns together",
				 MASK_PATTERNS_MOST);
			return -E2BIG;
		}
		export->masker.patterns[export->masker.count++] = given->patterns[i];
	}
	return 0;
}

int replay_export_open(struct replay_export *export, const char *file, struct alerter *alerter)
{
	AUTO(diagnostics_free) struct diagnostics diagnostics = { 0 };
	AUTO(feed_change_drop) struct feed_change change = { 0 };
	int err = config_load(&export->config, &(struct config_request){ .file = file }, &diagnostics);

	/* Periods of the clock mean nothing to a replay. */
	export->config.feed.fold.enabled = false;
	err = err ?: join_patterns(export, alerter->origin.masker);
	if (!err && !export->config.feed.is_spool_named)
		err = make_own_spool(export);
	err = err ?: feed_prepare(&change, &export->feed, &export->config.feed, &diagnostics);
	tell_diagnostics(&diagnostics);
	if (!err && !change.count)
		log_line("%s has no exporter", file);
	if (err < 0 || !change.count)
		return -EINVAL;
	/* The replay sets it again. Only its first setting moves the environment under the exporters' feet.
	 */
	setenv("TZ", getenv("TZ") ?: "UTC0", false);
	feed_commit(&export->feed, &change);
	alerter->origin.cluster = export->config.cluster;
	alerter->origin.masker = &export->masker;
	alerter->forward = forward;
	alerter->context = export;
	return 0;
}

bool replay_export_finish(struct replay_export *export)
{
	AUTO(arena_free) struct arena arena = { 0 };
	bool is_whole = !export->unspooled;

	feed_drain(&export->feed, 0, -1);
	for (size_t i = 0; i < export->feed.count; i++) {
		const struct courier_state state = courier_state(export->feed.couriers[i], &arena);
		const uint64_t lost = state.counts.lost - state.lost_before;
		const uint64_t rejected = state.counts.rejected - state.rejected_before;

		if (state.failure)
			log_line("the exporter '%s' fails: %s", state.name, state.failure);
		if (lost || rejected)
			log_line("the exporter '%s' lost %" PRIu64
				 " records, and its receiver rejected %" PRIu64 "%s%s",
				 state.name, lost, rejected, state.rejection ? ": " : "",
				 state.rejection ?: "");
		is_whole &= !state.failure && !lost && !rejected;
	}
	return is_whole;
}

void replay_export_close(struct replay_export *export)
{
	feed_close(&export->feed);
	if (export->feed.is_temporary)
		folder_remove_tree(export->config.feed.spool_folder);
	config_free(&export->config);
}
