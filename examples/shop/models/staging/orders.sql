-- Orders, with amounts in whole currency units.
-- @doc total What the customer paid, with tax.
select
    id as order_id,
    customer_id,
    ordered_at,
    status,
    from_cents(amount_cents + tax_cents) as total
from raw.orders
