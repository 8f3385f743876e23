#include "cli/replay_profile.h"

#include "alert/call_alerts.h"
#include "alert/file_alerts.h"
#include "alert/network_alerts.h"
#include "base/log.h"
#include "compile/path_entries.h"

#include <inttypes.h>

/* The kernel's report of a connection has one name of the address, where a call's event has its ends. */
static void raise_traffic_alert(const struct profile_replay *replay, const struct act *act)
{
	const struct recorded_event *recorded = replay->recorded;
	struct event event = recorded->event;

	if (recorded->of_network) {
		raise_network_alert(replay->alerter, &event, recorded->refusal, OUTCOME_WOULD_DENY);
		return;
	}
	event.texts[TEXT_FD_NAME] =
		act->name_count && !act->is_of_hosts ? value_of_text(act->names[0]) : (struct value){ 0 };
	raise_network_alert(replay->alerter, &event,
			    act->kind == ACT_CLIENT ? NET_REFUSED_CLIENT : NET_REFUSED_ADDRESS,
			    OUTCOME_WOULD_DENY);
}

/* A secret may have stood for a name that an entry lists. */
static bool hangs_on_secret(const struct profile *profile, const struct act *act, enum path_list_kind list)
{
	const char *mark = act->kind == ACT_FILE && act->is_masked ? strstr(act->path, MASK_MARK) : NULL;

	for (enum path_list_kind kind = 0; mark && path_list_allows(list) && kind < PATH_LISTS; kind++)
		VEC_EACH(entry, &profile->paths[kind].entries)
			if (path_list_allows(kind) &&
			    strncmp(entry->path, act->path, (size_t)(mark - act->path)) == 0)
				return true;
	return false;
}

static void judge_act(const struct act *act, void *context)
{
	struct profile_replay *replay = context;
	const struct profile *profile = &replay->judge.profile;
	const struct event *event = &replay->recorded->event;
	enum path_list_kind list = PATHS_DENY;

	replay->undecided += act->kind == ACT_UNKNOWN;
	if (act->is_echo || !judge_refuses(&replay->judge, act, &list))
		return;
	if (hangs_on_secret(profile, act, list)) {
		replay->undecided++;
		return;
	}
	replay->refusals++;
	if (act->kind == ACT_FILE)
		raise_supposed_file_alert(replay->alerter, profile, event, list, act->deed, act->path);
	else if (act->kind == ACT_SOCKET || act->kind == ACT_BASELINE)
		alerter_raise_baseline(replay->alerter, event, act->item, OUTCOME_WOULD_DENY);
	else if (act->kind == ACT_CALL)
		raise_call_alert(replay->alerter, profile, event, MODE_AUDIT);
	else
		raise_traffic_alert(replay, act);
}

static void begin(struct profile_replay *replay, const struct recording_header *header,
		  const struct event *first)
{
	const struct judge *judge = &replay->judge;

	replay->has_begun = true;
	replay->has_failed = judge_open(&replay->judge, replay->options, header, first) < 0;
	replay->acts.judge = judge;
	replay->acts.take = judge_act;
	replay->acts.context = replay;
	if (!header->setting)
		log_line(
			"the recording is from an older picket, or the history of a run: its workspace and home are guessed, and it may lack "
			"names of hosts, and what tracepoint refused");
	else if (judge->profile.refused & ~judge->setting.baseline)
		log_line(
			"the run was recorded without all of the baseline, so this does not show what that would refuse");
}

void profile_replay_add(struct profile_replay *replay, const struct recording_header *header,
			const struct recorded_event *recorded)
{
	if (!replay->has_begun)
		begin(replay, header, &recorded->event);
	replay->recorded = recorded;
	if (!replay->has_failed)
		act_reader_add(&replay->acts, recorded);
}

bool profile_replay_finish(const struct profile_replay *replay)
{
	if (replay->undecided)
		log_line("the profile is undecided on %" PRIu64
			 " act%s: the path was masked, or not kept whole",
			 replay->undecided, replay->undecided == 1 ? "" : "s");
	if (replay->has_begun && !replay->has_failed)
		log_line("the profile would have refused %" PRIu64 " act%s", replay->refusals,
			 replay->refusals == 1 ? "" : "s");
	return !replay->has_failed;
}

void profile_replay_free(struct profile_replay *replay)
{
	act_reader_free(&replay->acts);
	judge_close(&replay->judge);
}
