"""Ratios to the peers, as `make bench` saved them at earlier commits.

Ratios are compared instead of times, since a busier or slower machine slows the peer too.
"""

import json
import subprocess
from pathlib import Path

LEAST_NOISE = 0.05  # between runs; the halves of one run can agree better than that by chance


def commits(against):
    """The one that was asked for, or all from HEAD backwards."""
    command = ["git", "rev-list", *(["-1", against] if against else ["HEAD"])]
    return subprocess.run(command, capture_output=True, text=True).stdout.split()


def earlier_ratios(folder, candidates):
    """For each benchmark, its latest row from a clean tree at the first commit that has one."""
    runs = [json.loads(path.read_text()) for path in sorted(Path(folder).glob("*/*.json"))]
    rows = {}
    for commit in reversed(candidates):
        for run in runs:
            if run["commit_info"]["id"] == commit and not run["commit_info"]["dirty"]:
                for benchmark in run["benchmarks"]:
                    if "ratio" in (row := benchmark["extra_info"]) and not row.get("fell"):
                        rows[benchmark["name"]] = {**row, "commit": commit[:7]}
    return rows


def fall(before, now):
    """What to say if the ratio has fallen by more than the two runs' noise allows.

    Where emgp has itself become faster, only the peer's luck has changed.
    """
    allowed = min(sum(max(2 * row["noise"], LEAST_NOISE) for row in (before, now)), 0.5)
    if now["ratio"] >= before["ratio"] * (1 - allowed) or now["ours_s"] < before["ours_s"]:
        return None
    return (
        f"The ratio to the peer fell from {before['ratio']:.1f} at {before['commit']} to "
        f"{now['ratio']:.1f}; noise allows {allowed:.0%}."
    )
