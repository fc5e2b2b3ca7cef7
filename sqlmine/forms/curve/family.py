"""The formulas of curves, in a centred number."""

from typing import NamedTuple

import numpy as np

LOGGED = ("power", "logarithmic")
LARGEST_EXPONENT, LARGEST = 700.0, 1e300


class Family(NamedTuple):
    """The curves of one method."""

    method: str
    center: float
    scale: float
    lowest: float

    @property
    def size(self) -> int:
        """How many parameters a curve has."""
        return 3 if self.method == "logistic" else 2

    def places(self, numbers: np.ndarray) -> np.ndarray:
        if self.method in LOGGED:
            numbers = np.log(np.where(numbers <= 0, self.lowest, numbers))
        with np.errstate(over="ignore"):
            return np.clip((numbers - self.center) / self.scale, -LARGEST, LARGEST)

    def values(self, parameters: np.ndarray, places: np.ndarray) -> np.ndarray:
        size, slope = parameters[:2]
        with np.errstate(over="ignore"):
            if self.method == "logarithmic":
                return size + slope * places
            if self.method == "logistic":
                return size / (1 + np.exp(np.minimum(-slope * places - parameters[2], LARGEST_EXPONENT)))
            return np.clip(size * np.exp(np.minimum(slope * places, LARGEST_EXPONENT)), -LARGEST, LARGEST)

    def slopes(self, parameters: np.ndarray, places: np.ndarray) -> list[np.ndarray]:
        """Of the values, by each parameter."""
        if self.method == "logarithmic":
            return [np.ones(len(places)), places]
        shape = self.values(np.append(1.0, parameters[1:]), places)
        if self.method == "logistic":
            rise = parameters[0] * shape * (1 - shape)
            return [shape, rise * places, rise]
        return [shape, parameters[0] * shape * places]

    def shown(self, parameters: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The a, b and c of the user's formula, and their slopes by each parameter."""
        (size, slope), at_zero, rate = parameters[:2], -self.center / self.scale, 1 / self.scale
        with np.errstate(all="ignore"):
            if self.method == "logarithmic":
                values, slopes = [size + slope * at_zero, slope * rate], [[1, at_zero], [0, rate]]
            elif self.method == "logistic":
                shift = -parameters[2] / slope * self.scale
                values = [size, slope * rate, self.center + shift]
                slopes = [[1, 0, 0], [0, rate, 0], [0, -shift / slope, -self.scale / slope]]
            else:
                factor = np.exp(slope * at_zero)
                values, slopes = [size * factor, slope * rate], [[factor, size * factor * at_zero], [0, rate]]
        return np.array(values), np.array(slopes, np.float64)
