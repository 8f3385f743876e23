/* What tells one file from all others, whatever it is called. */
#pragma once

#include "bpf/port.h"

#include "bpf/eval_base.h"

INLINE struct file_key file_key_of(const struct inode *inode)
{
	return (struct file_key){
		.ino = BPF_CORE_READ(inode, i_ino),
		.device = BPF_CORE_READ(inode, i_sb, s_dev),
		.generation = BPF_CORE_READ(inode, i_generation),
	};
}
