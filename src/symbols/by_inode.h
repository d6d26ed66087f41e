/* SPDX-License-Identifier: MIT */
/* Opens a file whose path is not known, such as one in the image of a container that has gone. */
#pragma once

#include <perfpin/abi.h>

/*
 * Returns an O_PATH descriptor of the inode, if its file system is ext4 or XFS and is mounted
 * here. It takes CAP_DAC_READ_SEARCH. The caller must still check that the file is unchanged.
 */
int open_by_inode(const struct perfpin_file_id *id);
