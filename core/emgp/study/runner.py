"""`emgp.study.run`: the fits that a study still lacks, and then its analyses."""

from __future__ import annotations

import logging
import time
from collections.abc import Callable, Collection, Mapping, Sequence
from contextlib import closing
from os import PathLike
from pathlib import Path
from typing import Any

import matplotlib

from emgp.base.accelerator import check_usable, device_name, jobs_on
from emgp.base.errors import EmgpError
from emgp.base.files import check_replaceable, claimed, exists
from emgp.base.plugins import create
from emgp.base.workers import DIED, Processes
from emgp.evaluation.runner import default_jobs, versions
from emgp.models.recipe import Recipe
from emgp.models.run_folder import INDEX, REPORT, files_of, read_document
from emgp.report import STYLE
from emgp.study.cluster import Cluster
from emgp.study.definition import Study, load
from emgp.study.findings import Analyse, Findings, Section
from emgp.study.job import Job, Outcome, PartJob, Site, execute
from emgp.study.keys import code_version, key_of
from emgp.study.plan import Plan
from emgp.study.scores import Scores
from emgp.study.store import Store

log = logging.getLogger("emgp")


def run(
    name: str | PathLike[str],
    *,
    out: str | PathLike[str] | None = None,
    quick: bool = False,
    settings: Mapping[str, Any] | None = None,
    recipes: Mapping[str, Recipe] | None = None,
    only: Collection[str] = (),
    jobs: int | None = None,
    device: str | None = None,
    scheduler: str | None = None,
    force: bool = False,
    progress: Callable[[int, int], object] = lambda done, total: None,
) -> Findings:
    """Runs a study, and writes its report and tables. Fits of an earlier run are not done again.

    Args:
        name: A registered study, or the path of a TOML file.
        out: The folder; by default `studies/NAME`.
        quick: Applies the file's `quick` table.
        settings: Changes to the file's keys, as in `{"dataset": "3dc", "grids.curve.seeds": [0]}`.
        recipes: Recipe objects, by the names that the file's key `recipe` calls them.
        only: The grids to run.
        jobs: How many fits run at once; by default one for each core, or one for large data.
        device: As in `emgp.run`. With a `scheduler`, each worker uses its own.
        scheduler: The address of a Dask scheduler to run on.
        force: Replaces the report of another study in `out`.
        progress: Is called with the number of jobs that are done, and their total.

    Returns:
        The findings, whose `tables` and `scores.table` are pandas frames. A fit that fails is
        listed in their `failures`, and raises nothing.
    """
    start = time.perf_counter()
    if jobs is not None and scheduler:
        raise EmgpError("--jobs is for local runs: with --scheduler, add workers.")
    device = device_name(device)
    if not scheduler:
        jobs = jobs_on(device, jobs)
        check_usable(device)
    study = load(name, quick=quick, settings=settings, only=only)
    analyses: dict[str, Analyse] = {
        title: create("analyses", analysis.kind, options=analysis.model_extra)
        for title, analysis in study.analyses.items()
    }
    folder = Path(out or Path("studies", f"{study.name}-quick" if quick else study.name))
    with claimed(folder):
        plan = Plan.of(study, recipes)
        for analyse in analyses.values():  # so that a misspelt factor shows before any fit
            analyse(Scores.collect(plan))
        about = _describe(plan, quick, folder)
        _check_free(folder, study, about["key"], force)
        store = Store(folder.absolute() / "store")
        outcomes = _fill(plan, store, jobs, device, scheduler, progress)
        findings = _analyse(plan, Scores.collect(plan, store), analyses, about, outcomes, start)
        findings.save(folder)
    return findings


