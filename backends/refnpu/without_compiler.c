// SPDX-License-Identifier: MIT
/* In place of the folder "compiler" and the files with_*.c, for a plug-in that only loads. */
#include "driver.h"

void npu_add_compiler(struct triga_device_ops *ops)
{
}
