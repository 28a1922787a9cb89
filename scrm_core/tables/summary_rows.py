"""Find total and subtotal rows at any position by verifying their sums.

A total needs two signals: its key cells mark it (see `TotalCandidates`), and its amounts are the
sums of the adjacent rows. Neither a label nor a coincidental sum is sufficient alone.
"""

import re
from collections import Counter
from collections.abc import Hashable
from dataclasses import dataclass

import numpy as np

from scrm_core.arrays import BoolArray, FloatArray, IntArray
from scrm_core.tables.row_blocks import MIXED_KEYS, RowBlocks
from scrm_core.tables.total_labels import get_qualifier, is_average, is_unambiguous

_MAX_OPEN_GROUPS = 2000
_MAX_RANGES_VERIFIED = 4
_MIN_LONG_RANGE = 10
_MAX_NET_FAILURES = 200


@dataclass(frozen=True, eq=False)
class TotalRows:
    """The total rows of a file, as row indices in the whole file.

    Attributes:
        verified_indices: The rows that were identified as totals.
        unverified_indices: The rows labeled only "Total" that are not the sum of other rows.
    """

    verified_indices: IntArray
    unverified_indices: IntArray


def find_totals(blocks: RowBlocks) -> TotalRows:
    """Return the candidates in `blocks` that total the rows above or below them."""
    candidates = np.flatnonzero(blocks.is_candidate).tolist()
    # Rows with the same layout corroborate each other: subtotals repeat, and coincidences do not.
    is_total, evidence = _scan_both_directions(blocks, blocks.is_candidate, blocks.is_candidate)
    is_enabled, is_repeated = blocks.is_candidate.copy(), np.zeros(len(is_total), bool)
    blank_keys = {index: blocks.blank_keys[index].tobytes() for index in candidates}
    signatures = {index: (blocks.labels[index], blank_keys[index]) for index in candidates}
    layouts = {
        index: (bool(label), bool(get_qualifier(label)), blank_key_bytes)
        for index, (label, blank_key_bytes) in signatures.items()
    }
    layout_counts = Counter[Hashable](layouts[index] for index in candidates if evidence[index])
    net_match_counts = Counter[Hashable]()
    for index in candidates:
        net_match_counts[signatures[index]] += 1 if is_total[index] else -1
    for index in candidates:
        has_qualifier = layouts[index][1]
        min_count = 1 if blocks.labels[index] and not has_qualifier else 2
        is_repeated[index] = layout_counts[layouts[index]] >= min_count
        is_enabled[index] = net_match_counts[signatures[index]] >= 0 or is_unambiguous(
            blocks.labels[index]
        )
    if (is_total & ~(is_enabled & is_repeated)).any():
        is_total, _ = _scan_both_directions(blocks, is_enabled, is_repeated)
    unverified_indices = [
        index
        for index in candidates
        if not is_total[index] and layouts[index][:2] == (True, False)
        if not is_average(blocks.labels[index])
    ]
    return TotalRows(blocks.first_rows[is_total], blocks.first_rows[unverified_indices])


def _scan_both_directions(
    blocks: RowBlocks, is_enabled: BoolArray, is_repeated: BoolArray
) -> tuple[BoolArray, FloatArray]:
    """Scan forward, backward and forward: a grand total may be on the other side from subtotals."""
    is_total, evidence = np.zeros(len(is_enabled), bool), np.zeros(len(is_enabled))
    for step in (1, -1, 1):
        scanner = _TotalScanner(
            blocks if step == 1 else blocks.reverse_blocks(), is_total[::step], evidence[::step]
        )
        scanner.mark_totals(is_enabled[::step], is_repeated[::step])
    for index in np.flatnonzero(is_enabled & ~is_total).tolist():
        is_total[index] = _is_empty_or_stale(blocks, index, is_total)
    return is_total, evidence


