"""The bytes of JSON and CSV files to blocks of records, with a survey of each file. Runs on the executors."""

import codecs
import gzip
import io
import json
import re
import zipfile
import zlib
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from itertools import chain, islice
from typing import Any

from fabric_dq.loading import shapes
from fabric_dq.loading.discovery import SourceFile, format_of, is_marker
from fabric_dq.loading.limits import Unreadable
from fabric_dq.loading.names import SOURCE_FILE
from fabric_dq.loading.reading.blocks import Block
from fabric_dq.loading.reading.csv_records import csv_blocks
from fabric_dq.loading.reading.json_records import json_blocks
from fabric_dq.manifest.loading import TableSettings

STAGED = f"{SOURCE_FILE} string, modified bigint, first_row bigint, records string, survey string"
HEAD_BYTES = 1 << 20
USUAL_ENCODINGS = ["utf_8", "utf_16", "cp1252"]
WINDOWS = "Text that is not UTF-8 was read as Windows-1252. If that is wrong, set encoding."
_Staged = tuple[str, int, int, str | None, str | None]


def stage_whole(contents: Iterable[Any], files: Sequence[SourceFile], settings: TableSettings) -> Iterator[_Staged]:
    """From a (path, bytes) pair for each of some files."""
    by_path = {_plain_path(file.path): file for file in files}
    for path, content in contents:
        yield from _staged(by_path[_plain_path(path)], [content], settings)


def stage_pieces(pieces: Iterable[bytes], mark: bytes, file: SourceFile, settings: TableSettings) -> Iterator[_Staged]:
    """From one file that was cut at each `mark`."""
    return _staged(file, _joined(iter(pieces), mark), settings)


def _staged(file: SourceFile, content: Iterable[bytes], settings: TableSettings) -> Iterator[_Staged]:
    """Rows of STAGED: the file's records, and then its survey."""
    rows = broken = 0
    shape = shapes.EMPTY
    assumptions: set[str] = set()
    try:
        for block in read_blocks(file.name, content, settings):
            yield file.name, file.modified_ms, rows + 1, block.text, None
            rows, broken, shape = rows + block.rows, broken + block.malformed, shapes.merge(shape, block.shape)
            assumptions.update(block.assumptions)
        shape_text = json.dumps(shapes.to_plain(shape))
        survey = {"rows": rows, "malformed": broken, "shape": shape_text, "assumptions": sorted(assumptions)}
    except Unreadable as error:
        survey = {"problem": str(error)}
    yield file.name, file.modified_ms, 0, None, json.dumps(survey)


def read_blocks(name: str, pieces: Iterable[bytes], settings: TableSettings) -> Iterator[Block]:
    """Raises only Unreadable."""
    try:
        for inner_name, binary in _unpacked(name, _Stream(pieces)):
            yield from _blocks(inner_name, binary, settings)
    except UnicodeError as error:
        expected = getattr(error, "encoding", "UTF-16").replace("charmap", settings.encoding or "cp1252")
        raise Unreadable(f"It is not {expected} text throughout. Set encoding to the one it was saved in.") from None
    except (EOFError, zlib.error, gzip.BadGzipFile, zipfile.BadZipFile, NotImplementedError):
        raise Unreadable("It cannot be decompressed: it is damaged or incomplete.") from None


def _plain_path(path: str) -> str:
    return re.sub(r"^\w+:(//[^/]*)?", "", path)


def _joined(pieces: Iterator[bytes], mark: bytes) -> Iterator[bytes]:
    yield from islice(pieces, 1)
    while more := list(islice(pieces, 1000)):
        yield mark.join([b"", *more])


def _unpacked(name: str, stream: "_Stream") -> Iterator[tuple[str, Any]]:
    binary = io.BufferedReader(stream)
    if name.lower().endswith(".zip"):
        archive = zipfile.ZipFile(io.BytesIO(binary.read()))
        for member in archive.infolist():
            if member.flag_bits & 1:
                raise Unreadable("It is protected by a password.")
            if not member.is_dir() and not any(map(is_marker, member.filename.split("/"))):
                yield member.filename, archive.open(member)
    else:
        yield name, gzip.GzipFile(fileobj=binary) if binary.peek(2)[:2] == b"\x1f\x8b" else binary


def _blocks(name: str, binary: Any, settings: TableSettings) -> Iterator[Block]:
    kind = format_of(name, settings)
    if kind not in ("csv", "json"):
        raise Unreadable(f"It holds {name}, which is neither CSV nor JSON.")
    head = binary.read(HEAD_BYTES)
    encoding = settings.encoding or (json.detect_encoding(head) if kind == "json" else _csv_encoding(head))
    guessed = (WINDOWS,) * (encoding == "cp1252" and not settings.encoding)
    encoding = "utf-8-sig" if codecs.lookup(encoding).name == "utf-8" else encoding
    start = codecs.getincrementaldecoder(encoding)().decode(head)
    if "\x00" in start[:16]:
        raise Unreadable("It is not plain text. If it is UTF-16 with no byte-order mark, set encoding to utf-16-le.")
    whole = _Stream(chain([head], iter(lambda: binary.read(HEAD_BYTES), b"")))
    text = io.TextIOWrapper(io.BufferedReader(whole), encoding, newline="")
    for block in (json_blocks if kind == "json" else csv_blocks)(text, start, settings):
        yield replace(block, assumptions=block.assumptions + guessed)


def _csv_encoding(head: bytes) -> str:
    if head.isascii():
        return "utf_8"
    from charset_normalizer import from_bytes

    # The cut at the end of a long head may fall inside a character.
    sample = head.rstrip(bytes(range(128, 256))) if len(head) == HEAD_BYTES else head
    matches = from_bytes(sample, cp_isolation=USUAL_ENCODINGS, threshold=1e9, preemptive_behaviour=False)
    possible = {encoding for match in matches for encoding in match.could_be_from_charset}
    return next((encoding for encoding in USUAL_ENCODINGS if encoding in possible), "utf_8")


class _Stream(io.RawIOBase):
    def __init__(self, pieces: Iterable[bytes]) -> None:
        self._pieces, self._left = iter(pieces), memoryview(b"")

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        while not self._left:
            if (piece := next(self._pieces, None)) is None:
                return 0
            self._left = memoryview(piece)
        size = min(len(buffer), len(self._left))
        buffer[:size], self._left = self._left[:size], self._left[size:]
        return size
