"""A three-way merge, so that a browser tab saves only the change that was made in it."""

from dataclasses import fields, is_dataclass, replace
from typing import Any

_MISSING = object()


def merge_change[T](before: T, after: T, current: T) -> T:
    """Apply the difference between `before` and `after` to `current`.

    Dataclasses merge by field, dicts by key, and tuples as ordered sets. Where both sides changed
    one value, `after` takes precedence.
    """
    result: Any = after
    if before == after:
        result = current
    elif is_dataclass(after) and not isinstance(after, type):
        versions = (before, after, current)
        merged_fields = {
            field.name: merge_change(*(getattr(version, field.name) for version in versions))
            for field in fields(after)
        }
        result = replace(after, **merged_fields)
    elif isinstance(before, dict) and isinstance(after, dict) and isinstance(current, dict):
        changes = {key: value for key, value in after.items() if before.get(key, _MISSING) != value}
        replaced_keys = (before.keys() - after.keys()) | changes.keys()
        result = {key: current[key] for key in current if key not in replaced_keys} | changes
    elif isinstance(before, tuple) and isinstance(after, tuple) and isinstance(current, tuple):
        result = tuple(merge_change(*map(dict.fromkeys, (before, after, current))))
    return result  # type: ignore[no-any-return]
