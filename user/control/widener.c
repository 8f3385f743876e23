#include "control/widener.h"

#include "base/log.h"
#include "control/client.h"
#include "control/hindrances.h"
#include "kernel/listed_sockets.h"
#include "mask/mask.h"
#include "policy/replacing.h"
#include "policy/saved_extras.h"
#include "policy/widening.h"
#include "why/lifted.h"

#include <errno.h>

enum {
	TOLD_MOST = 20,
};

struct job {
	struct arena arena;
	struct widener *widener;
	struct warden *warden;
	struct ward *ward;
	struct client *client;
	const Control__Request *request;
	const char *who;

	struct widening widening;
	VEC(struct extra_verdict) verdicts;
	size_t added[EXTRA_KINDS];
	bool has_fenced; /* some entry cannot hold before the next run */
};

static void job_free(struct job *job)
{
	widening_free(&job->widening);
	arena_free(&job->arena);
}

void widener_start(struct widener *widener, const struct profile *profile)
{
	const char *unread;

	/* The run has read these files already, and would not have come this far without them. */
	if (profile->network.confines)
		(void)network_setting_read(&widener->setting, &widener->arena, &unread);
}

static struct extra extra_of(const Control__Entry *entry)
{
	const bool is_socket = *entry->text == '/' || *entry->text == '@';

	switch (entry->kind) {
	case CONTROL__ENTRY__KIND__READ:
		return (struct extra){ EXTRA_READ, entry->text };
	case CONTROL__ENTRY__KIND__WRITE:
		return (struct extra){ EXTRA_WRITE, entry->text };
	case CONTROL__ENTRY__KIND__LISTEN:
		return (struct extra){ EXTRA_LISTEN, entry->text };
	case CONTROL__ENTRY__KIND__NET:
		return (struct extra){ is_socket ? EXTRA_SOCKET : EXTRA_NET, entry->text };
	default:
		return (struct extra){ EXTRA_KINDS, entry->text };
	}
}

static int refuse(const struct job *job, const char *why)
{
	client_say(job->client, "%s", why);
	return -EINVAL;
}

static bool is_fenced(const struct job *job, enum extra_kind kind)
{
	return job->ward->fenced_files && extra_list(kind) != PATH_LISTS;
}

static int judge(struct job *job, struct extra extra)
{
	if (extra.kind == EXTRA_KINDS)
		return refuse(job, "this picket does not know the kind of an entry");

	const struct extra_verdict verdict = widening_add(&job->widening, extra);

	if (verdict.fate == EXTRA_REFUSED)
		return refuse(job, verdict.remark);
	VEC_PUSH(&job->arena, &job->verdicts, verdict);
	if (verdict.fate == EXTRA_ADDED && is_fenced(job, extra.kind))
		job->has_fenced = true;
	else if (verdict.fate == EXTRA_ADDED)
		job->added[extra.kind]++;
	return 0;
}

static int judge_all(void *argument)
{
	struct job *job = argument;
	size_t count = job->widener->told.count;

	if (!job->request->n_entries || job->request->n_entries > EXTRAS_A_REQUEST_MOST)
		return refuse(job, arena_printf(&job->arena, "give 1 to %d entries at a time",
						EXTRAS_A_REQUEST_MOST));
	for (size_t i = 0; i < job->request->n_entries; i++)
		if (judge(job, extra_of(job->request->entries[i])) < 0)
			return -EINVAL;
	for (enum extra_kind kind = 0; kind < EXTRA_KINDS; kind++)
		count += job->added[kind];
	if (count > EXTRAS_A_RUN_MOST)
		return refuse(job, arena_printf(&job->arena,
						"a run takes at most %d more entries; list them in a profile",
						EXTRAS_A_RUN_MOST));
	/* Alerts and hints go by the profile, which must not list what the fence goes on refusing. */
	if (job->ward->fenced_files) {
		memcpy(job->widening.profile.paths, job->ward->profile->paths,
		       sizeof(job->widening.profile.paths));
		job->widening.profile.opened = job->ward->profile->opened;
	}
	return 0;
}

static int check_baseline(struct job *job)
{
	VEC_EACH(verdict, &job->verdicts) {
		const struct extra extra = verdict->extra;
		const char *phrase = hindering_baseline(job->warden, job->ward, extra, &job->arena);

		if (phrase)
			return refuse(job, arena_printf(&job->arena, "%s '%s' %s", extra_flag(extra.kind),
							extra.text, phrase));
	}
	return 0;
}

static void drop_rules(struct profile_rules **rules)
{
	if (*rules)
		profile_rules_free(*rules);
	free(*rules);
	*rules = NULL;
}

