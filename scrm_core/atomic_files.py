"""Writing an output file so that a failure leaves the previous one intact."""

import os
import shutil
import tempfile
import uuid
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path

from scrm_core.errors import ScrmError


@contextmanager
def replace_atomically(path: Path) -> Iterator[Path]:
    """Yield the path of a temporary file that replaces `path` if the block succeeds.

    A symbolic link is followed, and an existing file keeps its permissions. A device or a pipe,
    such as /dev/stdout, cannot be replaced, so the finished file is copied to it.

    Raises:
        ScrmError: The file cannot be written, or is read-only.
    """
    try:
        is_stream = path.is_char_device() or path.is_fifo()
        with _stage_for_stream(path) if is_stream else _stage_for_file(path.resolve()) as staged:
            yield staged
    except OSError as error:
        raise ScrmError(f"{path} cannot be written: {error.strerror}.") from error


def check_not_an_input(output_path: Path, input_paths: Iterable[Path | str | None]) -> None:
    """Raise `ScrmError` if `output_path` is one of `input_paths`, or an existing file in one.

    Links are followed, and a path that does not exist yet is compared by name.
    """
    for input_path in map(Path, filter(None, input_paths)):
        is_input = output_path.resolve() == input_path.resolve()
        if output_path.is_file():
            files = input_path.rglob("*") if input_path.is_dir() else [input_path]
            is_input = any(file.exists() and file.samefile(output_path) for file in files)
        if is_input:
            raise ScrmError(
                f"Writing to {output_path} would replace your input, or another output. "
                "Choose another name."
            )


@contextmanager
def _stage_for_file(path: Path) -> Iterator[Path]:
    temporary_path = path.with_name(f".scrm-{uuid.uuid4().hex}.tmp")
    temporary_path.touch(exist_ok=False)
    try:
        if path.exists():
            path.open("ab").close()  # A rename would ignore that the file is read-only.
            shutil.copymode(path, temporary_path)
        yield temporary_path
        with temporary_path.open("rb+") as file:
            os.fsync(file.fileno())
        temporary_path.replace(path)
    finally:
        temporary_path.unlink(missing_ok=True)


@contextmanager
def _stage_for_stream(path: Path) -> Iterator[Path]:
    with tempfile.TemporaryDirectory() as directory:
        temporary_path = Path(directory, "output")
        yield temporary_path
        with temporary_path.open("rb") as source, path.open("wb") as stream:
            shutil.copyfileobj(source, stream)
