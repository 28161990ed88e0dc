"""JSON and CSV files as a delivery. The executors read each file once, and keep its records until they are written."""

import json
from collections.abc import Sequence
from contextlib import ExitStack
from functools import cache, partial
from typing import Any

from fabric_dq.engines.spark_dialect import quote
from fabric_dq.lakehouse.spark_calls import exact_paths
from fabric_dq.loading import shapes
from fabric_dq.loading.discovery import SourceFile, format_of
from fabric_dq.loading.names import (
    MALFORMED_REASON,
    MALFORMED_TEXT,
    SOURCE_FILE,
    SOURCE_MODIFIED,
    SOURCE_ROW,
    raw_names,
)
from fabric_dq.loading.raw_types import keeps_its_keys, literal, raw_fields, raw_type
from fabric_dq.loading.reading.blocks import REASON_KEY, TEXT_KEY
from fabric_dq.loading.reading.delivery import Delivery, Survey
from fabric_dq.loading.reading.text_files import STAGED, stage_pieces, stage_whole
from fabric_dq.loading.session import file_reader, isolating, with_settings
from fabric_dq.loading.shapes import Shape
from fabric_dq.loading.tables import from_files
from fabric_dq.manifest.loading import TableSettings

WHOLE_FILE_BYTES = 32_000_000
BYTES_WORTH_A_TASK = 8_000_000
# Each staged row is a whole block of records.
_SMALL_BATCHES = {"spark.sql.inMemoryColumnarStorage.batchSize": "2"}
# A quoted field or a JSON document may span any line, so one task reads a file from start to end.
_NO_SPLITTING = dict.fromkeys(("spark.sql.files.maxPartitionBytes", "spark.sql.files.openCostInBytes"), str(2**42))


def read_text(session: Any, files: Sequence[SourceFile], settings: TableSettings, held: ExitStack) -> list[Delivery]:
    """`held` releases the staged records."""
    has_large = any(file.size > WHOLE_FILE_BYTES for file in files)
    with with_settings(session, _SMALL_BATCHES | (_NO_SPLITTING if has_large else {})):
        deliveries, failed = isolating(files, lambda group: _delivery(session, group, settings, held))
    return [*deliveries, Delivery(problems=failed)]


def _delivery(session: Any, files: Sequence[SourceFile], settings: TableSettings, held: ExitStack) -> Delivery:
    from pyspark import StorageLevel

    by_name = {file.name: file for file in files}
    staged = session.createDataFrame(_staging(session, files, settings), STAGED, verifySchema=False)
    held.callback(staged.persist(StorageLevel.DISK_ONLY).unpersist)
    found = staged.where("survey IS NOT NULL").select(SOURCE_FILE, "survey").collect()
    if sorted(name for name, _ in found) != sorted(by_name):
        raise FileNotFoundError
    shape_of = cache(lambda text: shapes.from_plain(json.loads(text)))
    surveys, problems = [], {}
    for name, text in found:
        survey = json.loads(text)
        if "problem" in survey:
            problems[by_name[name]] = survey["problem"]
        else:
            counts = survey["rows"], survey["malformed"]
            surveys.append(Survey(by_name[name], shape_of(survey["shape"]), *counts, survey["assumptions"]))
    return Delivery(surveys, problems, [partial(_rows, staged, set(by_name))])


def _staging(session: Any, files: Sequence[SourceFile], settings: TableSettings) -> Any:
    """An RDD of STAGED rows."""
    large = [file for file in files if file.size > WHOLE_FILE_BYTES and format_of(file.name, settings) != "zip"]
    parts = [_in_pieces(session, file, settings) for file in large]
    if small := sorted(set(files) - set(large), key=lambda file: file.name):
        whole = file_reader(session).format("binaryFile").load(exact_paths([file.path for file in small]))
        tasks = 1 + sum(file.size for file in small) // BYTES_WORTH_A_TASK + len(small) // 200
        contents = whole.select("path", "content").coalesce(tasks).rdd
        parts.append(contents.mapPartitions(partial(stage_whole, files=small, settings=settings)))
    return session.sparkContext.union(parts) if len(parts) > 1 else parts[0]


def _in_pieces(session: Any, file: SourceFile, settings: TableSettings) -> Any:
    from pyspark import RDD
    from pyspark.serializers import NoOpSerializer

    # A JSON array may be one line. Spark cuts at the mark without decoding, and putting it back restores the bytes.
    mark = "{" if format_of(file.name, settings) == "json" else "\n"
    pieces = file_reader(session).option("lineSep", mark).text(exact_paths([file.path]))
    # As plain bytes. Making a Row of each piece would take longer than parsing it.
    as_bytes = getattr(pieces.selectExpr("CAST(value AS binary)")._jdf, "as")
    in_java = as_bytes(session._jvm.org.apache.spark.sql.Encoders.BINARY()).toJavaRDD()
    sent: Any = RDD(in_java, session.sparkContext, NoOpSerializer())
    return sent.mapPartitions(partial(stage_pieces, mark=mark.encode(), file=file, settings=settings))


def _rows(staged: Any, staged_files: set[str], shape: Shape, wanted: set[str]) -> Any:
    fields = filter(None, [raw_fields(shape, as_delivered=True), f"`{TEXT_KEY}` string", f"`{REASON_KEY}` string"])
    parsed = f"from_json(records, {literal('array<struct<' + ','.join(fields) + '>>')}, map('mode', 'FAILFAST'))"
    blocks = staged.where(f"records IS NOT NULL AND NOT {from_files(staged_files - wanted)}")
    # An inner explode would have Spark parse each block once more, to see whether it is empty.
    records = blocks.selectExpr(SOURCE_FILE, "modified", "first_row", f"posexplode_outer({parsed})").where("pos >= 0")
    names = raw_names(shape.fields)
    own = (MALFORMED_TEXT, MALFORMED_REASON, SOURCE_FILE, SOURCE_ROW, SOURCE_MODIFIED)
    # Named by position, since keys may differ by case alone.
    rows = records.selectExpr("col.*", SOURCE_FILE, "first_row + pos", "timestamp_millis(modified)")
    rows = rows.toDF(*names.values(), *own)
    renamed = {names[key]: raw_type(part) for key, part in shape.fields.items() if not keeps_its_keys(part)}
    return rows.withColumns({name: rows[quote(name)].cast(type) for name, type in renamed.items()}) if renamed else rows
