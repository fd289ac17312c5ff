"""Where jobs run: in processes of this machine, or on a Dask cluster."""

from __future__ import annotations

import os
import signal
import threading
import time
import warnings
from collections.abc import Iterator, Sequence
from concurrent.futures import FIRST_COMPLETED, BrokenExecutor, Future, wait
from contextlib import contextmanager
from typing import Any

from emgp.errors import EmgpError, missing_extra
from emgp.study.job import Job, Outcome, Site, execute

_ONE_THREAD = {f"{name}_NUM_THREADS": "1" for name in ("OMP", "OPENBLAS", "MKL", "NUMBA")}
_CONNECT_S = 10

_site: Site


class Processes:
    """Each has an executor to itself, so one that crashes takes only its own job with it."""

    def __init__(self, site: Site, count: int) -> None:
        warnings.filterwarnings("ignore", "A worker stopped")  # renewed, as its memory had grown
        self.site = site
        self.idle = [self._executor() for _ in range(count)]
        self.busy: dict[Future[Outcome], tuple[Any, Job]] = {}

    def _executor(self) -> Any:
        from joblib.externals.loky import ProcessPoolExecutor  # type: ignore[import-untyped]

        start = {"initializer": _settle, "initargs": (self.site, os.getpid())}
        return ProcessPoolExecutor(1, env=_ONE_THREAD, **start)

    def run(self, jobs: Sequence[Job]) -> Iterator[Outcome]:
        waiting = list(reversed(jobs))
        while waiting or self.busy:
            while waiting and self.idle:
                executor, job = self.idle.pop(), waiting.pop()
                try:
                    with _uninterrupted():
                        self.busy[executor.submit(_execute_here, job)] = executor, job
                except BrokenExecutor:  # it died between jobs
                    self.idle.append(self._executor())
                    waiting.append(job)
            for future in wait(self.busy, return_when=FIRST_COMPLETED).done:
                executor, job = self.busy.pop(future)
                crashed = isinstance(future.exception(), BrokenExecutor)
                self.idle.append(self._executor() if crashed else executor)
                yield _died(job) if crashed else future.result()

    def close(self) -> None:
        for executor in self.idle:
            executor.shutdown(wait=False)
        for executor, _ in self.busy.values():
            executor.shutdown(kill_workers=True)


class Cluster:
    """The scheduler keeps the data, so that a worker which joins or restarts gets it too."""

    def __init__(self, site: Site, address: str) -> None:
        try:
            from distributed import Client
        except ImportError:
            raise missing_extra("--scheduler", "cluster") from None
        try:
            self.client: Any = Client(address, timeout=_CONNECT_S, set_as_default=False)  # type: ignore[no-untyped-call]
        except (OSError, ValueError):
            raise EmgpError(f"No Dask scheduler answers at {address}. Check --scheduler.") from None
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", "Sending large graph")
            self.site = self.client.submit(_hold, site, pure=False)

    def run(self, jobs: Sequence[Job]) -> Iterator[Outcome]:
        from distributed import KilledWorker, as_completed

        futures = {self.client.submit(execute, self.site, job, pure=False): job for job in jobs}
        for future in as_completed(futures, loop=self.client.loop):  # type: ignore[no-untyped-call]
            try:
                yield future.result()
            except KilledWorker:
                yield _died(futures[future])
            except Exception as error:
                raise EmgpError(f"The cluster failed: {error!r}. Run again to resume.") from None

    def close(self) -> None:
        self.client.close()


@contextmanager
def _uninterrupted() -> Iterator[None]:
    """Holds Ctrl-C back. A process that starts meanwhile never gets one, and leaves it to us."""
    before = signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGINT])
    try:
        yield
    finally:
        signal.pthread_sigmask(signal.SIG_SETMASK, before)


def _died(job: Job) -> Outcome:
    return Outcome([f"{job.title}: its process died, perhaps for lack of memory."])


def _hold(site: Site) -> Site:
    return site


def _settle(site: Site, parent: int) -> None:
    """Starts a local worker, which ends when its study does, however that ends."""
    global _site
    _site = site

    def follow() -> None:
        while os.getppid() == parent:
            time.sleep(0.5)
        os._exit(1)

    threading.Thread(target=follow, daemon=True).start()


def _execute_here(job: Job) -> Outcome:
    return execute(_site, job)
