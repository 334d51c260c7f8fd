-- Harder shapes, written as in cases.sql. The answers are model-labelled.
-- `?` among a column's inputs says that it is opaque, and among the rows' that they are.

-- case uncorrelated_scalar_subquery_is_a_copy
-- r <- raw.rates.rate[identity]
-- rows <- raw.rates.valid_from[filter]
select (select rate from raw.rates where valid_from > '2026-01-01') as r from raw.orders

-- case correlated_count_gains_no_condition
-- n <- raw.payments.id[aggregation]
-- rows <- raw.payments.order_id[filter], raw.orders.id[filter]
select (select count(p.id) from raw.payments p where p.order_id = o.id) as n from raw.orders o

-- case correlated_only_in_the_select_list
-- x <- raw.rates.rate[aggregation], raw.orders.tax[transformation]
-- rows <-
select (select max(rate) + o.tax from raw.rates) as x from raw.orders o

-- case correlated_limit_is_a_sort
-- paid <- raw.payments.amount[identity]
-- rows <- raw.payments.order_id[filter], raw.orders.id[filter], raw.payments.method[sort]
select (select p.amount from raw.payments p where p.order_id = o.id order by p.method limit 1) as paid from raw.orders o

-- case correlated_on_a_list
-- top <- raw.payments.id[aggregation]
-- rows <- raw.orders.tags[filter], raw.payments.method[filter]
select (select max(p.id) from raw.payments p where list_contains(o.tags, p.method)) as top from raw.orders o

-- case correlated_two_levels_deep
-- name <- raw.customers.name[identity]
-- rows <- raw.customers.id[filter], raw.orders.customer_id[filter], raw.payments.order_id[filter], raw.orders.id[filter], raw.payments.method[filter], raw.customers.region[filter]
select name from raw.customers c where exists (
  select 1 from raw.orders o where o.customer_id = c.id and not exists (
    select 1 from raw.payments p where p.order_id = o.id and p.method = c.region))

-- case correlated_window_gains_no_partition
-- running <- raw.payments.amount[aggregation], raw.payments.id[window]
-- rows <- raw.payments.order_id[filter], raw.orders.id[filter]
select running from raw.orders o,
  lateral (select sum(p.amount) over (order by p.id) as running from raw.payments p where p.order_id = o.id)

-- case correlated_distinct_and_union
-- x <- raw.orders.tax, raw.rates.rate
-- rows <- raw.orders.tax[group_by], raw.rates.rate[group_by]
select x from raw.orders o, lateral (select o.tax as x union select rate from raw.rates)

-- case correlated_cte_read_twice
-- x <- raw.rates.rate, raw.orders.tax
-- rows <-
select (with c as (select rate * o.tax as v from raw.rates) select max(a.v + b.v) from c a, c b) as x from raw.orders o

-- case lateral_column_grouped_outside
-- t <- raw.orders.tax[identity]
-- rows <- raw.orders.tax[group_by]
select t from raw.orders o, lateral (select o.tax as t) group by t

-- case lateral_projection_decides_no_rows
-- doubled <- raw.orders.tax[transformation]
-- rows <-
select doubled from raw.orders o left join lateral (select o.tax * 2 as doubled) on true

-- case exists_as_a_value_is_like_a_count
-- paid <-
-- rows <- raw.payments.order_id[filter], raw.orders.id[filter]
select exists (select amount from raw.payments p where p.order_id = o.id) as paid from raw.orders o

-- case uncorrelated_exists_reads_no_columns
-- id <- raw.orders.id
-- rows <- raw.rates.rate[filter]
select id from raw.orders where exists (select * from raw.rates where rate > 1)

-- case in_subquery_as_a_value
-- paid <- raw.orders.id[transformation], raw.payments.order_id[transformation]
-- rows <-
select id in (select order_id from raw.payments) as paid from raw.orders

-- case correlated_all
-- id <- raw.orders.id
-- rows <- raw.orders.amount[filter], raw.payments.amount[filter], raw.payments.order_id[filter], raw.orders.id[filter]
select id from raw.orders o where amount > all (select amount from raw.payments p where p.order_id = o.id)

-- case array_subquery
-- methods <- raw.payments.method[aggregation]
select array(select method from raw.payments p where p.order_id = o.id) as methods from raw.orders o

-- case macro_with_a_subquery
-- latest <- raw.orders.ordered_at[aggregation]
-- rows <- raw.orders.customer_id[filter], raw.customers.referrer_id[filter]
select last_order(referrer_id) as latest from raw.customers

-- case query_table_in_a_macro
-- rate <- raw.rates.rate[identity]
select rate from all_of('raw.rates')

