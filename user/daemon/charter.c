#include "daemon/charter.h"

#include "base/mountinfo.h"
#include "compile/path_entries.h"
#include "daemon/container_choice.h"
#include "kernel/listed_sockets.h"
#include "kernel/store.h"
#include "policy/builtin.h"
#include "policy/condense.h"
#include "policy/profile_options.h"

#include <errno.h>
#include <stdio.h>

#define USUAL_TOP "/sys/fs/cgroup"
#define NO_SANDBOX "none" /* as NO_WORKSPACE, for the private folder */
/* Until a container is known, it may run a pod's pause program and do nothing. */
#define PENDING_PROFILE "files: {read: [/pause]}\n"

static const struct selector pending_selector = { .kind = SELECTOR_CONTAINER,
						  .pattern = "pending",
						  .profile = "pending" };
static const struct selector watched_selector = {
	.kind = SELECTOR_CONTAINER, .pattern = "watched", .profile = PROFILE_NONE, .mode = MODE_AUDIT
};

int charter_read(struct charter *charter, const struct config_request *request)
{
	return config_load(&charter->config, request, &charter->diagnostics);
}

static bool is_known(const struct diagnostics *all, const struct diagnostic *one)
{
	VEC_EACH(known, &all->list)
		if (known->where.line == one->where.line && strcmp(known->message, one->message) == 0 &&
		    strcmp(known->where.file ?: "", one->where.file ?: "") == 0)
			return true;
	return false;
}

/* The same files are loaded for several sets. */
static int take_diagnostics(struct charter *charter, struct diagnostics *from, int err)
{
	VEC_EACH(one, &from->list)
		if (!is_known(&charter->diagnostics, one))
			diagnose(&charter->diagnostics, one->code, &one->where, "%s", one->message);
	diagnostics_free(from);
	return err;
}

/* Conditions and outputs never change, so a copy needs only rules of its own. It borrows the rest. */
static void copy_set(struct ruleset *copy, const struct ruleset *set)
{
	copy->print = set->print;
	VEC_EACH(rule, &set->rules)
		VEC_PUSH(&copy->arena, &copy->rules, *rule);
}

/* A selector's files come after the daemon's, so that they can use and change those. */
static int read_set(struct charter *charter, const struct selector *selector, struct rules **rules)
{
	AUTO(rule_sources_free) struct rule_sources sources = { .omits_examples = true };

	*rules = NEW(&charter->arena, struct rules);
	(*rules)->policy.keeps_history = selector ? selector->keeps_history : charter->config.history.enabled;
	VEC_PUSH(&charter->arena, &charter->rule_sets, *rules);
	VEC_EACH(file, &charter->config.rules_files)
		VEC_PUSH(&sources.arena, &sources.files, *file);
	for (size_t i = 0; selector && i < selector->rules_files.count; i++)
		VEC_PUSH(&sources.arena, &sources.files, selector->rules_files.items[i]);
	sources.own_name = TRAIL_SOURCE;
	sources.own_text = trail_rules(selector ? selector->trail : charter->config.trail, &sources.arena);

	(*rules)->policy.counts_calls = charter->config.anomalies.counts_calls;
	(*rules)->policy.finds_anomalies =
		charter->config.anomalies.reports_all || (selector && selector->compare);

	if (charter->rule_sets.count > 1 &&
	    (!selector || (!selector->rules_files.count && selector->trail == charter->config.trail))) {
		copy_set(&(*rules)->set, &charter->rule_sets.items[0]->set);
		return 0;
	}

	const int err = rules_read(*rules, &sources);

	VEC_EACH(path, &(*rules)->set.paths)
		VEC_PUSH(&charter->arena, &charter->own_paths,
			 arena_str(&charter->arena, str_of(*path)).data);
	return take_diagnostics(charter, &(*rules)->diagnostics, err);
}

