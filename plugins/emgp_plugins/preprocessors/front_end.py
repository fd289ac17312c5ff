"""The stages and options that recipes start and end with."""

from dataclasses import dataclass

from pydantic import PositiveFloat

from emgp import Recipe, Stage, create
from emgp_plugins.preprocessors.filters import Bandpass
from emgp_plugins.preprocessors.guard import Guard
from emgp_plugins.preprocessors.rates import LimitRate


@dataclass(frozen=True, kw_only=True)
class FilteredRecipe(Recipe):
    """`preprocess` lists more preprocessors to follow the band-pass, as in `notch:hz=60,scale`,
    and `smoother` lists stages to follow the probabilities."""

    low_hz: PositiveFloat = 10
    high_hz: PositiveFloat = 400
    rate_hz: PositiveFloat = 1000
    preprocess: str = ""
    smoother: str = ""

    def front_end(self) -> dict[str, Stage]:
        return {
            "guard": Guard(),
            "bandpass": Bandpass(self.low_hz, self.high_hz),
            "rate": LimitRate(self.rate_hz, self.high_hz),
            **_listed("preprocess", "preprocessors", self.preprocess),
        }

    def back_end(self) -> dict[str, Stage]:
        return _listed("smoother", "smoothers", self.smoother)


def _listed(option: str, kind: str, choices: str) -> dict[str, Stage]:
    chosen = filter(None, choices.split(","))
    return {f"{option}{index}": create(kind, choice) for index, choice in enumerate(chosen)}