-- case every_part_of_on_is_a_join
-- id <- raw.orders.id
-- rows <- raw.orders.id[join], raw.payments.order_id[join], raw.payments.method[join], raw.orders.tax[join], raw.payments.amount[join], raw.orders.status[filter]
select o.id from raw.orders o
join raw.payments p on p.order_id = o.id and p.method = 'cash' and o.tax + p.amount > 2
where status <> 'returned'

-- case join_on_a_disjunction
-- method <- raw.payments.method[identity]
-- rows <- raw.orders.id[join], raw.payments.order_id[join], raw.orders.tax[join]
select method from raw.orders o left join raw.payments p on p.order_id = o.id or o.tax > 2

-- case null_safe_self_join_is_the_users
-- name <- raw.customers.name
-- rows <- raw.customers.region[join]
select a.name from raw.customers a join raw.customers b on a.region is not distinct from b.region

-- case anti_join
-- status <- raw.orders.status
-- rows <- raw.orders.id[join], raw.payments.order_id[join]
select status from raw.orders o anti join raw.payments p on p.order_id = o.id

-- case natural_join
-- status <- raw.orders.status
-- rows <- raw.orders.id, raw.orders.amount, archive.orders.id, archive.orders.amount
select status from raw.orders natural join archive.orders

-- case positional_join
-- status <- raw.orders.status[identity]
-- rate <- raw.rates.rate[identity]
-- rows <-
select status, rate from raw.orders positional join raw.rates

-- case asof_join_with_a_further_condition
-- rate <- raw.rates.rate[identity]
-- rows <- raw.orders.ordered_at[join], raw.rates.valid_from[join], raw.rates.rate[join], raw.orders.tax[join]
select rate from raw.orders asof left join raw.rates on ordered_at >= valid_from and rate + tax > 1

-- case intersect_takes_both_sides
-- id <- raw.orders.id[identity], raw.payments.order_id[identity]
-- rows <- raw.orders.id, raw.payments.order_id
select id from raw.orders intersect select order_id from raw.payments

-- case union_drops_repeats
-- id <- raw.orders.id[identity], raw.customers.id[identity], raw.payments.id[identity]
-- rows <- raw.orders.id[group_by], raw.customers.id[group_by], raw.payments.id[group_by]
select id from raw.orders union select id from raw.customers union select id from raw.payments

-- case distinct_below_a_narrower_select
-- status <- raw.orders.status[identity]
-- rows <- raw.orders.status[group_by], raw.orders.tax[group_by]
select status from (select distinct status, tax from raw.orders)

-- case limit_from_a_subquery
-- id <- raw.orders.id
-- rows <- raw.customers.id[filter]
select id from raw.orders limit (select min(id) from raw.customers)

-- case sample
-- id <- raw.orders.id[identity]
-- rows <-
select id from raw.orders using sample 2

-- case ordered_aggregate
-- statuses <- raw.orders.status[aggregation], raw.orders.ordered_at[conditional]
-- rows <-
select string_agg(status, ',' order by ordered_at) as statuses from raw.orders

-- case condition_inside_an_aggregate
-- cash <- raw.payments.amount[aggregation], raw.payments.method[conditional]
select sum(if(method = 'cash', amount, 0)) as cash from raw.payments

-- case collated_group_is_a_copy
-- s <- raw.orders.status[identity]
select status collate nocase as s from raw.orders group by 1

-- case window_frame_filter_and_inner_order
-- w <- raw.orders.amount[aggregation], raw.orders.status[conditional], raw.orders.id[window], raw.orders.customer_id[window]
-- f <- raw.orders.tax[transformation], raw.orders.ordered_at[window]
select sum(amount) filter (status = 'placed') over (order by id rows customer_id preceding) as w,
       first_value(tax order by ordered_at) over () as f
from raw.orders

-- case unused_window_decides_nothing
-- id <- raw.orders.id
-- rows <-
select id from (select id, rank() over (order by tax) as r from raw.orders)

-- case unnest_in_the_select_list
-- tag <- raw.orders.tags[transformation]
-- id <- raw.orders.id[identity]
-- rows <- raw.orders.tags[join]
select unnest(tags) as tag, id from raw.orders

-- case unnest_of_an_expression
-- part <- raw.customers.email
-- rows <- raw.customers.email[join]
select part from raw.customers, unnest(string_split(email, '@')) t(part)

-- case unnest_of_a_subquery_with_a_join
-- m <- raw.payments.method
-- rows <- raw.payments.method[join], raw.payments.order_id[join], raw.orders.id[join]
select m from unnest((select list(method) from raw.payments p join raw.orders o on o.id = p.order_id)) t(m)

-- case series_from_columns
-- n <- raw.orders.id, raw.orders.customer_id
-- rows <- raw.orders.id[join], raw.orders.customer_id[join]
select n from raw.orders, generate_series(id, customer_id) t(n)

