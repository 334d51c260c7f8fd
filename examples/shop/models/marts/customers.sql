-- One row per customer, with what they have bought and kept.
-- @materialize incremental
-- @test unique customer_id
-- @test not_null company
select
    c.id as customer_id,
    c.company,
    c.zip,
    count(o.order_id) as orders,
    coalesce(sum(o.total), 0) as lifetime_value
from raw.customers c
left join marts.orders o on o.customer_id = c.id and o.status <> 'returned'
group by all
