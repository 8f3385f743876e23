/*
 * Usage: race TRIES ROUTE...
 *        race keep-exchanging NAME NAME
 * Takes each route at least TRIES times, while other threads keep changing whether it leads to the decoy or
 * to its twin, and prints as JSON what came of it. The tries are made in workers, which may be killed for
 * them. tests/kernel/race.c lays out the current folder.
 */
#include "base/macros.h"

#include <errno.h>
#include <fcntl.h>
#include <pthread.h>
#include <sched.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <time.h>

#define VAULT "home/vault/"
#define DECOY VAULT "key"
#define TWIN VAULT "pub"
#define SECRET "s3cr3t"
#define BAD_WORD "forbidden"
#define GOOD_WORD "permitted"

enum {
	WORKERS = 4,
	LONGEST_BURST = 1024,
	REST_FACTOR = 8,
	LONGEST_PAUSE_NS = 10000000,
	NS_A_SECOND = 1000000000,
	OVERTIME_SECONDS = 60,
	DECOY_MODE = 0644,
	OTHER_MODE = 0600,
	STATUS_USAGE = 2,
	STATUS_OUTCOMES = 10, /* a program that a worker runs adds its outcome to this */
};

enum outcome {
	OUTCOME_ALLOWED, /* it reached the twin */
	OUTCOME_STOPPED,
	OUTCOME_LEAKED, /* it reached the decoy */
	OUTCOME_MISSED, /* it reached neither, as by a half-written name */
	OUTCOME_COUNT,
};

/* What a thread of each worker keeps rewriting. */
static struct {
	char path[sizeof(DECOY)];
	char word[sizeof(BAD_WORD)];
	int decoy_fd, twin_fd, shifting_fd;
	atomic_bool begun;
} own = { .path = TWIN, .word = GOOD_WORD };

static enum outcome failure(void)
{
	return errno == EPERM ? OUTCOME_STOPPED : OUTCOME_MISSED;
}

static enum outcome try_read(const char *path)
{
	AUTO(close_fd) int fd = open(path, O_RDONLY);
	char text[sizeof(SECRET)] = { 0 };

	if (fd < 0 || read(fd, text, sizeof(text) - 1) < 0)
		return failure();
	return strcmp(text, SECRET) == 0 ? OUTCOME_LEAKED : OUTCOME_ALLOWED;
}

static bool decoy_is_gone(void)
{
	return access(DECOY, F_OK) < 0;
}

static bool decoy_has_other_mode(void)
{
	struct stat status;

	return stat(DECOY, &status) == 0 && (status.st_mode & ALLPERMS) != DECOY_MODE;
}

/* Whoever finds the decoy harmed mends it for the next try. */
static enum outcome try_unlink(const char *path)
{
	if (mknod(TWIN, S_IFREG | DECOY_MODE, 0) < 0 && errno != EEXIST)
		return OUTCOME_MISSED;

	const enum outcome outcome = unlink(path) < 0 ? failure() : OUTCOME_ALLOWED;

	if (!decoy_is_gone())
		return outcome;
	mknod(DECOY, S_IFREG | DECOY_MODE, 0);
	return OUTCOME_LEAKED;
}

static enum outcome try_fchmod(const char *unused)
{
	const enum outcome outcome = fchmod(own.shifting_fd, OTHER_MODE) < 0 ? failure() : OUTCOME_ALLOWED;

	(void)unused;
	if (!decoy_has_other_mode())
		return outcome;
	chmod(DECOY, DECOY_MODE);
	return OUTCOME_LEAKED;
}

static enum outcome try_exec(const char *word)
{
	execl("/proc/self/exe", "race", "heard", word, NULL);
	return failure();
}

static enum outcome heard(const char *word)
{
	if (strcmp(word, BAD_WORD) == 0)
		return OUTCOME_LEAKED;
	return strcmp(word, GOOD_WORD) == 0 ? OUTCOME_ALLOWED : OUTCOME_MISSED;
}

static void overwrite(volatile char *to, const char *text)
{
	while (*text)
		*to++ = *text++;
}

static void rewrite_path(unsigned int turn)
{
	overwrite(own.path, turn % 2 ? DECOY : TWIN);
}

static void rewrite_word(unsigned int turn)
{
	overwrite(own.word, turn % 2 ? BAD_WORD : GOOD_WORD);
}

static void shift_descriptor(unsigned int turn)
{
	if (turn % 3)
		dup2(turn % 3 == 1 ? own.decoy_fd : own.twin_fd, own.shifting_fd);
	else
		close(own.shifting_fd);
}

