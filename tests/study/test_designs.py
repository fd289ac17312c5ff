"""Studies of recipe objects, and of the recordings' own factors."""

import subprocess
import sys
from dataclasses import dataclass, replace

import numpy as np
import pytest
from scipy.stats import ttest_rel

import emgp
from emgp import EmgpError, Pipeline, Slot
from emgp.study import Scores
from emgp.study.definition import load
from emgp.study.job import Site, execute
from emgp.study.keys import code_version, object_version
from emgp.study.plan import Plan, _as_number
from emgp.study.store import Store

DAYS = "simulated:subjects=2:days=3:repetitions=3:trial_ms=600"


@pytest.fixture
def study(tmp_path):
    def written(text):
        (tmp_path / "a.toml").write_text(f'dataset = "{DAYS}"\n{text}')
        return tmp_path / "a.toml"

    return written


def scores_here(file):
    """The study's jobs in this process."""
    plan, store = Plan.of(load(file)), Store(file.parent)
    for job in plan.fits.values():
        assert not execute(Site(store, plan.corpora, code_version()), job).failures
    return Scores.collect(plan, store)


def amplitudes(offset):
    """A recipe whose class cannot be imported, as one from a notebook."""

    class LogAmplitude(emgp.NativeStage):
        def __init__(self, alpha):
            self.alpha = alpha

        def lower(self):
            ones, ops = np.ones(self.input.width), emgp.ops
            mean = ops.chain(ops.apply("abs"), ops.ema(self.alpha * ones), ops.affine(ones, offset))
            return ops.chain(mean, ops.apply("log"), ops.decimate(100))

        def build(self, spec):
            return spec.every(100)

    @dataclass(frozen=True, kw_only=True)
    class Amplitudes(emgp.Recipe):
        alpha: float = 0.01

        def pipeline(self, task):
            head = emgp.create("decoders", "linear", task)
            return Pipeline(amplitude=LogAmplitude(self.alpha), embedding=Slot(), head=head)

    return Amplitudes()


def test_a_recipe_object_runs_on_several_jobs_with_options_and_adapters(study, tmp_path):
    file = study("""
        recipe = "mine"
        protocol = "cross-session"
        sessions = 2
        options.alpha = [0.01, 0.002]
        adapter = ["none", "feature-align"]
    """)
    recipe = amplitudes(1e-6)
    found = emgp.study.run(file, recipes={"mine": recipe}, out=tmp_path / "out", jobs=2)
    assert (found.failures, found.effort["fitted"]) == ([], 4)
    slow = replace(recipe, alpha=0.002)
    alone = emgp.run(slow, dataset=DAYS, protocol="cross-session", only="session=1-2", jobs=1)
    ours = found.scores.own({"recipe": "mine", "alpha": 0.002, "adapter": "none"}).table
    assert ours["accuracy"].tolist() == [fold.metrics["accuracy"] for fold in alone.folds]
    assert "<table" in found._repr_html_()


def test_the_key_of_a_recipe_object_follows_what_it_holds_and_imports(study, tmp_path, monkeypatch):
    file = study('recipe = "mine"\nsubjects = 1')

    def keys(offset):
        return set(Plan.of(load(file), {"mine": amplitudes(offset)}).fits)

    (tmp_path / "my_blocks.py").write_text("WIDTH = 8")
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.setitem(sys.modules, "my_blocks", __import__("my_blocks"))
    first = keys(1e-6)
    assert keys(1e-6) == first
    assert keys(1e-5).isdisjoint(first)
    (tmp_path / "my_blocks.py").write_text("WIDTH = 16")
    assert keys(1e-6).isdisjoint(first)


def test_a_recipe_objects_key_follows_a_package_that_is_installed_again(tmp_path, monkeypatch):
    record = tmp_path / "site-packages/my_networks-1.0.dist-info/RECORD"
    record.parent.mkdir(parents=True)
    monkeypatch.syspath_prepend(tmp_path / "site-packages")
    keys = []
    for digest in ("old", "old", "new"):
        record.write_text(f"my_networks.py,sha256={digest},100")
        keys.append(object_version(amplitudes(0)))
    assert keys[0] == keys[1] != keys[2]


def test_a_scripts_recipe_has_one_key_in_every_process():
    script = """if True:
        import dataclasses, emgp
        from emgp.study.keys import object_version

        @dataclasses.dataclass(frozen=True, kw_only=True)
        class Mine(emgp.Recipe):
            width: int = 8

            def pipeline(self, task):
                return emgp.Pipeline(input=emgp.Slot())

        print(object_version(Mine()))
    """
    first, second = (subprocess.check_output([sys.executable, "-c", script]) for _ in range(2))
    assert first == second


def test_a_recipe_object_that_no_grid_names_is_refused(study):
    with pytest.raises(EmgpError, match="No grid has the recipe 'mine'"):
        Plan.of(load(study('recipe = "lda"')), {"mine": amplitudes(0)})


