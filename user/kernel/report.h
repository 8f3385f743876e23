/* Reads a record of the kernel's ring. */
#pragma once

#include "bpf/net_abi.h"
#include "event/event.h"

/* Fills what the kernel knows of the event. Its texts point into the record. -EBADMSG for a malformed one. */
int report_decode(struct str record, int64_t boot_time, struct report *report, struct event *event);
/* If so, the first match names the item, and there is no other. */
bool is_of_baseline(const struct report *report);
/* Likewise, an enum net_refusal. */
bool is_of_network(const struct report *report);
/* The outcome of one match. */
enum outcome fate_outcome(enum fate fate, enum outcome of_report);
