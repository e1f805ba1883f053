// SPDX-License-Identifier: MIT
/* A net's life, and its parameters. */
#include <fnmatch.h>
#include <stdio.h>

#include <triga/device.h>

#include "net.h"

int net_check(const struct triga_net *net)
{
	if (!net)
		return triga_fail(-EINVAL, "the net is NULL");
	return net->was_trainable ? 0 : triga_graph_status(net->graph);
}

int net_create(uint64_t seed, const char *name, struct triga_net **created)
{
	struct triga_net *net = calloc(1, sizeof(*net));
	int err;

	*created = NULL;
	if (!net)
		return fail_no_memory();
	net->seed = seed;
	net->name = strdup(name);
	err = net->name ? marks_register() ?: triga_graph_create(&net->graph) : fail_no_memory();
	if (err) {
		triga_net_destroy(net);
		return err;
	}
	*created = net;
	return 0;
}

int triga_net_create(const struct triga_net_options *given, struct triga_net **net)
{
	struct triga_net_options options;
	int err = triga_options_read(&options, sizeof(options), given, "net options");

	*net = NULL;
	if (!err && (options.output || options.classes))
		err = triga_fail(-EINVAL, "net options: output and classes are for an import");
	if (!err)
		err = net_create(options.seed, "net", net);
	if (*net)
		triga_graph_set_layout((*net)->graph, TRIGA_NHWC);
	return err;
}

void triga_net_destroy(struct triga_net *net)
{
	if (!net)
		return;
	net->is_destroyed = true;
	if (net->trainers)
		return;
	for (size_t i = 0; i < net->parameter_count; i++) {
		free(net->parameters[i].name);
		free(net->parameters[i].data);
	}
	free(net->parameters);
	free(net->name);
	triga_graph_destroy(net->graph);
	free(net);
}

void net_release(struct triga_net *net)
{
	net->trainers--;
	if (net->is_destroyed)
		triga_net_destroy(net);
}

struct triga_graph *triga_net_graph(struct triga_net *net)
{
	return net->graph;
}

int triga_net_set_loss(struct triga_net *net, const struct triga_value *loss)
{
	int err = net_check(net) ?: triga_graph_status(net->graph);

	if (err)
		return err;
	if (triga_value_type(loss) != TRIGA_FLOAT32 ||
	    triga_graph_value(net->graph, triga_value_index(loss)) != loss)
		return triga_fail(-EINVAL, "the loss is no float32 value of this net");
	net->loss = loss;
	net->changes++;
	return 0;
}

static struct parameter *find(const struct triga_net *net, const char *layer, const char *suffix)
{
	size_t length = strlen(layer);

	for (size_t i = 0; i < net->parameter_count; i++) {
		const char *name = net->parameters[i].name;

		if (!strncmp(name, layer, length) && !strcmp(name + length, suffix))
			return &net->parameters[i];
	}
	return NULL;
}

static int check_addition(struct triga_net *net, const char *layer, const char *suffix,
			  const struct triga_shape *shape)
{
	if (!layer || !layer[0])
		return triga_graph_fail(net->graph, -EINVAL, "a parameter needs a name");
	if (net->trainers)
		return triga_graph_fail(net->graph, -EBUSY,
					"\"%s%s\" cannot be added while the net has a trainer",
					layer, suffix);
	if (net->parameter_count == TRIGA_MAX_PARAMETERS)
		return triga_graph_fail(net->graph, -E2BIG, "a net has at most %d parameters",
					TRIGA_MAX_PARAMETERS);
	if (find(net, layer, suffix))
		return triga_graph_fail(net->graph, -EEXIST, "two parameters are called \"%s%s\"",
					layer, suffix);
	if (!shape || shape->rank > TRIGA_MAX_RANK || triga_shape_elements(shape) < 1)
		return triga_graph_fail(net->graph, -EINVAL,
					"\"%s%s\" needs a known shape that is not empty", layer,
					suffix);
	return triga_graph_status(net->graph);
}

struct parameter *net_add(struct triga_net *net, const char *layer, const char *suffix,
			  const struct triga_shape *shape)
{
	struct parameter parameter = { NULL }, *all;
	void *data = NULL;

	if (check_addition(net, layer, suffix, shape))
		return NULL;
	parameter.value = triga_graph_add_input(net->graph, NULL, TRIGA_FLOAT32, shape);
	if (!parameter.value)
		return NULL;
	parameter.count = elements_of(parameter.value);
	all = reallocarray(net->parameters, net->parameter_count + 1, sizeof(*all));
	net->parameters = all ?: net->parameters;
	if (!all || posix_memalign(&data, TRIGA_ALIGNMENT, parameter.count * sizeof(float)) ||
	    asprintf(&parameter.name, "%s%s", layer, suffix) < 0) {
		free(data);
		triga_graph_fail(net->graph, -ENOMEM, "out of memory");
		return NULL;
	}
	parameter.data = memset(data, 0, parameter.count * sizeof(float));
	all[net->parameter_count] = parameter;
	return &all[net->parameter_count++];
}

