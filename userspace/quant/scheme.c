// SPDX-License-Identifier: MIT
#include "scheme.h"

#define KNOWN_FLAGS ((TRIGA_SCHEME_BYTE_RESULTS << 1) - 1)

const struct triga_scheme scheme_default = {
	.size = sizeof(scheme_default),
	.activation_type = TRIGA_INT8,
	.weights_type = TRIGA_INT8,
	.flags = TRIGA_SCHEME_SYMMETRIC_WEIGHTS | TRIGA_SCHEME_NARROW_WEIGHTS,
};

static bool is_byte(enum triga_type type)
{
	return type == TRIGA_INT8 || type == TRIGA_UINT8;
}

static int read_scheme(struct triga_scheme *ours, const struct triga_scheme *theirs)
{
	int err = triga_options_read(ours, sizeof(*ours), theirs, "its scheme");

	if (err)
		return err;
	if (!is_byte(ours->activation_type) || !is_byte(ours->weights_type))
		return triga_fail(-EOPNOTSUPP, "its scheme has a type that is not int8 or uint8");
	if (ours->flags & ~(uint64_t)KNOWN_FLAGS)
		return triga_fail(-E2BIG, "its scheme has a flag that Triga %s lacks",
				  triga_version());
	return 0;
}

/* Flags only restrict, so all of them together suit each device. @first has set the types. */
static int join(struct triga_scheme *scheme, const char *name, const char **first)
{
	const struct triga_scheme *declared;
	struct triga_scheme own;
	int err;

	if (!strcmp(name, "auto"))
		return triga_fail(-EINVAL, "name the devices to quantise for; \"auto\" is none");
	err = triga_device_scheme(name, &declared);
	if (err || !declared)
		return err;
	err = read_scheme(&own, declared);
	if (err)
		return triga_fail_in(err, "device %s", name);
	if (!*first) {
		*scheme = own;
		*first = name;
	}
	if (own.activation_type != scheme->activation_type ||
	    own.weights_type != scheme->weights_type)
		return triga_fail(-EINVAL, "devices %s and %s want different types", *first, name);
	scheme->flags |= own.flags;
	return 0;
}

int scheme_find(const char *devices, struct triga_scheme *scheme)
{
	const char *first = NULL;
	char *list, *rest;
	int err = 0;

	*scheme = scheme_default;
	if (!devices)
		return 0;
	list = strdup(devices);
	if (!list)
		return fail_no_memory();
	for (rest = list; rest && !err;)
		err = join(scheme, strsep(&rest, ","), &first);
	free(list);
	return err;
}

float scheme_round_scale(const struct triga_scheme *scheme, float scale)
{
	int exponent;

	scale = fmaxf(scale, LEAST_SCALE);
	if (!(scheme->flags & TRIGA_SCHEME_POWER_OF_TWO) || frexpf(scale, &exponent) == 0.5f)
		return scale;
	return ldexpf(1, exponent);
}
