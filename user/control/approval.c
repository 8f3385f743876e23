#include "control/approval.h"

#include "base/mountinfo.h"
#include "compile/path_entries.h"
#include "event/calls.h"
#include "kernel/network_setting.h"
#include "kernel/pinned.h"
#include "policy/profile_options.h"

static const char *describe(const struct request_key *key, struct str object, struct arena *arena)
{
	AUTO(buf_free) struct buf text = { 0 };

	if (key->kind == EVENT_OPEN)
		buf_add_text(&text, key->writes == REQUEST_READS    ? "read"
				    : key->writes == REQUEST_WRITES ? "write"
								    : "read and write");
	else
		buf_add_text(&text, key->kind < EVENT_KINDS ? event_names(key->kind).of[0] : "call");
	if (!key->len)
		buf_printf(&text, " %s:%u/%s",
			   net_address_text((struct net_address){ key->address[0], key->address[1] }, arena),
			   key->port,
			   key->protocol == PROTOCOL_TCP   ? "tcp"
			   : key->protocol == PROTOCOL_UDP ? "udp"
							   : "ip");
	for (const char *part = object.data; part < object.data + object.len; part += strlen(part) + 1)
		if (*part)
			buf_printf(&text, " %s", part);
	return arena_str(arena, buf_str(&text)).data;
}

const char *request_text(const struct request_key *key, struct arena *arena)
{
	return describe(key, (struct str){ key->text, key->len }, arena);
}

const char *request_masked_text(const struct request_key *key, const struct masker *masker,
				struct arena *arena)
{
	return describe(key, mask_command(masker, (struct str){ key->text, key->len }, arena), arena);
}

static bool protects(const struct profile *profile, const char *path)
{
	return path_list_find(&profile->paths[PATHS_PROTECTED], path) &&
	       !path_list_find(&profile->paths[PATHS_UNPROTECTED], path);
}

/* The built-in list counts for every home, and as if each folder above the file were the workspace. */
static bool is_configuration(const char *path)
{
	AUTO(arena_free) struct arena arena = { 0 };
	char *folder = arena_printf(&arena, "%s", path);

	for (char *slash; (slash = strrchr(folder, '/')) && slash != folder;) {
		AUTO(diagnostics_free) struct diagnostics diagnostics = { 0 };
		AUTO(profile_free) struct profile profile = { 0 };
		struct profile_request request = { .context = { .workspace = folder,
								.workspace_is_named = true } };

		*slash = 0;
		VEC_PUSH(&arena, &request.names, PROFILE_AGENT);
		profile_context_finish(&request.context, &arena, "none");
		request.context.user.home = folder;
		if (profile_load(&profile, &request, &diagnostics) == 0 && protects(&profile, path))
			return true;
	}
	return false;
}

const char *request_protected_path(const struct warden *warden, const struct ward *ward,
				   const struct request_key *key)
{
	if (key->kind < EVENT_CALL && !key->writes)
		return NULL;
	for (const char *path = key->text; path < key->text + key->len; path += strlen(path) + 1)
		if (*path == '/' && ((ward->profile && protects(ward->profile, path)) ||
				     is_configuration(path) || path_within(path, state_folder()) ||
				     warden->host.is_own_file(warden->host.context, path)))
			return path;
	return NULL;
}
