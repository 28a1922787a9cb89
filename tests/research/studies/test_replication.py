"""Each replication, on simulated data that contains the study's source of leakage."""

from dataclasses import replace

import numpy as np
import pytest

import scrm_core
from scrm_core.research.studies import registry
from scrm_core.research.studies.protocols import (
    find_leakage_sources,
    make_leak_free_run,
    make_published_run,
)


@pytest.fixture
def replicate_on_demo(monkeypatch):
    """A function that returns a study's result and its (published, leak-free) values by metric."""

    def run_replication(name, row_count, epochs):
        spec = replace(
            registry.STUDIES[name], budget=registry.ComputeBudget(row_count, row_count // 2, epochs)
        )
        monkeypatch.setitem(registry.STUDIES, name, spec)
        study_result = scrm_core.replay_study(
            name, scrm_core.demo_table(spec.demo_name, rows=row_count)
        )
        assert "does not reproduce" in study_result.caveat
        return study_result, {
            result.measure: (result.replayed, result.leak_free) for result in study_result.results
        }

    return run_replication


def test_shipments_accuracy_is_inflated_by_export_destination(replicate_on_demo):
    study_result, metrics = replicate_on_demo("shipments", 3000, 4)
    published_accuracy, leak_free_accuracy = metrics["Accuracy, TCN with a forest"]
    assert published_accuracy > leak_free_accuracy + 0.015
    assert "EXPORT_CNTRY" in study_result.why


def test_deliveries_accuracy_is_inflated_by_actual_shipping_days(replicate_on_demo):
    study_result, metrics = replicate_on_demo("deliveries", 3000, 5)
    published_accuracy, leak_free_accuracy = metrics["Accuracy, forest"]
    assert published_accuracy > 0.95 > 0.85 > leak_free_accuracy
    assert "known only after the outcome" in study_result.why


def test_voting_weights_tuned_on_test_rows_beat_forest(replicate_on_demo):
    _, metrics = replicate_on_demo("voting", 2000, 5)
    assert metrics["Squared error, SCDG"][0] < metrics["Squared error, forest"][0]
    assert metrics["Balanced accuracy, SCDG"][1] > 0.4


def test_sales_rmse_is_understated_by_tuning_on_test_periods(replicate_on_demo):
    _, metrics = replicate_on_demo("sales", 200, 400)
    published_rmse, leak_free_rmse = metrics["RMSE, BRNN tuned by SFS-Guided WOA"]
    assert published_rmse < min(leak_free_rmse, metrics["RMSE, BRNN"][0])


def test_backorders_network_learns_and_has_shap_and_lime_figures(replicate_on_demo):
    study_result, metrics = replicate_on_demo("backorders", 6000, 5)
    assert metrics["ROC AUC"][1] > 0.8
    assert {"The riskiest row, by SHAP", "The same row, by LIME"} < {
        figure.title for figure in study_result.exhibits
    }


def test_only_published_protocol_has_group_and_temporal_leakage():
    leak_free_run = make_leak_free_run(
        scrm_core.demo_table("deliveries", rows=8000), None, 3000, seed=0
    )
    published_run, split = make_published_run(leak_free_run, []), leak_free_run.split
    assert 2500 < len(split.development) + len(split.test) < 3500
    assert not np.isin(split.clusters[split.test], split.clusters[split.development]).any()
    assert not np.isin(published_run.split.test, published_run.split.development).any()
    assert len(find_leakage_sources(published_run, leak_free_run)) == 2