/* An entry of the configuration's own `rules` has to find a rule in some set, and not in each. */
static int choose_everywhere(struct charter *charter, const struct rule_choice *choice)
{
	AUTO(diagnostics_free) struct diagnostics first = { 0 };
	bool is_found = false;

	VEC_EACH(rules, &charter->rule_sets) {
		AUTO(diagnostics_free) struct diagnostics other = { 0 };
		struct diagnostics *findings = first.list.count ? &other : &first;

		ruleset_choose(&(*rules)->set, choice, findings);
		is_found |= !findings->list.count;
	}
	return is_found ? 0 : take_diagnostics(charter, &first, first.errors ? -EINVAL : 0);
}

static bool enforces_anything(const struct ruleset *set)
{
	VEC_EACH(rule, &set->rules)
		if (rule->enabled && rule_enforces(rule))
			return true;
	return false;
}

/* A selector's entries come last, but cannot take a rule out of the audit that the configuration asks for. */
static int choose_rules(struct charter *charter)
{
	int err = 0;

	VEC_EACH(choice, &charter->config.rules)
		err = err ?: choose_everywhere(charter, choice);
	VEC_EACH(selected, &charter->selected)
		VEC_EACH(choice, &selected->selector->rules)
			err = err ?: ruleset_choose(&selected->rules->set, choice, &charter->diagnostics);
	VEC_EACH(choice, &charter->config.rules)
		err = err || choice->kind != CHOICE_AUDIT ? err : choose_everywhere(charter, choice);
	return err;
}

static int compile_sets(struct charter *charter)
{
	struct rules *base = charter->rule_sets.items[0];
	int err = 0;

	/* Unless it would differ, the host shares the first set. */
	charter->host->policy.keeps_history = false;
	if (!enforces_anything(&base->set) && !base->policy.keeps_history) {
		rules_free(charter->host);
		charter->rule_sets.count--;
		charter->host = base;
	}
	VEC_EACH(entry, &charter->rule_sets) {
		struct rules *rules = *entry;

		err = err ?: config_shape_rules(&charter->config, &rules->set, &rules->diagnostics);
		trail_restore(&rules->set);
		if (rules == charter->host)
			ruleset_only_alerts(&rules->set);
		else if (charter->config.mode == MODE_AUDIT && rules == base)
			ruleset_audit_all(&rules->set); /* A run that joins has a mode of its own. */
		err = take_diagnostics(charter, &rules->diagnostics, err ?: rules_compile(rules));
	}
	return err;
}

static bool is_same_text(const char *a, const char *b)
{
	return a == b || (a && b && strcmp(a, b) == 0);
}

static int load_pack(struct charter *charter, struct selected *selected)
{
	const struct selector *selector = selected->selector;
	AUTO(diagnostics_free) struct diagnostics diagnostics = { 0 };

	VEC_EACH(pack, &charter->packs) {
		const struct selector *other = (*pack)->first;

		if (other != &pending_selector && selector != &pending_selector &&
		    is_same_text(other->profile, selector->profile) &&
		    is_same_text(other->workspace, selector->workspace) &&
		    is_same_text(other->home, selector->home)) {
			selected->pack = *pack;
			return 0;
		}
	}

	struct profile_pack *pack = NEW(&charter->arena, struct profile_pack);
	struct profile_request request = { .texts = &charter->profile_texts,
					   .context = { .workspace = selector->workspace ?: NO_WORKSPACE,
							.workspace_is_named = true } };

	pack->first = selector;
	selected->pack = pack;
	VEC_PUSH(&charter->arena, &charter->packs, pack);
	if (selector != &pending_selector)
		VEC_PUSH(&charter->arena, &request.names, selector->profile);
	profile_context_finish(&request.context, &charter->arena, NO_SANDBOX);
	request.context.lasting = LASTING_NOWHERE;
	request.context.ssh_agent = NULL;
	request.context.user = request.context.caller;
	request.context.user.home = selector->home ?: request.context.user.home;

	if (selector == &pending_selector)
		return take_diagnostics(charter, &diagnostics,
					profile_load_text(&pack->profile, &request, "pending",
							  str_of(PENDING_PROFILE), &diagnostics));

	int err = profile_load(&pack->profile, &request, &diagnostics);

	VEC_EACH(path, &pack->profile.files) {
		VEC_PUSH(&charter->arena, &charter->own_paths, *path);
		watch_list_add_read(&charter->config.watched, *path);
	}
	if (!err)
		err = listed_sockets_compile(&pack->profile.paths[PATHS_SOCKETS], &pack->sockets,
					     &diagnostics);
	return take_diagnostics(charter, &diagnostics, err);
}

