#include "daemon/container_choice.h"

#include "lang/profile.h"

#include <fnmatch.h>

#define DEFAULT_REGISTRY "docker.io/"
#define DEFAULT_PROJECT "library/"

static bool fits_any(const text_list *patterns, const char *text)
{
	VEC_EACH(pattern, patterns)
		if (fnmatch(*pattern, text, 0) == 0)
			return true;
	return false;
}

/* A text that is NULL is absent, or has yet to come. */
static enum truth absent(const struct container *container)
{
	return container->knowledge == KNOWS_ALL ? TRUTH_FALSE : TRUTH_UNKNOWN;
}

static enum truth text_fits(const text_list *patterns, const char *text, const struct container *container)
{
	if (!patterns->count)
		return TRUTH_TRUE;
	return !text ? absent(container) : fits_any(patterns, text) ? TRUTH_TRUE : TRUTH_FALSE;
}

/* Without its tag and digest. The registry may have a port. */
static size_t repository_length(const char *image)
{
	const size_t end = strcspn(image, "@");
	const char *slash = memrchr(image, '/', end);
	const char *colon = memchr(slash ?: image, ':', end - (size_t)((slash ?: image) - image));

	return colon ? (size_t)(colon - image) : end;
}

static const char *after(const char *text, const char *prefix)
{
	return str_starts(str_of(text), str_of(prefix)) ? text + strlen(prefix) : text;
}

/* Runtimes differ in how much of a name they spell out, so each spelling counts. */
static enum truth image_fits(const text_list *patterns, const struct container *container,
			     struct arena *arena)
{
	if (!patterns->count || !container->image)
		return text_fits(patterns, NULL, container);

	const char *path = after(container->image, DEFAULT_REGISTRY);
	const size_t first = strcspn(path, "/");
	const bool has_registry =
		path[first] && (strcspn(path, ".:") < first || after(path, "localhost/") != path);
	const char *shortest = has_registry ? path : after(path, DEFAULT_PROJECT);
	const char *usual =
		strchr(shortest, '/') ? shortest : arena_printf(arena, DEFAULT_PROJECT "%s", shortest);
	const char *const names[] = { shortest, usual,
				      has_registry ? path
						   : arena_printf(arena, DEFAULT_REGISTRY "%s", usual) };

	for (size_t i = 0; i < ARRAY_SIZE(names); i++) {
		const char *repository = arena_copy(arena, names[i], repository_length(names[i]));
		const bool is_bare = strcmp(repository, names[i]) == 0;

		if (fits_any(patterns, names[i]) || fits_any(patterns, repository) ||
		    fits_any(patterns, arena_copy(arena, names[i], strcspn(names[i], "@"))) ||
		    (is_bare && fits_any(patterns, arena_printf(arena, "%s:latest", repository))))
			return TRUTH_TRUE;
	}
	return TRUTH_FALSE;
}

static enum truth labels_fit(const label_list *wanted, const struct container *container)
{
	const label_list *labels = container->pod ? &container->pod_labels : &container->labels;

	if (wanted->count && (container->knowledge != KNOWS_ALL || container->lacks_labels))
		return TRUTH_UNKNOWN;
	VEC_EACH(label, wanted) {
		const char *value = label_of_key(labels, label->key);

		if (!value || fnmatch(label->value, value, 0) != 0)
			return TRUTH_FALSE;
	}
	return TRUTH_TRUE;
}

static enum truth selector_fits(const struct container_match *match, const struct container *container,
				struct arena *arena)
{
	const enum truth engine = !match->engines || match->engines >> container->engine & 1 ? TRUTH_TRUE
				  : container->engine == ENGINE_UNKNOWN ? absent(container)
									: TRUTH_FALSE;
	const enum truth truths[] = {
		engine,
		text_fits(&match->namespaces, container->pod_namespace, container),
		text_fits(&match->names, container->name, container),
		image_fits(&match->images, container, arena),
		labels_fit(&match->labels, container),
	};
	/* An opaque runtime may keep all of a pod in its pause container, which has none of the last three.
	 */
	const size_t count = container->is_pause ? 2 : ARRAY_SIZE(truths);
	enum truth truth = TRUTH_TRUE;

