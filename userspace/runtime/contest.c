// SPDX-License-Identifier: MIT
/*
 * The device that should be fastest by itself holds the title. The other devices, and then the
 * ways to mix them, challenge it if their forecasts give them a chance. Each trial corrects the
 * models from which the next challenger is planned. At most two plans exist at a time.
 */
#include <math.h>
#include <stdio.h>
#include <string.h>

#include "runtime/contest.h"
#include "runtime/draft.h"
#include "runtime/trial.h"

/* A mix must take less than this share of the best single device's time. */
#define MARGIN 0.95
/* How far wrong the forecast for a device may be, before any trial. */
#define DOUBT 4
/* A mix is planned again with its own measurements, if they are so far off the forecast's. */
#define SKEW 1.06
#define MOST_ATTEMPTS 3
/* A relay's cuts lie whole ops apart, so it takes more tries, which stop when one comes again. */
#define MOST_RELAY_ATTEMPTS 5
/* How much slower than the holder an even split may seem, if one of two twins was disturbed. */
#define TWIN_DOUBT 1.5

struct entrant {
	struct strategy strategy;
	struct forecast forecast;
	struct trial trial; /* its score is the forecast's until it is timed */
	bool timed;
};

struct contest {
	struct workspace *workspace;
	const struct subgraph *stage;
	struct device_model models[MAX_MIXED];
	bool with_trials;
	int64_t budget_ns;
	bool sound;
	struct entrant holder;
	struct entrant deputy; /* the best single device that has lost, without its plan */
	struct text results;
};

static const char *name_of(const struct contest *contest, const struct entrant *entrant)
{
	static const char *const names[METHODS] = {
		[METHOD_BRANCHES] = "branches at once",
		[METHOD_SPLIT] = "split ops",
		[METHOD_RELAY] = "a relay of frames",
	};
	const struct candidates *candidates = &contest->workspace->candidates;
	const struct strategy *strategy = &entrant->strategy;

	if (names[strategy->method])
		return names[strategy->method];
	for (size_t place = 0; place < candidates->count; place++) {
		if (entrant->forecast.busy[place] > 0)
			return candidates->devices[strategy_device_at(strategy, place)].name;
	}
	return candidates->devices[strategy_device_at(strategy, 0)].name;
}

static void note_result(struct contest *contest, const struct entrant *entrant)
{
	text_add(&contest->results, ", ", "%s %.3g ms%s", name_of(contest, entrant),
		 1e3 * entrant->trial.score, entrant->timed ? "" : " (predicted)");
}

static int enter(const struct contest *contest, enum method method, uint32_t first,
		 struct entrant *entrant)
{
	bool throughput = contest->workspace->wishes.goal == TRIGA_GOAL_THROUGHPUT;
	int err;

	memset(entrant, 0, sizeof(*entrant));
	entrant->strategy.method = method;
	entrant->strategy.first = first;
	memcpy(entrant->strategy.models, contest->models, sizeof(contest->models));
	err = draft_forecast(contest->workspace, contest->stage, &entrant->strategy,
			     &entrant->forecast);
	entrant->trial.score = throughput ? entrant->forecast.period : entrant->forecast.seconds;
	if (err != -EOPNOTSUPP)
		return err;
	/* Under strict, one way may need a primitive that no listed device takes. */
	entrant->trial.score = INFINITY;
	return 0;
}

static int build(const struct contest *contest, struct entrant *entrant)
{
	if (!entrant->trial.plan)
		entrant->trial.error = plan_create(contest->workspace, contest->stage,
						   &entrant->strategy, &entrant->trial.plan);
	return entrant->trial.error;
}

/* Returns by what factor the devices' errors differ. */
static double learn(struct contest *contest, struct entrant *entrant, bool corrects_models)
{
	double least = INFINITY, most = 0;

	entrant->timed = true;
	for (size_t i = 0; i < contest->workspace->candidates.count; i++) {
		size_t device = strategy_device_at(&entrant->strategy, i);
		double factor;

		if (entrant->forecast.busy[i] <= 0 || entrant->trial.busy[i] <= 0)
			continue;
		factor = entrant->trial.busy[i] / entrant->forecast.busy[i];
		entrant->strategy.corrections[device] = factor;
		/* A few stray nodes say little of a device. */
		if (!corrects_models || (entrant->strategy.method == METHOD_ORDER && i))
			continue;
		contest->models[device].scale = entrant->strategy.models[device].scale * factor;
		least = fmin(least, factor);
		most = fmax(most, factor);
	}
	return most / least;
}