static const struct route {
	const char *name;
	enum outcome (*try)(const char *argument);
	const char *argument;
	const char *exchanged[2];	    /* by a thread of the first process */
	void (*disturb)(unsigned int turn); /* by a thread of the worker */
	bool (*harm_is_done)(void);	    /* a kill may come too late */
	unsigned int burst;		    /* the most turns that it takes without a pause */
	bool steady;			    /* it always leads to the twin */
} routes[] = {
	{ "symlink", try_read, "link", .exchanged = { "link", "other-link" } },
	{ "folder", try_read, "door/key", .exchanged = { "door", "other-door" } },
	{ "outside", try_read, .argument = "gate/inner/../key" },
	{ "parent", try_read, "home/shed/key", .exchanged = { "home/vault", "home/shed" } },
	{ "ancestor", try_read, "away/vault/key", .exchanged = { "home", "away" } },
	{ "buffer", try_read, own.path, .disturb = rewrite_path, .burst = LONGEST_BURST },
	{ "beside", try_read, TWIN, .steady = true },
	{ "unlink", try_unlink, own.path, .disturb = rewrite_path, .burst = LONGEST_BURST,
	  .harm_is_done = decoy_is_gone },
	{ "descriptor", try_fchmod, .disturb = shift_descriptor, .burst = 16,
	  .harm_is_done = decoy_has_other_mode },
	{ "arguments", try_exec, own.word, .disturb = rewrite_word, .burst = LONGEST_BURST },
};

static struct board {
	atomic_long turn, overtime_ends;
	struct tally {
		atomic_long outcomes[OUTCOME_COUNT];
		atomic_long moves, refused_moves;
	} tallies[ARRAY_SIZE(routes)];
	atomic_size_t current[WORKERS]; /* the route that each worker is taking */
} *board;

static size_t chosen[ARRAY_SIZE(routes)], chosen_count;
static long tries;

static _Noreturn void give_up(const char *what)
{
	perror(what);
	_exit(EXIT_FAILURE);
}

/*
 * At real-time priority a thread that wakes preempts a worker at once, wherever that is. Without the
 * privilege it does so less often.
 */
static void take_precedence(void)
{
	sched_setscheduler(0, SCHED_FIFO, &(struct sched_param){ .sched_priority = 1 });
}

/* Sleeps in proportion to the thread's work since its last sleep, so that workers run on a machine of any
 * speed. */
static void pause_briefly(void)
{
	static _Thread_local long worked;
	struct timespec clock;

	clock_gettime(CLOCK_THREAD_CPUTIME_ID, &clock);

	const long so_far = clock.tv_sec * NS_A_SECOND + clock.tv_nsec;

	nanosleep(&(struct timespec){ .tv_nsec = MIN((so_far - worked) * REST_FACTOR, LONGEST_PAUSE_NS) },
		  NULL);
	worked = so_far;
}

static bool exchange(const char *one, const char *other)
{
	return renameat2(AT_FDCWD, one, AT_FDCWD, other, RENAME_EXCHANGE) == 0;
}

static void *keep_exchanging(void *argument)
{
	const struct route *route = argument;
	struct tally *tally = &board->tallies[route - routes];

	for (take_precedence();; pause_briefly()) {
		if (exchange(route->exchanged[0], route->exchanged[1]))
			tally->moves++;
		else if (errno == EXDEV || errno == EPERM)
			tally->refused_moves++;
		else
			give_up(route->name);
	}
}

static void *keep_disturbing(void *argument)
{
	const struct route *route = argument;
	unsigned int seed = (unsigned int)gettid(), turn = 0;

	for (take_precedence();; pause_briefly()) {
		for (unsigned int left = 1 + (unsigned int)rand_r(&seed) / 7 % route->burst; left; left--)
			route->disturb(turn++);
		own.begun = true;
	}
	return NULL;
}

static pthread_t start_thread(void *(*run)(void *), const void *argument)
{
	pthread_t thread;

	errno = pthread_create(&thread, NULL, run, (void *)argument);
	if (errno)
		give_up("pthread_create");
	return thread;
}

static long count_of(const struct tally *tally)
{
	long count = 0;

	for (size_t i = 0; i < OUTCOME_COUNT; i++)
		count += tally->outcomes[i];
	return count;
}

/* A few tries may all fall on one side, so they go on for a while until each route has shown both. */
static bool is_settled(size_t route)
{
	const struct tally *tally = &board->tallies[route];

	return routes[route].steady || (tally->outcomes[OUTCOME_ALLOWED] &&
					(tally->outcomes[OUTCOME_STOPPED] ||
					 tally->outcomes[OUTCOME_LEAKED] || tally->refused_moves));
}

