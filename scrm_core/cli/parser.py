"""The list of commands, and the parsing of a command line."""

from collections.abc import Callable, Sequence
from inspect import BoundArguments

from cyclopts import App, CycloptsError, Group, Parameter

from scrm_core.cli.help_formatter import AlignedFormatter
from scrm_core.cli.parameters import ESCAPE_PREFIX, escape_value

COMMAND_DESCRIPTIONS = {
    "app": "open the dashboard",
    "plan": "write the orders that stock, sales and purchase orders call for",
    "inspect": "show how a file is read, and what each column is for",
    "train": "train models on a file, and store them as a run",
    "score": "write a file's rows with their risks",
    "explain": "show why one row has its risk",
    "whatif": "show the outlook of a file's rows before and after a change",
    "recommend": "write the smallest change that is enough, per row at risk",
    "worklist": "write a file's rows at risk, with reasons and actions",
    "report": "write the executive report, or the worklist workbook",
    "select": "find the few inputs that are enough, by APSO",
    "forecast": "write each item's demand ahead, and the orders that follow",
    "study": "replay a published study, as it was done and without its leaks",
    "models": "list the models that can be trained, and their settings",
    "runs": "list the stored runs and datasets",
}
"""The help text of each command, by the name of its module in `scrm_core.cli.commands`."""


class UsageError(Exception):
    """The command line of `program` is invalid. The message is ready for standard error."""

    def __init__(self, cause: str, program: str) -> None:
        super().__init__(f"{program}: error: {cause}\nSee: {program} --help")


def build_app() -> App:
    """Return the Cyclopts application. It imports a command's module only to parse that command."""
    app = App(
        name="scrm",
        help="What is at risk in your supply chain, why, and how far to trust the answer.",
        help_epilogue=(
            "With no command, scrm opens the dashboard. SCRM_HOME names the workspace folder."
        ),
        # The other formats import a Markdown or reStructuredText parser, and interpret brackets.
        help_format="plaintext",
        help_formatter=AlignedFormatter(),
        version_flags=(),
        group_arguments=Group("Arguments", sort_key=-1),
        group_parameters=Group("Options", sort_key=0),
        default_parameter=Parameter(
            negative=(),  # No generated --no-x or --empty-x flags.
            allow_repeating=True,  # The last value of a single-valued option applies.
            json_dict=False,  # A value that begins with a brace or a bracket is text.
            json_list=False,
        ),
    )
    for index, (name, description) in enumerate(COMMAND_DESCRIPTIONS.items()):
        import_path = f"scrm_core.cli.commands.{name}:run_command"
        app.command(import_path, name, help=description, help_epilogue="", sort_key=index)
    return app


def parse_command_line(argv: Sequence[str]) -> tuple[Callable[..., object], BoundArguments]:
    """Return the function that `argv` selects, and its arguments. Nothing is executed.

    With no command name the command is `app`. With `--help`, the function prints the help text.

    Raises:
        UsageError: A command or option is unknown, or a value is missing or invalid.
    """
    if not argv or (argv[0].startswith("-") and argv[0] not in ("-h", "--help")):
        argv = ["app", *argv]
    try:
        command, arguments, _ = build_app().parse_args(
            map(escape_value, argv), print_error=False, exit_on_error=False
        )
    except CycloptsError as error:
        program = " ".join(["scrm", *(error.command_chain or ())])
        message = str(error).replace(ESCAPE_PREFIX, "")
        raise UsageError(message, program) from error
    return command, arguments