def _analyse(
    plan: Plan,
    scores: Scores,
    analyses: Mapping[str, Analyse],
    about: Mapping[str, Any],
    outcomes: Sequence[Outcome],
    start: float,
) -> Findings:
    last, sections = Outcome(), dict[str, Section]()
    with matplotlib.rc_context(STYLE):
        for title, analyse in analyses.items():
            with last.attempt(f"The analysis {title}"):
                section = analyse(scores)
                if section:
                    sections[title] = section
    for failure in last.failures:
        log.warning("%s", failure)
    said = scores.table.reindex(columns=["notes"])["notes"].explode().dropna()
    about = {**about, "notes": list(dict.fromkeys([*plan.notes, *said]))}
    effort = {
        "fitted": sum(outcome.fitted for outcome in outcomes),
        "work_s": sum(outcome.seconds for outcome in outcomes),
        "wall_s": time.perf_counter() - start,
    }
    failures = [failure for outcome in (*outcomes, last) for failure in outcome.failures]
    return Findings(plan.study, about, scores, sections, sorted(failures), effort)


def _fill(
    plan: Plan,
    store: Store,
    count: int | None,
    device: str,
    scheduler: str | None,
    progress: Callable[[int, int], object],
) -> list[Outcome]:
    """Runs the jobs that the store lacks: shared parts, the fits that use them, then adapters."""
    parts = sorted(plan.parts.values(), key=lambda job: repr(job.fold))  # workers cache a fold
    fits = [job.of_adapter(None) for job in plan.fits.values()]
    adaptations = [one for job in plan.fits.values() for one in job.adaptations()]
    every: list[Sequence[Job | PartJob]] = [parts, fits, adaptations]
    waves = [[job for job in wave if not job.is_done(store)] for wave in every]
    total, due = sum(map(len, every)), sum(map(len, waves))
    for note in plan.notes:
        log.warning("%s", note)
    log.info("%d jobs: %d are stored, and %d to run.", total, total - due, due)
    progress(total - due, total)
    if not due:
        return []
    site, outcomes = Site(store, plan.corpora, code_version(), device), list[Outcome]()
    count = min(count or default_jobs(plan.corpora.values()), max(map(len, waves)))
    workers = Cluster(site, scheduler) if scheduler else Processes(site, count)

    def run_wave(jobs: Sequence[Job | PartJob]) -> None:
        for job, done in workers.run(execute, jobs):
            outcome = done or Outcome([f"{job.title}: {DIED}"])
            outcomes.append(outcome)
            for message in (*outcome.warnings, *(f"Failed: {f}" for f in outcome.failures)):
                log.warning("%s", message)
            progress(total - due + len(outcomes), total)

    with closing(workers):
        store.root.mkdir(parents=True, exist_ok=True)
        run_wave(waves[0])
        run_wave(waves[1])
        run_wave([job for job in waves[2] if store.has_fit(job.key)])  # a failed fit is named once
    return outcomes


def _describe(plan: Plan, quick: bool, folder: Path) -> dict[str, Any]:
    study = plan.study
    definition = study.model_dump(mode="json", exclude={"data"})
    return {
        "study": study.name,
        "quick": quick,
        "folder": str(folder),
        "key": key_of(definition, [cell.measurement for cell in plan.cells]),
        "fits": len(plan.parts) + len(plan.fits),
        "datasets": {
            name: {
                "subjects": len({subject for subject, _ in corpus.sessions}),
                "sessions": len(corpus.sessions),
                "simulated": corpus.simulated,
                "digest": corpus.digest,
            }
            for name, corpus in plan.corpora.items()
        },
        "versions": {**versions(), "code": code_version()},
        "definition": definition,
    }


def _check_free(folder: Path, study: Study, key: str, force: bool) -> None:
    """A report is written anew without `force` only by the very study that it is of."""
    earlier = read_document(folder)
    tables = (f"tables/{name}.csv" for name in (*study.analyses, "all.scores"))
    check_replaceable(folder, [INDEX, REPORT, *tables], files_of(earlier))
    if earlier and earlier.get("key") != key and not force:
        raise exists(folder / INDEX)
