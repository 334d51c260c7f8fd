-- The relations that every lineage case reads. Each block is one model or macro file.

-- model raw.orders
select * from (values
  (1, 10, 25.0::double, 2.0::double, 'placed',   timestamp '2026-01-01 09:00', {'city': 'Oslo', 'zip': 150},  ['gift'],        '{"sku": "a"}'::json),
  (2, 10, 40.0,         3.5,         'shipped',  timestamp '2026-01-02 10:00', {'city': 'Lima', 'zip': 15001}, ['rush', 'gift'], '{"sku": "b"}'),
  (3, 11, 15.0,         1.0,         'returned', timestamp '2026-01-03 11:00', {'city': 'Pune', 'zip': 411},  [],              '{"sku": "c"}'),
  (4, 13, 99.0,         9.0,         'shipped',  timestamp '2026-01-04 12:00', {'city': 'Oslo', 'zip': 151},  ['bulk'],        '{"sku": "d"}')
) t(id, customer_id, amount, tax, status, ordered_at, ship, tags, payload)

-- model raw.customers
select * from (values
  (10, 'Alder', 'a@example.com', 'north', null::integer),
  (11, 'Birch', 'b@example.com', 'south', 10),
  (12, 'Cedar', 'c@example.com', 'north', 11)
) t(id, name, email, region, referrer_id)

-- model raw.payments
select * from (values
  (100, 1, 'card', 27.0::double), (101, 2, 'card', 20.0), (102, 2, 'cash', 23.5), (103, 9, 'cash', 5.0)
) t(id, order_id, method, amount)

-- model raw.rates
select * from (values
  (timestamp '2025-12-01', 1.10::double), (timestamp '2026-01-03', 1.25)
) t(valid_from, rate)

-- model archive.orders
select * from (values (90, 5.0::double, 'Q4'), (1, 7.0, 'Q3')) t(id, amount, "Fiscal Quarter")

-- macros
create macro net(gross, deduction) as gross - deduction;
create macro first_of(a, b) as a;
create macro large_orders(floor) as table select id, tax from raw.orders where amount > floor;
create macro last_order(customer) as (select max(ordered_at) from raw.orders where customer_id = customer);
create macro all_of(name) as table from query_table(name);
