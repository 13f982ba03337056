"""Every timing in docs/benchmarks.md, one benchmark after another: `python -m benchmarks`."""

import subprocess
import sys

for name in (
    "photo_speed",
    "first_map",
    "video_speed",
    "gwr_speed",
    "mgwr_speed",
    "first_use",
    "map_speed",
    "scale",
    "tables",
    "layers",
    "teaching",
    "planning",
    "drafts",
    "report",
    "interfaces",
    "many_machines",
    "ballot_speed",
):
    print(f"\n## {name}", flush=True)
    subprocess.run([sys.executable, "-m", f"benchmarks.{name}"], check=True)