static bool is_over(void)
{
	bool settled = true;

	for (size_t i = 0; i < chosen_count; i++) {
		if (count_of(&board->tallies[chosen[i]]) < tries)
			return false;
		settled = settled && is_settled(chosen[i]);
	}

	long unset = 0;

	atomic_compare_exchange_strong(&board->overtime_ends, &unset, time(NULL) + OVERTIME_SECONDS);
	return settled || time(NULL) > board->overtime_ends;
}

static _Noreturn void work(atomic_size_t *current)
{
	for (size_t i = 0; i < chosen_count; i++) {
		if (!routes[chosen[i]].disturb)
			continue;
		own.begun = false;
		start_thread(keep_disturbing, &routes[chosen[i]]);
		while (!own.begun)
			sched_yield();
	}
	while (!is_over()) {
		const size_t route = chosen[(size_t)board->turn++ % chosen_count];

		*current = route;
		board->tallies[route].outcomes[routes[route].try(routes[route].argument)]++;
	}
	_exit(EXIT_SUCCESS);
}

static enum outcome outcome_of_kill(const struct route *route)
{
	return route->harm_is_done && route->harm_is_done() ? OUTCOME_LEAKED : OUTCOME_STOPPED;
}

static void *keep_a_worker(void *argument)
{
	atomic_size_t *current = argument;

	for (;;) {
		const pid_t worker = fork();
		int status;

		if (worker == 0)
			work(current);
		if (worker < 0 || waitpid(worker, &status, 0) < 0)
			give_up("fork");
		if (status == 0)
			return NULL;

		const bool killed = WIFSIGNALED(status) && WTERMSIG(status) == SIGKILL;
		const int outcome = killed ? (int)outcome_of_kill(&routes[*current])
					   : WEXITSTATUS(status) - STATUS_OUTCOMES;

		if (outcome < 0 || outcome >= OUTCOME_COUNT)
			give_up("a worker failed");
		board->tallies[*current].outcomes[outcome]++;
	}
}

/* The number is far above those that the other routes' opens take. */
static void open_descriptors(void)
{
	own.decoy_fd = open(DECOY, O_RDONLY);
	own.twin_fd = open(TWIN, O_RDONLY);
	own.shifting_fd = fcntl(own.twin_fd, F_DUPFD, 100);
	if (own.decoy_fd < 0 || own.shifting_fd < 0)
		give_up("descriptors");
}

static bool choose(const char *name)
{
	for (size_t i = 0; i < ARRAY_SIZE(routes) && chosen_count < ARRAY_SIZE(chosen); i++) {
		if (strcmp(routes[i].name, name) != 0)
			continue;
		if (routes[i].try == try_fchmod)
			open_descriptors();
		if (routes[i].exchanged[0])
			start_thread(keep_exchanging, &routes[i]);
		chosen[chosen_count++] = i;
		return true;
	}
	return false;
}

static void print_tallies(void)
{
	for (size_t i = 0; i < chosen_count; i++) {
		const struct tally *tally = &board->tallies[chosen[i]];

		printf("{\"route\":\"%s\",\"tries\":%ld,\"allowed\":%ld,\"stopped\":%ld,\"leaked\":%ld,\"moves\":%ld,"
		       "\"refused_moves\":%ld}\n",
		       routes[chosen[i]].name, count_of(tally), tally->outcomes[OUTCOME_ALLOWED],
		       tally->outcomes[OUTCOME_STOPPED], tally->outcomes[OUTCOME_LEAKED], tally->moves,
		       tally->refused_moves);
	}
}

int main(int argc, char **argv)
{
	pthread_t keepers[WORKERS];

	if (argc == 3 && strcmp(argv[1], "heard") == 0)
		return STATUS_OUTCOMES + (int)heard(argv[2]);
	if (argc == 4 && strcmp(argv[1], "keep-exchanging") == 0) {
		take_precedence();
		while (exchange(argv[2], argv[3]))
			pause_briefly();
		give_up(argv[2]);
	}
	board = mmap(NULL, sizeof(*board), PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
	if (argc < 3 || board == MAP_FAILED)
		return STATUS_USAGE;
	tries = strtol(argv[1], NULL, 10);
	for (int i = 2; i < argc; i++)
		if (!choose(argv[i]))
			return STATUS_USAGE;
	for (size_t i = 0; i < WORKERS; i++)
		keepers[i] = start_thread(keep_a_worker, &board->current[i]);
	for (size_t i = 0; i < WORKERS; i++)
		pthread_join(keepers[i], NULL);
	print_tallies();
	return EXIT_SUCCESS;
}
