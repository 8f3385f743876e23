#include "learn/judge.h"

#include "compile/git_paths.h"
#include "compile/path_entries.h"
#include "event/calls.h"
#include "kernel/network_tables.h"
#include "policy/notices.h"
#include "policy/profile_options.h"

#include <errno.h>
#include <sys/utsname.h>

#define NO_HOME "/nonexistent/home"
#define NO_WORKSPACE "/nonexistent/workspace"
#define NO_TMP "/nonexistent/tmp"

enum {
	HOMES_MOST = 256,
};

/* NOLINTNEXTLINE(readability-non-const-parameter): struct file_view sets the type */
static ssize_t read_no_link(struct file_view *view, const char *path, char target[static PATH_MAX])
{
	(void)view;
	(void)path;
	(void)target;
	return -1;
}

static int open_nothing(struct file_view *view, const char *path)
{
	(void)view;
	(void)path;
	return -ENOENT;
}

static struct file_view no_files = { read_no_link, open_nothing };

static const char *kept(struct judge *judge, const char *text)
{
	return text ? arena_str(&judge->arena, str_of(text)).data : NULL;
}

static bool is_this_machine(const char *hostname)
{
	const char *given = getenv("FALCO_HOSTNAME");
	struct utsname host = { 0 };

	uname(&host);
	return strcmp(hostname, host.nodename) == 0 || (given && strcmp(hostname, given) == 0);
}

static struct run_setting guess_setting(const struct event *first, struct arena *arena)
{
	const struct value *folder = &first->texts[TEXT_CWD];
	const char *home = event_has(first, FACT_UID)
				   ? identity_account(first->identity, ACCOUNT_HOME,
						      (int64_t)first->facts.number[FACT_UID])
				   : "";

	return (struct run_setting){
		.workspace = folder->presence == VALUE_PRESENT && str_starts(folder->text, str_of("/"))
				     ? arena_str(arena, folder->text).data
				     : NULL,
		.home = *home == '/' ? home : NULL,
		.tmp = arena_printf(arena, TMP_ROOT "/%s", first->identity->id),
	};
}

static const char *real_folder(struct judge *judge, const char *path)
{
	return resolve_links(judge->context.container_files, &judge->arena, path).path;
}

static void set_context(struct judge *judge, const struct judge_options *options,
			const struct identity *identity)
{
	const struct run_setting *setting = &judge->setting;
	struct profile_context *context = &judge->context;
	const char *home = options->home ?: setting->home;

	context->container_files = judge->is_local ? NULL : &no_files;
	context->user.home = home && strcmp(home, "/") != 0 ? real_folder(judge, home) : NO_HOME;
	context->caller = context->user;
	for (size_t i = 0; identity && i < identity->accounts[ACCOUNT_HOME].count; i++) {
		const struct account *account = &identity->accounts[ACCOUNT_HOME].items[i];

		if (is_person_or_root(account->id) && *account->text == '/' && account->text[1] &&
		    context->homes.count < HOMES_MOST)
			VEC_PUSH(&judge->arena, &context->homes, real_folder(judge, account->text));
	}
	context->workspace = options->workspace ?: setting->workspace;
	context->workspace_is_named = options->workspace || setting->workspace_is_named;
	if (context->workspace)
		context->workspace = real_folder(judge, context->workspace);
	profile_context_settle_workspace(context, &judge->arena);
	context->workspace = context->workspace ?: NO_WORKSPACE;
	context->workspace_is_named = true;
	context->tmp = setting->tmp ? real_folder(judge, setting->tmp) : NO_TMP;
	context->lasting = setting->in_container ? LASTING_NOWHERE : LASTING_IN_HOME;
	context->search_path = kept(judge, setting->search_path ?: getenv("PATH") ?: "");
	for (size_t i = 0; i < ARRAY_SIZE(context->streams); i++)
		context->streams[i] = kept(judge, setting->streams[i]);
}

int judge_open(struct judge *judge, const struct judge_options *options,
	       const struct recording_header *header, const struct event *first)
{
	AUTO(diagnostics_free) struct diagnostics diagnostics = { 0 };
	struct profile_request request = { 0 };
	enum event_kind kind;

	if (header) {
		judge->setting = header->setting ? *header->setting : guess_setting(first, &judge->arena);
		judge->is_old = !header->setting;
		judge->is_local = !judge->setting.in_container && is_this_machine(header->hostname);
	}
	set_context(judge, options, header ? header->identity : NULL);
	request.context = judge->context;
	VEC_EACH(name, &options->profiles)
		VEC_PUSH(&judge->arena, &request.names, *name);
	if (profile_load(&judge->profile, &request, &diagnostics) < 0) {
		tell_diagnostics(&diagnostics);
		return -EINVAL;
	}
	VEC_EACH(call, &judge->profile.privileges.denied_calls)
		if (call_kind(call->name, &kind))
			judge->denies_call[kind] = true;
	return 0;
}

