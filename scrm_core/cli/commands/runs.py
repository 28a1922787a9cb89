"""`scrm runs`: the stored runs and datasets."""

from datetime import datetime
from typing import Any

from scrm_core.cli.options import JsonFlag
lazy from scrm_core.cli.output import format_table, print_result
lazy from scrm_core.workspace.catalog import CatalogEntry
lazy from scrm_core.workspace.workspace import Workspace


def run_command(*, as_json: JsonFlag = False) -> None:
    """Print the default workspace's runs with their models, and its datasets, newest first."""
    workspace = Workspace()
    runs = workspace.runs
    summaries = [
        {
            **_summarize_entry(entry, "table", "outcome", "rows", "simulated"),
            "models": [model_entry.name for model_entry in runs.list_model_entries(entry)],
        }
        for entry in runs.list_entries()
    ]
    rows = [
        [summary["name"], summary["created"], summary["outcome"], ", ".join(summary["models"])]
        for summary in summaries
    ]
    datasets = [
        _summarize_entry(entry, "as_of", "rows", "version")
        for entry in workspace.datasets.list_entries()
    ]
    keys = ["created", "as_of", "rows", "version"]
    dataset_rows = [[summary[key] for key in ("name", *keys)] for summary in datasets]
    tables = [
        format_table(header, table_rows)
        for header, table_rows in (
            (["run", "created", "outcome", "models"], rows),
            (["dataset", *keys], dataset_rows),
        )
        if table_rows
    ]
    text = "\n\n".join(tables) or "No runs yet. Make one with: scrm train FILE"
    print_result({"runs": summaries, "datasets": datasets}, text, as_json)


def _summarize_entry(entry: CatalogEntry, *metadata_keys: str) -> dict[str, Any]:
    return {
        "name": entry.name,
        "id": entry.id,
        "created": datetime.fromtimestamp(entry.created_at).isoformat(timespec="seconds"),
        **{key: entry.metadata[key] for key in metadata_keys},
    }