	for (size_t i = 0; i < count; i++)
		truth = MIN(truth, truths[i]);
	return truth;
}

/* The number of profiles if there is none. */
static size_t rank_of(const struct container_settings *settings, const char *name, bool by_source)
{
	size_t rank = 0;

	while (rank < settings->profiles.count &&
	       strcmp(by_source ? settings->profiles.items[rank].source : settings->profiles.items[rank].name,
		      name) != 0)
		rank++;
	return rank;
}

/* Only the operator's list says which of two profiles is the stricter. */
static void heed_annotation(const struct container_settings *settings, const char *asked,
			    struct container_choice *choice, struct arena *arena)
{
	const size_t count = settings->profiles.count;
	const size_t wanted = rank_of(settings, asked, false);
	const size_t set = rank_of(settings, choice->profile.source, true);
	const bool has_none = strcmp(choice->profile.source, PROFILE_NONE) == 0;
	const char *operators = choice->profile.name;

	if (wanted == count) {
		choice->profile = count && (set < count || has_none)
					  ? settings->profiles.items[count - 1]
					  : (struct named_profile){ PROFILE_MINIMAL, PROFILE_MINIMAL };
		choice->complaint = arena_printf(
			arena,
			"The pod asks for the unknown profile '%.100s', and is held to the strictest, %s",
			asked, choice->profile.name);
	} else if (has_none || (set < count && wanted >= set)) {
		choice->profile = settings->profiles.items[wanted];
	} else {
		choice->complaint = arena_printf(
			arena,
			"The pod asks for the profile '%s', which %s weaker than %s, and is held to the latter",
			asked, set < count ? "is" : "may be", operators);
	}
}

static bool is_exempt(const struct container_settings *settings, const struct container *container)
{
	return container->pod_namespace && fits_any(&settings->exempt_namespaces, container->pod_namespace);
}

struct container_choice container_choose(const struct config *config, const struct container *container,
					 struct arena *arena)
{
	struct container_choice choice = { .verdict = CONTAINER_WATCHED };
	enum truth truth = TRUTH_FALSE;

	if (is_exempt(&config->containers, container) || (container->is_pause && !container->opaque_runtime))
		return choice;
	for (; choice.selector < config->selectors.count; choice.selector++) {
		const struct selector *selector = &config->selectors.items[choice.selector];

		truth = selector->kind == SELECTOR_CONTAINER
				? selector_fits(&selector->match, container, arena)
				: TRUTH_FALSE;
		if (truth != TRUTH_FALSE)
			break;
	}
	if (truth == TRUTH_FALSE)
		return choice;
	/* Even one that fits needs the rest: its pod may ask for more, and rules may test its labels. */
	if (container->opaque_runtime && (truth == TRUTH_TRUE || container->knowledge == KNOWS_ALL))
		choice.verdict = CONTAINER_OPAQUE;
	else if (container->knowledge != KNOWS_ALL || truth == TRUTH_UNKNOWN)
		choice.verdict = CONTAINER_UNDECIDED;
	else
		choice.verdict = CONTAINER_SELECTED;
	if (choice.verdict != CONTAINER_SELECTED)
		return choice;

	const char *source = config->selectors.items[choice.selector].profile;
	const char *asked = label_of_key(&container->pod_annotations, PROFILE_ANNOTATION);

	choice.profile = (struct named_profile){ source, source };
	if (asked)
		heed_annotation(&config->containers, asked, &choice, arena);
	return choice;
}

bool containers_are_enforced(const struct config *config)
{
	VEC_EACH(selector, &config->selectors)
		if (selector->kind == SELECTOR_CONTAINER && selector->mode == MODE_ENFORCE)
			return true;
	return false;
}

bool containers_are_held(const struct config *config)
{
	return config->containers.holds && containers_are_enforced(config);
}

bool container_is_like(const struct container *container, const struct container *own)
{
	return own && own->image && container->image && !container->is_pause &&
	       strcmp(container->pod_namespace ?: "", own->pod_namespace ?: "") == 0 &&
	       !container->pod == !own->pod &&
	       str_equal((struct str){ container->image, repository_length(container->image) },
			 (struct str){ own->image, repository_length(own->image) });
}
