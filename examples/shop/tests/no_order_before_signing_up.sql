select o.order_id, o.ordered_at, c.signed_up
from marts.orders o
join raw.customers c on c.id = o.customer_id
where o.ordered_at < c.signed_up
