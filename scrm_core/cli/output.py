"""What a command prints: its result on standard output, and its progress on standard error."""

import json
import sys
from collections.abc import Mapping, Sequence

from scrm_core.cli.terminal import escape_controls
from scrm_core.runs.job_progress import JobProgress, ProgressTracker


def print_result(data: Mapping[str, object], text: str, as_json: bool) -> None:
    """Print `data` as one line of JSON if `as_json`, or else `text`. `data` must contain no NaN."""
    print(json.dumps(data, allow_nan=False) if as_json else text)


def format_table(header: Sequence[str], rows: Sequence[Sequence[object]]) -> str:
    """Return `header` and `rows` as plain text in left-aligned columns."""
    lines = [[escape_controls(str(cell)) for cell in row] for row in (header, *rows)]
    widths = [max(map(len, column)) for column in zip(*lines, strict=True)]
    return "\n".join(
        "  ".join(map(str.ljust, line, widths, strict=True)).rstrip() for line in lines
    )


class ProgressPrinter(ProgressTracker):
    """A progress tracker that prints each new stage to standard error."""

    def __call__(self, progress: JobProgress) -> None:
        """Record `progress`, and print it if its model or stage has changed."""
        is_new_stage = (progress.model, progress.stage) != (self.latest.model, self.latest.stage)
        if is_new_stage and progress.share < 1:
            print(f"{progress.share:4.0%} {progress.model}: {progress.stage}", file=sys.stderr)
        super().__call__(progress)