static int compile(struct job *job, struct profile_rules **rules, struct buf *sockets)
{
	AUTO(diagnostics_free) struct diagnostics diagnostics = { 0 };
	const struct profile *profile = &job->widening.profile;
	const struct profile_rules *in_force = job->ward->profile_rules;
	int err = 0;

	if (job->added[EXTRA_READ] || job->added[EXTRA_WRITE]) {
		*rules = must_realloc(NULL, 1, sizeof(**rules));
		**rules = (struct profile_rules){ .holds_levels = in_force->holds_levels };
		err = profile_rules_compile(*rules, profile, in_force->means, &diagnostics);
	}
	if (!err && job->added[EXTRA_SOCKET])
		err = listed_sockets_compile(&profile->paths[PATHS_SOCKETS], sockets, &diagnostics);
	VEC_EACH(diagnostic, &diagnostics.list)
		if (diagnostic->severity == SEVERITY_ERROR)
			refuse(job, diagnostic->message);

	const size_t most = job->widener->bytes_most;

	if (!err && most && (*rules ?: in_force)->policy.image.len + sockets->len > most)
		return refuse(
			job,
			arena_printf(
				&job->arena,
				"the paths would take more than this run's %zu KiB of the daemon's memory",
				most >> 10));
	return err;
}

static void adopt(struct job *job, struct profile_rules **rules)
{
	struct widener *widener = job->widener;
	struct profile *profile = arena_copy(&widener->arena, &job->widening.profile, sizeof(*profile));

	job->widening.profile = (struct profile){ 0 };
	VEC_PUSH(&widener->arena, &widener->profiles, profile);
	job->ward->profile = profile;
	if (*rules) {
		drop_rules(&widener->rules);
		job->ward->profile_rules = widener->rules = *rules;
		*rules = NULL;
	}
}

static int put_in_force(struct job *job)
{
	AUTO(drop_rules) struct profile_rules *rules = NULL;
	AUTO(buf_free) struct buf sockets = { 0 };
	struct widener *widener = job->widener;
	const struct warden_host *host = &job->warden->host;
	struct guard *guard = job->warden->guard;
	const bool has_network = job->added[EXTRA_NET] || job->added[EXTRA_LISTEN];

	if (compile(job, &rules, &sockets) < 0)
		return -EINVAL;
	if (!rules && !sockets.len && !has_network)
		return 0;

	const struct replacement replacement = {
		.rules = rules,
		.sockets = sockets.len ? &sockets : NULL,
		.network = has_network ? &job->widening.profile.network : NULL,
		.setting = &widener->setting,
	};
	int err = replace_profile(guard, job->ward->id, &replacement);

	if (err == -ENOSPC && guard->needs.joins) {
		control_ask_for_room();
		err = replace_profile(guard, job->ward->id, &replacement);
	}
	if (err < 0)
		refuse(job, guard->failure);
	/* What the narrower profile has refused is told in its terms. */
	host->catch_up(host->context);
	replacement_sweep(guard);
	if (err < 0)
		return err;
	adopt(job, &rules);
	if (has_network && widener->on_network)
		widener->on_network(widener->context, &job->ward->profile->network);
	note_lifted(dossiers_find(&job->warden->dossiers, job->ward->identity), job->ward->profile);
	return 0;
}

static void announce(struct job *job, struct extra extra)
{
	struct widener *widener = job->widener;
	const char *entry = arena_printf(&job->arena, "%s %s", extra_key(extra.kind), extra.text);
	const char *text = arena_printf(&job->arena, "%s was added to %s, by %s", extra.text,
					extra_key(extra.kind), job->who);

	VEC_PUSH(&widener->arena, &widener->told,
		 arena_printf(&widener->arena, "%s",
			      mask_string(job->warden->alerter->origin.masker, text, &job->arena)));
	warden_announce(job->warden, job->ward,
			&(struct news){ .rule = "Profile widened",
					.priority = PRIORITY_NOTICE,
					.text = text,
					.extras = { { "picket.widened", entry, 0 },
						    { "picket.cause", job->who, 0 } } });
}

static const char *hindering_rule(struct job *job, struct extra extra)
{
	const char *phrase = NULL;

	if (extra.kind == EXTRA_READ || extra.kind == EXTRA_WRITE)
		return hindering_rule_on_path(job->ward, extra, &job->arena);
	VEC_EACH(entry, &job->ward->profile->network.allow)
		if (!phrase && extra.kind == EXTRA_NET && strcmp(entry->origin.text, extra.text) == 0)
			phrase = hindering_rule_on_endpoint(job->ward, entry, &job->arena);
	return phrase;
}

