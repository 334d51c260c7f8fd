// What each ticket costs.
// @pure
// @reads staging.triaged
// @schema account VARCHAR, cents BIGINT NOT NULL
// @column account <- staging.triaged.account
// @column cents <- staging.triaged.minutes, staging.triaged.plan, staging.triaged.is_urgent
// @test expression cents >= 0
import type { Inputs, Rows } from "headwater";
import { centsPerMinute } from "./_prices";

export default function* (inputs: Inputs<"marts.charges">): Rows<"marts.charges"> {
  for (const { account, plan, minutes, is_urgent } of inputs.rows("staging.triaged")) {
    yield { account, cents: BigInt(minutes ?? 0) * centsPerMinute(plan, is_urgent === true) };
  }
}
