-- Column lineage cases over tables.sql. The answers are model-labelled.
-- test_lineage_cases.py runs them.
--
--   -- case NAME           starts a case; the query follows its answers
--   -- COLUMN <- A, B      the column's inputs, exactly; empty for a constant
--   -- rows <- A, B        the model's influences, exactly; not checked where absent
--
-- An input is schema.table.column, then .field for part of a struct, then [kind] where the kind is checked.

-- case passthrough_rename_and_computed
-- id <- raw.orders.id[identity]
-- buyer <- raw.orders.customer_id[identity]
-- total <- raw.orders.amount[transformation], raw.orders.tax[transformation]
-- rows <-
select id, customer_id as buyer, amount + tax as total from raw.orders

-- case constants_have_no_source
-- magic <-
-- loaded_at <-
-- n <-
-- id <- raw.payments.id[identity]
-- rows <-
with s as (select 42 as magic, current_timestamp as loaded_at, row_number() over () as n, id from raw.payments)
select * from s

-- case literal_beside_star
-- magic <-
-- bumped <- raw.rates.rate[transformation]
-- valid_from <- raw.rates.valid_from[identity]
-- rate <- raw.rates.rate[identity]
-- rows <-
select 42 as magic, r.rate + 1 as bumped, * from raw.rates r

-- case literal_named_like_a_real_column
-- amount <-
-- id <- raw.orders.id
select 0 as amount, id from raw.orders

-- case rename_in_the_reading_cte
-- qty <- raw.payments.amount[identity]
-- rows <-
with renamed as (select amount as qty from raw.payments) select qty from renamed

-- case chained_renames_through_stars
-- c <- raw.orders.tax[identity]
with one as (select tax as a from raw.orders), two as (select * from one),
     three as (select a as b from two), four as (select * from three)
select b as c from four

-- case swapped_names
-- amount <- raw.orders.tax[identity]
-- tax <- raw.orders.amount[identity]
with s as (select o.tax as amount, o.amount as tax from raw.orders o) select amount, tax from s

-- case narrowing_drops_columns
-- id <- raw.orders.id
-- rows <-
with everything as (select * from raw.orders) select id from everything

-- case unused_cte_contributes_nothing
-- id <- raw.orders.id
-- rows <-
with unused as (select name from raw.customers where region = 'north') select id from raw.orders

-- case cte_shadows_a_table_name
-- id <- raw.customers.id
-- amount <-
with orders as (select id, 1 as amount from raw.customers) select id, amount from orders

-- case same_table_name_in_two_schemas
-- live <- raw.orders.amount
-- archived <- archive.orders.amount
-- rows <- raw.orders.id[join], archive.orders.id[join]
select a.amount as live, b.amount as archived from raw.orders a join archive.orders b on a.id = b.id

-- case letter_case_and_quoted_names
-- OrderId <- archive.orders.id[identity]
-- Fiscal Quarter <- archive.orders.Fiscal Quarter[identity]
select ID as "OrderId", "fiscal quarter" from ARCHIVE.Orders

-- case unqualified_columns_across_a_join
-- label <- raw.customers.name, raw.orders.status
-- rows <- raw.orders.customer_id, raw.customers.id
select name || status as label from raw.orders o join raw.customers c on c.id = customer_id

-- case self_join
-- name <- raw.customers.name
-- referrer_email <- raw.customers.email
-- rows <- raw.customers.referrer_id, raw.customers.id
select c.name, r.email as referrer_email from raw.customers c left join raw.customers r on r.id = c.referrer_id

-- case left_join_using_reads_the_left_key
-- id <- raw.orders.id[identity]
-- rows <- raw.orders.id, archive.orders.id
select id from raw.orders left join archive.orders using (id)

-- case right_join_using_reads_the_right_key
-- id <- archive.orders.id[identity]
select id from raw.orders right join archive.orders using (id)

-- case full_join_using_reads_both_keys
-- id <- raw.orders.id, archive.orders.id
select id from raw.orders full join archive.orders using (id)

-- case asof_join
-- converted <- raw.orders.amount, raw.rates.rate
-- rows <- raw.orders.ordered_at, raw.rates.valid_from
select amount * rate as converted from raw.orders asof join raw.rates on ordered_at >= valid_from

