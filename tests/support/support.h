/*
 * All that a kernel test needs. There are no fixtures: each test is a process of its own, and whatever these
 * functions hand out is released when it ends. They fail the test instead of returning errors.
 *
 *	const char *decoy = write_file("decoy", "secret\n");
 *	struct child *cat = PICKET_RUN(.rules = deny_open_rule("Decoy", decoy), .argv = ARGS("cat", decoy));
 *
 *	assert_lacks(cat->out, "secret");
 *	cr_assert_str_eq(alert_field(only_alert(cat), "fd.name"), decoy);
 */
#pragma once

#include "support/alerts.h"
#include "support/child.h"
#include "support/lane.h"
#include "support/listener.h"
#include "support/picket.h"
#include "support/scratch.h"

#include <criterion/criterion.h>
