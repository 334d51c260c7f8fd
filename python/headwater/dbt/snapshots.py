"""A snapshot's query with dbt's columns, and the statements that turn its rows into history."""

from headwater.dbt.configs import is_true
from headwater.dbt.context import Context
from headwater.dbt.files import listed
from headwater.dbt.incremental import NEW_ROWS
from headwater.dbt.problems import Problem, unsupported
from headwater.dbt.values import quote

_META = ("dbt_scd_id", "dbt_updated_at", "dbt_valid_from", "dbt_valid_to", "dbt_is_deleted")


class Snapshot:
    def __init__(self, context: Context) -> None:
        self._context, config = context, context.node.config
        self._config = config
        if config.get("strategy") not in ("timestamp", "check"):
            raise unsupported(f"the snapshot strategy `{config.get('strategy')}`", "use `timestamp` or `check`")
        for needed in ("unique_key", "updated_at" if config["strategy"] == "timestamp" else "check_cols"):
            if not config.get(needed):
                raise Problem(f"this snapshot needs `{needed}`", kind="project")
        renamed = config.get("snapshot_meta_column_names") or {}
        self._id, self._updated, self._from, self._to, self._deleted = (renamed.get(name) or name for name in _META)
        self._key = listed(config["unique_key"])
        self._now = context.call("snapshot_get_time")
        legacy = "invalidate" if is_true(config.get("invalidate_hard_deletes")) else "ignore"
        self._deletes = config.get("hard_deletes") or legacy
        if self._deletes not in ("ignore", "invalidate", "new_record"):
            raise Problem(f"`hard_deletes` is `{self._deletes}`", help="write ignore, invalidate or new_record")

    def around_query(self) -> tuple[str, str]:
        time = self._config.get("updated_at") or self._now
        version = self._context.call("snapshot_hash_arguments", [*self._key, time])
        open_end = f"coalesce(nullif({time}, {time}), {self._config.get('dbt_valid_to_current') or 'null'})"
        added = [f"{version} as {self._id}", f"{time} as {self._updated}", f"{time} as {self._from}"]
        added += [f"{open_end} as {self._to}", *([f"'False' as {self._deleted}"] * (self._deletes == "new_record"))]
        return f"select *, {', '.join(added)} from (\n", "\n) as snapshotted"

    def _is_changed(self, query: str, stored: set[str]) -> str:
        if self._config["strategy"] == "timestamp":
            return f"stored.{self._from} < fresh.{self._updated}"
        checked = self._config["check_cols"]
        if checked == "all":
            checked = [column.name for column in self._context.adapter.get_column_schema_from_query(query)]
        names = [str(name).strip('"') for name in listed(checked)]
        if any(name.lower() not in stored for name in names):
            return "true"
        return " or ".join(f"stored.{quote(name)} is distinct from fresh.{quote(name)}" for name in names)

    def apply(self, query: str) -> list[str]:
        """`query` is the user's own."""
        if not self._context.adapter.continues():
            return []
        table = self._context.node.relation
        stored = {column.name.lower() for column in self._context.adapter.get_columns_in_relation(table)}
        marks_deletes = self._deletes == "new_record"
        for name in [self._id, self._from, self._to, *([self._deleted] if marks_deletes else [])]:
            if name.strip('"').lower() not in stored:
                raise Problem(f"the stored snapshot has no column `{name}`", help="undo the change of configuration")
        open_end = self._config.get("dbt_valid_to_current")
        is_open = f"({self._to} is null" + (f" or {self._to} = {open_end})" if open_end else ")")
        keys = [f"_key_{number}" for number in range(len(self._key))]
        keyed = ", ".join(f"{expression} as {name}" for expression, name in zip(self._key, keys, strict=True))
        stored_rows, fresh_rows = (
            f"(select *, {keyed} from {table} where {is_open})",
            f"(select *, {keyed} from {NEW_ROWS})",
        )
        same = " and ".join(f"stored.{name} = fresh.{name}" for name in keys)
        is_deleted = f"stored.{self._deleted} is not distinct from 'True'" if marks_deletes else "false"
        without_keys = f"exclude ({', '.join(keys)})"
        changes = (
            f"select fresh.* {without_keys}, stored.{self._id} as _closes, fresh.{self._updated} as _closed_at, true as _is_added "
            f"from {fresh_rows} fresh left join {stored_rows} stored on {same} "
            f"where stored._key_0 is null or {self._is_changed(query, stored)} or {is_deleted}"
        )
        if self._deletes != "ignore":
            new_id = self._context.call("snapshot_hash_arguments", [f"stored.{self._id}", self._now])
            marked = f"{new_id} as {self._id}, {self._now} as {self._updated}, {self._now} as {self._from}, 'True' as {self._deleted}"
            row = f"stored.* {without_keys} replace ({marked}), " if marks_deletes else ""
            changes += (
                f" union all by name select {row}stored.{self._id} as _closes, {self._now} as _closed_at, {marks_deletes} as _is_added "
                f"from {stored_rows} stored anti join {fresh_rows} fresh on {same} where not ({is_deleted})"
            )
        closings = "select _closes, min(_closed_at) as _closed_at from _headwater_changes group by 1"
        return [
            f"create temp table _headwater_changes as {changes}",
            f"create temp table _headwater_closings as {closings}",
            f"update {table} set {self._to} = _closed_at from _headwater_closings where {self._id} = _closes and {is_open}",
            f"insert into {table} by name select * exclude (_closes, _closed_at, _is_added) from _headwater_changes where _is_added",
            "drop table temp._headwater_changes",
            "drop table temp._headwater_closings",
        ]
