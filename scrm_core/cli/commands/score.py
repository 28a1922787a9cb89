"""`scrm score`: a file's rows with their risks."""

from pathlib import Path
from typing import Annotated

from scrm_core.cli.options import (
    DEFAULT_INPUT_OPTIONS,
    ClusterOption,
    FileArgument,
    InputOptions,
    JsonFlag,
    ModelOption,
    RunArgument,
    make_output_parameter,
)
lazy from scrm_core.api import score_to_file
lazy from scrm_core.cli.option_conversion import build_read_options, read_input_table
lazy from scrm_core.cli.output import print_result
lazy from scrm_core.cli.output_files import check_output_path
lazy from scrm_core.cli.scoring import load_run
lazy from scrm_core.formatting import format_count
lazy from scrm_core.runs.notices import get_notices
lazy from scrm_core.tables.table import ReadOptions, Table


def run_command(
    run_name: RunArgument,
    file: FileArgument,
    /,
    *,
    output_path: Annotated[Path, make_output_parameter("CSV|XLSX")],
    model_name: ModelOption = None,
    input_options: InputOptions = DEFAULT_INPUT_OPTIONS,
    cluster_address: ClusterOption = None,
    as_json: JsonFlag = False,
) -> None:
    """Write the scored rows of `file` to `output_path`. A single large file is read in chunks."""
    check_output_path(output_path, file, input_options)
    run = load_run(run_name)
    source: str | Table = file
    read_options = build_read_options(input_options)
    if not input_options.is_single_file:
        source, read_options = read_input_table(file, input_options, run.table.rules), ReadOptions()
    result = score_to_file(
        run, source, output_path, model=model_name, options=read_options, cluster=cluster_address
    )
    warnings = get_notices(run)
    data = {
        "rows": result.row_count,
        "out": str(output_path),
        "model": run.get_model(model_name).metadata.name,
        "bands": result.band_counts,
        "notes": result.notes,
        "warnings": warnings,
    }
    headline = (
        f"Wrote {format_count(result.row_count, 'row')} to {output_path}; "
        f"{result.band_counts['high']:,} at high risk."
    )
    print_result(data, "\n".join([headline, *result.notes, *warnings]), as_json)
