name: helpdesk

packages:
  - ../../connectors/rest
  - ../../connectors/singer

vars:
  urgent_words: [down, outage, refund]

connections:
  desk:
    connector: rest
    base_url: ${DESK_URL:-http://127.0.0.1:8765}
    token: ${DESK_TOKEN:-example-token}
    paging: {type: next_url, path: next}
  crm:
    connector: singer
    tap: tap-jsonl==0.3.1
    config: {path: data/accounts*.jsonl, stream_name: accounts, primary_keys: [id]}

sources:
  raw.tickets:
    connection: desk
    path: tickets
    records: results
    fields: {account_id: account.id}
    since: {column: updated_at, param: updated_after}
    materialize: {strategy: merge, key: [id], cursor: updated_at}
    columns:
      id: BIGINT NOT NULL
      account_id: BIGINT
      subject: VARCHAR
      minutes: INTEGER
      updated_at: TIMESTAMPTZ
  raw.accounts:
    connection: crm
    stream: accounts
    materialize: {strategy: merge, key: [id]}
