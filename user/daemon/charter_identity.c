/* What the rules know of each of the daemon's sandboxes. */
#include "base/digest.h"
#include "daemon/charter.h"
#include "daemon/run_names.h"
#include "kernel/store.h"

#include <inttypes.h>
#include <stdio.h>

void charter_identify(const struct charter *charter, const struct selected *selected,
		      const struct guard *guard, const struct sandbox *box, const struct container *container,
		      struct identity *identity)
{
	static const struct container any_container = { .knowledge = KNOWS_ID };

	*identity = (struct identity){ .kind = box ? IDENTITY_SANDBOX : IDENTITY_UNNAMED, .name = "" };
	if (container)
		identity_take_container(identity, container);
	else
		memcpy(identity->accounts, charter->host_identity.accounts, sizeof(identity->accounts));
	if (!box && selected && selected->selector->kind == SELECTOR_CONTAINER)
		identity->container = &any_container;
	for (size_t i = 0; selected && i < selected->selector->labels.count; i++) {
		const struct str text = str_of(selected->selector->labels.items[i]);
		const size_t equals = strcspn(text.data, "=");

		identity_add_label(identity, str_slice(text, 0, equals),
				   str_slice(text, MIN(equals + 1, text.len), text.len));
	}
	if (!box)
		return;
	identity->started = guard->boot_time + (int64_t)box->started;
	if (container)
		return;
	if (box->kind == SANDBOX_JOINED) {
		run_names_read(store_get(guard, box->identity), identity);
		return;
	}

	/* Both parts are in the kernel's table, so the id is the same after a restart. */
	const uint64_t digest = digest_of(KEY_OF(box->started), digest_of(KEY_OF(box->id), DIGEST_START));

	(void)snprintf(identity->id, sizeof(identity->id), "%012" PRIx64,
		       (digest ^ digest >> 48) & 0xffffffffffff);
	identity->name = arena_printf(&identity->arena, "%s%.*s", strcmp(box->name, "host") == 0 ? "/" : "",
				      (int)sizeof(box->name), box->name);
}
