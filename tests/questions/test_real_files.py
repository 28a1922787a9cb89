import numpy as np
import pandas as pd
import pytest

from scrm_core.questions.asking import ask
from scrm_core.questions.outcomes import labels_of
from scrm_core.questions.question import Choices
from scrm_core.questions.splitting import make_split
from scrm_core.tables.reading import read_table


def test_dataco_retains_only_features_known_at_order_time(real_data_directory):
    question = ask(read_table(real_data_directory / "dataco_orders.csv.gz"))
    assert question.outcome == "Late_delivery_risk"
    assert set(question.leaks) == {
        "Days for shipping (real)",
        "shipping date (DateOrders)",
        "Delivery Status",
        "Order Status",
    }
    assert not [name for name in question.inputs if name.endswith(" Id")]
    assert {"Shipping Mode", "Days for shipment (scheduled)"} <= set(question.inputs)
    assert question.get_column("time") == "order date (DateOrders)"
    assert question.get_column("group") == "Order Id"


def test_scms_lateness_is_derived_from_its_dates(real_data_directory):
    table = read_table(real_data_directory / "scms_deliveries.csv")
    question = ask(table)
    assert (labels_of(table, question) == 1).sum() == 1186
    assert set(question.leaks) == {"Delivered to Client Date", "Delivery Recorded Date"}
    assert question.get_column("time") == "Scheduled Delivery Date"
    assert "Scheduled Delivery Date" in question.inputs


def test_backorder_retains_all_features_and_splits_evenly(real_data_directory):
    table = read_table(real_data_directory / "backorder_train.csv.gz")
    question = ask(table)
    assert set(question.reasons) == {"sku", "went_on_backorder"}
    labels = labels_of(table, question)
    split = make_split(table, question, labels)
    assert len(split.test) / len(labels) == pytest.approx(0.2, abs=0.001)
    assert labels[split.test].sum() == pytest.approx(1780 / 5, abs=5)
    assert np.bincount(split.clusters).max() < 100


@pytest.mark.parametrize(("target", "class_count"), [("export", 2), ("MODE", 5)])
def test_cfs_retains_strong_valid_features(real_data_directory, target, class_count):
    question = ask(read_table(real_data_directory / "cfs_shipments.csv"), Choices(target=target))
    assert (len(question.classes), question.leaks) == (class_count, {})
    assert {"sv", "sw", "gc_dist", "r_dist", "dest_ma", "naics"} <= set(question.inputs)


def test_rasff_drops_single_row_class(real_data_directory):
    question = ask(read_table(real_data_directory / "rasff_alerts.xlsx"))
    assert (question.outcome, question.positive) == ("risk_decision", "serious")
    assert len(question.classes) == 5
    assert not {"reference", "subject"} & set(question.inputs)


def test_erp_order_lines_exclude_the_received_quantity_and_count_overdue_lines(real_data_directory):
    table = read_table(real_data_directory / "erp_example" / "po_lines.csv")
    question = ask(table)
    assert set(question.leaks) == {"Receipt Date", "Received Qty"}
    frame = table.frame
    is_late = frame["Receipt Date"].fillna(pd.Timestamp("2027-01-06")) > frame["Promised Date"]
    assert (labels_of(table, question) == 1).tolist() == is_late.tolist()


def test_ecommerce_sorted_id_is_not_a_feature(real_data_directory):
    question = ask(read_table(real_data_directory / "ecommerce_shipping.csv"))
    assert set(question.reasons) == {"ID", "Reached.on.Time_Y.N"}
