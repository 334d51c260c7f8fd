"""One delivery as one Delta commit."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

import pyarrow as pa
from deltalake import CommitProperties, DeltaTable, Transaction, write_deltalake
from headwater.sdk import Error, WriteRequest

from headwater_delta.types import delta_schema, refuse_partition_types, to_delta

_DELETED = "_headwater_deleted"


def quoted(name: str) -> str:
    return '"' + name.replace('"', '""') + '"'


def _refuse_empty_partition_values(batch: pa.RecordBatch, partition_by: Sequence[str]) -> None:
    for name in partition_by:
        values = batch.column(name)
        if values.type == pa.string() and pa.scalar("", values.type) in values.unique():
            raise Error(
                f"column `{name}` holds empty text, which Delta would store as NULL in a partition column",
                help=f"use `nullif({name}, '')`, or give those rows another value",
            )


class Delivery:
    def __init__(self, request: WriteRequest, table: DeltaTable | None) -> None:
        self._request = request
        self._table = table
        # That today's query gives no NULL is no reason to forbid one for ever.
        columns = request.columns if table is not None else [replace(c, nullable=True) for c in request.columns]
        self._schema = delta_schema(columns)
        self._partition_by = self._partition_columns()
        refuse_partition_types(self._schema, self._partition_by)
        self._failure: BaseException | None = None
        # The transaction's id commits with the rows, so the table itself knows what was delivered.
        self._id = f"headwater-{request.delivery_key}"
        attempt = request.attempt
        self._commit = CommitProperties(
            custom_metadata={"headwater.node": attempt.node, "headwater.run_id": attempt.run_id},
            app_transactions=[Transaction(self._id, 1)],
        )

    def send(self, uri: str, storage_options: dict[str, str]) -> None:
        if self._table is not None and self._table.transaction_version(self._id) is not None:
            return
        mode = self._request.sink.mode
        try:
            if mode == "merge" and self._table is not None:
                self._merge(self._table)
            else:
                write_deltalake(
                    uri if self._table is None else self._table,
                    self._reader(self._schema, self._rows()),
                    mode="overwrite" if mode == "replace" else "append",
                    schema_mode="merge" if self._adds_columns() else None,
                    partition_by=self._partition_by or None,
                    storage_options=storage_options,
                    commit_properties=self._commit,
                )
        except Exception as error:
            raise self._failure or error from None

    def _adds_columns(self) -> bool:
        return self._table is not None and len(self._table.schema().fields) < len(self._schema)

    def _partition_columns(self) -> list[str]:
        spelling = {name.lower(): name for name in self._schema.names}
        wanted = [spelling[name.lower()] for name in self._request.sink.partition_by]
        return wanted if self._table is None else self._table.metadata().partition_columns

    def _reader(self, schema: pa.Schema, batches: Iterator[pa.RecordBatch]) -> pa.RecordBatchReader:
        """Keeps what the batches raise, which the library would turn into text of its own."""

        def watched() -> Iterator[pa.RecordBatch]:
            try:
                yield from batches
            except BaseException as failure:
                self._failure = failure
                raise

        return pa.RecordBatchReader.from_batches(schema, watched())

    def _rows(self) -> Iterator[pa.RecordBatch]:
        for batch in self._request.rows:
            arrays = [to_delta(*pair) for pair in zip(batch.columns, self._schema, strict=True)]
            converted = pa.RecordBatch.from_arrays(arrays, schema=self._schema)
            _refuse_empty_partition_values(converted, self._partition_by)
            yield converted

    def _changes(self, schema: pa.Schema) -> Iterator[pa.RecordBatch]:
        for batch in self._rows():
            yield pa.RecordBatch.from_arrays([*batch.columns, pa.repeat(False, len(batch))], schema=schema)
        for batch in self._request.deleted_keys or ():
            keys = {name.lower(): batch.column(name) for name in batch.schema.names}
            arrays = [to_delta(keys.get(f.name.lower(), pa.nulls(len(batch), f.type)), f) for f in self._schema]
            yield pa.RecordBatch.from_arrays([*arrays, pa.repeat(True, len(batch))], schema=schema)

    def _merge(self, table: DeltaTable) -> None:
        schema = pa.schema([*(field.with_nullable(True) for field in self._schema), pa.field(_DELETED, pa.bool_())])
        key = {name.lower() for name in self._request.sink.key}
        names = [quoted(name) for name in self._schema.names if name.lower() in key]
        same_key = " AND ".join(f"(new.{name} IS NOT DISTINCT FROM old.{name})" for name in names)
        values = {quoted(name): f"new.{quoted(name)}" for name in self._schema.names}
        changes = self._reader(schema, self._changes(schema))
        merger = table.merge(changes, same_key, "new", "old", commit_properties=self._commit)
        merger.when_matched_delete(f"new.{_DELETED}").when_matched_update(values)
        merger.when_not_matched_insert(values, f"NOT new.{_DELETED}").execute()