-- case semi_join_adds_no_values
-- name <- raw.customers.name
-- rows <- raw.customers.id, raw.orders.customer_id
select name from raw.customers c semi join raw.orders o on o.customer_id = c.id

-- case filter_is_not_a_value_source
-- valid_from <- raw.rates.valid_from[identity]
-- rate <- raw.rates.rate[identity]
-- rows <- raw.rates.rate[filter]
select * from raw.rates where rate > 1.2

-- case not_in_subquery
-- id <- raw.orders.id
-- rows <- raw.orders.id, raw.payments.order_id, raw.payments.method
select id from raw.orders where id not in (select order_id from raw.payments where method = 'cash')

-- case exists_star_reads_no_columns
-- name <- raw.customers.name
-- rows <- raw.customers.id, raw.orders.customer_id
select name from raw.customers c where exists (select * from raw.orders o where o.customer_id = c.id)

-- case correlated_scalar_subquery
-- id <- raw.orders.id
-- paid <- raw.payments.amount[aggregation]
-- rows <- raw.payments.order_id, raw.orders.id
select id, (select sum(p.amount) from raw.payments p where p.order_id = o.id) as paid from raw.orders o

-- case scalar_subquery_inside_an_aggregate
-- scaled <- raw.orders.amount, raw.rates.rate
select sum(amount * (select max(r.rate) from raw.rates r)) as scaled from raw.orders

-- case lateral_subquery
-- doubled <- raw.orders.tax
select l.doubled from raw.orders o, lateral (select o.tax * 2 as doubled) l

-- case alias_reused_in_the_select_list
-- gross <- raw.orders.amount, raw.orders.tax
-- gross_cents <- raw.orders.amount, raw.orders.tax
select amount + tax as gross, gross * 100 as gross_cents from raw.orders

-- case real_column_beats_an_earlier_alias
-- name <- raw.customers.region
-- shout <- raw.customers.name
select region as name, upper(name) as shout from raw.customers

-- case aggregates_and_having
-- customer_id <- raw.orders.customer_id[identity]
-- spent <- raw.orders.amount[aggregation]
-- n <-
-- rows <- raw.orders.customer_id[group_by], raw.orders.tax[filter]
select customer_id, sum(amount) as spent, count(*) as n from raw.orders group by all having max(tax) > 1

-- case aggregate_filter_clause
-- cash <- raw.payments.amount[aggregation], raw.payments.method[conditional]
-- rows <-
select sum(amount) filter (where method = 'cash') as cash from raw.payments

-- case rollup_and_grouping
-- status <- raw.orders.status
-- level <- raw.orders.status
-- spent <- raw.orders.amount
-- rows <- raw.orders.status
select status, grouping(status) as level, sum(amount) as spent from raw.orders group by rollup (status)

-- case case_expression
-- due <- raw.orders.status[conditional], raw.orders.amount[transformation]
-- is_shipped <- raw.orders.status[conditional]
select case when status = 'returned' then 0 else amount end as due,
       case when status = 'shipped' then 1 else 0 end as is_shipped
from raw.orders

-- case cast_is_a_transformation
-- id <- raw.orders.id[transformation]
select id::varchar as id from raw.orders

-- case window_function
-- running <- raw.orders.amount, raw.orders.customer_id[window], raw.orders.ordered_at[window]
-- rows <-
select sum(amount) over w as running from raw.orders window w as (partition by customer_id order by ordered_at)

-- case lag_with_a_default
-- previous <- raw.orders.amount, raw.orders.tax, raw.orders.id
select lag(amount, 1, tax) over (order by id) as previous from raw.orders

-- case qualify_keeps_the_latest_row
-- amount <- raw.orders.amount[identity]
-- rows <- raw.orders.customer_id, raw.orders.ordered_at
select amount from raw.orders qualify row_number() over (partition by customer_id order by ordered_at desc) = 1

-- case distinct_on
-- amount <- raw.orders.amount
-- rows <- raw.orders.customer_id, raw.orders.ordered_at
select distinct on (customer_id) amount from raw.orders order by customer_id, ordered_at desc

-- case order_by_and_limit
-- id <- raw.orders.id
-- rows <- raw.orders.amount[sort]
select id from raw.orders order by amount desc limit 2

