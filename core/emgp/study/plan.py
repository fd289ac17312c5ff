"""From a study's grids to the distinct fits that they need."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import asdict, dataclass, field, replace
from functools import cached_property
from importlib.util import find_spec
from typing import Any

from emgp.base.errors import EmgpError, unknown
from emgp.base.options import split_options
from emgp.base.plugins import create
from emgp.data.catalogue import open_dataset
from emgp.data.dataset import Dataset, Session
from emgp.data.factors import Choice, Table
from emgp.data.recording import Recording
from emgp.data.task import Task
from emgp.evaluation.corpus import Corpus
from emgp.evaluation.experiment import Experiment
from emgp.evaluation.folds import Fold, Portion, everything, sharing_a_fit
from emgp.evaluation.question import Question
from emgp.models.choice import chosen_recipe
from emgp.models.recipe import Recipe, SharedPart
from emgp.study.definition import Arm, Study, Value, parse_value
from emgp.study.job import Job, Measurement, PartJob
from emgp.study.keys import code_version, key_of, named_files, object_version

_OWN_COLUMNS = (*Arm.__annotations__, "grid", "side", "condition", "unit", "fold", "fit")


@dataclass(frozen=True)
class Cell:
    """A place in the table of scores, and the measurement that fills it."""

    labels: Mapping[str, Any]
    fit: str
    measurement: str


@dataclass
class Plan:
    """The jobs of a study, and the cells that they fill. Grids that meet in a point share its fit.

    Attributes:
        recipes: Recipe objects, by the names that the study's file calls them.
        parts, fits: The jobs, by their keys. The shared parts have to run first.
        notes: What was left out and why, and what a reader of the scores must know.
    """

    study: Study
    recipes: Mapping[str, Recipe] = field(default_factory=dict)
    corpora: dict[str, Corpus] = field(default_factory=dict)
    parts: dict[str, PartJob] = field(default_factory=dict)
    fits: dict[str, Job] = field(default_factory=dict)
    cells: list[Cell] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)

    @classmethod
    def of(cls, study: Study, recipes: Mapping[str, Recipe] | None = None) -> Plan:
        """Refuses what mistakes it can, and only then reads the data."""
        plan = cls(study, recipes or {})
        plan._check_names()
        points: list[tuple[str, Arm, Experiment, Question]] = []
        for name, grid in study.grids.items():
            if grid.skip:
                continue
            missing = [module for module in grid.needs if not find_spec(module.partition(".")[0])]
            if missing:
                plan.notes.append(f"The grid {name} is left out: {missing[0]} is not installed.")
                continue
            for probe in grid.probes:
                create("probes", probe)
            for arm in grid.arms():
                question = Question.of(arm.protocol, grid.train, grid.test)
                points.append((name, arm, plan._experiment(arm), question))
        for point in points:
            plan._add(*point)
        plan.notes = list(dict.fromkeys(plan.notes))
        if not plan.fits:
            raise EmgpError(" ".join(["The study has nothing to fit.", *plan.notes]))
        return plan

    @cached_property
    def option_names(self) -> list[str]:
        """The options that some grid sets."""
        return list(dict.fromkeys(name for g in self.study.grids.values() for name in g.options))

    @cached_property
    def by(self) -> list[str]:
        """The recordings' factors that some grid gives its scores by."""
        return list(dict.fromkeys(name for grid in self.study.grids.values() for name in grid.by))

    @property
    def _units(self) -> list[str]:
        """The factor whose levels stand for people in the statistics, if the study names one."""
        return [self.study.unit] if self.study.unit else []

    @cached_property
    def _factors(self) -> list[str]:
        """All that the study names, any of which may be a column of a user's files."""
        names = [*self.by, *self._units, *Choice.of(self.study.only).wanted]
        for grid in self.study.grids.values():
            for arm in () if grid.skip else grid.arms():
                names += Question.of(arm.protocol, grid.train, grid.test).factors()
        return list(dict.fromkeys(names))

    @cached_property
    def _code_of_recipes(self) -> dict[str, str]:
        return {name: object_version(recipe) for name, recipe in self.recipes.items()}

    def _check_names(self) -> None:
        named = {split_options(r)[0] for grid in self.study.grids.values() for r in grid.recipe}
        for name, recipe in self.recipes.items():
            chosen_recipe(recipe)
            if name not in named:
                raise EmgpError(f"No grid has the recipe '{name}'. Add it to the key `recipe`.")
        for name in self.by:
            if name in (*_OWN_COLUMNS, *self.option_names):
                raise EmgpError(f"The scores have a column '{name}' already. Rename your factor.")

    def _experiment(self, arm: Arm) -> Experiment:
        adapter = None if arm.adapter == "none" else arm.adapter
        experiment = Experiment(arm.recipe, arm.options, adapter, arm.calibration, arm.seed)
        name, written = split_options(arm.recipe)
        if name in self.recipes:
            options = {**written, **arm.options}
            experiment = replace(experiment, plugin=self.recipes[name], options=options)
        if arm.tokenizer_from == "others" and not _shared_part(experiment.recipe):
            raise EmgpError(f"{arm.recipe} has no tokenizer to fit on others. Drop tokenizer_from.")
        experiment.check()
        return experiment

    def _add(self, name: str, arm: Arm, experiment: Experiment, question: Question) -> None:
        grid = self.study.grids[name]
        usual = "folder" if self.study.folder("folder") else experiment.recipe.default_dataset
        arm = replace(arm, dataset=arm.dataset or usual)
        read_as = self._read(arm.dataset, experiment.recipe.tasks)
        corpus = self.corpora[read_as]
        try:
            protocol, folds = question.answer(corpus)
            if not all(fold.test for fold in folds):
                raise EmgpError("a session has one repetition of each gesture, so none to test.")
            if arm.tokenizer_from == "others" and not _others(folds[0], corpus.table):
                raise EmgpError("a tokenizer from other people needs two subjects.")
            self.notes += experiment.caveats(corpus, folds)
        except EmgpError as error:
            self.notes.append(f"Part of the grid {name} is left out on {arm.dataset}: {error}")
            return

        sides = [f"train {text}" for text in grid.train] + [f"test {text}" for text in grid.test]
        options = experiment.recipe.stored_options()
        labels = {option: options.get(option) for option in self.option_names}
        labels |= dict.fromkeys(self.by) | asdict(arm)
        labels |= {"grid": name, "protocol": ", ".join(sides) or protocol}
        del labels["options"]
        for group in sharing_a_fit(folds):
            job = self._fit(arm, read_as, experiment, group)
            for fold in group:
                for levels, tested in _divided(fold, [*grid.by, *self._units]):
                    unit = " ".join([fold.unit, *(str(levels[name]) for name in self._units)])
                    place = labels | {name: levels[name] for name in grid.by}
                    place |= {"fold": fold.name, "unit": unit}
                    scoring = Measurement(tested, experiment.adapter, arm.calibration)
                    self._measure(job, scoring, place)
                    unadapted = place | {"adapter": "none", "calibration": "first"}
                    for probe in grid.probes:
                        self._measure(job, Measurement(tested, probe=probe), unadapted)

    def _read(self, dataset: str, kinds: Sequence[type[Task]]) -> str:
        """Reads a dataset once for these kinds of task, and gives the name of its corpus."""
        name = dataset
        if kinds != Recipe.tasks:
            name += f" as {' or '.join(kind.__name__ for kind in kinds)}"
        if name not in self.corpora:
            opened = open_dataset(dataset, self.study.folder(dataset))
            opened.look_for(self._factors)
            if self.study.subjects or self.study.sessions:
                opened = FirstSessions(opened, self.study.subjects, self.study.sessions)
            self.corpora[name] = Corpus(opened, kinds, self.study.only)
        return name

    def _fit(self, arm: Arm, corpus: str, experiment: Experiment, folds: Sequence[Fold]) -> Job:
        fold = replace(folds[0], test=tuple(portion for fold in folds for portion in fold.test))
        settings = "".join(f" {name}={value}" for name, value in arm.options.items())
        title = f"{arm.recipe}{settings} on {arm.dataset} {fold.name}, seed {arm.seed}"
        shared, part = None, _shared_part(experiment.recipe)
        if part:
            seen = fold
            if arm.tokenizer_from == "others":
                others = _others(fold, self.corpora[corpus].table)
                seen = replace(everything(others), test=fold.test)
            key = self._key(arm, part.recipe, corpus, seen, part.stop)
            job = PartJob(key, f"The {part.name} of {title}", corpus, part, seen, arm.seed)
            shared = self.parts.setdefault(key, job)
        key = self._key(arm, experiment.recipe, corpus, fold, shared and shared.key)
        return self.fits.setdefault(key, Job(key, title, corpus, experiment, fold, shared))

    def _key(self, arm: Arm, recipe: Recipe, corpus: str, fold: Fold, more: object) -> str:
        """A name that changes with anything that a fit depends on."""
        name, options, data = (
            split_options(arm.recipe)[0],
            recipe.stored_options(),
            self.corpora[corpus],
        )
        return key_of(
            (name, options, named_files(*options.values())),
            (arm.seed, fold, more),
            (data.digest, repr(data.signal), data.task, data.dataset.spliced),
            (code_version(), self._code_of_recipes.get(name)),
        )

    def _measure(self, job: Job, measurement: Measurement, labels: Mapping[str, Any]) -> None:
        key = key_of(job.key, measurement)
        job.measurements[key] = measurement
        self.cells.append(Cell(labels, job.key, key))


