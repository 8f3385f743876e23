/* FNV-1a. It is quick and never changes, but an adversary can make two texts agree. */
#pragma once

#include "base/str.h"

#include <stdint.h>

#define DIGEST_START UINT64_C(0xcbf29ce484222325)

/* Goes on from `digest`. */
static inline uint64_t digest_of(struct str bytes, uint64_t digest)
{
	for (size_t i = 0; i < bytes.len; i++)
		digest = (digest ^ (uint8_t)bytes.data[i]) * UINT64_C(0x100000001b3);
	return digest;
}
