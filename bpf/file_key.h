/* What tells one file from all others, whatever it is called. */
#pragma once

#include "bpf/port.h"

#include "bpf/direct.h"
#include "bpf/eval_base.h"

INLINE struct file_key file_key_of(const struct inode *inode)
{
	const struct super_block *system = LOAD(inode, i_sb);

	return (struct file_key){
		.ino = LOAD(inode, i_ino),
		.device = LOAD(system, s_dev),
		.generation = LOAD(inode, i_generation),
	};
}

INLINE bool has_home_bit(__u64 bit)
{
	return guard_state.home_bits[masked(bit / 64, HOME_BITS / 64 - 1)] >> bit % 64 & 1;
}

/* False for most files that neither have a home nor are picket's own, which spares them a lookup. */
INLINE bool may_be_noted(const struct inode *inode)
{
	return has_home_bit(home_bit(LOAD(inode, i_ino)));
}
