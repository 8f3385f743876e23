/* What the kernel has to know of each rule beside its condition. */
#pragma once

#include "compile/blob.h"
#include "compile/policy.h"

/* When it certainly matches, and is in force. */
enum verdict verdict_of_rule(const struct rule *rule);
/* The `source` of its NODE_MATCH. */
uint8_t verdict_in_node(const struct rule *rule);
/* Returns the offset of a struct rule_terms for each of the policy's plans. */
uint32_t rule_table_write(struct blob *blob, const struct policy *policy);
