import subprocess
import sys
from dataclasses import replace

import pytest

from scrm_core import Policy, Scenario, Workspace
from scrm_core.decisions.annotations import Annotation


def test_name_refers_to_the_latest_run_and_earlier_runs_stay_reachable(stock_run):
    runs = Workspace().runs
    run_ids = [runs.add(stock_run, "stock").id for _ in range(3)]
    assert [runs.find(name).id for name in ("stock-1", "stock-2", "stock")] == run_ids


def test_retrained_run_inherits_the_policy_scenarios_and_annotations(stock_run):
    workspace = Workspace()
    earlier_record_store = workspace.get_record_store(workspace.runs.add(stock_run, "stock"))
    earlier_record_store.policy.save(Policy(capacity=7))
    earlier_record_store.scenarios.save(Scenario("Late", delay_days=7))
    earlier_record_store.annotations.append(Annotation("A-1", "Done"))
    for record_store in (
        workspace.get_record_store(workspace.runs.add(stock_run, "stock")),
        earlier_record_store,
    ):
        assert record_store.policy.load_or_default() == Policy(capacity=7)
        assert (record_store.scenarios.list_all()[0].name, record_store.annotations.list_all()) == (
            "Late",
            [Annotation("A-1", "Done")],
        )


def test_default_name_moves_only_to_a_trained_run_with_the_same_target(stock_run):
    runs = Workspace().runs
    name = runs.add(stock_run).name
    other_target_run = replace(stock_run, question=replace(stock_run.question, outcome="scrapped"))
    assert runs.add(replace(stock_run, models={})).name == f"{name}-2"
    assert runs.add(other_target_run).name == f"{name}-3"
    assert runs.add(stock_run).name == name


@pytest.mark.parametrize("killed_function", ["runs.write_trained_model", "catalog._insert_entry"])
def test_kill_while_storing_a_run_leaves_the_earlier_run_under_its_name(stock_run, killed_function):
    entry = Workspace().runs.add(stock_run, "stock")
    script = f"""
import os, scrm_core
from scrm_core.workspace import catalog, runs
original, calls = {killed_function}, []
def exit_on_second_call(*args, **kwargs):
    calls.append(args)
    return os._exit(9) if len(calls) == 2 else original(*args, **kwargs)
{killed_function} = exit_on_second_call
repository = scrm_core.Workspace().runs
repository.add(repository.open(repository.find("stock")), "stock")
"""
    assert subprocess.run([sys.executable, "-c", script]).returncode == 9
    assert Workspace().runs.list_entries() == [entry]
