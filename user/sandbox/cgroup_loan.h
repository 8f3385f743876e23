/*
 * Lends a v2 controller to the children of picket's own cgroup, and takes it back.
 *
 * Only the root may both hold processes and give controllers to its children. So the processes of a cgroup
 * that must give one wait in its child CGROUP_ANNEX, where every limit that they were under still applies.
 * What was switched on is marked in an extended attribute, so that the last run to end can switch it off.
 */
#pragma once

#include "sandbox/cgroup.h"
#include "sandbox/ledger.h"

/* Whether a loan would move a process that is not picket's, or change a cgroup above picket's own. */
bool cgroup_loan_touches_others(const struct cgroup *cgroup, const char *controller);
/* 0 or a negative errno: -EOPNOTSUPP if the tree lacks the controller. The ledger ends the loan. */
int cgroup_borrow(const struct cgroup *cgroup, const char *controller, const struct ledger *ledger);
/* From `parent` up, switches off what was lent and is no longer used, and puts the processes back. */
void cgroup_repay(const char *parent);
