/* Holds what was done to what arrived, and to what the kernel and the exporters say that they lost. */
#include "kernel/holdings.h"
#include "soak/soak.h"

struct account {
	int64_t backlog, delivered, rejected, lost;
};

/* What an exporter says, and what its collector has. */
struct book {
	struct account account;
	struct takings takings;
};

static int64_t backlog_of(const struct soak *soak, const char *name)
{
	return daemon_metric(soak->daemon, "picket_exporter_backlog", textf("exporter=\"%s\"", name));
}

static int64_t of_sandbox(const struct soak *soak, const char *metric, const char *name)
{
	return daemon_metric(soak->daemon, textf("picket_sandbox_%s", metric), textf("sandbox=\"%s\"", name));
}

static void await_backlog(const struct soak *soak, const char *name)
{
	for (int64_t left; (left = backlog_of(soak, name));)
		EVENTUALLY(backlog_of(soak, name) < left, "%jd records wait for '%s'", left, name);
}

void books_settle(const struct soak *soak)
{
	EVENTUALLY(collector_takings(soak->steady).passers >= soak->passers,
		   "of %jd sandboxes that came and went, only %jd have an alert or a loss", soak->passers,
		   collector_takings(soak->steady).passers);
	await_backlog(soak, "failing");
	await_backlog(soak, "steady");
}

/* Gives the number of events that left the kernel. */
static int64_t balance_kernel(const struct soak *soak, const char *sandbox, int64_t acts)
{
	const int64_t reported = of_sandbox(soak, "events_total", sandbox);
	const int64_t lost = of_sandbox(soak, "events_lost_total", sandbox);

	soak_say(soak, "sandbox '%s': %jd acts, %jd reported, %jd lost in the kernel", sandbox, acts,
		 reported, lost);
	cr_assert_eq(acts, reported + lost, "the kernel's counts of '%s' do not add up", sandbox);
	cr_assert_eq(of_sandbox(soak, "events_unjudged_total", sandbox), 0);
	return reported;
}

static struct account account_in(const char *metrics, const char *name)
{
	const char *label = textf("{exporter=\"%s\"}", name);

	return (struct account){ .backlog = figure_in(metrics, JOIN("picket_exporter_backlog", label)),
				 .delivered =
					 figure_in(metrics, JOIN("picket_exporter_delivered_total", label)),
				 .rejected =
					 figure_in(metrics, JOIN("picket_exporter_rejected_total", label)),
				 .lost = figure_in(metrics, JOIN("picket_exporter_lost_total", label)) };
}

/* News of losses may still come. False unless both were read with no record on its way. */
static bool read_books(const struct soak *soak, struct book *failing, struct book *steady)
{
	const char *before = daemon_get(soak->daemon, "/metrics").body;

	*failing = (struct book){ account_in(before, "failing"), collector_takings(soak->failing) };
	*steady = (struct book){ account_in(before, "steady"), collector_takings(soak->steady) };

	const struct account after = account_in(daemon_get(soak->daemon, "/metrics").body, "steady");

	return !failing->account.backlog && !steady->account.backlog && !after.backlog &&
	       after.delivered == steady->account.delivered;
}

static int64_t total_of(struct account account)
{
	return account.delivered + account.rejected + account.lost;
}

/* A batch that arrives as the daemon is killed waits to be sent again, and may be counted as lost instead. */
static void balance_collector(const struct soak *soak, const char *name, const struct book *book)
{
	const struct account account = book->account;
	const struct takings takings = book->takings;
	const int64_t unsure = MIN(soak->kills * EXPORT_BATCH, account.lost + account.rejected);

	soak_say(soak, "exporter '%s': %jd delivered, %jd rejected, %jd lost; its collector has %jd", name,
		 account.delivered, account.rejected, account.lost, takings.records);
	cr_assert_eq(takings.malformed, 0);
	cr_assert(takings.records >= account.delivered && takings.records <= account.delivered + unsure,
		  "the collector of '%s' does not have what was delivered", name);
}

/* An event that the daemon was handling as it died is handled again, so each kill may add one record. */
static void assert_all_there(const struct soak *soak, const char *what, int64_t reported, int64_t found)
{
	soak_say(soak, "%s: %jd reported, %jd accounted for (each kill may repeat one)", what, reported,
		 found);
	cr_assert(found >= reported && found <= reported + soak->kills, "%s do not add up", what);
}

void books_balance(const struct soak *soak)
{
	const int64_t flood = balance_kernel(soak, "loud", soak->flooded);
	const int64_t refusals = balance_kernel(soak, "looping", soak->looped);
	struct book failing, steady;

	EVENTUALLY(read_books(soak, &failing, &steady), "the exporters do not come to rest");
	balance_collector(soak, "failing", &failing);
	balance_collector(soak, "steady", &steady);
	/* A torn record counts as lost, though its event is handled again. */
	cr_assert(!steady.account.rejected && steady.account.lost <= soak->torn,
		  "the exporter that never failed has lost records, and only %jd were torn", soak->torn);
	assert_all_there(soak, "the flood's alerts", flood,
			 total_of(failing.account) - total_of(steady.account));
	assert_all_there(soak, "the refusals in 'looping'", refusals, steady.takings.looped);
	soak_say(soak, "%jd sandboxes came and went, and %jd have an alert or a loss", soak->passers,
		 steady.takings.passers);
	cr_assert_eq(steady.takings.passers, soak->passers);
	cr_assert(flood < soak->flooded && failing.account.lost,
		  "the load never filled the ring and the spool");
}
