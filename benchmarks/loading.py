"""Time loading beside the loops that it replaces, each side in a fresh process with the same Spark settings.

    python benchmarks/loading.py [--folders 40] [--files 30] [--only first]
    python benchmarks/loading.py --scale [0.1]

Times run from a started session to the last commit. --scale loads 20,000 small files and a 2 GB CSV, or that share
of them, beside a quarter as much, with a 2 GB driver.
"""

import argparse
import json
import random
import subprocess
import sys
import tempfile
from pathlib import Path

import pyarrow.compute
import pyarrow.dataset
from deltalake import DeltaTable

HERE = Path(__file__).parent
SMALL_FILES = 20_000
CSV_BYTES = 2_000_000_000


def timed(side: str, landing: Path, lakehouse: Path) -> float:
    command = [sys.executable, HERE / "loading_sides.py", side, landing, lakehouse]
    return json.loads(subprocess.run(command, check=True, stdout=subprocess.PIPE).stdout.splitlines()[-1])["seconds"]


def land(landing: Path, **sizes: int) -> None:
    options = [f"--{name.replace('_', '-')}={size}" for name, size in sizes.items()]
    subprocess.run([sys.executable, HERE / "landing.py", landing, *options], check=True)


def answers(lakehouse: Path, prefix: str) -> dict[str, tuple[int, int]]:
    """The rows of each table, and the sum of their ids."""
    found = {}
    for path in lakehouse.glob(f"Tables/{prefix}*"):
        table = pyarrow.dataset.dataset(DeltaTable(path).file_uris())
        ids = table.to_table([name for name in ("eventId", "event_id") if name in table.schema.names]).column(0)
        found[path.name] = (len(ids), pyarrow.compute.sum(ids).as_py())
    return found


def report(work: str, ours: float, peer: str, theirs: float, target: float) -> None:
    print(f"{work}: {ours:.1f} s; {peer}: {theirs:.1f} s; {theirs / ours:.2f}x (target {target}x)", flush=True)


def confirm(scratch: Path, peer: str, *prefixes: str) -> None:
    for prefix in prefixes:
        ours = answers(scratch / "ours", prefix)
        if not ours or ours != answers(scratch / peer, prefix):
            raise SystemExit(f"The {prefix} tables differ from those of {peer}.")


def compare(scratch: Path, folders: int, files: int, only: str | None) -> None:
    landing = scratch / "landing"

    def run(side: str, lakehouse: str | None = None) -> float:
        return timed(side, landing, scratch / (lakehouse or side))

    land(landing, folders=folders, files=files)
    ours, loop = run("ours"), run("loop_with_bronze", "loop")
    confirm(scratch, "loop", "raw_", "bronze_")
    report("First load", ours, "the loop writing both tables", loop, 1.5)
    if only == "first":
        return
    run("streaming")
    land(landing, folders=max(1, folders // 10), files=1, first_day=30 + files)
    ours = run("ours")
    for peer, title, target in (("loop", "the overwrite loop", 5), ("streaming", "availableNow streaming", 2)):
        theirs = run(peer)
        confirm(scratch, peer, "raw_")
        report("Nightly load", ours, title, theirs, target)


def write_small_files(folder: Path, share: float) -> int:
    for number in range(count := round(SMALL_FILES * share)):
        lines = (json.dumps({"eventId": number * 5 + row, "kind": "shot"}) + "\n" for row in range(5))
        (folder / f"{number:05}.json").write_text("".join(lines))
    return count * 5


def write_large_csv(folder: Path, share: float) -> int:
    rng, rows = random.Random(0), 0
    with (folder / "events.csv").open("w") as file:
        file.write("eventId,day,amount,city,note\n")
        while file.tell() < CSV_BYTES * share:
            file.writelines(
                f"{row},2024-{rng.randint(1, 12):02}-{rng.randint(1, 28):02},{rng.uniform(0, 500):.2f},"
                f'City {rng.randint(1, 999)},"paid, with reference {rng.getrandbits(160):x}"\n'
                for row in range(rows, rows + 10_000)
            )
            rows += 10_000
    return rows


def scale(scratch: Path, share: float) -> None:
    for write, peer in ((write_small_files, "loop_with_bronze"), (write_large_csv, "csv_loop_with_bronze")):
        for part in (share / 4, share):
            place = scratch / f"{write.__name__}_{part}"
            (folder := place / "landing" / "events").mkdir(parents=True)
            rows = write(folder, part)
            ours, theirs = (timed(side, folder.parent, place / side) for side in ("ours", peer))
            if answers(place / "ours", "bronze_") != {"bronze_events": (rows, rows * (rows - 1) // 2)}:
                raise SystemExit(f"Bronze does not hold the rows of {place.name}.")
            confirm(place, peer, "bronze_")
            sizes = [file.stat().st_size for file in folder.iterdir()]
            work = f"{rows:,} rows and {sum(sizes) / 1e6:,.0f} MB in {len(sizes):,} file{'s' * (len(sizes) > 1)}"
            report(work, ours, "the loop writing both tables", theirs, 1.5)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--folders", type=int, default=40)
    parser.add_argument("--files", type=int, default=30)
    parser.add_argument("--only", choices=["first"], help="Stop after the first load.")
    parser.add_argument("--scale", type=float, nargs="?", const=1.0)
    args = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        if args.scale:
            scale(Path(scratch), args.scale)
        else:
            compare(Path(scratch), args.folders, args.files, args.only)


if __name__ == "__main__":
    main()
