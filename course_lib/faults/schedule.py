"""When a fault is due: always, on chosen occasions, or at a seeded rate."""

import random
from collections.abc import Iterable
from typing import TypedDict, Unpack


class When(TypedDict, total=False):
    on: int | Iterable[int]  # counted from 1
    rate: float
    seed: int


class Schedule:
    """A pure function of the occasion's number, so that a run can be repeated exactly."""

    def __init__(self, name: str, **when: Unpack[When]) -> None:
        if unknown := when.keys() - When.__annotations__.keys():
            raise TypeError(f"{name} has no option {min(unknown)!r}. Say when with `on` or `rate`.")
        if "on" in when and "rate" in when:
            raise ValueError(f"Give {name} either `on` or `rate`, not both.")
        self._rate = when.get("rate", 1.0)
        if not (isinstance(self._rate, int | float) and 0 <= self._rate <= 1):
            raise ValueError(f"`rate` is a share from 0 to 1, not {self._rate!r}.")
        self._seed = f"{name} {when.get('seed', 0)}"
        self._on = _occasions(when["on"]) if "on" in when else None

    def __contains__(self, number: int) -> bool:
        if self._on is not None:
            return number in self._on
        return self._rate == 1 or random.Random(f"{self._seed} {number}").random() < self._rate


def _occasions(on: int | Iterable[int]) -> range | tuple[int, ...]:
    several = on if isinstance(on, Iterable) else (on,)
    # A range may be far too long to list, so it stays one, and only its start is checked.
    occasions = several if isinstance(several, range) else tuple(several)
    to_check = occasions[:1] if isinstance(occasions, range) else occasions
    if not all(isinstance(number, int) and number >= 1 for number in to_check):
        raise ValueError(f"`on` counts from 1: give a number or several, not {on!r}.")
    return occasions
