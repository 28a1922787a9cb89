"""The layout of `--help`: plain text in two aligned columns."""

import textwrap
from typing import override

from cyclopts.help import HelpEntry, HelpPanel, PlainFormatter
lazy from rich.console import Console, ConsoleOptions

_DESCRIPTION_INDENT = " " * 28
_EMPTY_DEFAULTS = (None, "()", "False")


class AlignedFormatter(PlainFormatter):
    """Cyclopts's plain formatter, with the descriptions aligned and empty defaults omitted."""

    @override
    def __call__(self, console: Console, options: ConsoleOptions, panel: HelpPanel) -> None:
        if not panel.entries:
            return
        lines = [f"{panel.title}:"]
        for entry in panel.entries:
            label = f"  {', '.join(entry.display_labels_with_metavar)}  "
            description_lines = textwrap.wrap(
                _format_description(console, entry),
                max(console.width, 60),
                initial_indent=label.ljust(len(_DESCRIPTION_INDENT)),
                subsequent_indent=_DESCRIPTION_INDENT,
                break_on_hyphens=False,
            )
            lines += description_lines or [label.rstrip()]
        console.out(*lines, "", sep="\n", highlight=False)


def _format_description(console: Console, entry: HelpEntry) -> str:
    text = "".join(segment.text for segment in console.render(entry.description or ""))
    clauses = [
        " ".join(text.split()),
        entry.choices and f"one of {', '.join(entry.choices)}",
        entry.default not in _EMPTY_DEFAULTS and f"default: {entry.default}",
        entry.required and "required",
    ]
    return "; ".join(clause for clause in clauses if isinstance(clause, str) and clause)
