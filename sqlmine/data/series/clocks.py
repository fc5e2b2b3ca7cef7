"""The calendars on which series step. A tick is a microsecond since 1970, or 1 where time is a plain integer."""

from typing import NamedTuple

import numpy as np

SECOND = 10**6
MINUTE, HOUR, DAY, WEEK = 60 * SECOND, 3600 * SECOND, 86_400 * SECOND, 604_800 * SECOND

UNITS = ("step", "microsecond", "month", "weekday")
STEPS, TICKS, MONTHS, WEEKDAYS = range(len(UNITS))
MONTH_END = 31

_NAMES = {
    STEPS: {1: "step"},
    TICKS: {WEEK: "week", DAY: "day", HOUR: "hour", MINUTE: "minute", SECOND: "second", 1: "microsecond"},
    MONTHS: {12: "year", 3: "quarter", 1: "month"},
    WEEKDAYS: {1: "weekday"},
}
_FEW = 3  # so few times say little about their own step
_SEVERAL, _MANY = 6, 20  # up to so many may fall on a wider step by chance: without gaps, and with them
_LONGEST_CYCLE = 366


class Clocks(NamedTuple):
    """One entry for each series."""

    unit: np.ndarray
    step: np.ndarray  # in units
    start: np.ndarray  # the tick of step 0
    day: np.ndarray  # of the month, where the unit is months
    local: np.ndarray  # ticks are read off the wall clock of a time zone, and not in UTC

    def positions(self, series: np.ndarray, ticks: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The step in which each tick falls, and whether it is on that step."""
        unit = self.unit[series]
        if (daily := self.local & ((self.unit != TICKS) | (self.step % DAY == 0))).any():
            slips = _slips(ticks, self.start[series])
            ticks = ticks - slips * (daily[series] & (np.abs(slips) <= HOUR))
        steps, rest = np.divmod(_ordinals(unit, ticks) - _ordinals(self.unit, self.start)[series], self.step[series])
        return steps, (rest == 0) & ((unit != WEEKDAYS) | ~_is_weekend(ticks))

    def ticks(self, series: np.ndarray, positions: np.ndarray) -> np.ndarray:
        ticks = self.step[series] * positions + _ordinals(self.unit, self.start)[series]
        monthly, working, time_of_day = (self.unit == MONTHS)[series], (self.unit == WEEKDAYS)[series], self.start % DAY
        days = np.minimum(first_days(ticks[monthly]) + self.day[series[monthly]], first_days(ticks[monthly] + 1)) - 1
        ticks[monthly] = days * DAY + time_of_day[series[monthly]]
        ticks[working] = (ticks[working] // 5 * 7 + ticks[working] % 5 - 3) * DAY + time_of_day[series[working]]
        return ticks

    def periods(self) -> np.ndarray:
        """The steps in the calendar's next larger cycle: 1 if there is none, and 0 for plain integers."""
        periods = np.where(self.unit == STEPS, 0, 1)
        for unit, cycle in (TICKS, MINUTE), (TICKS, HOUR), (TICKS, DAY), (MONTHS, 12), (WEEKDAYS, 5):
            steps, rest = np.divmod(cycle, self.step)
            periods = np.where((self.unit == unit) & (rest == 0) & (steps <= _LONGEST_CYCLE), steps, periods)
        timed = self.unit == TICKS
        return np.select([timed & (self.step == DAY), timed & (self.step == WEEK)], [7, 52], periods)

    def frequencies(self) -> list[str]:
        pairs = list(zip(self.unit.tolist(), self.step.tolist(), strict=True))
        names = {pair: _frequency(*pair) for pair in set(pairs)}
        return [names[pair] for pair in pairs]


def _frequency(unit: int, step: int) -> str:
    size, name = next((size, name) for size, name in _NAMES[unit].items() if step % size == 0)
    return name if step == size else f"{step // size} {name}s"


def months_of(ticks: np.ndarray) -> np.ndarray:
    return (ticks // DAY).astype("M8[D]").astype("M8[M]").astype(np.int64)


def first_days(months: np.ndarray) -> np.ndarray:
    return months.astype("M8[M]").astype("M8[D]").astype(np.int64)


def _is_weekend(ticks: np.ndarray) -> np.ndarray:
    return (ticks // DAY + 3) % 7 >= 5  # 1970 began on a Thursday


def _slips(ticks: np.ndarray, anchors: np.ndarray) -> np.ndarray:
    """How far each tick lies from its anchor's time of day."""
    return (ticks - anchors + DAY // 2) % DAY - DAY // 2


def _ordinals(unit: np.ndarray, ticks: np.ndarray) -> np.ndarray:
    ordinals, monthly, working = ticks.copy(), unit == MONTHS, unit == WEEKDAYS
    ordinals[monthly] = months_of(ticks[monthly])
    weeks, weekday = np.divmod(ticks[working] // DAY + 3, 7)
    ordinals[working] = 5 * weeks + weekday
    return ordinals


class _Runs:
    """Sums up each series' times, which are in order."""

    def __init__(self, starts: np.ndarray) -> None:
        self.firsts, self.lasts, self.counts = starts[:-1], starts[1:] - 1, np.diff(starts)

    def all(self, holds: np.ndarray) -> np.ndarray:
        return np.logical_and.reduceat(holds, self.firsts)

    def over_strides(self, operation: np.ufunc, times: np.ndarray) -> np.ndarray:
        """The least or the common divisor of the distances between neighbours; 0 for a single time."""
        strides = np.zeros(len(times), np.int64)
        np.subtract(times[1:], times[:-1], out=strides[1:])
        strides[self.firsts] = np.where(self.counts > 1, strides[self.lasts], 0)
        return operation.reduceat(strides, self.firsts)


def weekly_shifts(starts: np.ndarray, ticks: np.ndarray) -> np.ndarray:
    """What brings each time of a weekly series to its usual weekday, from which holidays move a few."""
    runs = _Runs(starts)
    loose = (runs.over_strides(np.minimum, ticks) >= 5 * DAY) & (runs.counts > _SEVERAL)
    if not loose.any():
        return np.broadcast_to(0, len(ticks))
    owners, weekdays = np.repeat(np.arange(len(loose)), runs.counts), ticks // DAY % 7
    votes = np.bincount(7 * owners + weekdays, minlength=7 * len(loose)).reshape(-1, 7)
    shifts = (votes.argmax(axis=1)[owners] - weekdays + 3) % 7 - 3
    loose &= (votes.max(axis=1) >= 0.75 * runs.counts) & runs.all(np.abs(shifts) <= 2)
    loose &= (runs.over_strides(np.gcd, ticks) == DAY) & (runs.over_strides(np.minimum, ticks) < 25 * DAY)
    return shifts * loose[owners] * DAY


def _steadied(runs: _Runs, instants: np.ndarray, walls: np.ndarray) -> np.ndarray:
    """Daily times that a clock change moved by an hour, as one in another zone does, at their last time of day."""
    slips = _slips(walls, np.repeat(walls[runs.lasts], runs.counts))
    daily = runs.all((np.abs(slips) <= HOUR) & (slips % (HOUR // 2) == 0))
    daily &= (runs.over_strides(np.minimum, walls) >= DAY - 2 * HOUR) & (runs.over_strides(np.gcd, instants) % DAY > 0)
    return walls - slips * np.repeat(daily, runs.counts)


def find_clocks(
    starts: np.ndarray, instants: np.ndarray, walls: np.ndarray | None, dated: bool, filled: bool
) -> tuple[Clocks, np.ndarray]:
    """Each series' clock, from its distinct times in order; and which series keep no even step.

    `walls` are the same times in a time zone, if they have one. An uneven series gets a clock of its mean step that
    ends on its last time. `filled` says that the user expects gaps.
    """
    runs = _Runs(starts)
    ticks, step, local = instants, runs.over_strides(np.gcd, instants), np.zeros(len(runs.counts), bool)
    if walls is not None:
        walls = _steadied(runs, instants, walls)
        wall_step = runs.over_strides(np.gcd, walls)
        local = ((wall_step > step) | (wall_step % DAY == 0)) & (
            runs.over_strides(np.minimum, walls) >= runs.counts - 1
        )
        ticks, step = np.where(np.repeat(local, runs.counts), walls, instants), np.where(local, wall_step, step)
    least, divisor = runs.over_strides(np.minimum, ticks), step.copy()
    unit, day = np.full(len(step), TICKS if dated else STEPS), np.zeros(len(step), np.int64)
    if dated:
        weeks = (ticks[runs.lasts] // DAY + 3) // 7 - (ticks[runs.firsts] // DAY + 3) // 7
        working = (step == DAY) & (weeks > 0) & (runs.counts > np.maximum(_FEW, 2 * weeks))  # or it may be chance
        if working.any():
            working &= runs.all(~_is_weekend(ticks))
        unit[working], step[working] = WEEKDAYS, 1
        if ((least >= 25 * DAY) | (runs.counts == 1)).any():
            monthly, month_step, day = _months(runs, ticks, step, least)
            unit[monthly], step[monthly] = MONTHS, month_step[monthly]

    clocks = Clocks(unit, step, ticks[runs.firsts], day, local)
    usual_unit, usual_step = _commonest(unit, step, runs.counts, dated)
    fits = (unit == usual_unit) & (step % usual_step == 0)
    if usual_unit == TICKS:
        fits = divisor % usual_step == 0
    elif usual_unit == WEEKDAYS:
        fits = (divisor % DAY == 0) & runs.all(~_is_weekend(ticks))
    step[runs.counts == 1] = 1
    gappy = _lengths(clocks, ticks[runs.lasts]) > 1.25 * runs.counts
    follows = (runs.counts == 1) | (fits & (runs.counts <= np.where(gappy, _MANY, _SEVERAL if filled else _FEW)))
    unit[follows], step[follows] = usual_unit, usual_step

    # No two times are one step apart, and no other series vouches for the step.
    usual = (unit == usual_unit) & (step == usual_step)
    unproven = (unit == TICKS) & (least > step) & ~(usual & (usual & (least == step)).any())
    unproven &= np.where(step < DAY, runs.counts > _FEW, (runs.counts > _MANY) & (least > 3 * step) & (not filled))
    uneven = unproven | (_lengths(clocks, ticks[runs.lasts]) > 50 * runs.counts + 5000)
    first, last, strides = clocks.start[uneven], ticks[runs.lasts[uneven]], runs.counts[uneven] - 1
    stride = (last - first) // strides
    unit[uneven], step[uneven] = TICKS if dated else STEPS, stride
    clocks.start[uneven] = last - stride * strides
    return clocks, uneven


def _lengths(clocks: Clocks, lasts: np.ndarray) -> np.ndarray:
    return clocks.positions(np.arange(len(lasts)), lasts)[0] + 1


def _months(runs: _Runs, ticks: np.ndarray, step: np.ndarray, least: np.ndarray) -> tuple[np.ndarray, ...]:
    """Which series step by months, by how many, and on which day."""
    months = months_of(ticks)
    days, sizes = ticks // DAY - first_days(months) + 1, first_days(months + 1) - first_days(months)
    latest = np.maximum.reduceat(days, runs.firsts)
    exact = runs.all(days == np.minimum(np.repeat(latest, runs.counts), sizes))
    at_end = runs.all(days == sizes) | (~exact & runs.all(days > sizes - 4))
    near = runs.all(days > np.repeat(latest, runs.counts) - 7) | runs.all(days > sizes - 7)
    # Such as each month's last working day, or any day of nearly every month.
    dense = (runs.counts > _SEVERAL) & (months[runs.lasts] - months[runs.firsts] < 1.25 * runs.counts)
    loose = (step <= DAY) & (least >= 25 * DAY) & (near | dense)
    monthly = (exact | loose) & (runs.over_strides(np.minimum, months) > 0)
    day = np.select([at_end, exact], [MONTH_END, latest], np.minimum.reduceat(days, runs.firsts))
    return monthly, runs.over_strides(np.gcd, months), day


def _commonest(unit: np.ndarray, step: np.ndarray, counts: np.ndarray, dated: bool) -> tuple[int, int]:
    """The unit and step of most series, among those whose times say most."""
    for fewest in (_MANY, _FEW, max(counts.max() - 1, 1)):
        if (voters := counts > fewest).any():
            usual_unit = int(np.bincount(unit[voters]).argmax())
            steps, votes = np.unique(step[voters & (unit == usual_unit)], return_counts=True)
            return usual_unit, int(steps[votes.argmax()])
    return (TICKS, DAY) if dated else (STEPS, 1)
