create table customers (id bigint primary key, name text, region text, updated_at timestamptz not null default now());
insert into customers (id, name, region) values (1, 'Harbour Books', 'north'), (2, 'Mill Lane Bakery', 'south');
