"""`scrm plan`: orders for every item and location, from any number of ERP exports."""

from collections.abc import Sequence
from contextlib import ExitStack
from datetime import date
from pathlib import Path
from typing import Annotated

from cyclopts import Parameter

from scrm_core.atomic_files import check_not_an_input, replace_atomically
from scrm_core.cli.options import (
    DEFAULT_READER_OPTIONS,
    JsonFlag,
    ReaderOptions,
)
from scrm_core.cli.parameters import make_parameter, parse_date
from scrm_core.cli.parser import UsageError
from scrm_core.cli.plan_options import (
    DEFAULT_MAPPING_OPTIONS,
    DEFAULT_PLAN_POLICY_OPTIONS,
    DEFAULT_SOURCE_OPTIONS,
    MappingOptions,
    PlanPolicyOptions,
    SourceOptions,
)
from scrm_core.errors import AmbiguousError, ReadError, ScrmError, WorkspaceError
lazy from scrm_core.cli.output import print_result
lazy from scrm_core.cli.output_files import get_frame_encoder
lazy from scrm_core.cli.plan_output import (
    build_plan_data,
    build_undo_data,
    encode_plan,
    format_plan_text,
    format_undo_text,
)
lazy from scrm_core.cli.plan_settings import PlanFlags, format_ambiguity
lazy from scrm_core.cli.plan_sources import build_sources, list_source_arguments
lazy from scrm_core.decisions.plan_policy import PlanPolicy
lazy from scrm_core.decisions.planning_run import PlanningRun, plan
lazy from scrm_core.erp.loading import read_dataset
lazy from scrm_core.erp.options import DatasetOptions
lazy from scrm_core.erp.sources import Source
lazy from scrm_core.reports.excel_export import is_workbook_path
lazy from scrm_core.tables.limits import translate_memory_error
lazy from scrm_core.workspace.catalog import CatalogEntry
lazy from scrm_core.workspace.workspace import Workspace


def run_command(
    files: Annotated[
        tuple[str, ...],
        make_parameter("FILE", "exports, recognized by their columns; or a database URL"),
        Parameter("FILE"),
    ] = (),
    /,
    *,
    output_path: Annotated[
        Path | None,
        make_parameter(
            "CSV|XLSX", "the file to write; required, except with --undo", parse=Path, name="--out"
        ),
    ] = None,
    issues_path: Annotated[
        Path | None,
        make_parameter("CSV", "also write the data-quality rows", parse=Path, name="--issues"),
    ] = None,
    as_of: Annotated[
        date | None, make_parameter("DATE", "the plan's start; default: today", parse=parse_date)
    ] = None,
    name: Annotated[
        str | None, make_parameter("NAME", "store the dataset, or refresh the one of this name")
    ] = None,
    clear: Annotated[
        tuple[str, ...], make_parameter("FLAG", "reset a stored flag, such as where or budget")
    ] = (),
    undo: Annotated[
        bool, Parameter(help="delete the latest version of --name, to undo a refresh")
    ] = False,
    source_options: SourceOptions = DEFAULT_SOURCE_OPTIONS,
    policy_options: PlanPolicyOptions = DEFAULT_PLAN_POLICY_OPTIONS,
    mapping_options: MappingOptions = DEFAULT_MAPPING_OPTIONS,
    reader_options: ReaderOptions = DEFAULT_READER_OPTIONS,
    as_json: JsonFlag = False,
) -> None:
    """Write the plan to `output_path`, and print the mapping, the issues and the headline."""
    if undo:
        option_groups = (source_options, policy_options, mapping_options, reader_options)
        has_options = any(options != type(options)() for options in option_groups)
        if name is None or any((has_options, files, output_path, issues_path, as_of, clear)):
            raise UsageError(
                "--undo needs --name, and takes no other argument but --json.", "scrm plan"
            )
        reverted_entry = _revert_dataset(name)
        print_result(build_undo_data(reverted_entry), format_undo_text(reverted_entry), as_json)
        return
    if output_path is None:
        raise UsageError("Give --out, the file to write.", "scrm plan")
    flags = PlanFlags(mapping_options, reader_options, policy_options, clear)
    arguments = list_source_arguments(files, source_options)
    if not arguments and name is None:
        raise ReadError("Give at least one FILE, or the --name of a stored dataset.")
    used_paths: list[Path | str] = [argument.local_path for argument in arguments]
    with translate_memory_error(), ExitStack() as stack:
        # Staging the outputs first rejects an unwritable path before anything is read or stored.
        staged_paths = {}
        for path in filter(None, (output_path, issues_path)):
            is_workbook_path(path)  # Rejects the suffix of any other format.
            check_not_an_input(path, used_paths)
            used_paths.append(path)
            staged_paths[path] = stack.enter_context(replace_atomically(path))
        try:
            sources = build_sources(arguments, source_options.query, reader_options)
            if name is None:
                run, entry = _plan_sources(sources, flags, as_of), None
            else:
                run, entry = _plan_stored_dataset(name, sources, flags, as_of)
        except AmbiguousError as error:
            raise ScrmError(format_ambiguity(error, flags)) from error
        staged_paths[output_path].write_bytes(encode_plan(run, output_path))
        if issues_path:
            encode_issues = get_frame_encoder(issues_path, "Issues")
            staged_paths[issues_path].write_bytes(encode_issues(run.dataset.issues))
    data = build_plan_data(run, entry, output_path)
    print_result(data, format_plan_text(run, entry, output_path), as_json)


def _revert_dataset(name: str) -> CatalogEntry:
    datasets = Workspace().datasets
    if not (entry := datasets.find(name)):
        raise WorkspaceError(
            f"The workspace has no dataset called {name}. scrm runs lists the stored ones."
        )
    return datasets.revert(entry)


def _plan_sources(sources: Sequence[Source], flags: PlanFlags, as_of: date | None) -> PlanningRun:
    policy = flags.merge_policy(PlanPolicy())
    dataset = read_dataset(sources, flags.merge_options(DatasetOptions()), as_of=as_of)
    flags.validate_names(dataset)
    return plan(dataset, policy)


def _plan_stored_dataset(
    name: str, sources: Sequence[Source], flags: PlanFlags, as_of: date | None
) -> tuple[PlanningRun, CatalogEntry]:
    """Create or refresh the dataset `name` from any `sources`, store the flags, and plan it."""
    workspace = Workspace()
    datasets = workspace.datasets
    with datasets.acquire_lock():
        stored_options, stored_policy = DatasetOptions(), PlanPolicy()
        if entry := datasets.find(name):
            stored_options = datasets.get_options(entry)
            stored_policy = workspace.get_record_store(entry).plan_policy.load_or_default()
        options, policy = flags.merge_options(stored_options), flags.merge_policy(stored_policy)
        if sources:
            entry = datasets.save(
                name, sources, options, as_of=as_of, validate=flags.validate_names
            )
        elif not entry:
            raise WorkspaceError(
                f"The workspace has no dataset called {name}. Give its files to create it; "
                "scrm runs lists the stored ones."
            )
        elif as_of or options != stored_options or flags.mapping.meanings or flags.mapping.units:
            entry = datasets.update_options(
                entry, options, as_of=as_of or ..., validate=flags.validate_names
            )
        if policy != stored_policy:
            workspace.get_record_store(entry).plan_policy.update(stored_policy, policy)
        dataset = datasets.open(entry)
    return plan(dataset, policy), entry
