#!/usr/bin/env bash
# Each account's total.
# @pure
# @reads marts.charges
# @schema account VARCHAR, total_cents BIGINT NOT NULL
# @column account <- marts.charges.account
# @column total_cents <- marts.charges.cents
# @test unique account

echo account,total_cents
# An account's name may hold commas, so each line is split at its last.
tail -n +2 "$HEADWATER_INPUTS/marts.charges.csv" |
  awk -F, '{ cents = $NF; sub(/,[^,]*$/, ""); total[$0] += cents } END { for (a in total) printf "%s,%.0f\n", a, total[a] }'