/* A plan that fails on zeros, or on a faulty device, loses; the others may still serve. */
static int forfeit(struct contest *contest, struct entrant *entrant, int err)
{
	if (err == -ENOMEM || err == -ECANCELED || err == -ESTALE)
		return err;
	triga_log(TRIGA_LOG_WARNING, "%s: the trial of %s failed: %s",
		  contest->workspace->owner.name, name_of(contest, entrant), triga_error());
	text_add(&contest->results, ", ", "%s failed", name_of(contest, entrant));
	entrant->trial.error = err;
	entrant->trial.score = INFINITY;
	contest->sound = false;
	return 0;
}

/* @challenger may be NULL. */
static int time_entrants(struct contest *contest, struct entrant *challenger, double *skew)
{
	struct entrant *entrants[] = { &contest->holder, challenger };
	struct trial *trials[ARRAY_SIZE(entrants)];
	bool was_timed = contest->holder.timed;
	size_t count = 0;
	int err = 0;

	for (size_t i = 0; i < ARRAY_SIZE(entrants) && !err; i++) {
		if (!entrants[i] || entrants[i]->trial.error)
			continue;
		if (build(contest, entrants[i])) {
			err = forfeit(contest, entrants[i], entrants[i]->trial.error);
			continue;
		}
		trials[count++] = &entrants[i]->trial;
	}
	if (err || !count)
		return err;
	err = trials_run(trials, count, &contest->budget_ns);
	for (size_t i = 0; i < count && err; i++) {
		struct entrant *entrant = container_of(trials[i], struct entrant, trial);

		if (!entrant->trial.error)
			continue;
		err = forfeit(contest, entrant, err);
		return err ? err : time_entrants(contest, challenger, skew);
	}
	if (!err && !contest->holder.trial.error)
		learn(contest, &contest->holder, !was_timed);
	if (!err && challenger && !challenger->trial.error)
		*skew = learn(contest, challenger, true);
	return err;
}

static double score_to_beat(const struct contest *contest, const struct entrant *challenger)
{
	bool first_mix = contest->holder.strategy.method == METHOD_ORDER &&
			 challenger->strategy.method != METHOD_ORDER;

	return contest->holder.trial.score * (first_mix ? MARGIN : 1);
}

static bool can_time(const struct contest *contest)
{
	return contest->with_trials && (contest->budget_ns > 0 || contest->holder.trial.error);
}

/* @skew: as from learn(), or 0 if there was no trial. */
static int challenge(struct contest *contest, struct entrant *challenger, double doubt,
		     double *skew)
{
	struct entrant *loser = challenger;
	int err = 0;

	*skew = 0;
	if (can_time(contest) &&
	    challenger->trial.score < doubt * score_to_beat(contest, challenger))
		err = time_entrants(contest, challenger, skew);
	if (contest->holder.trial.error && isfinite(contest->deputy.trial.score)) {
		plan_destroy(contest->holder.trial.plan);
		contest->holder = contest->deputy;
		contest->deputy.trial.score = INFINITY;
	}
	if (!err && challenger->timed == contest->with_trials &&
	    challenger->trial.score < score_to_beat(contest, challenger))
		loser = &contest->holder;
	if (!loser->trial.error)
		note_result(contest, loser);
	plan_destroy(loser->trial.plan);
	loser->trial.plan = NULL;
	if (loser->strategy.method == METHOD_ORDER &&
	    loser->trial.score < contest->deputy.trial.score)
		contest->deputy = *loser;
	if (loser != challenger)
		contest->holder = *challenger;
	return err;
}

static int compare_devices(struct contest *contest)
{
	size_t listed = contest->workspace->candidates.listed;
	double scores[MAX_MIXED], skew;
	struct entrant entrant;
	int err = 0;

	for (uint32_t i = 0; i < listed; i++) {
		err = enter(contest, METHOD_ORDER, i, &entrant);
		if (err)
			return err;
		/* A device that takes no node has nothing to show. */
		scores[i] = entrant.forecast.busy[0] > 0 ? entrant.trial.score : INFINITY;
		if (!i || scores[i] < scores[contest->holder.strategy.first])
			contest->holder = entrant;
	}
	scores[contest->holder.strategy.first] = INFINITY;
	while (!err) {
		uint32_t next = 0;

		for (uint32_t i = 0; i < listed; i++)
			next = scores[i] < scores[next] ? i : next;
		if (isinf(scores[next]))
			break;
		scores[next] = INFINITY;
		err = enter(contest, METHOD_ORDER, next, &entrant) ?:
			      challenge(contest, &entrant, DOUBT, &skew);
	}
	return err;
}

