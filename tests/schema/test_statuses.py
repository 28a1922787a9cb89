import pytest

from scrm_core.schema.statuses import (
    classify_movement,
    classify_order_status,
    is_blocked_label,
    is_discontinued_label,
    is_true_label,
)

LABELS = [
    (classify_order_status, "open", "Purchase Order|Locked|To Receive and Bill|Pending Receipt"),
    (classify_order_status, "open", "Pending Billing/Partially Received|Not Received|Released"),
    (classify_order_status, "open", "Partially cancelled|Teilgeliefert|Non livrée|No recibido"),
    (classify_order_status, "closed", "To Bill|Pending Bill|fullyBilled|Fully Received|Completed"),
    (classify_order_status, "closed", "Closed - partial|Stopped|Erledigt|Soldée|Cerrado"),
    (classify_order_status, "draft", "RFQ Sent|Quotation|Pending Supervisor Approval|Not approved"),
    (classify_order_status, "cancelled", "cancel|Rejected by Supervisor|Storniert|Annulée|Anulado"),
    (classify_order_status, "unknown", "Z7|Paid"),
    (classify_movement, "issue", "601|261|201|543|Sale|Assembly Consumption|Delivery Note|Verkauf"),
    (classify_movement, "return", "602|262|653|Credit Memo|Sales Return"),
    (
        classify_movement,
        "other",
        "101|311|551|641|701|Negative Adjmt.|Purchase Invoice|Stock Entry",
    ),
    (classify_movement, "other", "Transfer Order|Inbound delivery|G/L Account|Umlagerung"),
    (is_discontinued_label, True, "Phase-out|Not active|Auslauf|Arrêté|Descatalogado"),
    (is_discontinued_label, False, "Active|Not discontinued|New|Discount"),
    (is_blocked_label, True, "QC|On hold|WH/Quality Control|Rejected - X|Sperrlager|QC not passed"),
    (is_blocked_label, False, "Montreal QC|Unrestricted|Not blocked|Inspection passed|Household"),
    (is_true_label, True, "X|L|02|Yes|Ja|2026-12-01"),
    (is_true_label, False, "No|0|0.0|00000000|Faux| "),
]


@pytest.mark.parametrize(("classify", "expected", "labels"), LABELS)
def test_classifiers_read_vendor_labels(classify, expected, labels):
    assert [label for label in labels.split("|") if classify(label) != expected] == []
