"""The report of a run."""

from __future__ import annotations

from typing import TYPE_CHECKING

from matplotlib import rc_context

from emgp.evaluation import plots
from emgp.evaluation.overview import data_facts, sides_text
from emgp.report import STYLE, page

if TYPE_CHECKING:
    from emgp.evaluation.result import Result


def render(result: Result) -> str:
    """One HTML page, with its plots inside."""
    model = result.folds[0].model
    recipe = model.make_recipe()
    figures = {}
    if result.is_tested:
        with rc_context(STYLE):
            figures = {**plots.standard(result.tested()), **recipe.plots(result.tested())}
    return page(
        "emgp.evaluation",
        "run.html",
        run=result.document(),
        facts=data_facts(result.about["data"]),
        labels=result.fold_labels,
        sides=[sides_text(**fold.split["factors"]) for fold in result.folds],
        notes=result.notes,
        is_tested=result.is_tested,
        summary=result.summary(),
        figures=figures,
    )
