"""Simulated supplier and operations records, each with one of nine risk labels.

Every record has a latent score per risk. Its label is the highest score after adding Gumbel noise,
which models an executive's judgment.
"""

import numpy as np
import pandas as pd

from scrm_core.arrays import FloatArray

_REGIONS = {"Domestic": 0.0, "Nearshore": 0.4, "Offshore": 1.0}
_CATEGORIES = ("Raw materials", "Components", "Packaging", "Logistics", "IT services")


def simulate_suppliers(rows: int = 9_000, seed: int = 0) -> pd.DataFrame:
    """Simulate service agreements with suppliers.

    Args:
        rows: The number of agreements.
        seed: The random seed.

    Returns:
        One row per agreement. The target `Risk label` names the risk and its severity.
    """
    rng = np.random.default_rng(seed)
    financial_health, process_quality, capacity_strain, country_exposure = rng.normal(
        size=(4, rows)
    )
    region, category = rng.integers(len(_REGIONS), size=rows), rng.integers(5, size=rows)
    remoteness = np.array(list(_REGIONS.values()))[region]

    def add_noise(values: FloatArray, noise_std: float = 0.6) -> FloatArray:
        return values + rng.normal(0, noise_std, rows)

    credit, debt = add_noise(financial_health), add_noise(-financial_health)
    defects, audit = add_noise(-process_quality), add_noise(process_quality)
    utilization, punctuality = (
        add_noise(capacity_strain),
        add_noise(-0.7 * capacity_strain + 0.4 * process_quality - 0.5 * remoteness),
    )
    volatility, country_risk = (
        rng.normal(size=rows),
        add_noise(1.2 * remoteness + 0.5 * country_exposure - 0.6),
    )
    patch_age, disputes = (
        rng.normal(size=rows),
        add_noise(-0.4 * process_quality - 0.4 * financial_health, 0.9),
    )
    is_sole_source = rng.random(rows) < 0.25
    risk_scores = {
        "Routine (low)": np.full(rows, 1.3),
        "Paperwork (low)": disputes + 0.3 * remoteness - 0.2,
        "Price swings (low)": volatility + 0.9 * (category == 0) - 0.3,
        "Late delivery (medium)": -punctuality + 0.2 * utilization - 0.2,
        "Quality (medium)": 0.7 * defects - 0.5 * audit + 0.5 * (category == 1) - 0.2,
        "Capacity (medium)": utilization + 0.8 * is_sole_source * (utilization > 0) - 0.2,
        "Insolvency (high)": 0.6 * debt - 0.6 * credit + 0.6 * is_sole_source - 0.4,
        "Cyber attack (high)": patch_age + 1.4 * (category == 4) - 0.7,
        "Trade disruption (high)": country_risk * (0.6 + remoteness) - 0.5,
    }
    noisy_scores = np.column_stack(list(risk_scores.values())) + rng.gumbel(0, 0.3, (rows, 9))
    return pd.DataFrame(
        {
            "Agreement id": "SA-" + pd.Series(10_000 + rng.permutation(rows)).astype("str"),
            "Category": pd.Categorical.from_codes(category, pd.Index(_CATEGORIES)),
            "Region": pd.Categorical.from_codes(region, pd.Index(list(_REGIONS))),
            "Sole source": np.where(is_sole_source, "Yes", "No"),
            "Total value": rng.lognormal(11, 1.2, rows).round(-2),
            "Years as a supplier": rng.gamma(2, 3, rows).round(1),
            "Credit score": (650 + 70 * credit).round(),
            "Debt ratio": np.exp(0.4 * debt - 0.7).round(2),
            "Defects per thousand": np.exp(1.5 + 0.7 * defects).round(1),
            "Audit score": np.clip(78 + 8 * audit, 0, 100).round(),
            "Capacity used": np.clip(0.72 + 0.1 * utilization, 0.2, 1.1).round(2),
            "On-time rate": (1 / (1 + np.exp(-2.2 - 0.7 * punctuality))).round(3),
            "Price volatility": np.exp(-2.5 + 0.5 * volatility).round(3),
            "Country risk index": np.clip(40 + 14 * country_risk, 0, 100).round(),
            "Days since last patch": np.exp(3.4 + 0.7 * patch_age).round(),
            "Invoice disputes": np.exp(0.8 + 0.7 * disputes).round(),
            "Risk label": pd.Categorical.from_codes(
                noisy_scores.argmax(axis=1), pd.Index(list(risk_scores))
            ),
        }
    )
