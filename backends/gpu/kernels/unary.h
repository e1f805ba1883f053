/* SPDX-License-Identifier: MIT */
float unary(int kind, float x, float alpha, float beta)
{
	if (kind == 1)
		return x < alpha ? alpha : x > beta ? beta : x;
	return x;
}
