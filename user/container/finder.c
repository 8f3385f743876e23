#include "container/finder.h"

#include "base/log.h"
#include "container/bundle.h"
#include "container/cri.h"
#include "container/docker.h"
#include "container/memory.h"
#include "container/places.h"
#include "container/texts.h"
#include "exporters/thread.h"
#include "sandbox/clock.h"
#include "sandbox/folder.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/eventfd.h>

enum {
	/* The pause before the next try is a share of the wait so far. */
	RETRY_SHARE = 8,
	RETRY_LEAST_MS = 2,
	RETRY_MOST_MS = 500,
	RETRY_OF_STRANGER_MOST_MS = 5000,
	/* The time for an answer doubles whenever it runs out. */
	TIMEOUT_LEAST_MS = 2000,
	TIMEOUT_MOST_MS = 16000,
	/* How long a container waits before that is an ailment. */
	GRACE_MS = 1000,
	GRACE_OF_DISOWNED_MS = 10000,
};

enum source {
	SOURCE_FILES,
	SOURCE_CRI,
	SOURCE_DOCKER,
};

/* A thread for each source, so that none waits for another. It starts when it is first needed. */
struct asker {
	struct finder *finder;
	enum source source;
	struct runtime_socket socket; /* the thread's own, but for the path */
	pthread_t thread;
	bool has_thread;
	int64_t busy_since; /* or 0 */
	int last_error;
	struct buf trouble; /* its text */
};

struct quest {
	struct quest *next;
	struct container *known;
	bool is_news;
	int64_t since;
	int64_t *due; /* for each asker */
};

struct finder {
	/* These change only while no thread runs. */
	struct arena arena;
	struct finder_settings settings;
	VEC(struct asker) askers;
	int host_root, memory, news, stop;
	bool has_told_of_memory;

	pthread_mutex_t lock; /* of the quests, and of what the askers report */
	pthread_cond_t wake;
	bool is_stopping;
	struct quest *quests;
};

/* Where the quest is linked, or where it would be. */
static struct quest **link_of(struct finder *finder, const char *id)
{
	struct quest **link = &finder->quests;

	while (*link && strcmp((*link)->known->id, id) != 0)
		link = &(*link)->next;
	return link;
}

/* Any source may know a container that none has owned to. */
static bool is_for(const struct container *container, enum source source)
{
	if (container->knowledge != KNOWS_BUNDLE)
		return container->knowledge == KNOWS_ID;
	return source == (container->engine == ENGINE_DOCKER ? SOURCE_DOCKER : SOURCE_CRI);
}

static void show_news(const struct finder *finder)
{
	const struct quest *quest = finder->quests;
	eventfd_t count;

	while (quest && !quest->is_news)
		quest = quest->next;
	if (quest)
		eventfd_write(finder->news, 1);
	else
		eventfd_read(finder->news, &count);
}

/* Without the lock. It may replace the draft. */
static int consult(struct asker *asker, struct container **draft)
{
	if ((*draft)->knowledge == KNOWS_ID) {
		struct container *found =
			bundle_describe(asker->finder->host_root, &asker->finder->settings, (*draft)->id);

		container_free(draft);
		*draft = found;
	}
	if (asker->source == SOURCE_FILES || !is_for(*draft, asker->source))
		return (*draft)->knowledge == KNOWS_ID ? -ESRCH : 0;

	const int err =
		(asker->source == SOURCE_CRI ? cri_describe : docker_describe)(&asker->socket, *draft);

	if (err == -ETIMEDOUT)
		asker->socket.timeout_ms = MIN(2 * asker->socket.timeout_ms, TIMEOUT_MOST_MS);
	return err;
}

