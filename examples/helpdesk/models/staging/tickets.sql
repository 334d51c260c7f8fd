-- Each ticket, with its account.
-- @test unique id
select t.id, a.name as account, a.plan, t.subject, t.minutes
from raw.tickets t
join raw.accounts a on a.id = t.account_id