static int load_recording(struct charter *charter, struct selected *selected)
{
	const struct selector *selector = selected->selector;
	const char *remark;

	if (!selector->compare)
		return 0;
	selected->recorded = NEW(&charter->arena, struct habits);
	if (!habits_read(selected->recorded, selector->compare, &remark)) {
		diagnose(&charter->diagnostics, CODE_ERR_ENFORCE, &selector->where,
			 "cannot compare with %s: it %s", selector->compare, remark);
		return -EINVAL;
	}
	if (remark)
		diagnose(&charter->diagnostics, CODE_WEAK_RULE, &selector->where, "%s %s", selector->compare,
			 remark);
	return 0;
}

/* systemd writes a dash as \x2d, so a backslash stands for itself. */
static const char *glob_of(const char *text, struct arena *arena)
{
	AUTO(buf_free) struct buf glob = { 0 };

	for (; *text; text++) {
		if (*text == '\\')
			buf_add_char(&glob, '\\');
		if (*text != '/' || (text[1] && text[1] != '/'))
			buf_add_char(&glob, *text);
	}
	return arena_str(arena, buf_str(&glob)).data;
}

static const char *path_of_pattern(const struct selector *selector, const struct grounds *grounds,
				   struct arena *arena)
{
	const char *text = selector->pattern;

	if (selector->kind == SELECTOR_UNIT)
		return arena_printf(arena, "/**/%s%s", text, strchr(text, '.') ? "" : ".service");
	if (*text != '/')
		return arena_printf(arena, "%s/%s", grounds->scope.path + strlen(grounds->top.path), text);
	if (path_within(text, grounds->top.path))
		return text + strlen(grounds->top.path);
	return path_within(text, USUAL_TOP) ? text + strlen(USUAL_TOP) : text;
}

static int resolve_pattern(struct charter *charter, struct selected *selected, const struct grounds *grounds)
{
	const struct selector *selector = selected->selector;

	/* The kernel picks by path, and no cgroup has this one. */
	if (selector->kind == SELECTOR_CONTAINER) {
		selected->pattern = (struct path_entry){ .path = "/\n", .is_file = true };
		return 0;
	}

	const char *path = path_of_pattern(selector, grounds, &charter->arena);
	const char *scope = grounds->scope.path + strlen(grounds->top.path);
	const struct path_entry tree = { .path = glob_of(path, &charter->arena), .is_glob = true };
	const size_t fixed = strcspn(path, "*?[");
	const char *problem = NULL;

	selected->pattern = tree;
	selected->pattern.is_file = true;
	if (!*tree.path || path_entry_covers(&tree, scope))
		problem = "it picks all of the scope; pick the cgroups in it";
	else if (path_within(grounds->own, grounds->scope.path) &&
		 path_entry_covers(&tree, grounds->own + strlen(grounds->top.path)))
		problem = "it picks the daemon's own cgroup";
	else if (strncmp(path, arena_printf(&charter->arena, "%s/", scope),
			 path[fixed] ? MIN(fixed, strlen(scope) + 1) : strlen(scope) + 1) != 0)
		problem = arena_printf(&charter->arena, "it lies outside the scope, %s", scope);
	if (problem)
		diagnose(&charter->diagnostics, CODE_ERR_ENFORCE, &selector->where, "cannot use '%s': %s",
			 selector->pattern, problem);
	return problem ? -EINVAL : 0;
}

