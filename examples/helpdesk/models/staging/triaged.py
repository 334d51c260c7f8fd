# A ticket is urgent if its subject has one of the urgent words.
# @pure
# @reads staging.tickets
# @vars urgent_words
# @schema account VARCHAR, plan VARCHAR, minutes INTEGER, is_urgent BOOLEAN
# @column account <- staging.tickets.account
# @column plan <- staging.tickets.plan
# @column minutes <- staging.tickets.minutes
# @column is_urgent <- staging.tickets.subject

import pyarrow as pa
from headwater.model import Inputs


def model(inputs: Inputs) -> pa.Table:
    tickets = inputs["staging.tickets"]
    words = set(inputs.vars["urgent_words"])
    urgent = [bool(words & set((subject or "").lower().split())) for subject in tickets["subject"].to_pylist()]
    return tickets.select(["account", "plan", "minutes"]).append_column("is_urgent", pa.array(urgent, pa.bool_()))
