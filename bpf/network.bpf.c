/* The programs that hold a profile's network and watch DNS answers. They judge alike on every backend. */
#include "bpf/net_calls.h"
#include "bpf/net_filter.h"

char licence[] SEC("license") = "Dual MIT/GPL";
