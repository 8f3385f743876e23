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