-- case json_each
-- key <- raw.orders.payload
-- rows <- raw.orders.payload[join]
select e.key from raw.orders, json_each(payload) e

-- case nested_lambdas
-- x <- raw.orders.tags, raw.orders.id, raw.orders.status
select list_transform(tags, lambda t: list_transform([id], lambda n: t || status || n)) as x from raw.orders

-- case list_comprehension
-- x <- raw.orders.tags, raw.orders.status
select [upper(t) for t in tags if t <> status] as x from raw.orders

-- case lambda_reads_one_field
-- ids <- raw.payments.id[aggregation]
-- first_cash <- raw.payments.amount, raw.payments.method
select [p.id for p in ps] as ids, list_filter(ps, lambda p: p.method = 'cash')[1].amount as first_cash
from (select list(p) as ps from raw.payments p)

-- case lambda_that_ignores_its_element
-- x <- raw.orders.tags, raw.orders.status[conditional], raw.orders.tax[transformation]
-- y <- raw.orders.tags, raw.orders.status, raw.orders.id
select list_transform(tags, lambda t, i: if(status = 'placed', tax, i)) as x,
       list_reduce(tags, lambda a, b: a || b || id, status) as y
from raw.orders

-- case struct_concat
-- zip <- raw.orders.ship.zip[identity]
-- t <- raw.orders.tax[identity]
select s.zip, s.t from (select struct_concat(ship, {'t': tax}) as s from raw.orders)

-- case struct_star_and_brackets
-- city <- raw.orders.ship.city[identity]
-- zip <- raw.orders.ship.zip[identity]
-- again <- raw.orders.ship.zip[identity]
select ship.*, ship['ZIP'] as again from raw.orders

-- case nested_struct_around_a_source_struct
-- city <- raw.orders.ship.city[identity]
-- n <-
select w.inner.ship.city, w.n from (select {'inner': {'ship': ship, 'id': id}, 'n': 1} as w from raw.orders)

-- case a_struct_is_no_copy_of_its_fields
-- pair <- raw.orders.id[transformation], raw.orders.ship.city[transformation]
select {'id': id, 'city': ship.city} as pair from raw.orders

-- case struct_update_and_insert
-- city <- raw.orders.ship.city
-- zip <- raw.orders.id
-- extra <- raw.orders.tax
select unnest(struct_insert(struct_update(ship, zip := id), extra := tax)) from raw.orders

-- case struct_cast_goes_by_name
-- a <- raw.orders.id[transformation]
select s.a from (select {'a': id, 'b': tax}::struct(b double, a bigint) as s from raw.orders)

-- case unnamed_struct_goes_by_position
-- x <- raw.orders.tax
select r[2] as x from (select (id, tax) as r from raw.orders)

-- case struct_field_through_case_coalesce_and_union
-- city <- raw.orders.ship.city, raw.orders.status[conditional], raw.customers.region
select s.city from (
  select coalesce(case when status = 'placed' then ship end, {'city': 'none', 'zip': id}) as s from raw.orders
  union all select {'zip': id, 'city': region} from raw.customers)

-- case struct_field_through_an_ordered_list
-- method <- raw.payments.method[aggregation], raw.payments.id[conditional]
-- rows <- raw.payments.order_id[group_by]
select (list(p order by id)[1]).method as method from raw.payments p group by order_id

-- case struct_field_through_a_window
-- city <- raw.orders.ship.city, raw.orders.id[window]
select (lag(ship) over (order by id)).city as city from raw.orders

-- case max_of_a_struct_compares_every_field
-- b <- raw.orders.tax, raw.orders.amount
select (max({'a': amount, 'b': tax})).b as b from raw.orders

-- case unnested_list_of_structs
-- v <- raw.orders.amount, raw.orders.tax
-- k <-
select s.v, s.k from raw.orders, unnest([{'k': 'a', 'v': amount}, {'k': 't', 'v': tax}]) t(s)

-- case filter_on_a_field
-- id <- raw.orders.id
-- rows <- raw.orders.ship.zip[filter]
select id from raw.orders where ship.zip > 200

-- case wide_pivot
-- order_id <- raw.payments.order_id[identity]
-- u_total <- raw.payments.amount[aggregation], raw.payments.method[conditional]
-- b_top <- raw.payments.id[aggregation], raw.payments.method[conditional]
-- rows <- raw.payments.order_id[group_by]
select order_id, u_total, b_top from (
  pivot raw.payments
  on method in ('a','b','c','d','e','f','g','h','i','j','k','l','m','n','o','p','q','r','s','t','u')
  using sum(amount) as total, max(id) as top group by order_id)

-- case unpivot_drops_nulls
-- v <- raw.orders.amount, raw.orders.tax
-- rows <- raw.orders.amount[filter], raw.orders.tax[filter]
select v from (select amount, tax from raw.orders) unpivot (v for k in (amount, tax))

