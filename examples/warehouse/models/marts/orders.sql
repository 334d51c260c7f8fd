-- Each order, with its customer's region at the time it was loaded.
-- @materialize append cursor=order_id
-- @test unique order_id
-- @sink lakehouse orders mode=append partition_by=region
select orders.id as order_id, orders.customer_id, customers.region, orders.ordered_on, orders.amount
from raw.orders
left join raw.customers on customers.id = orders.customer_id