class _TotalScanner:
    """One pass that marks, in `is_total`, the candidates that total the blocks before them."""

    def __init__(self, blocks: RowBlocks, is_total: BoolArray, evidence: FloatArray) -> None:
        self.blocks, self.is_total, self.evidence = blocks, is_total, evidence
        self.prefix_sums = np.zeros((len(is_total) + 1, blocks.sums.shape[1]))
        is_run_start = np.ones(blocks.keys.shape, bool)
        is_run_start[1:] = (blocks.keys[1:] != blocks.keys[:-1]) | (blocks.keys[1:] == MIXED_KEYS)
        self.run_starts = np.maximum.accumulate(
            is_run_start * np.arange(len(is_run_start))[:, None]
        )

    def mark_totals(self, is_enabled: BoolArray, is_repeated: BoolArray) -> None:
        """Set `is_total` and `evidence` in place for the candidates in `is_enabled`."""
        blocks, prefix_sums = self.blocks, self.prefix_sums
        group_starts, next_index = [0], 0
        net_failures = Counter[Hashable]()
        for index in np.flatnonzero(blocks.is_candidate).tolist():
            detail_sums = blocks.sums[next_index:index] * ~self.is_total[next_index:index, None]
            prefix_sums[next_index + 1 : index + 1] = prefix_sums[next_index] + detail_sums.cumsum(
                axis=0
            )
            next_index = index
            signature = (blocks.labels[index], blocks.blank_keys[index].tobytes())
            is_pending = index and is_enabled[index] and not self.is_total[index]
            if is_pending and net_failures[signature] < _MAX_NET_FAILURES:
                start = self._find_range(index, group_starts, bool(is_repeated[index]))
                self.is_total[index] = start is not None
                net_failures[signature] += 1 if start is None else -2
                while start is not None and group_starts[-1] > start:
                    group_starts.pop()
            if self.is_total[index] or blocks.labels[index] or not index:
                group_starts.append(index + 1)

    def _find_range(self, index: int, group_starts: list[int], is_repeated: bool) -> int | None:
        """Return the first block of the range that block `index` totals, if there is one."""
        if self._verify_range(group_starts[-1], index, is_repeated):
            return group_starts[-1]
        starts = np.r_[0, group_starts[-_MAX_OPEN_GROUPS:-1], self.run_starts[index - 1]]
        starts = np.unique(starts.astype(int))
        if is_average(self.blocks.labels[index]):
            starts = starts[:1]
        else:
            reported_sums = self.blocks.sums[index]
            largest_columns = np.argsort(-abs(reported_sums))[:4]
            sums = (
                self.prefix_sums[index, largest_columns]
                - self.prefix_sums[starts][:, largest_columns]
            )
            relative_errors = abs(sums - reported_sums[largest_columns]) / np.maximum(
                abs(reported_sums[largest_columns]), 1e-9
            )
            closeness = (0.02 - np.minimum(relative_errors, 0.02)).sum(axis=1)
            best_indices = np.argsort(-closeness, kind="stable")[:_MAX_RANGES_VERIFIED]
            starts = starts[best_indices[closeness[best_indices] > 0]]
        verified_starts = (
            start for start in starts.tolist() if self._verify_range(start, index, is_repeated)
        )
        return next(verified_starts, None)

    def _verify_range(self, start: int, index: int, is_repeated: bool) -> bool:
        """Return whether block `index` totals the detail rows from block `start` up to it."""
        blocks, label = self.blocks, self.blocks.labels[index]
        reported_sums = blocks.sums[index]
        sums = self.prefix_sums[index] - self.prefix_sums[start]
        # Zero equals zero by chance too often, so it counts only if the row reports no other
        # amount.
        is_reported = reported_sums != 0 if reported_sums.any() else blocks.value_counts[index] > 0
        if not is_average(label) and not (is_reported & _is_near(sums, reported_sums, 0.02)).any():
            return False
        detail_indices = start + np.flatnonzero(~self.is_total[start:index])
        keys, candidate_keys = blocks.keys[detail_indices], blocks.keys[index]
        if (
            not len(detail_indices)
            or ((keys != candidate_keys) & (keys != "") & (candidate_keys != "")).any()
        ):
            return False
        row_count = int(blocks.row_counts[detail_indices].sum())
        has_blank_key = bool((blocks.blank_keys[index] & (keys != "").any(axis=0)).any())
        qualifier = get_qualifier(label)
        has_strong_label = bool(label) and (
            not qualifier or is_unambiguous(label) or _contains_group_key(qualifier, keys)
        )
        # Each addend may have been rounded for display.
        tolerance = 0.006 * row_count**0.5 + 1e-7 * abs(reported_sums)
        if has_strong_label:
            tolerance = np.maximum(
                tolerance, np.minimum(row_count**0.5, 0.003 * abs(reported_sums))
            )
        minima, maxima = (
            np.fmin.reduce(blocks.minima[detail_indices]),
            np.fmax.reduce(blocks.maxima[detail_indices]),
        )
        if is_average(label):
            if not has_strong_label or not (has_blank_key or index >= len(self.is_total) - 3):
                return False
            sums = sums / np.maximum(blocks.value_counts[detail_indices].sum(axis=0), 1)
            tolerance = np.minimum(0.5, 0.02 * abs(reported_sums))
        is_match = is_reported & (abs(sums - reported_sums) <= tolerance)
        # A price or lead time in a total row is often an average, or copied.
        is_mismatch = (blocks.value_counts[index] > 0) & (abs(sums - reported_sums) > tolerance)
        is_in_range = (minima <= reported_sums) & (reported_sums <= maxima)
        penalty = int(is_mismatch.sum() + (is_mismatch & ~is_in_range).sum())
        addend_counts = np.maximum(blocks.nonzero_counts[detail_indices].sum(axis=0) - 1, 0)[
            is_match
        ]
        if not has_strong_label and row_count < _MIN_LONG_RANGE:
            addend_counts = np.minimum(addend_counts, 3)
        evidence = float(addend_counts.sum())

        is_whole_table = start == 0 and index == len(self.is_total) - 1
        if not reported_sums.any():
            evidence = 0 if has_strong_label and not penalty else -1
        if is_unambiguous(label):
            min_evidence = 0
        elif has_strong_label:
            is_only_row = is_whole_table and not qualifier
            min_evidence = max(penalty, not (is_repeated or has_blank_key or is_only_row))
        elif is_repeated:
            min_evidence = penalty
        else:
            is_whole_sum = is_whole_table and is_match.sum() > 1
            min_evidence = 2 * penalty + (2 if has_blank_key or is_whole_sum else 4)
        is_verified = bool(is_match.any() and (label or has_blank_key) and evidence >= min_evidence)
        self.evidence[index] = evidence * is_verified
        return is_verified


