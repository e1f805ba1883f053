/* SPDX-License-Identifier: MIT */
#ifndef SELFTESTS_OPEN_FILES_H
#define SELFTESTS_OPEN_FILES_H

/* Without Mesa's shader cache, which a thread of Mesa's writes at any time. */
int count_open_files(void);

#endif
