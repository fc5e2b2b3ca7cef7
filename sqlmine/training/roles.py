"""Which column plays which part."""

from dataclasses import dataclass

from sqlmine.data.columns import Column, Columns
from sqlmine.errors import SqlmineError, shown
from sqlmine.options import Options

MAX_FEATURES = 20_000


@dataclass(frozen=True)
class Roles:
    target: Column | None
    weight: Column | None
    holdout: Column | None
    key: list[Column]
    categorical: list[Column]
    candidates: list[Column]  # for features
    chosen: bool  # the user listed the candidates, so none may be left out
    label: Column | None = None  # known answers, by which folds without a target are judged

    @property
    def used(self) -> list[Column]:
        candidates = [column for column in self.candidates if column.kind != "other"]
        single = [self.target, self.weight, self.holdout, self.label]
        return list(dict.fromkeys(filter(None, [*single, *self.key, *candidates])))


def named_columns(options: Options) -> list[str]:
    """The columns that options other than `features` and `exclude` need."""
    holdout = options["holdout"] if isinstance(options["holdout"], str) else None
    lists = [*(options["key"] or []), *(options.get("against") or [])]
    return [name for name in (*map(options.get, ("target", "label", "weight")), holdout, *lists) if name]


def named_by(option: str, name: str, columns: Columns, options: Options) -> Column:
    """The user cannot mend an option that comes from an earlier version, so the advice differs."""
    if options.get("earlier") and option != "label" and not columns.find(name):
        raise SqlmineError(
            f"the source lacks {shown(name)}, which the model {shown(options['earlier'])} has in its {option}. "
            "Add the column, or train a model without it."
        )
    return columns.require(name, option)


def assign_roles(columns: Columns, options: Options) -> Roles:
    def one(option: str) -> Column | None:
        return named_by(option, options[option], columns, options) if isinstance(options.get(option), str) else None

    def several(option: str) -> list[Column]:
        return list(dict.fromkeys(named_by(option, name, columns, options) for name in options.get(option) or []))

    target, weight, holdout = one("target"), one("weight"), one("holdout")
    chosen = options["features"] is not None
    offered = several("features") if chosen else columns
    key, categorical, excluded = several("key"), several("categorical"), set(several("exclude"))
    if not chosen:
        excluded.update(filter(None, [target, weight, holdout, *key]))
    candidates = [column for column in offered if column not in excluded]
    candidates = list(dict.fromkeys(candidates + several("against")))

    if target and target in candidates:
        raise SqlmineError(f"the target {shown(target.name)} cannot be one of the features. Take it out of the list.")
    if not candidates:
        aim = f"predict {shown(target.name)}" if target else "learn"
        raise SqlmineError(f"no column is left to {aim} from. Give the source more columns.")
    if len(candidates) > MAX_FEATURES:
        raise SqlmineError(f"the source has {len(candidates):,} features, and the limit is {MAX_FEATURES:,}.")
    _require_kind([target] if target else [], "the target", "list", "other")
    _require_kind(categorical, "categorical", "list", "other")
    _require_kind(candidates if chosen else [], "a feature", "other")
    _require_kind(
        [column for column in (weight, holdout) if column],
        "a weight or holdout",
        "list",
        "other",
        "timestamp",
        "duration",
    )
    return Roles(target, weight, holdout, key, categorical, candidates, chosen, one("label"))


def _require_kind(columns: list[Column], role: str, *refused: str) -> None:
    for column in columns:
        if column.kind in refused:
            raise SqlmineError(
                f"{shown(column.name)} is a {column.type}, which cannot be {role}. Cast it in the source."
            )
