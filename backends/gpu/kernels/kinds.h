/* SPDX-License-Identifier: MIT */
/* The numbers of enum triga_unary and enum triga_binary. ops/chain.c checks them. */
#ifndef GPU_KERNELS_KINDS_H
#define GPU_KERNELS_KINDS_H

#define KIND_IDENTITY 0
#define KIND_CLIP 1
#define KIND_LEAKY_RELU 2
#define KIND_ELU 3
#define KIND_SIGMOID 4
#define KIND_HARD_SIGMOID 5
#define KIND_SILU 6
#define KIND_HARD_SWISH 7
#define KIND_GELU 8
#define KIND_GELU_TANH 9
#define KIND_SOFTPLUS 10
#define KIND_MISH 11
#define KIND_TANH 12
#define KIND_ERF 13
#define KIND_EXP 14
#define KIND_LOG 15
#define KIND_SQRT 16
#define KIND_RECIPROCAL 17
#define KIND_SQUARE 18
#define KIND_ABS 19
#define KIND_NEG 20
#define KIND_SIGN 21
#define KIND_FLOOR 22
#define KIND_CEIL 23
#define KIND_ROUND 24
#define KIND_SIN 25
#define KIND_COS 26
#define KIND_TAN 27
#define KIND_ATAN 28
#define KIND_NOT 29
#define KIND_IS_NAN 30

#define KIND_ADD 1
#define KIND_SUB 2
#define KIND_MUL 3
#define KIND_DIV 4
#define KIND_MIN 5
#define KIND_MAX 6
#define KIND_PRELU 7
#define KIND_POW 8
#define KIND_MOD 9
#define KIND_FMOD 10
#define KIND_EQUAL 11
#define KIND_LESS 12
#define KIND_LESS_EQUAL 13
#define KIND_AND 14
#define KIND_OR 15
#define KIND_XOR 16

#endif
