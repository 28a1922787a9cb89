from scrm_core.questions.asking import ask
from scrm_core.tables.demos.shipments import simulate_shipments
from scrm_core.tables.reading import read_table


def test_simulate_shipments_respects_seed_and_shape():
    shipments = simulate_shipments(300, seed=3)
    assert shipments.shape == (300, 20)
    assert shipments.equals(simulate_shipments(300, seed=3))
    assert not shipments.equals(simulate_shipments(300, seed=4))


def test_exports_are_rare_and_match_export_country():
    shipments = simulate_shipments()
    is_export = shipments["EXPORT_YN"] == "Y"
    assert 0.03 < is_export.mean() < 0.05
    assert is_export.equals(shipments["EXPORT_CNTRY"] != "N")
    assert (shipments["SHIPMT_DIST_ROUTED"] >= shipments["SHIPMT_DIST_GC"]).all()


def test_ask_infers_shipments_target_and_country_leak():
    question = ask(read_table(simulate_shipments()))
    assert (question.outcome, question.positive) == ("EXPORT_YN", "Y")
    assert list(question.leaks) == ["EXPORT_CNTRY"]
    assert set(question.reasons) == {"SHIPMT_ID", "EXPORT_YN", "EXPORT_CNTRY"}