static void pursue(struct asker *asker, struct quest *quest)
{
	struct finder *finder = asker->finder;
	AUTO(container_free) struct container *draft = container_copy(quest->known);

	asker->busy_since = monotonic_ms();
	pthread_mutex_unlock(&finder->lock);

	const int err = consult(asker, &draft);

	pthread_mutex_lock(&finder->lock);
	asker->busy_since = 0;
	asker->last_error = err == -ESRCH ? 0 : err;
	buf_cut(&asker->trouble, 0);
	buf_add_str(&asker->trouble, buf_str(&asker->socket.why));
	quest = *link_of(finder, draft->id);
	if (!quest)
		return;

	const int64_t now = monotonic_ms();
	const int64_t most = quest->known->knowledge == KNOWS_ID ? RETRY_OF_STRANGER_MOST_MS : RETRY_MOST_MS;

	quest->due[asker - finder->askers.items] =
		now + MIN(RETRY_LEAST_MS + ((now - quest->since) / RETRY_SHARE), most);
	if (err < 0 || draft->knowledge <= quest->known->knowledge)
		return;
	container_free(&quest->known);
	quest->known = draft;
	draft = NULL;
	quest->is_news = true;
	memset(quest->due, 0, finder->askers.count * sizeof(*quest->due));
	show_news(finder);
	pthread_cond_broadcast(&finder->wake);
}

static void *run_asker(void *context)
{
	struct asker *asker = context;
	struct finder *finder = asker->finder;
	const ptrdiff_t place = asker - finder->askers.items;

	pthread_mutex_lock(&finder->lock);
	while (!finder->is_stopping) {
		struct quest *next = NULL;

		for (struct quest *quest = finder->quests; quest; quest = quest->next)
			if (is_for(quest->known, asker->source) &&
			    (!next || quest->due[place] < next->due[place]))
				next = quest;

		const int pause = next ? ms_until(next->due[place]) : 0;
		const struct timespec due = thread_deadline(pause);

		if (!next)
			pthread_cond_wait(&finder->wake, &finder->lock);
		else if (pause)
			pthread_cond_clockwait(&finder->wake, &finder->lock, CLOCK_MONOTONIC, &due);
		else
			pursue(asker, next);
	}
	pthread_mutex_unlock(&finder->lock);
	return NULL;
}

static void start_quest(struct finder *finder, struct quest *quest)
{
	quest->due = must_realloc(quest->due, finder->askers.count, sizeof(*quest->due));
	memset(quest->due, 0, finder->askers.count * sizeof(*quest->due));
	VEC_EACH(asker, &finder->askers) {
		if (asker->has_thread || !is_for(quest->known, asker->source))
			continue;
		asker->last_error = thread_start(&asker->thread, run_asker, asker);
		asker->has_thread = !asker->last_error;
		buf_cut(&asker->trouble, 0);
		buf_add_text(&asker->trouble, "cannot be asked, for want of a thread");
	}
	pthread_cond_broadcast(&finder->wake);
}

static void quest_free(struct quest *quest)
{
	container_free(&quest->known);
	free(quest->due);
	free(quest);
}

static void stop_askers(struct finder *finder)
{
	eventfd_t count;

	pthread_mutex_lock(&finder->lock);
	finder->is_stopping = true;
	pthread_cond_broadcast(&finder->wake);
	pthread_mutex_unlock(&finder->lock);
	eventfd_write(finder->stop, 1);
	VEC_EACH(asker, &finder->askers) {
		if (asker->has_thread)
			pthread_join(asker->thread, NULL);
		buf_free(&asker->socket.why);
		buf_free(&asker->trouble);
	}
	eventfd_read(finder->stop, &count);
	finder->is_stopping = false;
	finder->askers = (__typeof__(finder->askers)){ 0 };
	arena_free(&finder->arena);
	close_fd(&finder->memory);
}

static void add_asker(struct finder *finder, enum source source, const char *path)
{
	const struct runtime_socket socket = { finder->host_root, path, finder->stop,
					       .timeout_ms = TIMEOUT_LEAST_MS };

	VEC_PUSH(&finder->arena, &finder->askers, { finder, source, .socket = socket });
}

