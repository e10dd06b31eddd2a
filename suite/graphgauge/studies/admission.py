"""When the next run may start, and on which device.

A variant's need for memory is an estimate until one of its runs has taken a step. From then on it is the highest
peak measured. Running runs may still grow to their variant's need, so that much is held back for them.
"""

import time
from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass, field

from graphgauge.studies import headroom
from graphgauge.studies.workers import Advance

_RESERVE_MB = 250
_FIRST_STEP_S = 10.0  # how long a variant's other runs wait for its first measurement


@dataclass(frozen=True)
class Need:
    group: str  # runs of one group need the same
    estimate_mb: float
    is_alone: bool = False


@dataclass
class Seat:
    need: Need
    device: str
    started: float = field(default_factory=time.monotonic)
    memory_mb: float = 0.0
    company: int = 1  # the most runs at a time during this one, itself included


class Admission:
    def __init__(
        self, devices: list[str], at_once: int, available_mb: Callable[[], float] = headroom.available_memory_mb
    ) -> None:
        self.devices, self.at_once, self.available_mb = devices, at_once, available_mb
        self.seats: dict[int, Seat] = {}
        self.measured: dict[str, float] = {}
        self.was_short_of_memory = False

    def admits(self, need: Need) -> bool:
        """One run is always admitted: only trying shows that it does not fit."""
        seats = self.seats.values()
        if not seats:
            return True
        if len(seats) >= self.at_once or need.is_alone or any(seat.need.is_alone for seat in seats):
            return False
        if need.group not in self.measured and any(
            seat.need.group == need.group and time.monotonic() - seat.started < _FIRST_STEP_S for seat in seats
        ):
            return False
        held_back = sum(max(0.0, self._mb(seat.need) - seat.memory_mb) for seat in seats)
        fits = self._mb(need) + held_back + _RESERVE_MB <= self.available_mb()
        self.was_short_of_memory |= not fits
        return fits

    def _mb(self, need: Need) -> float:
        return self.measured.get(need.group, need.estimate_mb)

    def enter(self, number: int, need: Need) -> str:
        """The device with the fewest runs."""
        load = Counter(seat.device for seat in self.seats.values())
        self.seats[number] = Seat(need, min(self.devices, key=load.__getitem__))
        for seat in self.seats.values():
            seat.company = max(seat.company, len(self.seats))
        return self.seats[number].device

    def note(self, number: int, advance: Advance) -> None:
        seat = self.seats[number]
        seat.memory_mb = advance.memory_mb
        self.measured[seat.need.group] = max(self.measured.get(seat.need.group, 0.0), advance.peak_mb)

    def leave(self, number: int) -> Seat:
        return self.seats.pop(number)
