"""Registry of the studies. Importing it imports none of the replication modules."""

import importlib
from collections.abc import Callable
from dataclasses import dataclass, replace

from scrm_core.errors import QuestionError
from scrm_core.formatting import format_list
from scrm_core.questions.question import Choices
from scrm_core.research.forecast_study import MAX_EPOCHS
from scrm_core.research.studies.results import StudyResult
from scrm_core.runs.job_progress import JobProgress, ProgressCallback, ignore_progress
from scrm_core.tables.table import Table

StageCallback = Callable[[str, float], None]
"""Called with the title of the stage that starts, and the completed fraction of the replication."""


@dataclass(frozen=True)
class ComputeBudget:
    """The size limits of a replication. The field names are keys in the CLI's JSON output.

    Attributes:
        rows: Number of rows to sample from the table, in whole orders.
        learnt: Maximum number of rows that one model trains on. Rare classes keep all their rows.
        epochs: Maximum number of training epochs.
        noun: Display name of the unit of `rows` and `learnt`.
    """

    rows: int
    learnt: int
    epochs: int
    noun: str = "rows"

    def __str__(self) -> str:
        return (
            f"At most {self.rows:,} {self.noun}, of which a model learns from {self.learnt:,}, and "
            f"{self.epochs} epochs."
        )


@dataclass(frozen=True)
class StudySpec:
    """The description and configuration of one study.

    Attributes:
        title: Display title.
        authors: The paper's authors and year.
        problem: Display text of the question and the approach.
        stages: The pipeline's stages in order, each a tuple of its parallel components.
        protocol: Display text of the flaws in the published protocol.
        demo_name: Name of the simulated table that suits the study.
        budget: The size limits of the replication.
    """

    title: str
    authors: str
    problem: str
    stages: tuple[tuple[str, ...], ...]
    protocol: str
    demo_name: str
    budget: ComputeBudget


# Each key is also the name of the module in this package that defines `replicate_study`.
STUDIES = {
    "shipments": StudySpec(
        "Deep features",
        "Bassiouni, Chakrabortty, Hussain and Rahman (2023)",
        "Will this shipment be exported? Four networks learn features for six classifiers.",
        (
            ("Shipments",),
            ("Encode and scale",),
            ("LSTM", "BiLSTM", "GRU", "TCN"),
            ("Learnt features",),
            ("Softmax, tree, forest,\n1-NN, MLP or SVM",),
            ("Export or not",),
        ),
        "The study keeps columns known only after the outcome, such as the export's destination, "
        "and splits rows at random. To fit the budget, both columns train at SCRM's quick "
        "settings.",
        "shipments",
        ComputeBudget(12_000, 3_000, 4),
    ),
    "voting": StudySpec(
        "Optimised voting",
        "Salamai, El-kenawy and Abdelhameed (2021)",
        "Is this operation's risk low, medium or high? Four models vote, and an optimiser sets "
        "their weights.",
        (
            ("Operations",),
            ("SVM", "Neural network", "k-NN", "Forest"),
            ("SCDG searches\nfor the weights",),
            ("Weighted vote",),
            ("Risk grade",),
        ),
        "The study's data and split are not public. As we read it, the weights are searched on "
        "the rows that are reported.",
        "suppliers",
        ComputeBudget(8_000, 5_000, 30),
    ),
    "deliveries": StudySpec(
        "Feature selection",
        "Hachaichi, Khedr and Idrees (2024)",
        "Will this order be late, and which few columns are enough to tell? APSO ranks the columns "
        "and adds them one by one.",
        (
            ("Order lines",),
            ("Six weights\nper column",),
            ("Strong", "Weak"),
            ("Add each one that\nhelps seven classifiers",),
            ("Forest", "Neural network"),
            ("Late or on time",),
        ),
        "The study keeps the real shipping days, selects and balances before splitting, and "
        "splits an order's lines at random.",
        "deliveries",
        ComputeBudget(20_000, 12_000, 15),
    ),
    "sales": StudySpec(
        "Sales forecasts",
        "Salamai, Ageeli and El-kenawy (2022)",
        "What will sell next? A recurrent network reads the last 14 periods both ways, and a whale "
        "optimiser tunes it.",
        (
            ("Total sales",),
            ("The last\n14 periods",),
            ("Read forwards", "Read backwards"),
            ("Last layer, tuned by\nSFS-Guided WOA",),
            ("The next period",),
        ),
        "The study scales by the whole history and splits it at random. As we read it, the "
        "optimiser tunes on the periods that are reported.",
        "sales",
        ComputeBudget(1_000, 800, MAX_EPOCHS, "periods"),
    ),
    "backorders": StudySpec(
        "Explained backorders",
        "Shajalal, Boden and Stevens (2022)",
        "Will this item go on backorder, and why? A convolutional network learns the rare event, "
        "and SHAP and LIME explain it.",
        (
            ("Stock records",),
            ("Scale to 0–1",),
            ("ADASYN makes up\nmore backorders",),
            ("Two convolutions,\nthree dense layers",),
            ("Risk", "SHAP", "LIME"),
        ),
        "The study scales from the least to the greatest value, makes up rows with ADASYN, and "
        "splits at random.",
        "stock",
        ComputeBudget(250_000, 10_000, 10),
    ),
}


def get_study_spec(name: str) -> StudySpec:
    """Return the entry of `STUDIES` called `name`, or raise `QuestionError` if there is none."""
    if name not in STUDIES:
        raise QuestionError(f"There is no study called {name}. Choose from {format_list(STUDIES)}.")
    return STUDIES[name]


def replay_study(
    name: str,
    table: Table,
    choices: Choices | None = None,
    *,
    seed: int = 0,
    on_status: ProgressCallback = ignore_progress,
) -> StudyResult:
    """Replicate a study on a table, under its published protocol and under a leak-free one.

    Args:
        name: "shipments", "voting", "deliveries", "sales" or "backorders".
        table: The data. It is sampled down to the study's budget.
        choices: The target and the column roles; inferred by default. "sales" ignores this.
        seed: Random seed of the sampling, the splits and the models.
        on_status: Called with the progress at the start of each stage.

    Returns:
        The published and replicated metrics, an explanation of their difference, and figures.

    Raises:
        QuestionError: If `name` is unknown, or `table` and `choices` do not suit the study.
    """
    spec = get_study_spec(name)

    def report_stage(stage: str, fraction: float) -> None:
        on_status(JobProgress(spec.title, stage, fraction))

    report_stage("preparing the rows", 0)
    module = importlib.import_module(f"scrm_core.research.studies.{name}")
    result: StudyResult = module.replicate_study(table, choices, spec.budget, seed, report_stage)
    return replace(result, simulated=table.simulated)
