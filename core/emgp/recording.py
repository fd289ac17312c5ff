"""A stretch of signal and what is known about it."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from emgp.errors import EmgpError
from emgp.montage import Montage

Label = int | float | str

MAX_CHANNELS = 4096
MAX_RATE = 200_000.0

_PER_SAMPLE = ("samples", "labels", "targets", "valid", "repetition")


@dataclass(frozen=True, eq=False, repr=False)
class Recording:
    """Samples `(time, channels)` of any real dtype, with NaN where one is missing.

    `labels` holds the user's own label of each sample and `targets` the values to regress,
    `(time, targets)`; `valid` is false where they are unknown. `repetition` is one number, or one
    for each sample. A unit of None is unknown, and stays so. `source` names the file.
    """

    samples: NDArray[Any]
    rate: float
    unit: str | None = None
    channels: tuple[str, ...] | None = None
    montage: Montage = field(default_factory=Montage)
    labels: NDArray[Any] | None = None
    label_names: Mapping[Label, str] = field(default_factory=dict)
    targets: NDArray[np.floating] | None = None
    target_names: tuple[str, ...] = ()
    target_unit: str | None = None
    valid: NDArray[np.bool_] | None = None
    subject: str = ""
    session: str = ""
    repetition: int | NDArray[np.integer] = 0
    source: str = ""

    def __post_init__(self) -> None:
        check_samples(self.samples)
        length, width = self.samples.shape
        if not 0 < width <= MAX_CHANNELS:
            raise EmgpError(
                f"A recording has 1 to {MAX_CHANNELS} channels, not {width}. "
                "Samples are shaped (time, channels)."
            )
        if not 0 < self.rate <= MAX_RATE:
            raise EmgpError(
                f"The rate must be above 0 and at most {MAX_RATE:g} Hz, not {self.rate}."
            )
        if self.channels is not None and len(self.channels) != width:
            raise EmgpError(f"There are {len(self.channels)} names for {width} channels.")
        if (highest := max(self.montage.channels, default=0)) >= width:
            raise EmgpError(f"The montage needs {highest + 1} channels; the recording has {width}.")
        for name, values in self._per_sample().items():
            if len(values) != length:
                raise EmgpError(f"'{name}' has {len(values)} rows for {length} samples.")

    def _per_sample(self) -> dict[str, Any]:
        fields = {name: getattr(self, name) for name in _PER_SAMPLE}
        return {name: values for name, values in fields.items() if np.ndim(values)}

    def __len__(self) -> int:
        return len(self.samples)

    def __getitem__(self, span: slice) -> Recording:
        """The samples in `span` with their labels, as a view."""
        return replace(self, **{name: rows[span] for name, rows in self._per_sample().items()})

    def __repr__(self) -> str:
        return f"<Recording: {self.width} channels, {self.duration:.3f} s at {self.rate:g} Hz>"

    @property
    def width(self) -> int:
        return int(self.samples.shape[1])

    @property
    def duration(self) -> float:
        return len(self) / self.rate

    def channel_name(self, index: int) -> str:
        return self.channels[index] if self.channels else str(index + 1)


def check_samples(samples: NDArray[Any]) -> None:
    if not isinstance(samples, np.ndarray):
        raise EmgpError(f"Samples must be a NumPy array, not a {type(samples).__name__}.")
    if samples.ndim != 2 or samples.dtype.kind not in "fiu":
        raise EmgpError(
            "Samples must be real numbers shaped (time, channels), "
            f"not {samples.dtype} shaped {samples.shape}."
        )
