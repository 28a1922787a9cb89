"""Measure the fractions of injected leaks that are detected and of valid features that are kept.

Every table draws its own size, event rate, noise and column order. Its columns are named
c0, c1, ..., so detection can use only the values.
"""

import argparse
from collections import defaultdict

import numpy as np
import pandas as pd
from scipy.stats import norm

from scrm_core.questions.asking import ask
from scrm_core.questions.question import Choices
from scrm_core.tables.reading import read_table

ONE_DAY = np.timedelta64(1, "D")
Columns = dict[str, np.ndarray]


def simulate_measurement(rng: np.random.Generator, is_event: np.ndarray, auc: float) -> np.ndarray:
    """Return a normally distributed feature whose expected ROC AUC for `is_event` is `auc`."""
    return rng.normal(size=len(is_event)) + is_event * np.sqrt(2) * norm.ppf(auc)


def add_label_noise(rng: np.random.Generator, is_event: np.ndarray, miss_rate: float) -> np.ndarray:
    """Flip a fraction `miss_rate` of the events, and on average as many non-events."""
    odds = is_event.mean() / (1 - is_event.mean())
    return is_event ^ (rng.random(len(is_event)) < np.where(is_event, miss_rate, miss_rate * odds))


def make_valid_columns(
    rng: np.random.Generator, is_event: np.ndarray, order_dates: np.ndarray
) -> Columns:
    """Return features of various types and strengths that do not leak, keyed by description."""
    row_count = len(is_event)
    common_noise = rng.normal(0, 3, row_count)
    grades = np.digitize(
        simulate_measurement(rng, is_event, rng.uniform(0.8, 0.95)), [-1, 0, 1, 2, 3]
    )
    is_certain_event = is_event & (rng.random(row_count) < rng.uniform(0.05, 0.3))
    return {
        "date of the decision": order_dates,
        "earlier date": order_dates - rng.integers(1, rng.integers(200, 3000), row_count) * ONE_DAY,
        "weak number": simulate_measurement(rng, is_event, rng.uniform(0.5, 0.7)),
        "strong number, ROC AUC 0.85 to 0.95": np.exp(
            simulate_measurement(rng, is_event, rng.uniform(0.85, 0.95))
        ),
        "very strong number, ROC AUC 0.95 to 0.99": simulate_measurement(
            rng, is_event, rng.uniform(0.95, 0.99)
        ),
        "strong count, mostly zero": rng.poisson(np.where(is_event, rng.uniform(1, 4), 0.2)),
        "strong category": np.array(list("ABCDEF"))[grades],
        "category with one label that is always an event": np.where(
            is_certain_event, "Z", rng.choice(list("WXY"), row_count)
        ),
        "category with 200 labels": np.char.add("k", rng.integers(200, size=row_count).astype(str)),
        "strong flag, wrong for 15% to 30% of events": add_label_noise(
            rng, is_event, rng.uniform(0.15, 0.3)
        ),
        "number that is blank more often for events": np.where(
            rng.random(row_count) < np.where(is_event, 0.6, 0.15),
            np.nan,
            rng.normal(size=row_count),
        ),
        "strong pair, first": common_noise
        + simulate_measurement(rng, is_event, rng.uniform(0.9, 0.98)),
        "strong pair, second": common_noise,
    }


def make_leaks(
    rng: np.random.Generator, is_event: np.ndarray, order_dates: np.ndarray
) -> list[Columns]:
    """Return one mapping per kind of leak: the leaking column, then its promise column, if any."""
    row_count = len(is_event)
    is_noisy_event = add_label_noise(rng, is_event, rng.uniform(0, 0.02))
    overrun_days = np.where(
        is_noisy_event, 1 + rng.poisson(1.5, row_count), -rng.poisson(0.8, row_count)
    )
    promised_days = rng.choice(rng.integers(6, 60, 6), row_count)
    ordered_quantities = np.ceil(rng.lognormal(6, 1, row_count))
    fill_rates = np.where(
        is_noisy_event, rng.uniform(0.3, 0.94, row_count), rng.uniform(0.96, 1, row_count)
    )
    is_recorded_event = is_event & (rng.random(row_count) < rng.uniform(0.3, 1))
    final_codes = np.where(
        is_event, rng.choice(list("PQ"), row_count), rng.choice(list("RST"), row_count)
    )
    is_pending = rng.random(row_count) < rng.uniform(0.1, 0.5)
    status_labels = rng.choice(["Complete", "Closed", "Pending", "On hold"], row_count)
    return [
        {"twin": ~is_event},
        {
            "twin, wrong for up to 3% of events": add_label_noise(
                rng, is_event, rng.uniform(0.005, 0.03)
            )
        },
        {
            "twin, wrong for 5% to 10% of events": add_label_noise(
                rng, is_event, rng.uniform(0.05, 0.1)
            )
        },
        {"recoding as labels": final_codes},
        {"recoding as a number": overrun_days + rng.random(row_count) / 2},
        {
            "filled in only for events": np.where(
                is_recorded_event, rng.lognormal(size=row_count), np.nan
            )
        },
        {"zero except for events": is_recorded_event * rng.lognormal(4, 1, row_count)},
        {
            "difference of two numbers": promised_days + overrun_days,
            "promised number": promised_days,
        },
        {
            "difference past a grace period": promised_days + overrun_days + 3,
            "promised number": promised_days,
        },
        {
            "ratio of two numbers": ordered_quantities * fill_rates,
            "promised number": ordered_quantities,
        },
        {
            "difference of two dates": order_dates + (promised_days + overrun_days) * ONE_DAY,
            "promised date": order_dates + promised_days * ONE_DAY,
        },
        {
            "date against a number of days": order_dates + (promised_days + overrun_days) * ONE_DAY,
            "promised number": promised_days,
        },
        {"date after the decision": order_dates + rng.poisson(2 + is_event) * ONE_DAY},
        {"final status, coded": np.where(is_pending, "U", final_codes)},
        {"final status, in words": np.where(~is_event & is_pending, "Cancelled", status_labels)},
    ]


