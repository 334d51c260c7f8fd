-- One row per order.
-- @materialize incremental
-- @test unique order_id
-- @test accepted_values status = placed,shipped,returned
-- @test relationships customer_id -> raw.customers.id
select *, total >= $large_order as is_large
from staging.orders