def _is_near(actual: FloatArray, expected: FloatArray, relative_tolerance: float) -> BoolArray:
    return np.asarray(abs(actual - expected) <= relative_tolerance * abs(expected))


def _contains_group_key(qualifier: str, keys: np.ndarray) -> bool:
    """Return whether `qualifier` contains the rows' common key, as "supplier acme" does "Acme"."""
    for column in keys.T:
        values = set(column) - {""}
        key_text = " ".join(re.findall(r"\w+", values.pop())) if len(values) == 1 else ""
        if key_text and f" {key_text} " in f" {qualifier} ":
            return True
    return False


def _is_empty_or_stale(blocks: RowBlocks, index: int, is_total: BoolArray) -> bool:
    """Detect an unqualified Total with blank keys whose amounts are unsaved or predate a filter."""
    label, is_last = blocks.labels[index], index == len(is_total) - 1
    if not label or get_qualifier(label) or (blocks.keys[index] != "").any():
        return False
    is_marked = bool(blocks.blank_keys[index].any()) or is_unambiguous(label)
    if not blocks.value_counts[index].any():
        return is_marked or (is_last and blocks.sums.shape[1] > 0)
    if not (is_marked and is_last):
        return False
    reported_sums, detail_indices = blocks.sums[index], np.flatnonzero(~is_total[:index])
    sums = blocks.sums[detail_indices].sum(axis=0)
    maxima = np.fmax.reduce(blocks.maxima[detail_indices], initial=0)
    return bool(
        ((reported_sums == 0) | ((reported_sums >= 0.9 * sums) & (reported_sums > maxima))).all()
    )
