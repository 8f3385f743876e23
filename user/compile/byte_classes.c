#include "compile/byte_classes.h"

/* Moves to `inside` the bytes of `block` that are in `set`, unless that is all or none. */
static bool split(struct byte_set *block, const struct byte_set *set, struct byte_set *inside)
{
	uint64_t some = 0;
	uint64_t others = 0;

	for (size_t i = 0; i < ARRAY_SIZE(set->words); i++) {
		some |= block->words[i] & set->words[i];
		others |= block->words[i] & ~set->words[i];
	}
	for (size_t i = 0; some && others && i < ARRAY_SIZE(set->words); i++) {
		inside->words[i] = block->words[i] & set->words[i];
		block->words[i] &= ~set->words[i];
	}
	return some && others;
}

/* Two bytes share a class when no set tells them apart. Gives a mapped byte of each class. */
static void find_classes(struct byte_classes *classes, const struct nfa *nfa, const struct byte_map *map,
			 uint8_t sample[static 256])
{
	struct byte_set blocks[256 + 1];
	uint8_t block_of[256] = { 0 };
	uint16_t names[256] = { 0 };
	size_t count = 1;

	memset(blocks, UINT8_MAX, sizeof(*blocks));
	VEC_EACH(set, &nfa->sets)
		for (size_t block = count; block-- > 0;)
			count += split(&blocks[block], set, &blocks[count]);
	for (size_t block = 0; block < count; block++)
		for (size_t i = 0; i < ARRAY_SIZE(blocks->words); i++)
			for (uint64_t left = blocks[block].words[i]; left; left &= left - 1)
				block_of[i * 64 + (size_t)__builtin_ctzll(left)] = (uint8_t)block;
	for (size_t byte = 0; byte < 256; byte++) {
		uint16_t *name = &names[block_of[map->to[byte]]];

		if (!*name) {
			sample[classes->count] = map->to[byte];
			*name = (uint16_t)++classes->count;
		}
		classes->of[byte] = (uint8_t)(*name - 1);
	}
}

static void add_member(struct class_set *set, uint8_t class)
{
	byte_set_add(&set->members, class);
	if (set->count < FEW_CLASSES)
		set->first[set->count] = class;
	set->count++;
}

struct byte_classes byte_classes_of(const struct nfa *nfa, const struct byte_map *map)
{
	struct byte_classes classes = { 0 };
	uint8_t sample[256] = { 0 };

	find_classes(&classes, nfa, map, sample);
	classes.sets = NEW_ARRAY(nfa->arena, struct class_set, nfa->sets.count);
	for (size_t class = 0; class < classes.count; class ++) {
		const size_t word = sample[class] / 64;
		const uint64_t bit = UINT64_C(1) << sample[class] % 64;

		for (size_t i = 0, count = nfa->sets.count; i < count; i++)
			if (nfa->sets.items[i].words[word] & bit)
				add_member(&classes.sets[i], (uint8_t)class);
	}
	return classes;
}