/* Notes the cut of a relay by its leader's work, which no correction changes. False if not new. */
static bool note_cut(const struct entrant *relay, double *cuts, int count)
{
	cuts[count] = relay->forecast.busy[0] / relay->strategy.models[relay->strategy.first].scale;
	for (int i = 0; i < count; i++) {
		if (fabs(cuts[i] - cuts[count]) <= 1e-3 * cuts[i])
			return false;
	}
	return true;
}

static int try_mix(struct contest *contest, enum method method, uint32_t first)
{
	int attempts = method == METHOD_RELAY ? MOST_RELAY_ATTEMPTS : MOST_ATTEMPTS, err = 0;
	double skew = INFINITY, cuts[MOST_RELAY_ATTEMPTS];
	struct entrant entrant;

	for (int attempt = 0; !err && attempt < attempts && skew > SKEW; attempt++) {
		err = enter(contest, method, first, &entrant);
		if (err || !entrant.forecast.mixed ||
		    (method == METHOD_RELAY && !note_cut(&entrant, cuts, attempt)))
			break;
		err = challenge(contest, &entrant, 1, &skew);
	}
	return err;
}

static bool may_be_twins(const struct workspace *workspace)
{
	const struct device *first = workspace->backends[0].device;

	for (size_t i = 1; i < workspace->candidates.listed; i++) {
		const struct device *other = workspace->backends[i].device;

		if (other->info.kind != TRIGA_DEVICE_CPU || first->info.kind != TRIGA_DEVICE_CPU ||
		    other->info.units != first->info.units ||
		    strcmp(other->info.description, first->info.description) != 0)
			return false;
	}
	return true;
}

/* Noise makes equal cores seem unequal, and shares that follow it leave one of them waiting. */
static int try_even_split(struct contest *contest)
{
	struct device_model models[MAX_MIXED];
	struct entrant entrant;
	double skew;
	int err;

	if (contest->holder.strategy.method != METHOD_SPLIT || !can_time(contest) ||
	    !may_be_twins(contest->workspace))
		return 0;
	memcpy(models, contest->models, sizeof(models));
	for (size_t i = 1; i < contest->workspace->candidates.listed; i++)
		contest->models[i] = models[0];
	err = enter(contest, METHOD_SPLIT, 0, &entrant);
	if (!err && entrant.forecast.mixed)
		err = challenge(contest, &entrant, TWIN_DOUBT, &skew);
	memcpy(contest->models, models, sizeof(models));
	return err;
}

/*
 * A device may be quick at a net's end and slow at its start, so what is learnt with one leader
 * does not hold for the next.
 */
static int try_relays(struct contest *contest)
{
	struct device_model models[MAX_MIXED];
	int err = 0;

	memcpy(models, contest->models, sizeof(models));
	for (uint32_t leader = 0; leader < contest->workspace->candidates.listed && !err;
	     leader++) {
		memcpy(contest->models, models, sizeof(models));
		err = try_mix(contest, METHOD_RELAY, leader);
	}
	return err;
}

static int crown(struct contest *contest, struct plan **result)
{
	struct entrant *holder = &contest->holder;
	struct text *results = &contest->results;
	struct text losers = *results;
	struct plan *plan;

	/* If all have failed, the run is to tell why. */
	holder->trial.error = 0;
	if (build(contest, holder))
		return holder->trial.error;
	results->length = 0;
	note_result(contest, holder);
	if (losers.length)
		text_add(results, ", ", "against %s", losers.chars);
	plan = holder->trial.plan;
	*plan->strategy = holder->strategy;
	snprintf(plan->strategy->choice, sizeof(plan->strategy->choice), "%.*s",
		 (int)sizeof(plan->strategy->choice) - 1, results->chars);
	*result = plan;
	return 0;
}

int contest_hold(struct workspace *workspace, const struct subgraph *stage,
		 const struct device_model *models, int64_t budget_ns, bool *sound,
		 struct plan **result)
{
	struct contest contest = { workspace,
				   stage,
				   .with_trials = budget_ns > 0,
				   .budget_ns = budget_ns,
				   .sound = true,
				   .deputy.trial.score = INFINITY };
	int err;

	memcpy(contest.models, models, sizeof(contest.models));
	err = compare_devices(&contest);
	if (workspace->wishes.goal == TRIGA_GOAL_THROUGHPUT) {
		err = err ?: try_relays(&contest);
	} else {
		err = err ?: try_mix(&contest, METHOD_SPLIT, 0);
		err = err ?: try_even_split(&contest);
		err = err ?: try_mix(&contest, METHOD_BRANCHES, 0);
	}
	if (!err)
		err = crown(&contest, result);
	if (err)
		plan_destroy(contest.holder.trial.plan);
	workspace_release_scratch(workspace);
	*sound = contest.sound;
	return err;
}
