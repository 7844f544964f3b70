"""Time and memory of reading and exporting, at two sizes and for small files that unfold.

python -m benchmarks.tables [--rows 10000]

Each command runs in a fork of this process, so its CPU time leaves out Python's imports. Its peak
memory includes them.
"""

import argparse
import json
import os
import sys
import tempfile
from functools import partial
from pathlib import Path

import psutil

import admin.data.export
import admin.data.labelling
import admin.studies.agreement  # noqa: F401
import counterspeech.services
import counterspeech.sources.parquet  # noqa: F401
from admin.cli import main
from benchmarks.harness import unfolding

TEXT = "Those people ruin every town that they move to, and I have said so before. " * 4


def make_files(folder, rows):
    with (folder / "comments.csv").open("w") as file:
        file.write("id,author,comment\n")
        file.writelines(f'{at},user{at % 997},"{TEXT}{at}"\n' for at in range(rows))
    with (folder / "reddit.ndjson").open("w") as file:
        for at in range(rows):
            post = {"id": f"c{at}", "link_id": f"t3_s{at // 10}", "parent_id": f"t1_c{at - 1}"}
            more = {"author": f"user{at % 7}", "body": f"&gt; {TEXT}{at}", "hostile": at % 2}
            print(json.dumps(post | more | {"created_utc": 1709294400 + at}), file=file)
    with (folder / "ratings.csv").open("w") as file:
        file.write("item,annotator,suitability\n")
        file.writelines(f"{at // 4},p{at % 4},{at % 7 > 1}\n" for at in range(rows))


def in_fork(function):
    """Its seconds of CPU time, its peak memory in MB, and its exit code."""
    sys.stdout.flush()
    if not (child := os.fork()):
        code = 2
        try:
            function()
            code = 0
        except SystemExit as ended:
            code = ended.code or 0
        finally:
            os._exit(code)
    _, status, usage = os.wait4(child, 0)
    code = os.waitstatus_to_exitcode(status)
    assert code in (0, 1), "The command crashed."
    return usage.ru_utime + usage.ru_stime, usage.ru_maxrss * 1024 / 1e6, code


def measure(folder, home, command):
    def run():
        os.chdir(folder)
        os.environ["COUNTERSPEECH_HOME"] = home
        sys.stdout = sys.stderr = Path(os.devnull).open("w")  # noqa: SIM115
        main(command.split())

    return in_fork(run)


def scaling(root, rows):
    commands = [
        ("a", "import comments.csv"),
        ("b", "import reddit.ndjson"),
        ("b", "export comments --out out.csv"),
        ("b", "export comments --out out.jsonl"),
        ("b", "label reddit.ndjson --out pairs.csv"),
        ("b", "agreement ratings.csv"),
    ]
    sizes = (rows, 10 * rows)
    for size in sizes:
        (root / str(size)).mkdir()
        make_files(root / str(size), size)
    print(f"At rest: {psutil.Process().memory_info().rss / 1e6:.0f} MB")
    for home, command in commands:
        small, large = (measure(root / str(size), home, command) for size in sizes)
        assert small[2] == large[2] == 0, f"{command} failed."
        print(
            f"{command}: {small[0]:.2f} s and {small[1]:.0f} MB, then {large[0]:.2f} s and "
            f"{large[1]:.0f} MB; times {large[0] / small[0]:.1f} and {large[1] / small[1]:.1f}"
        )


def unfolded(root):
    makers = {name: make for name, (make, _) in unfolding.REFUSED.items()}
    makers |= {"stray.xlsx": unfolding.stray_header_xlsx, "crowd.csv": unfolding.crowd_csv}
    for name, make in makers.items():
        in_fork(partial(make, root / name))
        command = "agreement" if name == "crowd.csv" else "import"
        seconds, peak, refused = measure(root, "home", f"{command} {name}")
        size = (root / name).stat().st_size / 1e3
        result = "refused" if refused else "read"
        print(f"{name}, {size:,.0f} KB: {result} in {seconds:.2f} s and {peak:.0f} MB")


if __name__ == "__main__":
    parser = argparse.ArgumentParser()
    parser.add_argument("--rows", type=int, default=10_000, help="The smaller size.")
    with tempfile.TemporaryDirectory() as scratch:
        scaling(Path(scratch), parser.parse_args().rows)
        unfolded(Path(scratch))