static void list_own_paths(struct charter *charter)
{
	const struct config *config = &charter->config;
	const char *const named[] = { "/proc/self/exe", config->outputs.alerts, config->outputs.file,
				      config->feed.exporters.count ? config->feed.spool_folder : NULL,
				      config_keeps_history(config) ? config->history.folder : NULL };

	for (size_t i = 0; i < ARRAY_SIZE(named); i++)
		if (named[i])
			VEC_PUSH(&charter->arena, &charter->own_paths, named[i]);
	VEC_EACH(exporter, &config->feed.exporters) {
		const char *const files[] = { exporter->kind == SINK_FILE ? exporter->path : NULL,
					      exporter->token_file,
					      exporter->password_file,
					      exporter->tls.key_file,
					      exporter->tls.cert_file,
					      exporter->tls.ca_file,
					      exporter->tls.ca_folder };

		for (size_t i = 0; i < ARRAY_SIZE(files); i++)
			if (files[i])
				VEC_PUSH(&charter->arena, &charter->own_paths, files[i]);
	}
	VEC_EACH(file, &config->watched.files)
		VEC_PUSH(&charter->arena, &charter->own_paths,
			 arena_printf(&charter->arena, "%s", file->path));
}

/* Each profile that a pod may ask for is loaded here once, to find its faults and the programs that it needs.
 */
static int load_for_containers(struct charter *charter)
{
	const struct config *config = &charter->config;
	bool has_selector = false;

	charter->watched = (struct selected){ .selector = &watched_selector, .rules = charter->host };
	charter->pending = charter->watched;
	if (containers_are_held(config))
		charter->pending.selector = &pending_selector;

	int err = load_pack(charter, &charter->watched) ?: load_pack(charter, &charter->pending);

	VEC_EACH(selector, &config->selectors)
		has_selector |= selector->kind == SELECTOR_CONTAINER;
	for (size_t i = 0; !err && has_selector && i < config->containers.profiles.count; i++) {
		struct selector *selector = NEW(&charter->arena, struct selector);

		*selector = watched_selector;
		selector->profile = config->containers.profiles.items[i].source;
		err = load_pack(charter, &(struct selected){ .selector = selector });
	}
	return err;
}

/* Nodes with the same policy have the same hash, wherever their files lie and their records go. */
static struct fingerprint_text hash_of(struct charter *charter)
{
	const struct config *config = &charter->config;
	struct fingerprint print = charter->rule_sets.items[0]->set.print;

	fingerprint_add_text(&print, arena_printf(&charter->arena, "%d %d %d", config->mode, config->priority,
						  config->matches_all));
	VEC_EACH(selected, &charter->selected) {
		const struct selector *selector = selected->selector;

		fingerprint_add_text(&print, arena_printf(&charter->arena, "%d %d %s", selector->kind,
							  selector->mode, selector->pattern));
		fingerprint_add_text(&print, selector->workspace);
		fingerprint_add_text(&print, selector->home);
		if (selector->compare)
			fingerprint_add_text(&print, "compare");
		VEC_EACH(label, &selector->labels)
			fingerprint_add_text(&print, *label);
		fingerprint_add(&print, KEY_OF(selected->rules->set.print));
		fingerprint_add(&print, KEY_OF(selected->pack->profile.print));
	}
	if (config->anomalies.reports_all || config->anomalies.counts_calls)
		fingerprint_add(&print, KEY_OF(config->anomalies));
	VEC_EACH(name, &config->containers.exempt_namespaces)
		fingerprint_add_text(&print, *name);
	VEC_EACH(pack, &charter->packs)
		fingerprint_add(&print, KEY_OF((*pack)->profile.print));
	return fingerprint_text(print);
}

