#include "top/gauges.h"

#include "sandbox/limit_usage.h"

double row_gauge(const json_t *row, const char *group, const char *key)
{
	const json_t *number = json_object_get(json_object_get(row, group), key);

	return json_is_number(number) ? json_number_value(number) : -1;
}

json_int_t row_refusals(const json_t *row)
{
	const json_t *counts = json_object_get(row, "counts");

	return json_integer_value(json_object_get(counts, "denied")) +
	       json_integer_value(json_object_get(counts, "killed")) +
	       json_integer_value(json_object_get(counts, "would_deny"));
}

bool request_is_waiting(const json_t *request)
{
	return !json_integer_value(json_object_get(request, "granted_seconds"));
}

size_t row_waiting_requests(const json_t *row)
{
	const json_t *requests = json_object_get(row, "requests");
	size_t count = 0;

	for (size_t i = 0; i < json_array_size(requests); i++)
		count += request_is_waiting(json_array_get(requests, i));
	return count;
}

/* A total that has fallen was counted anew, and gives no rate. */
static void set_rate(json_t *rates, const char *key, double now, double before, double divisor)
{
	if (before >= 0 && now >= before && divisor > 0)
		json_object_set_new(rates, key, json_real((now - before) / divisor));
}

static json_t *usage_of(const char *cgroup, const json_t *before, double seconds)
{
	const uint64_t cpu = cgroup_count(cgroup, "cpu.stat", "usage_usec");
	const uint64_t memory = cgroup_count(cgroup, "memory.current", NULL) ?: usage_by_statm(cgroup);
	json_t *usage =
		json_pack("{sI sI}", "cpu_microseconds", (json_int_t)cpu, "memory_bytes", (json_int_t)memory);

	set_rate(usage, "cpu_percent", (double)cpu, row_gauge(before, "usage", "cpu_microseconds"),
		 seconds * 1e4);
	return usage;
}

void gauges_read(json_t *row, const json_t *before, int64_t elapsed_ms, const char *cgroup_top)
{
	AUTO(arena_free) struct arena arena = { 0 };
	const double seconds = (double)elapsed_ms / 1000;
	const char *cgroup = cgroup_top && *json_text_at(row, "cgroup")
				     ? arena_printf(&arena, "%s%s", cgroup_top, json_text_at(row, "cgroup"))
				     : NULL;
	json_t *rates = json_object();
	const json_t *total;
	const char *key;

	json_object_foreach(json_object_get(row, "activity"), key, total)
		set_rate(rates, key, json_number_value(total), row_gauge(before, "activity", key), seconds);
	json_object_set_new(row, "rates", rates);
	json_object_set_new(row, "usage",
			    cgroup && access(cgroup, F_OK) == 0 ? usage_of(cgroup, before, seconds)
								: json_object());
}
