/* What listed names mean in a pod, whose search list completes the names of Services. */
#pragma once

#include "kernel/network_setting.h"
#include "lang/profile_entries.h"

/* The entries, and more for each that may name a Service. They borrow from both. */
net_entries network_with_services(const net_entries *listed, const struct network_setting *setting,
				  struct arena *arena);
