"""The ledger's rows as they are stored, read without Spark where deltalake can."""

from collections.abc import Iterator, Sequence
from typing import Any

from fabric_dq.engines.delta_snapshot import Snapshot, has_recent_deltalake, open_snapshot, reading
from fabric_dq.errors import FabricDqError
from fabric_dq.lakehouse.storage import deltalake_options
from fabric_dq.loading.workers import Sessions

ROWS_AT_ONCE = 1000


def stored_rows(path: str, columns: Sequence[str], session: Sessions) -> Iterator[Sequence[Any]]:
    """Times are in microseconds. A state that a later batch has replaced may be left out."""
    snapshot = _plain_snapshot(path)
    frame = None if snapshot else session().read.format("delta").load(path)
    if not set(columns) <= set(frame.columns if frame else (field["name"] for field in snapshot.fields)):
        raise FabricDqError(
            f"{path} does not have the ledger's columns. Restore it, or drop it to load everything again."
        )
    return _by_deltalake(snapshot, columns) if snapshot else _by_spark(frame, columns)


def _plain_snapshot(path: str) -> Any:
    try:
        snapshot = open_snapshot(path) if has_recent_deltalake() else None
    except FabricDqError:
        return None
    is_plain = snapshot and not snapshot.features and not snapshot.partition_columns and snapshot.plain_files
    return snapshot if is_plain else None


def _by_deltalake(snapshot: Snapshot, columns: Sequence[str]) -> Iterator[Sequence[Any]]:
    import pyarrow as pa
    from deltalake.fs import DeltaStorageHandler
    from pyarrow.parquet import ParquetFile

    def values(column: Any) -> list[Any]:
        is_time = pa.types.is_timestamp(column.type)
        return (column.cast(pa.timestamp("us")).view(pa.int64()) if is_time else column).to_pylist()

    with reading(snapshot.path):
        store = DeltaStorageHandler(snapshot.path, deltalake_options(snapshot.path))
        for file in snapshot.plain_files or ():
            content = store.open_input_file(file.path.removeprefix(f"{snapshot.path}/")).read()
            stored = ParquetFile(pa.BufferReader(content), coerce_int96_timestamp_unit="us")
            for batch in stored.iter_batches(ROWS_AT_ONCE, columns=columns, use_threads=False):
                yield from zip(*(values(batch[name]) for name in columns), strict=True)


def _by_spark(frame: Any, columns: Sequence[str]) -> Iterator[Sequence[Any]]:
    values = {name: f"unix_micros({name})" for name, type in frame.dtypes if type == "timestamp"}
    values["state"] = "IF(batch = max(IF(state IS NULL, 0, batch)) OVER (PARTITION BY table_name), state, NULL)"
    # One partition needs no shuffle, so this is a single job.
    return iter(frame.coalesce(1).selectExpr(*(values.get(name, f"`{name}`") for name in columns)).collect())
