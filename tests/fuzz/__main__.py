"""Fuzzes each reader with libFuzzer under ASan and UBSan, until its time is up or it fails.

Corpora and findings are kept in the build's fuzzing/ folder, so a run goes on from the last.
"""

import argparse
import os
import re
import subprocess
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from tests.fuzz.seeds import SEEDS, write_seeds

# Any one allocation past this fails. That is a finding unless the reader turns it into an error.
SANITIZER_OPTIONS = "allocator_may_return_null=1:max_allocation_size_mb=32:quarantine_size_mb=64"
LIMITS = ["-timeout=30", "-rss_limit_mb=2048", "-len_control=0"]


def fuzz(build, reader, minutes):
    work = build / "fuzzing"
    corpus, log = work / "corpus" / reader, work / f"{reader}.log"
    corpus.mkdir(parents=True, exist_ok=True)
    command = [build / "tests/fuzzer", f"--reader={reader}", f"-max_total_time={minutes * 60}"]
    command += [*LIMITS, f"-artifact_prefix={work}/{reader}-", corpus, work / "seeds" / reader]
    with log.open("w") as output, tempfile.TemporaryDirectory() as scratch:
        env = os.environ | {"ASAN_OPTIONS": SANITIZER_OPTIONS, "TMPDIR": scratch}
        passed = subprocess.run(command, stderr=output, env=env, check=False).returncode == 0
    if passed:
        runs, edges = re.search(r"#(\d+)\s+DONE\s+cov: (\d+)", log.read_text("latin-1")).groups()
        print(f"{reader}: nothing found in {int(runs):,} runs, which reached {int(edges):,} edges")
    else:
        print(f"{reader}: FAILED; see {log}")
    return passed


def main():
    parser = argparse.ArgumentParser(prog="./dev fuzz", description=__doc__)
    parser.add_argument("readers", nargs="*", metavar="READER", help=f"of {', '.join(SEEDS)}")
    parser.add_argument("--minutes", type=int, default=10, help="for each reader")
    parser.add_argument("--build", type=Path, required=True, help="the CMake build folder")
    arguments = parser.parse_args()
    if unknown := set(arguments.readers) - set(SEEDS):
        parser.error(f"there is no reader '{unknown.pop()}'")
    build = arguments.build.resolve()
    if not (seeds := build / "fuzzing/seeds").exists():
        seeds.parent.mkdir(exist_ok=True)
        with tempfile.TemporaryDirectory(dir=seeds.parent) as scratch:
            write_seeds(Path(scratch, "seeds"), build)
            Path(scratch, "seeds").rename(seeds)
    sys.stdout.reconfigure(line_buffering=True)
    with ThreadPoolExecutor(len(os.sched_getaffinity(0))) as pool:
        readers = arguments.readers or SEEDS
        results = list(pool.map(lambda reader: fuzz(build, reader, arguments.minutes), readers))
    return 0 if all(results) else 1


if __name__ == "__main__":
    sys.exit(main())
