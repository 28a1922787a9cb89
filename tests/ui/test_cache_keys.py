"""Sessions share the caches, so a cached function may read only what its arguments identify."""

import ast

import pytest

from scrm_core.workspace.datasets import DatasetRepository
from scrm_core.workspace.forecasts import ForecastRepository
from scrm_core.workspace.jobs.repository import JobRepository
from scrm_core.workspace.records.scoring_files import ScoringFileRepository
from scrm_core.workspace.runs import RunRepository
from scrm_core.workspace.tables import TableRepository
from tests.conftest import ROOT

# Their result is fixed by the cache key of their entry arguments.
IMMUTABLE_READERS = {
    *("open", "open_model", "open_without_models"),
    *("get_read_options", "read_with_rules", "score", "get_source_path"),
}
REPOSITORIES = (
    DatasetRepository,
    ForecastRepository,
    JobRepository,
    RunRepository,
    ScoringFileRepository,
    TableRepository,
)
REPOSITORY_METHODS = {name for repository in REPOSITORIES for name in vars(repository)}
NOTE_METHODS = {"list_all", "load_or_default"}
NOTE_ATTRIBUTES = {
    "scenarios",
    "annotations",
    "selection",
    "study_results",
    "plan_settings",
    "plan_policy",
}
BUILTIN_METHODS = {"add", "get", "submit"}  # Sets, dicts and executors have these names too.
FORBIDDEN_CALLS = (
    (REPOSITORY_METHODS | NOTE_METHODS | {"today", "now"}) - IMMUTABLE_READERS - BUILTIN_METHODS
)
FORBIDDEN_ATTRIBUTES = {"session_state", "context", *NOTE_ATTRIBUTES}
# It selects the visitor's workspace, through which files are read.
EXEMPT_FUNCTIONS = {"cache.get_workspace"}


def parse_functions(module_stem, source):
    """Return the top-level functions of `source`, keyed by `module_stem.function_name`."""
    return {
        f"{module_stem}.{node.name}": node
        for node in ast.parse(source).body
        if isinstance(node, ast.FunctionDef)
    }


def list_cached_functions(functions):
    return [
        name
        for name, node in functions.items()
        if any("cache" in ast.unparse(decorator) for decorator in node.decorator_list)
    ]


def is_entry_metadata_access(node):
    """A catalog entry's metadata is a mutable dict. A model's is a frozen dataclass."""
    is_lookup = isinstance(node, ast.Subscript) or getattr(node, "attr", None) == "get"
    return is_lookup and getattr(node.value, "attr", None) == "metadata"


def find_violations(functions, name):
    """Return what the function `name`, or any that it calls, depends on beyond its cache key."""
    # Streamlit leaves an argument that starts with an underscore out of the key.
    violations = {arg.arg for arg in functions[name].args.args if arg.arg.startswith("_")}
    pending_names, visited_names = [name], set(EXEMPT_FUNCTIONS)
    while pending_names:
        if (current_name := pending_names.pop()) in visited_names or current_name not in functions:
            continue
        visited_names.add(current_name)
        function = functions[current_name]
        parameter_names = {arg.arg for arg in function.args.args}
        for node in (node for statement in function.body for node in ast.walk(statement)):
            if is_entry_metadata_access(node):
                violations.add("metadata")
            if isinstance(node, ast.Name) and node.id not in parameter_names:
                pending_names.append(f"{current_name.partition('.')[0]}.{node.id}")
            elif isinstance(node, ast.Attribute):
                pending_names.append(ast.unparse(node))
                violations |= {node.attr} & FORBIDDEN_ATTRIBUTES
                # An entry's metadata can change under the same id, unlike a model's.
                if ast.unparse(node).endswith("entry.metadata"):
                    violations.add("metadata")
            # A dashboard function is audited by its body, even if a repository shares its name.
            elif (
                isinstance(node, ast.Call)
                and isinstance(node.func, ast.Attribute)
                and ast.unparse(node.func) not in functions
            ):
                violations |= {node.func.attr} & FORBIDDEN_CALLS
    return violations


@pytest.fixture
def ui_functions():
    """The top-level functions of the ui package and the pages."""
    functions = {}
    for path in [*(ROOT / "scrm_core" / "ui").rglob("*.py"), *(ROOT / "pages").glob("*.py")]:
        module_functions = parse_functions(path.stem, path.read_text("utf-8"))
        assert functions.keys().isdisjoint(module_functions), f"Ambiguous module stem: {path}"
        functions |= module_functions
    return functions


def test_cached_functions_depend_only_on_their_keys(ui_functions):
    violations_by_name = {
        name: find_violations(ui_functions, name) for name in list_cached_functions(ui_functions)
    }
    assert "orders._build_supply" in violations_by_name
    assert "datasets.build_planning_run" in violations_by_name
    assert {name: violations for name, violations in violations_by_name.items() if violations} == {}


def test_audit_exemptions_name_existing_functions(ui_functions):
    assert EXEMPT_FUNCTIONS.issubset(ui_functions)
    assert IMMUTABLE_READERS.issubset(REPOSITORY_METHODS)


@pytest.mark.parametrize(
    ("definition", "expected"),
    [
        ("def f(entry): return get_workspace().tables.get_choices(entry)", "get_choices"),
        (
            "def f(entry): return g(entry)\ndef g(entry): return "
            "get_store(entry).policy.load_or_default()",
            "load_or_default",
        ),
        ("def f(entry): return repository.resolve_version(entry)", "resolve_version"),
        ("def f(entry): return repository.load_stock_history(entry)", "load_stock_history"),
        ("def f(entry): return get_store(entry).plan_policy", "plan_policy"),
        ("def f(entry): return entry.metadata['choices']", "metadata"),
        ("def f(name, _run): return _run.models[name]", "_run"),
        ("def f(entry): return date.today()", "today"),
        ("def f(key): return sidebar.set_selection(key, '')", "session_state"),
    ],
)
def test_audit_detects_dependency_outside_key(ui_functions, definition, expected):
    page_functions = parse_functions("page", f"@cache.cached(3)\n{definition}")
    assert list_cached_functions(page_functions) == ["page.f"]
    assert find_violations(ui_functions | page_functions, "page.f") == {expected}