void judge_close(struct judge *judge)
{
	profile_free(&judge->profile);
	arena_free(&judge->arena);
	*judge = (struct judge){ 0 };
}

const char *name_stem(const struct network_setting *network, const char *name, struct arena *arena)
{
	size_t len = strlen(name);

	VEC_EACH(domain, &network->search_domains)
		if (net_entry_names(&(struct net_entry){ .host = HOST_SUBDOMAINS, .name = *domain }, name))
			len = MIN(len, strlen(name) - strlen(*domain) - 1);
	return arena_copy(arena, name, len);
}

static bool has_name(const struct judge *judge, const struct net_entry *entry, const struct act *act)
{
	AUTO(arena_free) struct arena arena = { 0 };

	for (size_t i = 0; i < act->name_count; i++)
		if (net_entry_names(entry, act->names[i]) ||
		    net_entry_names(entry, name_stem(&judge->setting.network, act->names[i], &arena)))
			return true;
	return false;
}

static bool admits(const struct judge *judge, const struct net_entry *entry, const struct act *act)
{
	AUTO(arena_free) struct arena arena = { 0 };
	struct net_goal goal = { .address = act->address,
				 .name = act->names[0],
				 .port = act->port,
				 .transports = act->transports,
				 .is_served = act->kind == ACT_CLIENT };

	if (act->kind == ACT_LOOKUP)
		return entry->host == HOST_PUBLIC ||
		       (entry->host != HOST_ADDRESSES && has_name(judge, entry, act));
	if (!entry->name || net_is_behind_proxy(goal.address, goal.name))
		return net_entry_admits(entry, &goal);
	for (size_t i = 0; i < act->name_count; i++) {
		goal.name = net_entry_names(entry, act->names[i])
				    ? act->names[i]
				    : name_stem(&judge->setting.network, act->names[i], &arena);
		if (net_entry_admits(entry, &goal))
			return true;
	}
	return false;
}

static bool refuses_traffic(const struct judge *judge, const struct act *act)
{
	const struct network_policy *network = &judge->profile.network;

	VEC_EACH(entry, act->kind == ACT_CLIENT ? &network->listen : &network->allow)
		if (admits(judge, entry, act))
			return false;
	return network->confines;
}

static bool lists_socket(const struct profile *profile, const char *path)
{
	VEC_EACH(entry, &profile->paths[PATHS_SOCKETS].entries)
		if (*path == '@' ? strcmp(entry->path, path) == 0 : path_entry_covers(entry, path))
			return true;
	return false;
}

/* An act has only the name of its program. */
bool list_refuses_act(const struct profile *profile, enum path_list_kind list, const struct act *act)
{
	return list_refuses(profile, list, act->deed, act->path) ||
	       (list == PATHS_PROTECTED && strcmp(act->program ?: "", "git") != 0 &&
		is_left_to_git(profile, act->deed, act->path));
}

static bool refuses_file(const struct profile *profile, const struct act *act, enum path_list_kind *list)
{
	for (size_t i = 0; i < JUDGING_LISTS; i++) {
		*list = judging_lists[i];
		if (list_refuses_act(profile, *list, act))
			return true;
	}
	return false;
}

bool judge_refuses(const struct judge *judge, const struct act *act, enum path_list_kind *list)
{
	const struct profile *profile = &judge->profile;

	switch (act->kind) {
	case ACT_FILE:
		return refuses_file(profile, act, list);
	case ACT_CONNECT:
	case ACT_LOOKUP:
	case ACT_CLIENT:
		return refuses_traffic(judge, act);
	case ACT_PACKET:
		return profile->network.confines;
	case ACT_SOCKET:
		return profile->refused & BASELINE_BIT(BASELINE_OUTSIDE_SOCKETS) &&
		       !lists_socket(profile, act->path);
	case ACT_BASELINE:
		return profile->refused & BASELINE_BIT(act->item);
	case ACT_CALL:
		return judge->denies_call[act->call];
	default:
		return false;
	}
}