int charter_load(struct charter *charter, const struct grounds *grounds)
{
	struct rules *base;
	int err = read_set(charter, NULL, &base);

	VEC_EACH(selector, &charter->config.selectors) {
		struct selected selected = { .selector = selector, .rules = base };

		err = err ?: resolve_pattern(charter, &selected, grounds);
		err = err ?: load_pack(charter, &selected);
		err = err ?: load_recording(charter, &selected);
		if (!err && (selector->rules_files.count || selector->rules.count || selector->compare ||
			     selector->trail != charter->config.trail ||
			     selector->keeps_history != charter->config.history.enabled))
			err = read_set(charter, selector, &selected.rules);
		VEC_PUSH(&charter->arena, &charter->selected, selected);
	}
	err = err ?: read_set(charter, NULL, &charter->host);
	err = err ?: choose_rules(charter);
	err = err ?: compile_sets(charter);
	err = err ?: load_for_containers(charter);
	if (err < 0)
		return err;
	list_own_paths(charter);
	charter->hash = hash_of(charter);
	err = identity_init(&charter->host_identity, "host");
	charter->host_identity.kind = IDENTITY_HOST;
	(void)snprintf(charter->host_identity.id, sizeof(charter->host_identity.id), "host");
	return err;
}

static void add_profile_needs(struct guard_needs *needs, const struct profile_pack *pack)
{
	guard_needs_add(needs, &pack->rules.policy);
	needs->baseline |= pack->profile.refused;
	needs->arena_bytes += store_size_of(pack->sockets.len);
}

enum profile_means charter_means(enum backend backend)
{
	return backend_uses_hooks(backend) ? PROFILE_BY_HOOKS : PROFILE_BY_TRACES;
}

int charter_needs(struct charter *charter, enum backend backend, struct guard_needs *needs)
{
	const enum profile_means means = charter_means(backend);

	VEC_EACH(rules, &charter->rule_sets)
		guard_needs_add(needs, &(*rules)->policy);
	VEC_EACH(entry, &charter->packs) {
		struct profile_pack *pack = *entry;

		if (!pack->rules.holds_levels || pack->rules.means != means) {
			profile_rules_free(&pack->rules);
			pack->rules.holds_levels = true;
			if (profile_rules_compile(&pack->rules, &pack->profile, means,
						  &charter->diagnostics) < 0)
				return -EINVAL;
		}
		add_profile_needs(needs, pack);
	}
	needs->levels = LEVEL_KILLED;
	needs->holds_starts |= containers_are_held(&charter->config);
	return 0;
}

/* A container gets the images of rules that are stored, but may be the first to need that of `watched`. */
void charter_condense(struct charter *charter)
{
	AUTO(condenser_finish) struct condenser condenser = { .kept = &charter->arena };

	VEC_EACH(rules, &charter->rule_sets) {
		condense(&condenser, &(*rules)->set, &(*rules)->policy);
		buf_free(&(*rules)->policy.image);
	}
	VEC_EACH(pack, &charter->packs) {
		condense(&condenser, &(*pack)->rules.set, &(*pack)->rules.policy);
		if (*pack != charter->watched.pack)
			buf_free(&(*pack)->rules.policy.image);
	}
}

void profile_pack_free(struct profile_pack *pack)
{
	profile_rules_free(&pack->rules);
	profile_free(&pack->profile);
	buf_free(&pack->sockets);
}

void charter_free(struct charter **pointer)
{
	struct charter *charter = *pointer;

	if (!charter)
		return;
	VEC_EACH(rules, &charter->rule_sets)
		rules_free(*rules);
	VEC_EACH(pack, &charter->packs)
		profile_pack_free(*pack);
	VEC_EACH(selected, &charter->selected)
		if (selected->recorded)
			habits_free(selected->recorded);
	VEC_EACH(one, &charter->container_packs) {
		profile_pack_free(&(*one)->pack);
		free(*one);
	}
	arena_free(&charter->profile_texts.arena);
	homes_close(&charter->homes);
	identity_free(&charter->host_identity);
	config_free(&charter->config);
	diagnostics_free(&charter->diagnostics);
	arena_free(&charter->arena);
	free(charter);
	*pointer = NULL;
}
