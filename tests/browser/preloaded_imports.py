"""Import, once, the modules that every server from `fork_server` inherits.

Only the fork server imports this module. `scrm_core.ui` is excluded: it reads the server's
settings on import, so each server must import it.
"""

import gc
import importlib
import pkgutil

import scrm_core

_LIBRARIES = (
    "lightgbm",
    "lime.lime_tabular",
    "shap",
    "skops.io",
    "statsmodels.stats.oneway",
    "streamlit.web.cli",
    "torch",
)

gc.disable()
for library_name in _LIBRARIES:
    importlib.import_module(library_name)
for module in pkgutil.walk_packages(scrm_core.__path__, "scrm_core."):
    if not module.name.startswith("scrm_core.ui") and not module.name.endswith("__main__"):
        importlib.import_module(module.name)
# A collection in a child would write to every inherited object, and so copy its memory page.
gc.freeze()
gc.enable()
