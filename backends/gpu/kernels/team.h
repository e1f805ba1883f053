/* SPDX-License-Identifier: MIT */
/*
 * The threads of rows.cl that share a row. A team's lanes are neighbours where a row is dense;
 * where the rows are side by side, so are the teams, and the lanes are args.spacing apart.
 */
#define FOLDERS 16

INLINE float neutral(int how)
{
	return how == ROWS_MAX ? -INFINITY : to_float(how == ROWS_PRODUCT);
}

INLINE float fold(int how, float a, float b)
{
	return how == ROWS_SUM ? a + b : how == ROWS_PRODUCT ? a * b : larger(a, b);
}

FUNCTION(int, team_lane)
{
	if (TEAM == TEAM_LANES)
		return THREAD / args.spacing % args.lanes;
	if (TEAM == TEAM_GROUP)
		return THREAD;
	return 0;
}

FUNCTION(int, team_number)
{
	if (TEAM == TEAM_LANES)
		return ITEM / (args.spacing * args.lanes) * args.spacing + THREAD % args.spacing;
	if (TEAM == TEAM_GROUP)
		return GROUP;
	return ITEM;
}

#ifdef SUBGROUPS
float subgroup_fold(int how, float x)
{
	if (how != ROWS_MAX)
		return how == ROWS_SUM ? subgroupAdd(x) : subgroupMul(x);
	return larger(subgroupMax(x), as_float(subgroupOr(is_nan(x) ? as_uint(x) : 0xff800000u)));
}

float group_fold(int how, float x)
{
	x = subgroup_fold(how, x);
	if (subgroupElect())
		shared_tile[gl_SubgroupID] = x;
	group_barrier();
	x = shared_tile[0];
	for (uint i = 1u; i < gl_NumSubgroups; i++)
		x = fold(how, x, shared_tile[i]);
	group_barrier();
	return x;
}
#endif

/* Every thread of the group calls it, and gets its team's total. */
FUNCTION(float, team_fold, int how, float x)
{
	int lane = CALL(team_lane);
	int leader = THREAD - lane * args.spacing;

	if (TEAM == TEAM_ALONE)
		return x;
#ifdef SUBGROUPS
	if (TEAM == TEAM_GROUP)
		return group_fold(how, x);
#endif
	shared_tile[THREAD] = x;
	group_barrier();
	if (lane < FOLDERS) {
		for (int i = lane + FOLDERS; i < args.lanes; i += FOLDERS)
			x = fold(how, x, shared_tile[leader + i * args.spacing]);
		shared_tile[THREAD] = x;
	}
	group_barrier();
	x = shared_tile[leader];
	for (int i = 1; i < min(args.lanes, FOLDERS); i++)
		x = fold(how, x, shared_tile[leader + i * args.spacing]);
	group_barrier();
	return x;
}
