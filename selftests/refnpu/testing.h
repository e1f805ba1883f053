/* SPDX-License-Identifier: MIT */
#ifndef TRIGA_TEST_REFNPU_TESTING_H
#define TRIGA_TEST_REFNPU_TESTING_H

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#define COUNT(array) (sizeof(array) / sizeof(*(array)))

#endif
