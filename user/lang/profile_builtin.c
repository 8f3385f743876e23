#include "lang/profile_builtin.h"

#include "base/suggest.h"
#include "lang/profile.h"

#pragma clang diagnostic ignored "-Wc23-extensions"

static const char agent[] = {
#embed "../../rules/profiles/agent.yaml"
};
static const char offline[] = {
#embed "../../rules/profiles/offline.yaml"
};
static const char web[] = {
#embed "../../rules/profiles/web.yaml"
};
static const char container[] = {
#embed "../../rules/profiles/container.yaml"
};
static const char claude[] = {
#embed "../../rules/profiles/claude.yaml"
};
static const char codex[] = {
#embed "../../rules/profiles/codex.yaml"
};
static const char gemini[] = {
#embed "../../rules/profiles/gemini.yaml"
};
static const char npm[] = {
#embed "../../rules/profiles/npm.yaml"
};
static const char pypi[] = {
#embed "../../rules/profiles/pypi.yaml"
};
static const char crates[] = {
#embed "../../rules/profiles/crates.yaml"
};
static const char github[] = {
#embed "../../rules/profiles/github.yaml"
};
static const char ssh_agent[] = {
#embed "../../rules/profiles/ssh-agent.yaml"
};
static const char bubblewrap[] = {
#embed "../../rules/profiles/bubblewrap.yaml"
};
static const char chromium[] = {
#embed "../../rules/profiles/chromium.yaml"
};
static const char minimal[] = {
#embed "../../rules/profiles/minimal.yaml"
};
/* The loader knows these two by their names; the texts are files that mean the same. */
static const char baseline[] = "extends: " PROFILE_BASELINE "\n";
static const char none[] = "extends: " PROFILE_NONE "\n";

const struct builtin_profile builtin_profiles[BUILTIN_PROFILES] = {
	{ PROFILE_AGENT,
	  "the workspace and the toolchains; no secrets, no network",
	  { agent, sizeof(agent) } },
	{ "offline", "for generated code: agent, tighter and with limits", { offline, sizeof(offline) } },
	{ "web", "agent, and HTTPS to public addresses", { web, sizeof(web) } },
	{ "container",
	  "for an ordinary image: agent, with every file but the secrets readable",
	  { container, sizeof(container) } },
	{ "claude", "for Claude Code: agent, its API, and a login that lasts", { claude, sizeof(claude) } },
	{ "codex", "for Codex CLI: agent, its API, and a login that lasts", { codex, sizeof(codex) } },
	{ "gemini", "for Gemini CLI: agent, its API, and a login that lasts", { gemini, sizeof(gemini) } },
	{ "npm", "agent, the npm registry, and a cache that lasts for the workspace", { npm, sizeof(npm) } },
	{ "pypi", "agent, PyPI, and a cache that lasts for the workspace", { pypi, sizeof(pypi) } },
	{ "crates",
	  "agent, crates.io, and a cache that lasts for the workspace",
	  { crates, sizeof(crates) } },
	{ "github", "agent, GitHub, and the caller's token for it", { github, sizeof(github) } },
	{ "ssh-agent",
	  "agent, the caller's ssh-agent and known hosts; keys stay refused",
	  { ssh_agent, sizeof(ssh_agent) } },
	{ "bubblewrap",
	  "agent, with the user namespaces and mounts that bubblewrap needs",
	  { bubblewrap, sizeof(bubblewrap) } },
	{ "chromium",
	  "agent, with the user namespaces that Chromium's sandbox needs",
	  { chromium, sizeof(chromium) } },
	{ PROFILE_MINIMAL,
	  "nothing is open but harmless devices and the private folder",
	  { minimal, sizeof(minimal) } },
	{ PROFILE_BASELINE, "only shuts the ways out of the sandbox", { baseline, sizeof(baseline) - 1 } },
	{ PROFILE_NONE, "only the rules apply", { none, sizeof(none) - 1 } },
};

const struct builtin_profile *builtin_profile_find(const char *name)
{
	for (size_t i = 0; i < BUILTIN_PROFILES; i++)
		if (strcmp(name, builtin_profiles[i].name) == 0)
			return &builtin_profiles[i];
	return NULL;
}

const char *builtin_profile_advice(struct arena *arena, const char *name)
{
	struct suggestion near = { .word = str_of(name) };
	const char *all = "; the built-in ones are";

	for (size_t i = 0; i < BUILTIN_PROFILES; i++) {
		suggest_offer(&near, builtin_profiles[i].name);
		all = arena_printf(arena, "%s%s %s", all, i ? "," : "", builtin_profiles[i].name);
	}
	return near.best ? suggest_phrase(arena, &near) : all;
}
