import re
import shlex

import scrm_core
from scrm_core.cli.main import main
from scrm_core.cli.parser import parse_command_line
from scrm_core.tables.demos.stock import simulate_stock
from tests.conftest import ROOT

API_PAGE_NAMES = ("python", "reading", "questions")
PAGE_PATHS = [*sorted(ROOT.glob("*.md")), *sorted((ROOT / "docs").glob("*.md"))]


def test_python_examples_run(capsys):
    for page_path in PAGE_PATHS:
        for example in re.findall(r"```python\n(.*?)```", page_path.read_text("utf-8"), re.S):
            exec(example, {})
    assert "Expected backorders rise" in capsys.readouterr().out


def test_documented_command_lines_parse():
    blocks = [
        block
        for page_path in PAGE_PATHS
        for block in re.findall(r"```sh\n(.*?)```", page_path.read_text("utf-8"), re.S)
    ]
    commands = [
        shlex.split(line, comments=True)
        for block in blocks
        for line in block.splitlines()
        if line.startswith("scrm")
    ]
    assert len(commands) > 5
    for _, *argv in commands:
        parse_command_line(argv)


def test_command_line_walkthrough_runs(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    column_renames = {"backorder": "went_on_backorder", "lead_time_weeks": "lead_time"}
    frame = simulate_stock(3000).rename(columns=column_renames).astype({"supplier": "str"})
    frame.loc[::5, "supplier"] = "Acme"
    frame.to_csv("last_year.csv", index=False)
    frame.drop(columns="went_on_backorder").to_csv("this_week.csv", index=False)
    block = re.search(r"```sh\n(.*?)```", (ROOT / "docs/command-line.md").read_text("utf-8"), re.S)[
        1
    ]
    assert [main(shlex.split(line)[1:]) for line in block.splitlines()] == [0] * 4
    assert "at risk" in (tmp_path / "report.html").read_text("utf-8")


def test_link_targets_exist():
    links = [
        page_path.parent / target
        for page_path in PAGE_PATHS
        for target in re.findall(r"\]\(([^)#]+)", page_path.read_text("utf-8"))
    ]
    assert len(links) > 10
    assert [link for link in links if not link.exists()] == []


def test_documented_classes_and_functions_are_exported():
    sources = (path.read_text("utf-8") for path in (ROOT / "scrm_core").rglob("*.py"))
    defined_names = set(re.findall(r"^(?:class|def) (\w+)", "\n".join(sources), re.M))
    text = "".join((ROOT / f"docs/{name}.md").read_text("utf-8") for name in API_PAGE_NAMES)
    # A single lower-case word counts only where it is called: it may be a value, such as `text`.
    pattern = r"`([A-Z]\w+(?=[`.(])|[a-z]+_\w+|[a-z]+(?=\())"
    documented_names = set(re.findall(pattern, text)) & defined_names
    assert {"ReadError", "read_cells", "train"} <= documented_names
    assert documented_names - set(scrm_core.__all__) == set()
    assert all(getattr(scrm_core, name).__name__ == name for name in scrm_core.__all__)