static void answer(struct job *job, const struct extra_verdict *verdict)
{
	const struct extra extra = verdict->extra;
	const char *name = job->ward->identity->name;
	const char *key = extra_key(extra.kind);
	const char *const hindrances[] = { hindering_rule(job, extra),
					   hindering_level(job->warden, job->ward, extra.kind, &job->arena) };

	if (verdict->fate == EXTRA_NEEDLESS) {
		client_say(job->client, "the profile of %s has no %s, and so allows %s already", name, key,
			   extra.text);
	} else if (verdict->fate == EXTRA_PRESENT) {
		client_say(job->client, "the profile of %s allows %s already", name, extra.text);
	} else if (is_fenced(job, extra.kind)) {
		client_say(
			job->client,
			"%s stays refused in this run: on the tracepoint backend Landlock and mounts hold paths, and cannot be widened; %s",
			extra.text,
			job->request->saves ? "start it again" : "add --save, and start it again");
	} else {
		announce(job, extra);
		if (verdict->remark && extra.kind == EXTRA_NET)
			log_line("%s", verdict->remark);
		client_say(job->client, "%s is now in %s of %s", extra.text, key, name);
	}
	if (verdict->remark)
		client_say(job->client, "%s", verdict->remark);
	for (size_t i = 0; i < ARRAY_SIZE(hindrances); i++)
		if (hindrances[i])
			client_say(job->client, "%s '%s': %s", extra_flag(extra.kind), extra.text,
				   hindrances[i]);
}

static int save(void *argument)
{
	struct job *job = argument;
	const struct widener *widener = job->widener;
	VEC(struct extra) extras = { 0 };
	const char *words = NULL;

	VEC_EACH(verdict, &job->verdicts)
		if (verdict->fate != EXTRA_NEEDLESS)
			VEC_PUSH(&job->arena, &extras, verdict->extra);
	if (!profile_guards_saved(job->ward->profile))
		return refuse(job, "nothing was saved: " UNGUARDED_SAVED);
	if (!extras.count)
		return refuse(job, "nothing was saved, since nothing is needed");

	const int err = saved_extras_add(widener->request, widener->saved_name, extras.items, extras.count,
					 &job->arena, &words);

	if (err < 0)
		return refuse(job, arena_printf(&job->arena, "nothing was saved: %s", words));
	VEC_EACH(extra, &extras)
		log_line("%s saves %s under %s in %s", job->who,
			 mask_string(job->warden->alerter->origin.masker, extra->text, &job->arena),
			 extra_key(extra->kind), words);
	client_say(job->client, "saved in %s, for each run of this profile in this workspace", words);
	return 0;
}

Control__Status widener_answer(struct widener *widener, struct warden *warden, struct ward *ward,
			       struct client *client, const Control__Request *request, const char *who)
{
	AUTO(job_free)
	struct job job = { .widener = widener,
			   .warden = warden,
			   .ward = ward,
			   .client = client,
			   .request = request,
			   .who = who };

	warden->host.catch_up(warden->host.context);
	widening_begin(&job.widening, ward->profile, widener->request);

	int err =
		request->saves && !widener->saved_name
			? refuse(&job,
				 "this run saves no entries: it is another user's by --user, or has no home folder or no workspace")
		: widener->confine ? widener->confine(widener->context, judge_all, &job)
				   : judge_all(&job);

	if (err < 0 || check_baseline(&job) < 0 || put_in_force(&job) < 0) {
		client_say(client, "nothing has changed");
		return CONTROL__STATUS__FAILED;
	}
	VEC_EACH(verdict, &job.verdicts)
		answer(&job, verdict);
	if (warden->guard->needs.joins || warden->escort)
		client_say(client, "the daemon's rules hold as before");
	if (request->saves)
		err = widener->as_caller ? widener->as_caller(widener->context, save, &job) : save(&job);
	return err < 0 || job.has_fenced ? CONTROL__STATUS__FAILED : CONTROL__STATUS__DONE;
}

Control__Status widener_decline(const struct ward *ward, struct client *client)
{
	const struct profile *profile = ward->profile;
	const char *name = ward->identity->name;

	if (ward->place == IMAGE_DAEMON)
		client_say(client, "only the run of %s can widen it, and that does not answer", name);
	else if (profile && profile->files.count)
		client_say(client,
			   "%s is the daemon's: add the entry to its profile %s, and run 'picket reload'",
			   name, profile->files.items[0]);
	else if (profile && ward->chosen_at && ward->chosen_at->file)
		client_say(
			client,
			"%s is the daemon's: write a profile that extends %s and has the entry, name it in the selector at %s:%u, and run 'picket reload'",
			name, ward->profile_name, ward->chosen_at->file, ward->chosen_at->line);
	else
		client_say(
			client,
			"%s is the daemon's: give it a profile with the entry under 'sandboxes' in the configuration",
			name);
	return CONTROL__STATUS__FAILED;
}

void widener_tell(const struct widener *widener)
{
	for (size_t i = 0; i < widener->told.count && i < TOLD_MOST; i++)
		log_line("receipt: %s", widener->told.items[i]);
	if (widener->told.count > TOLD_MOST)
		log_line("receipt: and %zu more were added", widener->told.count - TOLD_MOST);
}

void widener_close(struct widener *widener)
{
	drop_rules(&widener->rules);
	VEC_EACH(profile, &widener->profiles)
		profile_free(*profile);
	arena_free(&widener->arena);
	*widener = (struct widener){ 0 };
}