char *net_free_name(struct triga_net *net, const char *layer, const char *suffix)
{
	size_t length = strlen(layer);
	unsigned long long last = 1;
	char *name, *end;

	for (size_t i = 0; i < net->parameter_count; i++) {
		const char *taken = net->parameters[i].name;
		unsigned long long number;

		if (strncmp(taken, layer, length) != 0 || taken[length] != '#')
			continue;
		number = strtoull(taken + length + 1, &end, 10);
		if (number > last && !strcmp(end, suffix))
			last = number;
	}
	if (!find(net, layer, suffix))
		name = strdup(layer);
	else if (asprintf(&name, "%s#%llu", layer, last + 1) < 0)
		name = NULL;
	if (!name)
		triga_graph_fail(net->graph, -ENOMEM, "out of memory");
	return name;
}

static int compare_places(const void *value, const void *parameter)
{
	size_t wanted = triga_value_index(value);
	size_t found = triga_value_index(((const struct parameter *)parameter)->value);

	return (wanted > found) - (wanted < found);
}

struct parameter *net_parameter_of(const struct triga_net *net, const struct triga_value *value)
{
	if (!value || !net->parameter_count)
		return NULL;
	return bsearch(value, net->parameters, net->parameter_count, sizeof(*net->parameters),
		       compare_places);
}

void net_add_batch_norm_inputs(struct triga_net *net, const char *layer, int64_t channels,
			       const struct triga_value *inputs[BATCH_NORM_INPUTS])
{
	static const char *const suffixes[] = { NULL, ".weight", ".bias", ".mean", ".variance" };

	for (int i = BATCH_NORM_SCALE; i < BATCH_NORM_INPUTS; i++) {
		struct parameter *parameter =
			net_add(net, layer, suffixes[i], TRIGA_SHAPE(channels));

		inputs[i] = parameter ? parameter->value : NULL;
		if (!parameter)
			continue;
		parameter->is_statistic = i >= BATCH_NORM_MEAN;
		for (size_t channel = 0; channel < parameter->count; channel++)
			parameter->data[channel] =
				(float)(i == BATCH_NORM_SCALE || i == BATCH_NORM_VARIANCE);
	}
}

size_t triga_net_parameter_count(const struct triga_net *net)
{
	return net ? net->parameter_count : 0;
}

int triga_net_parameter(const struct triga_net *net, size_t index, struct triga_parameter *theirs)
{
	struct triga_parameter ours = { sizeof(ours) };
	const struct parameter *parameter;

	if (index >= triga_net_parameter_count(net))
		return triga_fail(-ENOENT, "there is no parameter %zu", index);
	parameter = &net->parameters[index];
	ours.name = parameter->name;
	ours.data = parameter->data;
	ours.value = parameter->value;
	ours.is_statistic = parameter->is_statistic;
	ours.is_frozen = parameter->is_frozen;
	ours.shape = *triga_value_shape(parameter->value);
	return triga_options_write(theirs, &ours, sizeof(ours), "the parameter");
}

int triga_net_find(const struct triga_net *net, const char *name)
{
	const struct parameter *parameter = net && name ? find(net, name, "") : NULL;

	if (!parameter)
		return triga_fail(-ENOENT, "no parameter is called \"%s\"", name ?: "");
	return (int)(parameter - net->parameters);
}

int triga_net_write(struct triga_net *net, const char *name, const float *data, size_t bytes)
{
	int index = triga_net_find(net, name);
	struct parameter *parameter;

	if (index < 0)
		return index;
	parameter = &net->parameters[index];
	if (!data || bytes != parameter->count * sizeof(float))
		return triga_fail(-EINVAL, "parameter \"%s\" has %zu bytes, not %zu", name,
				  parameter->count * sizeof(float), data ? bytes : 0);
	memmove(parameter->data, data, bytes);
	net->changes += parameter->is_frozen;
	return 0;
}

int triga_net_freeze(struct triga_net *net, const char *pattern, bool frozen)
{
	int count = 0;

	for (size_t i = 0; pattern && i < triga_net_parameter_count(net); i++) {
		struct parameter *parameter = &net->parameters[i];

		/* A name is its own pattern, even if it has brackets. */
		if (fnmatch(pattern, parameter->name, 0) && strcmp(pattern, parameter->name) != 0)
			continue;
		net->changes += parameter->is_frozen != frozen;
		parameter->is_frozen = frozen;
		count++;
	}
	return count ?: triga_fail(-ENOENT, "no parameter matches \"%s\"", pattern ?: "");
}
