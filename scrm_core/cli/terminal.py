"""Escaping of users' text for a terminal or a shell."""

import re
import shlex

# C0 and C1 controls, and the bidirectional overrides that reorder a line.
_CONTROL_PATTERN = re.compile(r"[\x00-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]")


def escape_controls(text: str) -> str:
    """Replace each control character in `text`, newlines included, with its escape sequence."""
    return _CONTROL_PATTERN.sub(lambda match: ascii(match[0])[1:-1], text)


def format_flag(flag: str, value: str) -> str:
    """Return `flag` and `value`, quoted for a POSIX shell."""
    return f"{flag}{'=' if value.startswith('-') else ' '}{shlex.quote(value)}"
