"""Expected failures. Messages are shown to users, and state the cause and then the remedy."""

OUT_OF_MEMORY_MESSAGE = "It ran out of memory. Close other programs, or use fewer rows."


class ScrmError(Exception):
    """Base class of the errors that pages and commands display without a traceback."""


class ReadError(ScrmError):
    """A file or query cannot be read as a table."""


class AmbiguousError(ReadError):
    """A file has several valid interpretations, and the user must select one.

    Attributes:
        option: The field of `ReadOptions` that resolves the ambiguity.
        choices: A display label for each valid value of `option`.
    """

    def __init__(self, message: str, option: str, choices: dict[str, str]) -> None:
        super().__init__(message)
        self.option = option
        self.choices = choices

    def __reduce__(self) -> tuple[type, tuple[object, ...]]:
        """Support pickling, which Dask uses to return an error from a worker."""
        return type(self), (str(self), self.option, self.choices)


class QuestionError(ScrmError):
    """The target, filters, roles or meanings are invalid for the table."""


class ModelError(ScrmError):
    """A model is unknown, has an invalid hyperparameter, or cannot be trained or loaded."""


class WorkspaceError(ScrmError):
    """A workspace entry is missing or cannot be opened."""


class BrokenModelError(WorkspaceError):
    """A stored model fails to load, and must be retrained from its recipe.

    Attributes:
        run_id: The catalog id of the model's run.
        model_id: The catalog id of the model.
    """

    def __init__(self, message: str, run_id: str, model_id: str) -> None:
        super().__init__(message)
        self.run_id = run_id
        self.model_id = model_id
