"""Slow imports and model loads, run in a background thread after the first page renders."""

import gc
import importlib
import logging
import sys
import threading
import time
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor
from functools import cache, partial

from scrm_core.models.recipe import Recipe

# Threads that import scikit-learn concurrently can each get a partially initialized module.
_import_lock = threading.Lock()
_LIBRARIES = (
    "lightgbm",
    "shap",
    "lime.lime_tabular",
    "torch",
    "skops.io",
    "statsmodels.stats.oneway",
)
_PRELOAD_DELAY_SECONDS = 1.5
_executor = ThreadPoolExecutor(1, "preload")
_imported_modules: set[str] = set()
_logger = logging.getLogger(__name__)


def import_modules(*module_names: str) -> None:
    """Import `module_names`, blocking while another thread holds the import lock."""
    for module_name in module_names:
        if module_name not in _imported_modules:
            with _import_lock:
                importlib.import_module(module_name)
            _imported_modules.add(module_name)


def import_recipe_modules(recipe: Recipe) -> None:
    """Import the modules needed to deserialize a model of `recipe`."""
    if recipe.member_names:
        import_modules("lightgbm", "torch", "skops.io", "scrm_core.models.sklearn_estimators")
        return
    for spec in recipe.spec.components or [recipe.spec]:
        import_modules(
            f"scrm_core.models.{(spec.loader_path or spec.factory_path).partition(':')[0]}"
        )
        if spec.factory_path.startswith("sklearn_estimators"):
            import_modules("skops.io")


@cache
def start_preloading() -> None:
    """Queue the imports of the slow libraries, then `gc.freeze`. Runs once per process."""
    # An import seldom releases the GIL. At the default 5 ms switch interval, the server would be
    # slow to send the page's scripts and fonts.
    sys.setswitchinterval(0.0003)
    run_in_background(partial(time.sleep, _PRELOAD_DELAY_SECONDS))
    for module_name in _LIBRARIES:
        run_in_background(partial(import_modules, module_name))
    run_in_background(gc.freeze)


def run_in_background(function: Callable[[], object]) -> None:
    """Queue `function` on the preload thread. An exception is logged, not raised."""
    _executor.submit(function).add_done_callback(_log_failure)


def _log_failure(future: Future[object]) -> None:
    """Log the exception of `future`. A page that needs the result recomputes it and shows it."""
    if error := future.exception():
        _logger.warning("Preloading failed: %s", error)
