-- What each customer has spent, sent back to the CRM.
-- @test not_null customer_id
-- @sink crm public.customer_totals mode=merge key=customer_id
select customer_id, count(*) as orders, sum(amount) as spent
from marts.orders
group by customer_id
