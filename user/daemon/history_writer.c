#include "daemon/history_writer.h"

#include "daemon/charter.h"
#include "kernel/report.h"

#include <inttypes.h>

static const char *kept(struct identity *identity, const char *text)
{
	return arena_str(&identity->arena, str_of(text)).data;
}

/* These replace the container's own labels of the same names, even where there is nothing to say. */
static void label_container(const struct container *container, struct identity *identity)
{
	AUTO(buf_free) struct buf mounts = { 0 };

	VEC_EACH(mount, &container->mounts)
		if (mount->source)
			buf_printf(&mounts, "%s%s:%s:%s:%s:%s", mounts.len ? "," : "", mount->source,
				   mount->destination, mount->mode ?: "",
				   mount->is_writable ? "true" : "false", mount->propagation ?: "");

	const struct label labels[] = {
		{ "picket.image", container->image },
		{ "picket.privileged", container->is_privileged ? "true" : "false" },
		{ "picket.mounts", mounts.data },
		{ "io.kubernetes.pod.namespace", container->pod_namespace },
		{ "io.kubernetes.pod.name", container->pod },
		{ "io.kubernetes.pod.uid", container->pod_uid },
	};

	for (size_t i = 0; i < ARRAY_SIZE(labels); i++)
		if (labels[i].value || label_of_key(&identity->labels, labels[i].key))
			identity_add_label(identity, str_of(labels[i].key), str_of(labels[i].value ?: ""));
}

void history_identity_copy(const struct identity *identity, struct identity *copy)
{
	*copy = (struct identity){ .started = identity->started,
				   .has_launcher = identity->has_launcher,
				   .launcher = identity->launcher };
	memcpy(copy->id, identity->id, sizeof(copy->id));
	copy->name = kept(copy, identity->name);
	copy->policy = identity->policy ? kept(copy, identity->policy) : NULL;
	VEC_EACH(label, &identity->labels)
		VEC_PUSH(&copy->arena, &copy->labels, { kept(copy, label->key), kept(copy, label->value) });
	for (enum account_part part = 0; part < ACCOUNT_PARTS; part++)
		VEC_EACH(account, &identity->accounts[part])
			VEC_PUSH(&copy->arena, &copy->accounts[part],
				 { account->id, kept(copy, account->text) });
	if (identity->container)
		label_container(identity->container, copy);
}

const struct run_setting *history_setting(const struct profile *profile, const struct container *container,
					  struct arena *arena)
{
	const char *unread;

	if (!profile)
		return NULL;

	struct run_setting *setting = NEW(arena, struct run_setting);

	*setting = setting_of_profile(profile);
	setting->workspace = setting->workspace && strcmp(setting->workspace, NO_WORKSPACE) != 0
				     ? arena_printf(arena, "%s", setting->workspace)
				     : NULL;
	setting->workspace_is_named = setting->workspace;
	setting->home = setting->home ? arena_printf(arena, "%s", setting->home) : NULL;
	if (!container) {
		/* Without these files, learn writes addresses in place of some names. */
		(void)network_setting_read(&setting->network, arena, &unread);
		return setting;
	}
	setting->in_container = true;
	setting->search_path = arena_printf(arena, "%s", container->search_path ?: "");
	setting->network.hostname = "";
	network_setting_add_resolvers(&setting->network, container->resolv_conf, arena);
	network_setting_add_hosts(&setting->network, container->hosts, arena);
	return setting;
}

/* A rule that the policy lacks is a run's own, or has gone in a reload. */
static uint32_t number_of_rule(struct recorder *recorder, const struct policy *policy, const char *name)
{
	VEC_EACH(plan, &policy->plans)
		if (plan->rule->enabled && strcmp(plan->rule->name, name) == 0)
			return (uint32_t)(plan - policy->plans.items);
	VEC_PUSH(&recorder->arena, &recorder->other_rules, name);
	return (uint32_t)(policy->plans.count + recorder->other_rules.count - 1);
}

void history_writer_start(struct history_writer *writer, const struct history_source *source, int fd)
{
	const struct history_log *log = source->log;
	struct recorder *recorder = &writer->recorder;

	*writer = (struct history_writer){
		.source = *source,
		.recorder = { .fd = fd,
			      .path = source->path,
			      .masker = source->masker,
			      .other_kinds = log->kinds,
			      .setting = source->setting,
			      .keeps_alerts = true },
		.next = log->ring.oldest,
	};
	writer->rule_numbers = NEW_ARRAY(&recorder->arena, uint32_t, log->rules.count);
	for (size_t i = 0; i < log->rules.count; i++)
		writer->rule_numbers[i] = number_of_rule(recorder, source->policy, log->rules.items[i]);
	recorder_start(recorder, source->policy, source->identity, source->hostname, source->backend);
}

