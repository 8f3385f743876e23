/* Remembers what a pure function of a small number gave. Threads that race only store the same twice. */
#pragma once

#include <stdatomic.h>

#define MEMO(type)                 \
	struct {                   \
		atomic_bool known; \
		type value;        \
	}

/* Evaluates `work` unless the memo has its value. */
#define MEMO_GET(memo, work)                                                           \
	({                                                                             \
		__typeof__(memo) memo_ = (memo);                                       \
		if (!atomic_load_explicit(&memo_->known, memory_order_acquire)) {      \
			memo_->value = (work);                                         \
			atomic_store_explicit(&memo_->known, 1, memory_order_release); \
		}                                                                      \
		memo_->value;                                                          \
	})
