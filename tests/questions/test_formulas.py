import numpy as np

from scrm_core.questions.formulas import FormulaSearch


def test_formula_search_is_robust_to_mislabeled_rows():
    rng = np.random.default_rng(0)
    handling, transit, promised = (rng.integers(1, high, 2000) for high in (8, 12, 20))
    is_mislabeled = rng.random(2000) < 0.02
    is_event = (handling + transit > promised) ^ is_mislabeled
    search = FormulaSearch(np.c_[handling, transit, promised].astype(float), is_event)
    assert search.count_errors((0, 1, 2), np.ones(2000, bool)) == is_mislabeled.sum()
