"""Feature values that a model scores as missing: unseen labels and unusually frequent blanks."""

from collections import Counter
from dataclasses import dataclass, field

import pandas as pd

from scrm_core.formatting import format_count, format_list, format_percent
from scrm_core.runs.run import Run

_MAX_EXAMPLES = 3
_MIN_BLANK_RATE_INCREASE = 0.2


@dataclass(frozen=True)
class InputGaps:
    """Counts of unseen labels and blanks. Counts for the chunks of a file are combined with `+`.

    Attributes:
        row_count: The number of rows examined.
        unseen_counts: By feature, the rows with a label that is absent from the training rows.
        blank_counts: By feature, the rows with a missing value.
        unseen_examples: By feature, the first unseen labels in row order; at most one more than are
            displayed.
    """

    row_count: int = 0
    unseen_counts: Counter[str] = field(default_factory=Counter)
    blank_counts: Counter[str] = field(default_factory=Counter)
    unseen_examples: dict[str, tuple[str, ...]] = field(default_factory=dict)

    def __add__(self, other: InputGaps) -> InputGaps:
        examples = dict(self.unseen_examples)
        for name, labels in other.unseen_examples.items():
            distinct_labels = dict.fromkeys([*examples.get(name, ()), *labels])
            examples[name] = tuple(distinct_labels)[: _MAX_EXAMPLES + 1]
        return InputGaps(
            self.row_count + other.row_count,
            self.unseen_counts + other.unseen_counts,
            self.blank_counts + other.blank_counts,
            examples,
        )

    def format_notes(self, run: Run) -> list[str]:
        """Return one note per gap, comparing blank rates with the training rows of `run`."""
        notes = []
        total_text = format_count(self.row_count, "row")
        for name in run.encoder.names:
            if unseen_count := self.unseen_counts[name]:
                labels = list(self.unseen_examples[name])
                if len(labels) > _MAX_EXAMPLES:
                    labels[_MAX_EXAMPLES:] = ["others"]
                notes.append(
                    f"{unseen_count:,} of {total_text} {'has' if unseen_count == 1 else 'have'} "
                    f"a new {name} that was not in the training rows ({format_list(labels)}). "
                    "The model treats it as missing, so the risk is less reliable there."
                )
            if blank_count := self.blank_counts[name]:
                is_blank = run.table.frame[name].isna().to_numpy()
                training_rate = float(is_blank[run.split.development].mean())
                rate_increase = blank_count / self.row_count - training_rate
                is_all_blank = blank_count == self.row_count
                if is_all_blank or not training_rate or rate_increase >= _MIN_BLANK_RATE_INCREASE:
                    notes.append(
                        f"{name} is blank in {blank_count:,} of {total_text}, against "
                        f"{format_percent(training_rate)} of the training rows. The model reads "
                        f"it, so "
                        "the risk is less reliable there."
                    )
        return notes


def count_input_gaps(run: Run, frame: pd.DataFrame) -> InputGaps:
    """Count the unseen labels and the blanks in `frame`, which was typed by the rules of `run`."""
    unseen_values = {
        name: frame[name][mask] for name, mask in run.encoder.find_unseen_labels(frame).items()
    }
    return InputGaps(
        len(frame),
        Counter({name: len(values) for name, values in unseen_values.items()}),
        Counter({name: int(frame[name].isna().sum()) for name in run.encoder.names}),
        {
            name: tuple(map(str, values.unique()[: _MAX_EXAMPLES + 1]))
            for name, values in unseen_values.items()
        },
    )


def describe_input_gaps(run: Run, frame: pd.DataFrame) -> list[str]:
    """Describe the features that have unseen labels, or more blanks than in training.

    Args:
        run: The run whose model scores `frame`.
        frame: Typed rows with every feature of `run`, such as `Worklist.frame`.

    Returns:
        One note per column and kind of gap; empty if there is none.
    """
    return count_input_gaps(run, frame).format_notes(run)
