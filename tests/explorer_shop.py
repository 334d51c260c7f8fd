"""The project that the explorer's tests look at: one of everything that it shows."""

from harness import Project

MARKUP = "<img src=x onerror=window.injected=1></script><script>window.injected=1</script><!--"
ODD_COLUMN = f'größe "1.5" & {MARKUP}'
SECRET = "hunter2-of-the-warehouse"

ORDERS = """\
-- One row per order.
-- @test unique order_id
-- @test not_null order_id
-- @doc total What the customer paid
-- @sink exports orders.csv mode=replace
select order_id, customer_id, day, amount + tax as total
from staging.orders
where status <> 'returned'
"""

FILES = {
    "headwater.yml": f"""
        name: shop
        connections:
          exports: {{connector: files, root: out}}
          crm: {{connector: postgres, host: 127.0.0.1, database: crm, user: etl, password: {SECRET}}}
        sources:
          inbox.leads: {{connection: exports, path: leads.csv, columns: {{id: BIGINT}}}}
        """,
    "out/leads.csv": "id\n1\n",
    "seeds/raw/customers.csv": "id,name\n1,Quillfeather\n2,Marrowby\n",
    "seeds/raw/orders.csv": """
        id,customer_id,day,amount,tax,status
        1,1,2026-01-01,100,10,paid
        2,2,2026-01-02,200,20,paid
        3,1,2026-01-03,300,30,returned
        """,
    "models/staging/orders.sql": """
        -- @materialize view
        -- @tag staging
        select id as order_id, customer_id, day, amount, tax, status from raw.orders
        """,
    "models/marts/orders.sql": ORDERS,
    "models/marts/customers.sql": """
        select c.name, sum(o.total) as spent
        from raw.customers c
        join marts.orders o on o.customer_id = c.id
        group by c.name
        """,
    "models/marts/top.sql": "select name from marts.customers where spent > 150",
    "models/marts/score.sql": "-- @column score <- marts.orders.total\nselect 1 as score from marts.orders",
    "models/marts/wide.sql": """
        -- @schema day DATE, paid BIGINT, returned BIGINT
        pivot (select day, status from staging.orders) on status using count(*) group by day
        """,
    "models/marts/daily.sql": """
        -- @partitioned daily column=day start=2026-01-01
        select day, case when order_id = 2 then error('bad' || 'day') else amount end as amount from staging.orders
        where day >= $partition_start and day < $partition_end
        """,
    "models/marts/numbers.sql": """
        -- @test expression length(name) < 10
        select name from raw.customers
        """,
    "models/odd/it's ünï.sql": f"""
        -- {MARKUP}
        select '{MARKUP}' as "{ODD_COLUMN.replace('"', '""')}"
        """,
}


def new_shop(root):
    project = Project(root).write(FILES)
    project.env = {"HEADWATER_NOW": "1767614400"}  # noon on 2026-01-05
    return project


def built_shop(root):
    """marts.orders has two schema versions, marts.numbers failed its test, and marts.daily has a failed day."""
    project = new_shop(root)
    project.write({"models/marts/orders.sql": ORDERS.replace("day, amount + tax", "status, amount + tax + 1")})
    project.run("+marts.orders")
    project.write({"models/marts/orders.sql": ORDERS})
    project.run("--exclude", "marts.daily", "marts.top", "inbox.leads", status=1)
    project.run("marts.daily", "--from", "2026-01-01", "--to", "2026-01-03", status=1)
    return project
