"""How long the paper of a plan over 30,000 segments takes: `python -m benchmarks.report`.

With `--study NAME`, it is the paper of that study's 1,500 m plan instead, photos and all.
"""

import argparse
import tempfile
import time
from pathlib import Path

import streetsense as ss
from benchmarks.planning import large_city


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--study", help="one with photos; the first paper also blurs those that nobody has")
    name = parser.parse_args().study
    with tempfile.TemporaryDirectory() as folder:
        study = ss.open_study(name) if name else large_city(Path(folder, "city"))
        plan = ss.plan(study, length=1_500 if name else 5_000)
        print(f"{len(plan.table)} schemes. The annex also works out clusters, drivers and types.")
        for file in ("first.pdf", "again.pdf", "again.docx", "again.html", "annex.pdf"):
            began, used = time.perf_counter(), time.process_time()
            written = ss.write_report(study, Path(folder, file), plan=plan, annex=file == "annex.pdf")
            seconds, processor = time.perf_counter() - began, time.process_time() - used
            size = written.stat().st_size / 1e6
            print(f"{file}: {seconds:.1f} s ({processor:.1f} s of processor), {size:.1f} MB", flush=True)


if __name__ == "__main__":
    main()