class FirstSessions(Dataset):
    """The first `subjects` of a dataset, with the first `sessions` of each."""

    def __init__(self, whole: Dataset, subjects: int | None, sessions: int | None) -> None:
        people: dict[str, list[Session]] = {}
        for session in whole.sessions():
            people.setdefault(session[0], []).append(session)
        self.whole = whole
        self.kept = [s for own in list(people.values())[:subjects] for s in own[:sessions]]
        for name in "simulated", "spliced", "protocol":
            setattr(self, name, getattr(whole, name))

    def sessions(self) -> list[Session]:
        return self.kept

    def load(self, subject: str, session: str) -> Sequence[Recording]:
        return self.whole.load(subject, session)


def _divided(fold: Fold, by: Sequence[str]) -> Iterator[tuple[dict[str, Value], Fold]]:
    """Each combination of levels of the factors `by`, with the fold that tests only that."""
    groups: dict[tuple[str, ...], list[Portion]] = {}
    for portion in fold.test:
        constants = portion.constants()
        for name in by:
            if name not in constants:
                raise unknown("factor to score by", name, constants)
        groups.setdefault(tuple(constants[name] for name in by), []).append(portion)
    for texts, portions in groups.items():
        levels = dict(zip(by, map(_as_number, texts), strict=True))
        yield levels, replace(fold, test=tuple(portions))


def _as_number(text: str) -> Value:
    """A number where the text is just that. `3_2` and `1.10` stay apart from `32` and `1.1`."""
    value = parse_value(text)
    return value if isinstance(value, int | float) and str(value) == text else text


def _shared_part(recipe: Recipe) -> SharedPart | None:
    """None also for a recipe that fits in its own way, since fitting in parts would bypass that."""
    return recipe.shared_part() if type(recipe).fit is Recipe.fit else None


def _others(fold: Fold, table: Table) -> Table:
    """The rows of the people whom `fold` does not test."""
    tested = {portion.subject for portion in fold.test}
    return Table([row for row in table if row["subject"] not in tested])
