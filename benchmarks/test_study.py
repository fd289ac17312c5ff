"""A study's throughput on two jobs, and what its runner adds to the fits. Needs two idle cores."""

import time

import emgp

STUDY = """
dataset = "simulated:subjects=4"
recipe = "cema"
seeds = [0, 1, 2, 3, 4]
options = { max_epochs = 30, patience = 30 }
"""


def test_two_jobs_and_the_overhead(benchmark, tmp_path, capsys):
    (file := tmp_path / "study.toml").write_text(STUDY)

    def run(jobs):
        """Seconds in all, from reading the file to the written report, and of the fits."""
        start = time.perf_counter()
        found = emgp.study.run(file, out=tmp_path / str(jobs), jobs=jobs)
        return time.perf_counter() - start, found.effort["work_s"]

    one, work = run(1)
    two, _ = benchmark.pedantic(run, (2,), rounds=1)
    benchmark.extra_info.update(speed_up=one / two, overhead=one / work - 1)
    with capsys.disabled():
        print(f"\n{one:.1f} s on one job, {work:.1f} s of it in the fits; {two:.1f} s on two")
    assert one / work - 1 < 0.05
    assert one / two >= 1.7