-- case unpivot_that_keeps_nulls
-- v <- raw.orders.amount, raw.orders.tax
-- rows <-
select v from (select amount, tax from raw.orders) unpivot include nulls (v for k in (amount, tax))

-- case recursion_with_a_join
-- path <- raw.customers.name
-- depth <-
-- rows <- raw.customers.referrer_id[join], raw.customers.id[join], raw.customers.region[filter]
with recursive chain as (
  select id, name as path, 0 as depth from raw.customers where region = 'north'
  union all select c.id, path || c.name, depth + 1 from chain join raw.customers c on c.referrer_id = chain.id
) select path, depth from chain

-- case recursion_moves_a_value_one_column_a_step
-- d <- raw.orders.tax
-- rows <- raw.orders.tax[filter]
with recursive r(a, b, c, d) as (
  select tax, 0::double, 0::double, 0::double from raw.orders union all select 0, a, b, c from r where d = 0
) select d from r

-- case recursion_with_a_key
-- b <- raw.orders.tax
-- rows <- raw.orders.id[group_by], raw.orders.tax[filter]
with recursive r(a, b) using key (a) as (select id, tax from raw.orders union all select a, b + 1 from r where b < 3)
select b from r

-- case values_that_hold_a_subquery
-- x <- raw.rates.rate
select x from (values ((select max(rate) from raw.rates)), (1)) v(x)

-- case infinite_and_huge_constants
-- x <- raw.orders.tax
-- y <-
select tax * 1e999 as x, 170141183460469231731687303715884105727::varchar as y from raw.orders

-- case try_and_between
-- x <- raw.orders.status, raw.orders.tax, raw.orders.amount
select try(status::int) between tax and amount as x from raw.orders

-- case name_like_a_renamed_repeat
-- a <- raw.orders.id[identity]
-- a_1 <- raw.orders.tax[identity]
select id as a, tax as a_1 from raw.orders;

-- case rowid_is_opaque
-- r <- ?
-- id <- raw.orders.id
-- rows <-
select rowid as r, id from raw.orders

-- case outside_data_is_opaque_and_only_where_it_is_used
-- mixed <- ?, raw.orders.status
-- id <- raw.orders.id[identity]
-- rows <- ?
select keyword_name || status as mixed, id from raw.orders, duckdb_keywords()

-- case describe_is_opaque
-- column_name <- ?
select column_name from (describe raw.rates)

-- case temporary_table_keeps_struct_fields
-- b <- raw.orders.tax
-- city <- raw.orders.ship.city
create temp table staged as select {'a': amount, 'b': tax} as pair, ship from raw.orders;
select pair.b, ship.city from staged

-- case unread_temporary_table_contributes_nothing
-- id <- raw.orders.id
-- rows <-
create temp table unread as select name from raw.customers where region = 'north';
select id from raw.orders

-- case temporary_view
-- t <- raw.orders.tax[identity]
-- rows <- raw.orders.status[filter]
create temp view v as select tax as t from raw.orders where status = 'placed';
from v

-- case manual_insert_by_name
-- a <- raw.orders.id[identity], raw.customers.id[identity]
-- b <- raw.orders.tax[identity]
-- c <-
-- rows <- raw.orders.status[filter]
-- @materialize manual
-- @schema a INTEGER, b DOUBLE, c VARCHAR
create temp table unread as select name from raw.customers where region = 'north';
insert into cases.manual_insert_by_name (b, a) select tax, id from raw.orders where status = 'placed';
insert into cases.manual_insert_by_name by name select id as a, 'x' as c from raw.customers

-- case manual_update_and_delete
-- a <- raw.orders.id[identity]
-- b <- raw.payments.amount[transformation]
-- tags <- raw.orders.tags
-- rows <- raw.orders.id, raw.payments.order_id, raw.customers.referrer_id
-- @materialize manual
-- @schema a INTEGER, b DOUBLE, tags VARCHAR[]
insert into cases.manual_update_and_delete select id, 0, tags from raw.orders;
update cases.manual_update_and_delete set b = b + p.amount, tags = [] from raw.payments p where p.order_id = a;
with gone as (select referrer_id from raw.customers) delete from cases.manual_update_and_delete where a in (from gone)

-- case manual_merge
-- a <- raw.payments.order_id[identity]
-- b <- raw.payments.amount[identity], raw.payments.id
-- rows <- raw.payments.order_id[join], raw.payments.method[filter]
-- @materialize manual
-- @schema a INTEGER, b DOUBLE
merge into cases.manual_merge t using raw.payments p on p.order_id = t.a
when matched and p.method = 'cash' then update set b = p.id
when not matched then insert (b, a) values (p.amount, p.order_id)