/* The descriptor keeps its number. */
static int open_host_root(struct finder *finder, const char *path)
{
	AUTO(close_fd) int root = open(path, O_PATH | O_DIRECTORY | O_CLOEXEC);

	if (root < 0 || (finder->host_root >= 0 && dup3(root, finder->host_root, O_CLOEXEC) < 0))
		return log_errno(-errno, "cannot open the host's root at %s", path);
	if (finder->host_root < 0)
		finder->host_root = move_fd(&root);
	return 0;
}

static void take_settings(struct finder *finder, const struct finder_settings *settings)
{
	finder->settings = places_complete(&finder->arena, settings);
	finder->memory = settings->memory ? memory_open(settings->memory) : -1;
	if (settings->memory && finder->memory < 0)
		log_errno(finder->memory, "cannot remember containers in %s", settings->memory);
	add_asker(finder, SOURCE_FILES, NULL);
	VEC_EACH(path, &finder->settings.cri_sockets)
		add_asker(finder, SOURCE_CRI, *path);
	VEC_EACH(path, &finder->settings.docker_sockets)
		add_asker(finder, SOURCE_DOCKER, *path);
}

int finder_open(struct finder **finder, const struct finder_settings *settings)
{
	AUTO(finder_close) struct finder *made = must_realloc(NULL, 1, sizeof(*made));

	*made = (struct finder){
		.host_root = -1,
		.memory = -1,
		.news = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK),
		.stop = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK),
		.lock = PTHREAD_MUTEX_INITIALIZER,
		.wake = PTHREAD_COND_INITIALIZER,
	};

	const int err = made->news < 0 || made->stop < 0 ? log_errno(-errno, "cannot watch for containers")
							 : open_host_root(made, settings->host_root ?: "/");

	if (err < 0)
		return err;
	take_settings(made, settings);
	*finder = made;
	made = NULL;
	return 0;
}

void finder_configure(struct finder *finder, const struct finder_settings *settings)
{
	stop_askers(finder);
	open_host_root(finder, settings->host_root ?: "/");
	take_settings(finder, settings);
	pthread_mutex_lock(&finder->lock);
	for (struct quest *quest = finder->quests; quest; quest = quest->next)
		start_quest(finder, quest);
	pthread_mutex_unlock(&finder->lock);
}

void finder_close(struct finder **finder)
{
	struct finder *closed = *finder;

	if (!closed)
		return;
	stop_askers(closed);
	for (struct quest *quest = closed->quests, *next; quest; quest = next) {
		next = quest->next;
		quest_free(quest);
	}
	close_fd(&closed->host_root);
	close_fd(&closed->news);
	close_fd(&closed->stop);
	free(closed);
	*finder = NULL;
}

/* Only the caller's thread touches the memory, so nothing that is forgotten comes back. */
static struct container *remembered(struct finder *finder, struct container *container)
{
	const bool is_whole = container->knowledge == KNOWS_ALL && !container->lacks_labels;
	const int err = is_whole ? memory_keep(finder->memory, container) : 0;

	if (err < 0 && !finder->has_told_of_memory)
		log_errno(err, "cannot remember containers in %s", finder->settings.memory);
	finder->has_told_of_memory |= err < 0;
	return container;
}

/* With a NULL id, of the first that has news. */
static struct container *hand_over(struct finder *finder, const char *id)
{
	pthread_mutex_lock(&finder->lock);

	struct quest *quest = id ? *link_of(finder, id) : finder->quests;

	while (!id && quest && !quest->is_news)
		quest = quest->next;

	struct container *copy = quest ? container_copy(quest->known) : NULL;
	const bool is_news = quest && quest->is_news;

	if (is_news) {
		quest->is_news = false;
		show_news(finder);
	}
	pthread_mutex_unlock(&finder->lock);
	return is_news ? remembered(finder, copy) : copy;
}

struct container *finder_ask(struct finder *finder, const char *id)
{
	struct container *container = is_container_id(id) ? hand_over(finder, id) : container_new(id);

	if (container)
		return container;
	container = memory_recall(finder->memory, id)
			    ?: remembered(finder, bundle_describe(finder->host_root, &finder->settings, id));

