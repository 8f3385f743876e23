/* Holds the daemon's memory, maps and descriptors to what they were early on. */
#include "kernel/holdings.h"
#include "lang/ruleset.h"
#include "soak/soak.h"

#include <bpf/bpf.h>
#include <glob.h>
#include <limits.h>

enum {
	HEAP_SLACK_KIB = 2048,
	RESIDENT_SLACK_KIB = 4096,
	MAPS_SLACK_KIB = 256,
	DESCRIPTOR_SLACK = 4,		    /* connections that are kept alive */
	SEGMENTS_MOST = 3 * PRIORITY_COUNT, /* for the spool's writer, and for each exporter */
};

static long map_bytes(uint32_t id)
{
	AUTO(close_fd) int fd = bpf_map_get_fd_by_id(id);

	cr_assert_geq(fd, 0, "cannot open the map %u", id);
	return figure_in(read_file(textf("/proc/self/fdinfo/%d", fd)), "memlock:");
}

/* Which are open depends on the priorities that have come since the last reload. */
static long open_segments(const struct test_daemon *daemon)
{
	AUTO(globfree) glob_t links = { 0 };
	long count = 0;

	cr_assert_eq(glob(textf("/proc/%d/fd/*", daemon->child->pid), 0, NULL, &links), 0);
	for (size_t i = 0; i < links.gl_pathc; i++) {
		char target[PATH_MAX] = "";

		count += readlink(links.gl_pathv[i], target, sizeof(target) - 1) > 0 &&
			 strstr(target, ".segment");
	}
	return count;
}

static struct weight weigh(const struct test_daemon *daemon)
{
	const struct footprint *pinned = footprint_of_pins(daemon->pins);
	struct weight weight = { .holdings = holdings(daemon),
				 .segments = open_segments(daemon),
				 .heap_kib = memory_kib(daemon, "RssAnon:"),
				 .resident_kib = memory_kib(daemon, "VmRSS:") };

	VEC_EACH(id, &pinned->ids[BPF_OBJECT_MAP])
		weight.maps_kib += map_bytes(*id) >> 10;
	for (size_t kind = 0; kind < BPF_OBJECT_KIND_COUNT; kind++)
		weight.pins += (long)pinned->ids[kind].count;
	return weight;
}

static const char *summary_of(const struct weight *weight)
{
	return textf("heap %ld KiB, resident %ld KiB, maps %ld KiB, policy memory %ld bytes, %ld pins, "
		     "%ld sandboxes, %ld descriptors (%ld of segments)",
		     weight->heap_kib, weight->resident_kib, weight->maps_kib,
		     figure_in(weight->holdings, "policy_memory "), weight->pins,
		     figure_in(weight->holdings, "sandboxes "), figure_in(weight->holdings, "descriptors "),
		     weight->segments);
}

/* The metrics list neither those that have ended, nor the entry for an overflow. */
static bool is_swept(const struct test_daemon *daemon)
{
	const size_t listed = count_in(daemon_get(daemon, "/metrics").body, "\npicket_sandbox_info{");

	return figure_in(holdings(daemon), "sandboxes ") <= (long)listed + 1;
}

struct weight weight_take(const struct soak *soak)
{
	EVENTUALLY(is_swept(soak->daemon), "sandboxes that have gone stay:%s", holdings(soak->daemon));

	const struct weight weight = weigh(soak->daemon);

	soak_say(soak, "at rest: %s", summary_of(&weight));
	return weight;
}

static bool is_within(const struct weight *now, const struct weight *first)
{
	for (const char *line = now->holdings + 1; *line; line = strchr(line, '\n') + 1) {
		const char *name = textf("%.*s ", (int)strcspn(line, " "), line);
		const long slack = strcmp(name, "descriptors ") == 0
					   ? DESCRIPTOR_SLACK + now->segments - first->segments
					   : 0;

		if (figure_in(now->holdings, name) > figure_in(first->holdings, name) + slack)
			return false;
	}
	return now->segments <= SEGMENTS_MOST && now->heap_kib <= first->heap_kib + HEAP_SLACK_KIB &&
	       now->resident_kib <= first->resident_kib + RESIDENT_SLACK_KIB &&
	       now->maps_kib <= first->maps_kib + MAPS_SLACK_KIB && now->pins <= first->pins;
}

void weight_assert_flat(const struct soak *soak, const struct weight *first)
{
	struct weight now;

	EVENTUALLY((now = weigh(soak->daemon), is_within(&now, first)), "it has grown from %s%s\nto %s%s",
		   summary_of(first), first->holdings, summary_of(&now), now.holdings);
	soak_say(soak, "at rest: %s", summary_of(&now));
}