/* Once, before the first entry. */
static void tell_what_is_missing(struct history_writer *writer, const struct event *first)
{
	const struct history_log *log = writer->source.log;
	const uint64_t dropped = log->ring.dropped;

	if (writer->has_entries)
		return;
	writer->has_entries = true;

	struct arena *arena = &writer->recorder.arena;
	const char *overflow =
		dropped ? arena_printf(arena, "%" PRIu64 " older events were dropped to make room for these",
				       dropped)
			: NULL;
	const char *lateness =
		log->late_start
			? arena_printf(arena, "The sandbox is older than its history, which began at %s",
				       format_time(log->late_start, TIME_RFC3339, arena))
			: NULL;

	writer->losses = (struct recorded_losses){ .lost = dropped, .time = first->time };
	recorder_add_losses(&writer->recorder, writer->losses);
	if (overflow || lateness)
		recorder_add_news(
			&writer->recorder, first,
			&(struct news){
				.rule = "History incomplete",
				.priority = PRIORITY_NOTICE,
				.text = overflow && lateness ? arena_printf(arena, "%s, and %s", lateness, overflow)
							     : overflow ?: lateness,
				.extras = { { "picket.dropped", arena_printf(arena, "%" PRIu64, dropped), 0 } } });
}

static void write_event(struct history_writer *writer, struct str entry)
{
	const struct str record = str_slice(entry, offsetof(struct history_event, report), entry.len);
	struct event event = { .hostname = writer->source.hostname, .identity = writer->source.identity };
	struct history_event head;

	memcpy(&head, entry.data, sizeof(head));
	if (report_decode(record, writer->source.boot_time, &head.report, &event) < 0)
		return;
	event.serial = head.serial;
	for (size_t i = 0; i < head.report.match_count; i++)
		if (head.report.matches[i].image == IMAGE_RULES)
			head.report.matches[i].rule = writer->rule_numbers[head.report.matches[i].rule];
	tell_what_is_missing(writer, &event);
	recorder_add_event(&writer->recorder, &event, &head.report, record, head.by_level);
}

static void write_alert(struct history_writer *writer, struct str entry)
{
	AUTO(arena_free) struct arena arena = { 0 };
	const Feed__Record *record = record_unpack(&arena, entry);

	if (!record)
		return;
	tell_what_is_missing(writer, &(struct event){ .time = record->time });
	recorder_add_alert(&writer->recorder, record);
}

static void write_news(struct history_writer *writer, struct str entry)
{
	struct event event = { 0 };
	struct news news;

	history_news_decode(entry, &event, &news);
	tell_what_is_missing(writer, &event);
	recorder_add_news(&writer->recorder, &event, &news);
}

static void write_losses(struct history_writer *writer, struct str entry)
{
	struct recorded_losses more;

	memcpy(&more, entry.data, sizeof(more));
	tell_what_is_missing(writer, &(struct event){ .time = more.time });
	writer->losses.lost += more.lost;
	writer->losses.unjudged += more.unjudged;
	writer->losses.untracked += more.untracked;
	writer->losses.skipped += more.skipped;
	writer->losses.time = more.time;
	recorder_add_losses(&writer->recorder, writer->losses);
}

static void write_entry(enum history_entry kind, struct str entry, void *writer)
{
	switch (kind) {
	case HISTORY_EVENT:
		write_event(writer, entry);
		break;
	case HISTORY_ALERT:
		write_alert(writer, entry);
		break;
	case HISTORY_NEWS:
		write_news(writer, entry);
		break;
	case HISTORY_LOSSES:
		write_losses(writer, entry);
		break;
	}
}

bool history_writer_step(struct history_writer *writer)
{
	if (writer->next) {
		writer->next = history_chunk_read(writer->next, write_entry, writer);
		return true;
	}
	tell_what_is_missing(writer, &(struct event){ .time = writer->source.identity->started });
	recorder_finish(&writer->recorder);
	return false;
}

void history_writer_close(struct history_writer *writer)
{
	recorder_close(&writer->recorder);
}