-- case union_goes_by_position
-- a <- raw.orders.amount, raw.rates.rate
-- b <- raw.orders.tax
-- rows <-
select amount as a, tax as b from raw.orders union all select rate as b, 0 as a from raw.rates

-- case union_by_name_with_unequal_columns
-- id <- raw.orders.id, raw.payments.order_id
-- status <- raw.orders.status
-- method <- raw.payments.method
select id, status from raw.orders union all by name select method, order_id as id from raw.payments

-- case except_takes_no_values_from_the_right
-- id <- raw.orders.id
-- rows <- raw.orders.id, raw.payments.order_id
select id from raw.orders except select order_id from raw.payments

-- case recursive_cte_reaches_a_fixed_point
-- a <- raw.orders.id, raw.orders.customer_id
-- b <- raw.orders.id, raw.orders.customer_id
-- rows <-
with recursive r(a, b, step) as (
  select id, customer_id, 0 from raw.orders union all select b, a, step + 1 from r where step < 2
) select a, b from r

-- case star_exclude_replace_rename
-- id <- raw.payments.id[identity]
-- how <- raw.payments.method[identity]
-- amount <- raw.payments.amount[transformation], raw.payments.order_id[transformation]
select * exclude (order_id) replace (amount + order_id as amount) rename (method as how) from raw.payments

-- case columns_expression
-- max_amount <- raw.orders.amount
-- max_tax <- raw.orders.tax
select max(columns('^(amount|tax)$')) as "max_\1" from raw.orders

-- case table_alias_renames_columns
-- since <- raw.rates.valid_from[identity]
-- factor <- raw.rates.rate[identity]
from raw.rates r(since, factor)

-- case pivot_with_listed_values
-- order_id <- raw.payments.order_id
-- card <- raw.payments.amount, raw.payments.method
-- cash <- raw.payments.amount, raw.payments.method
-- rows <- raw.payments.order_id
pivot raw.payments on method in ('card', 'cash') using sum(amount) group by order_id

-- case unpivot_over_a_cte
-- id <- raw.orders.id
-- part <-
-- money <- raw.orders.amount, raw.orders.tax
with s as (select id, amount, tax from raw.orders)
select * from (unpivot s on columns(* exclude (id)) into name part value money)

-- case unnest_a_list
-- id <- raw.orders.id
-- tag <- raw.orders.tags
-- rows <- raw.orders.tags
select id, t.tag from raw.orders, unnest(tags) t(tag)

-- case lambda_parameter_is_not_a_column
-- marked <- raw.orders.tags, raw.orders.status
select list_transform(tags, lambda x: x || status) as marked from raw.orders

-- case json_extraction
-- sku <- raw.orders.payload
select payload ->> 'sku' as sku from raw.orders

-- case struct_field_through_a_cte_and_a_join
-- city <- raw.orders.ship.city
with s as (select * from raw.orders) select s.ship.city from s join raw.payments p on p.order_id = s.id

-- case struct_built_then_read
-- x <- raw.orders.amount
with s as (select {'a': amount, 'b': tax} as pair from raw.orders) select pair.a as x from s

-- case whole_row_deduplication
-- id <- raw.payments.id, raw.payments.amount
-- method <- raw.payments.method, raw.payments.amount
-- rows <- raw.payments.order_id
with best as (select arg_max(p, amount) as r from raw.payments p group by order_id) select r.id, r.method from best

-- case scalar_macro
-- kept <- raw.orders.amount, raw.orders.tax
select net(amount, tax) as kept from raw.orders

-- case macro_ignores_an_argument
-- picked <- raw.orders.amount
select first_of(amount, tax) as picked from raw.orders

-- case table_macro
-- id <- raw.orders.id
-- tax <- raw.orders.tax
-- rows <- raw.orders.amount
from large_orders(20)

-- case generated_rows_have_no_source
-- n <-
-- label <-
select n, label from range(3) r(n), (values ('x')) v(label)

-- case temporary_staging_table
-- total <- raw.orders.amount, raw.orders.tax
-- rows <- raw.orders.status
create temp table staged as select amount as amt, tax, id from raw.orders where status <> 'returned';
select amt + tax as total from staged