def test_scores_by_a_factor_are_those_of_a_run(study):
    scores = scores_here(
        study('recipe = "lda"\nonly = "subject=2"\ntrain = "session=1"\nby = "session"')
    )
    run = emgp.run("lda", dataset=DAYS, only="subject=2", train="session=1", jobs=1)
    expected = {int(k): v["accuracy"] for k, v in run.document()["by"]["session"].items()}
    table = emgp.create("analyses", "means", options={"along": "session"})(scores).table
    accuracy = table[table["metric"] == "accuracy"]
    assert dict(zip(accuracy["session"], accuracy["mean"], strict=True)) == expected
    assert list(expected) == [2, 3]


def test_sessions_as_units_give_one_person_an_interval(study):
    both = 'recipe = ["lda", "log-lda"]\nonly = "subject=2"\ntrain = "session=1"\n'
    by_session = scores_here(study(both + 'by = "session"')).table
    accuracy = by_session.pivot_table("accuracy", "session", "recipe")
    options = {"pairs": [("lda", "log-lda")], "metrics": "accuracy"}
    contrast = emgp.create("analyses", "contrasts", options=options)
    (found,) = contrast(scores_here(study(both + 'unit = "session"'))).table.itertuples()
    expected = ttest_rel(accuracy["lda"], accuracy["log-lda"]).confidence_interval()
    assert (found.n, found.low, found.high) == pytest.approx((2, *expected))


@pytest.mark.parametrize(
    ("text", "level"), [("32", 32), ("0.5", 0.5), ("3_2", "3_2"), ("1.10", "1.10")]
)
def test_a_level_is_a_number_only_if_nothing_is_lost(text, level):
    assert _as_number(text) == level


def test_workers_share_a_fits_adapters(study):
    adapters = ["none", "feature-align", "shift-align"]
    plan = Plan.of(load(study(f'recipe = "lda"\nsubjects = 1\nadapter = {adapters}')))
    (fit,) = plan.fits.values()
    shares = [job.measurements for job in (fit.of_adapter(None), *fit.adaptations())]
    assert len(shares) == len(adapters)
    assert sorted(key for share in shares for key in share) == sorted(fit.measurements)


def test_each_grids_split_is_a_level_of_its_own(study):
    plan = Plan.of(
        load(
            study("""
                recipe = "lda"
                protocol = "within-session"
                grids.usual = {}
                grids.near = { train = "session=2", test = "session=3" }
                grids.far = { train = "session=1", test = "session=3" }
            """)
        )
    )
    assert {cell.labels["grid"]: cell.labels["protocol"] for cell in plan.cells} == {
        "usual": "within-session",
        "near": "train session=2, test session=3",
        "far": "train session=1, test session=3",
    }


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ('by = "sesion"', "Did you mean 'session'"),
        ('by = "side"', "column 'side' already"),
        ('train = "session"', "FACTOR=VALUES"),
        ('protocol = ["cross-sesion", "within-session"]', "Did you mean 'cross-session'"),
        ('adapter = "adabn-full"', "needs batch normalisation"),
        ('grids.a = { recipe = "spar", adapter = "tent" }', "'embedding' slot"),
    ],
)
def test_mistakes_are_refused_before_any_fit(study, text, message):
    with pytest.raises(EmgpError, match=message):
        Plan.of(load(study(f'recipe = "lda"\nsubjects = 1\n{text}')))


def test_an_adapter_that_cannot_serve_costs_the_rest_nothing(study):
    adapters = '["feature-align", "adabn-full", "few-shot:repetitions=3"]'
    plan = Plan.of(load(study(f'recipe = "lda"\nprotocol = "cross-session"\nadapter = {adapters}')))
    assert {cell.labels["adapter"] for cell in plan.cells} == {"feature-align"}
    assert sum("is left out" in note for note in plan.notes) == 2


def test_two_networks_in_one_kind_of_recipe_share_no_fit(study):
    from torch import nn

    def network(width):
        def make(channels, outputs):
            return nn.Sequential(
                nn.Conv1d(channels, width, 5), nn.Flatten(), nn.LazyLinear(outputs)
            )

        return emgp.nn.WindowRecipe(make)

    file = study('recipe = ["narrow", "wide"]\nsubjects = 1\noptions.max_epochs = 1')
    recipes = {"narrow": network(2), "wide": network(4)}
    plans = [Plan.of(load(file), given) for given in (recipes, recipes | {"wide": network(8)})]
    first, second = ({c.labels["recipe"]: c.fit for c in plan.cells} for plan in plans)
    assert (first["narrow"] == second["narrow"], first["wide"] == second["wide"]) == (True, False)
    assert plans[0].fits[first["wide"]].experiment.recipe.make is recipes["wide"].make
