// SPDX-License-Identifier: MIT
/* By which strategy a stage is planned: the one that was asked for, one on record, or a new one. */
#include "ir/fingerprint.h"
#include "runtime/calibrate.h"
#include "runtime/contest.h"
#include "runtime/draft.h"
#include "runtime/loops.h"
#include "runtime/notes.h"

_Static_assert(sizeof(struct strategy) <= NOTE_BYTES, "a strategy fits a note");

struct survey {
	struct digest key; /* of all that decides the choice */
	bool needs_fallback;
};

/* Weights do not change the time, so their content stays out of the key. */
static void digest_node(struct digester *digester, const struct triga_node *node)
{
	if (node->op != TRIGA_OP_HOST)
		fingerprint_op(digester, node);
	for (size_t i = 0; i < node->input_count; i++) {
		const struct triga_value *value = node->inputs[i];

		digest_number(digester, triga_value_type(value));
		digest_number(digester, value ? value->index : 0);
		for (int axis = 0; value && axis < value->shape.rank; axis++)
			digest_number(digester, value->shape.dims[axis]);
	}
}

static int survey_graph(const struct workspace *workspace, const struct triga_graph *graph,
			struct survey *survey)
{
	const struct candidates *candidates = &workspace->candidates;
	struct digester digester = { 0 };
	const struct triga_node *node;

	digest_text(&digester, "strategy");
	digest_add(&digester, &workspace->wishes, sizeof(workspace->wishes));
	digest_number(&digester, candidates->strict);
	for (size_t i = 0; i < candidates->count; i++)
		notes_describe(&digester, candidates->devices[i].user);
	for (size_t i = 0; i < graph->output_count; i++)
		digest_number(&digester, graph->outputs[i]->index);
	for_each_node(node, graph) {
		uint32_t pin = pins_device(&workspace->pins, node);
		bool taken = false;

		digest_node(&digester, node);
		digest_number(&digester, pin);
		for (size_t i = 0; i < candidates->listed; i++) {
			const struct candidate *device = &candidates->devices[i];
			struct triga_cost cost = { sizeof(cost) };
			int err = device->supports(device->user, node, &cost);

			if (err && err != -EOPNOTSUPP)
				return triga_node_fail(node, err);
			digest_number(&digester, err);
			digest_add(&digester, &cost, sizeof(cost));
			taken |= !err;
		}
		survey->needs_fallback |= !taken || pin == candidates->listed;
	}
	survey->key = digest_finish(&digester);
	return 0;
}

/* A device that fails its calibration is taken to be too slow for all that others can do. */
static int make_models(struct workspace *workspace, const struct triga_graph *graph, size_t count,
		       struct device_model *models, bool *sound)
{
	for (size_t i = 0; i < count; i++) {
		const struct candidate *device = &workspace->candidates.devices[i];
		int err = calibrate(device->user, &workspace->saved, graph, &models[i]);

		if (err == -ENOMEM)
			return err;
		if (!err)
			continue;
		triga_log(TRIGA_LOG_WARNING, "%s: %s is used only where no other device can be: %s",
			  workspace->owner.name, device->name, triga_error());
		models[i] = (struct device_model){ { .job = 3600 }, 1 };
		*sound = false;
	}
	return 0;
}

static bool recall(struct workspace *workspace, struct digest key, struct strategy *strategy)
{
	if (!notes_get(workspace->backends, &workspace->saved, key, strategy, sizeof(*strategy)))
		return false;
	strategy->choice[sizeof(strategy->choice) - 1] = '\0';
	return strategy->method < METHOD_FORCED && strategy->first < workspace->candidates.listed;
}

/* Such a stage may have other shapes in each run, and is planned in the middle of it. */
static bool follows_computed_data(const struct workspace *workspace, const struct subgraph *stage)
{
	for (const struct subgraph *part = workspace->stages.parts; part <= stage; part++) {
		if (part < stage && workspace->junctions[part - workspace->stages.parts].node)
			return true;
		for (size_t i = 0; i < part->input_count; i++) {
			const struct port *port = &part->inputs[i];

			if (port_is_keyed(workspace, port) &&
			    workspace->stages.links[port->link].writer != NO_PART)
				return true;
		}
	}
	return false;
}

static int choose(struct workspace *workspace, const struct subgraph *stage,
		  const struct triga_graph *graph, struct plan **result)
{
	const struct candidates *candidates = &workspace->candidates;
	struct device_model models[MAX_MIXED] = { 0 };
	bool sound = true, all_ran = true;
	struct survey survey = { 0 };
	struct strategy strategy;
	int64_t budget_ns = 0;
	int err = survey_graph(workspace, graph, &survey);

	if (err)
		return err;
	if (workspace_holds_trials(workspace) && !follows_computed_data(workspace, stage))
		budget_ns = workspace->wishes.trial_ms * INT64_C(1000000);
	if (budget_ns && recall(workspace, survey.key, &strategy)) {
		err = plan_create(workspace, stage, &strategy, result);
	} else {
		err = make_models(workspace, graph,
				  survey.needs_fallback ? candidates->count : candidates->listed,
				  models, &sound) ?:
			      contest_hold(workspace, stage, models, budget_ns, &all_ran, result);
		if (!err && budget_ns && sound && all_ran)
			notes_put(workspace->backends, &workspace->saved, survey.key,
				  (*result)->strategy, sizeof(strategy));
	}
	if (err)
		return err;
	(*result)->has_verdict = budget_ns && sound && all_ran;
	(*result)->verdict_key = survey.key;
	triga_log(TRIGA_LOG_INFO, "%s: chose %s", workspace->owner.name,
		  (*result)->strategy->choice);
	return 0;
}

static int plan_as_asked(struct workspace *workspace, const struct subgraph *stage, bool forced,
			 struct plan **result)
{
	struct strategy strategy = { .choice = "the first listed device that takes each node" };

	if (forced)
		strategy = (struct strategy){ METHOD_FORCED, .seed = workspace->wishes.seed,
					      .choice = "a forced mix" };
	return plan_create(workspace, stage, &strategy, result);
}

int plan_choose(struct workspace *workspace, const struct subgraph *stage, struct plan **result)
{
	struct draft draft;
	int err;

	if (workspace->wishes.mix != TRIGA_MIX_AUTO)
		return plan_as_asked(workspace, stage, workspace->wishes.mix == TRIGA_MIX_FORCE,
				     result);
	err = draft_begin(&draft, workspace, stage);
	if (!err && draft.graph->node_count)
		err = choose(workspace, stage, draft.graph, result);
	else if (!err)
		err = plan_as_asked(workspace, stage, false, result);
	draft_end(&draft);
	return err;
}
