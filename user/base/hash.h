/* A quick hash, a word at a time. Unlike a digest, it may change from one build to the next. */
#pragma once

#include "base/str.h"

#include <stdint.h>

#define HASH_FACTOR UINT64_C(0x9e3779b97f4a7c15)

static inline uint64_t hash_add(uint64_t hash, uint64_t word)
{
	hash = (hash ^ word) * HASH_FACTOR;
	return hash ^ hash >> 32;
}

static inline uint64_t hash_of(struct str bytes)
{
	uint64_t hash = bytes.len;
	uint64_t word = 0;

	if (bytes.len < sizeof(word)) {
		for (size_t at = 0; at < bytes.len; at++)
			word = word << 8 | (uint8_t)bytes.data[at];
		return hash_add(hash_add(hash, word), 0);
	}

	size_t at = 0;

	for (uint64_t four[4]; at + sizeof(four) < bytes.len; at += sizeof(four)) {
		memcpy(four, bytes.data + at, sizeof(four));
		for (size_t i = 0; i < 3; i++)
			hash = __builtin_rotateleft64((hash ^ four[i]) * HASH_FACTOR, 29);
		hash = hash_add(hash, four[3]);
	}
	for (; at < bytes.len - sizeof(word); at += sizeof(word)) {
		memcpy(&word, bytes.data + at, sizeof(word));
		hash = hash_add(hash, word);
	}
	memcpy(&word, bytes.data + bytes.len - sizeof(word), sizeof(word));
	return hash_add(hash_add(hash, word), 0);
}
