/* SPDX-License-Identifier: MIT */
/* Checking where a result is to go, before work that is long. */
#ifndef CLI_DESTINATION_H
#define CLI_DESTINATION_H

#include "args.h"

/* Whether @file, which @flag has named, can be made. */
int destination_check_place(const char *flag, const char *file);

/* The same for the model of -o, which may replace only a .triga file that is not MODEL. */
int destination_check(const struct args *args);

#endif
