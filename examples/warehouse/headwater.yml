name: warehouse

packages:
  - ../../connectors/delta

connections:
  crm: {connector: postgres, url: "${CRM_URL}"}
  exports: {connector: files, root: data}
  lakehouse: {connector: delta, root: delta}

sources:
  raw.customers:
    connection: crm
    table: public.customers
    materialize: {strategy: merge, key: [id], cursor: updated_at}
    columns:
      id: BIGINT NOT NULL
      name: VARCHAR
      region: VARCHAR
      updated_at: TIMESTAMPTZ
  raw.orders:
    connection: exports
    path: "orders-*.csv"
    load: new_files
    columns:
      id: BIGINT NOT NULL
      customer_id: BIGINT
      ordered_on: DATE
      amount: DECIMAL(18,2)
