"""The stages and options that recipes start with."""

from dataclasses import dataclass

from pydantic import PositiveFloat

from emgp import Recipe, Stage, create
from emgp_plugins.preprocessors.filters import Bandpass
from emgp_plugins.preprocessors.guard import Guard
from emgp_plugins.preprocessors.rates import LimitRate


@dataclass(frozen=True, kw_only=True)
class FilteredRecipe(Recipe):
    """`preprocess` lists more preprocessors to follow the band-pass, as in `notch:hz=60,scale`."""

    low_hz: PositiveFloat = 10
    high_hz: PositiveFloat = 400
    rate_hz: PositiveFloat = 1000
    preprocess: str = ""

    def front_end(self) -> dict[str, Stage]:
        chosen = filter(None, self.preprocess.split(","))
        return {
            "guard": Guard(),
            "bandpass": Bandpass(self.low_hz, self.high_hz),
            "rate": LimitRate(self.rate_hz, self.high_hz),
            **{f"preprocess{i}": create("preprocessors", name) for i, name in enumerate(chosen)},
        }
