"""Each benchmark races emgp against a peer on one thread; the ratios are printed at the end."""

import gc
import time

import pandas as pd
import pyarrow
import pytest
import torch
from threadpoolctl import threadpool_limits

import history

RATIOS = []


def pytest_addoption(parser):
    parser.addoption("--against", metavar="COMMIT", help="compare with the results saved there")


@pytest.fixture(scope="session")
def earlier(pytestconfig):
    against = pytestconfig.getoption("against")
    rows = history.earlier_ratios(pytestconfig.rootpath / ".benchmarks", history.commits(against))
    if against and not rows:
        pytest.exit(f"Nothing is saved for {against}. Check it out, and run `make bench` there.", 2)
    return rows


@pytest.fixture(autouse=True)
def one_thread():
    torch.set_num_threads(1)
    pyarrow.set_cpu_count(1)
    with threadpool_limits(1), pd.option_context("mode.max_threads", 1):
        yield


def seconds(work, calls):
    start = time.perf_counter()
    for _ in range(calls):
        work()
    return (time.perf_counter() - start) / calls


@pytest.fixture
def race(benchmark, request, earlier):
    """race(ours, peer, target) times both in turns, and fails unless ours is `target` times faster.

    Each side's time is its fastest round, which other work on the machine disturbs least.
    """

    def run(ours, peer, target, rounds=30):
        calls = {}
        for work in (ours, peer):
            work()
            calls[work] = int(0.002 / seconds(work, 1)) + 1
        peer_times = []

        def time_peer():
            peer_times.append(seconds(peer, calls[peer]))

        gc.collect()
        benchmark.pedantic(
            seconds, (ours, calls[ours]), teardown=lambda *_: time_peer(), rounds=rounds
        )
        our_times = [round_time / calls[ours] for round_time in benchmark.stats.stats.data]
        ratio = min(peer_times) / min(our_times)
        halves = [min(peer_times[i::2]) / min(our_times[i::2]) for i in (0, 1)]
        noise = abs(halves[0] - halves[1]) / ratio
        benchmark.extra_info.update(
            ours_s=min(our_times), peer_s=min(peer_times), ratio=ratio, noise=noise, target=target
        )
        RATIOS.append((request.node.name, benchmark.extra_info))
        if before := earlier.get(request.node.name):
            benchmark.extra_info["fell"] = fell = history.fall(before, benchmark.extra_info)
            assert not fell, fell
        assert ratio >= target, f"{ratio:.1f} times the peer's speed, where the target is {target}"

    return run


def pytest_terminal_summary(terminalreporter):
    terminalreporter.section("against the peers")
    for name, row in RATIOS:
        terminalreporter.line(
            f"{name:<58} {1e6 * row['ours_s']:>12,.1f} µs  peer {1e6 * row['peer_s']:>13,.1f} µs"
            f"  {row['ratio']:>6.1f} x  (target {row['target']:g})"
        )