	struct quest *quest = must_realloc(NULL, 1, sizeof(*quest));

	*quest = (struct quest){ .known = container_copy(container), .since = monotonic_ms() };
	pthread_mutex_lock(&finder->lock);
	*link_of(finder, id) = quest;
	start_quest(finder, quest);
	pthread_mutex_unlock(&finder->lock);
	return container;
}

int finder_fd(const struct finder *finder)
{
	return finder->news;
}

struct container *finder_take(struct finder *finder)
{
	return hand_over(finder, NULL);
}

void finder_forget(struct finder *finder, const char *id)
{
	pthread_mutex_lock(&finder->lock);

	struct quest **link = link_of(finder, id), *quest = *link;

	if (is_container_id(id))
		memory_forget(finder->memory, id);
	if (quest) {
		*link = quest->next;
		quest_free(quest);
		show_news(finder);
	}
	pthread_mutex_unlock(&finder->lock);
}

void finder_sweep(struct finder *finder)
{
	AUTO(folder_close) DIR *list = finder->memory < 0 ? NULL : folder_list(finder->memory, ".");

	pthread_mutex_lock(&finder->lock);
	for (const char *name; (name = folder_next(list, DT_REG));)
		if (!*link_of(finder, name))
			memory_forget(finder->memory, name);
	pthread_mutex_unlock(&finder->lock);
}

/* Most of the usual sockets are absent on any host, which matters only if all are. */
static const char *cause_of_wait(const struct finder *finder, const struct quest *quest, struct arena *arena)
{
	AUTO(buf_free) struct buf troubles = { 0 };
	AUTO(buf_free) struct buf absent = { 0 };
	const int64_t now = monotonic_ms();
	bool one_answers = false;

	VEC_EACH(asker, &finder->askers) {
		if (!is_for(quest->known, asker->source))
			continue;

		const bool is_slow = asker->busy_since && now - asker->busy_since >= GRACE_MS;

		if (is_slow || (asker->last_error && asker->last_error != -ENOENT))
			buf_printf(&troubles, "%s%s %s", troubles.len ? "; " : "", asker->socket.path,
				   is_slow ? "is slow to answer" : buf_str(&asker->trouble).data);
		else if (asker->last_error)
			buf_printf(&absent, "%s%s", absent.len ? ", " : "", asker->socket.path);
		else
			one_answers = true;
	}
	if (troubles.len)
		return arena_str(arena, buf_str(&troubles)).data;
	if (!one_answers)
		return arena_printf(arena, "there is no socket at %s", buf_str(&absent).data);
	return now - quest->since >= GRACE_OF_DISOWNED_MS ? "no socket that answers knows it" : NULL;
}

static const char *ailment_of(const struct finder *finder, const struct quest *quest, struct arena *arena)
{
	const struct container *known = quest->known;

	if (known->knowledge == KNOWS_ALL && !known->root)
		return arena_printf(arena, "the bundle of container %.12s is in none of the bundle_folders",
				    known->id);
	if (known->lacks_labels)
		return arena_printf(arena, "the labels of container %.12s are in no database of Podman's",
				    known->id);
	if (known->knowledge != KNOWS_BUNDLE || monotonic_ms() - quest->since < GRACE_MS)
		return NULL;

	const char *cause = cause_of_wait(finder, quest, arena);

	return cause ? arena_printf(arena, "container %.12s waits for %s: %s", known->id,
				    engine_name(known->engine), cause)
		     : NULL;
}

const char *finder_ailment(struct finder *finder, struct arena *arena)
{
	const char *ailment = NULL;

	pthread_mutex_lock(&finder->lock);
	for (const struct quest *quest = finder->quests; quest && !ailment; quest = quest->next)
		ailment = ailment_of(finder, quest, arena);
	pthread_mutex_unlock(&finder->lock);
	return ailment;
}

int finder_host_root(const struct finder *finder)
{
	return finder->host_root;
}