def make_multicolumn_leaks(
    rng: np.random.Generator, is_event: np.ndarray
) -> list[tuple[str, Columns]]:
    """Return each kind of leak through several columns, with those columns.

    Independent rows are drawn for a formula, and then matched to `is_event` by their result.
    """
    candidate_count = 40 * len(is_event)
    a, b, c, d = (rng.integers(1, rng.integers(6, 15), candidate_count) for _ in range(4))
    x, y = rng.lognormal(3, 0.6, candidate_count), rng.lognormal(1, 0.4, candidate_count)
    limit = rng.integers(6, 22, candidate_count)
    label = rng.choice(list("KLMN"), candidate_count)
    is_flipped = rng.random(candidate_count) < 0.01
    formulas = {
        "sum of two against a promise": (a + b > limit, [a, b], limit),
        "the same, wrong in 1% of rows": ((a + b > limit) ^ is_flipped, [a, b], limit),
        "sum of four against a promise": (a + b + c + d > 2 * limit, [a, b, c, d], 2 * limit),
        "sum of three against a constant": (a + b + c > np.median(a + b + c), [a, b, c], None),
        "product against a promise": (x * y > 5 * limit, [x, y], 5 * limit),
        "ratio plus a number against a promise": (x / y + a > limit, [x, y, a], None),
        "rule: three conditions": ((a > 2) & (x > 15) & (label < "M"), [a, x, label], None),
        "rule: two conditions, or a third": (((a > 3) & (x > 20)) | (y > 4), [a, x, y], None),
    }
    combinations = []
    for kind, (result, terms, promise) in formulas.items():
        row_indices = np.zeros(len(is_event), dtype=int)
        for value in (True, False):
            row_indices[is_event == value] = rng.choice(
                np.flatnonzero(result == value), np.sum(is_event == value)
            )
        columns = {f"term {index}": term[row_indices] for index, term in enumerate(terms)}
        if promise is not None:
            columns["promise in a formula"] = promise[row_indices]
        elif kind.endswith("promise"):
            columns["term limit"] = limit[row_indices]
        combinations.append((kind, columns))
    return combinations


def select_features(rng: np.random.Generator, columns: Columns, is_event: np.ndarray) -> set[str]:
    """Return the keys of `columns` that `ask` keeps, given neutral names in a random order."""
    names = {kind: f"c{index}" for index, kind in enumerate(rng.permutation(list(columns)))}
    frame = pd.DataFrame({name: columns[kind] for kind, name in names.items()})
    features = ask(read_table(frame.assign(y=is_event)), Choices(target="y")).inputs
    return {kind for kind, name in names.items() if name in features}


def main() -> None:
    """Print the detection rate of each leak and the retention rate of each valid column."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--tables", type=int, default=40, help="tables per kind of leak")
    parser.add_argument("--seed", type=int, default=2027)
    args = parser.parse_args()
    rng = np.random.default_rng(args.seed)
    detection_results, retention_results = defaultdict(list), defaultdict(list)
    for _ in range(args.tables):
        row_count = int(np.exp(rng.uniform(np.log(600), np.log(40_000))))
        is_event = rng.random(row_count) < max(
            np.exp(rng.uniform(np.log(0.01), np.log(0.5))), 60 / row_count
        )
        order_dates = (
            np.datetime64("2022-01-01")
            + rng.integers(rng.integers(90, 1500), size=row_count) * ONE_DAY
        )
        for leak in make_leaks(rng, is_event, order_dates):
            columns = make_valid_columns(rng, is_event, order_dates) | leak
            features = select_features(rng, columns, is_event)
            for kind in columns:
                if kind == next(iter(leak)):
                    detection_results[kind].append(kind not in features)
                else:
                    retention_results[kind].append(kind in features)
        for leak_kind, leak in make_multicolumn_leaks(rng, is_event):
            columns = make_valid_columns(rng, is_event, order_dates) | leak
            features = select_features(rng, columns, is_event)
            terms = {kind for kind in leak if kind.startswith("term")}
            # The outcome is no longer determined once any term is left out.
            detection_results[leak_kind].append(not terms <= features)
            for kind in [kind for kind in columns if kind not in terms]:
                retention_results[kind].append(kind in features)
    for heading, results in (
        ("Leak | Caught", detection_results),
        ("Honest column | Kept", retention_results),
    ):
        results["all"] = [is_correct for trials in results.values() for is_correct in trials]
        print(f"\n| {heading} | Of |\n|---|---|---|")
        for kind, trials in results.items():
            print(f"| {kind} | {np.mean(trials):.1%} | {len(trials):,} |")


if __name__ == "__main__":
    main()
