"""A mypy plugin that drops NumPy overloads which this project does not need.

mypy checks a call's arguments again for each overload. NumPy 2.6 declares about 60 for
`ndarray.__getitem__` and up to 76 for a ufunc, so nested expressions take minutes for one line.
This project's array types state no rank, and a dropped dtype matches a ufunc's general overload.
"""

import re
from functools import partial

from mypy.nodes import OverloadedFuncDef
from mypy.plugin import Plugin

_RANK_PATTERN = re.compile(r"_\dD|ArrayT")
_DTYPE_PATTERN = re.compile(
    r"complex\d+|float(16|32)|int(8|16|32)|timedelta64|object_|StringDType|_c\d+|_f16"
)


class NumpyOverloadPlugin(Plugin):
    def get_customize_class_mro_hook(self, fullname):
        if fullname == "numpy.ndarray":
            return partial(drop_overloads, "__getitem__", is_rank_specific)
        if fullname.startswith("numpy._core.umath._ufunc_"):
            return partial(drop_overloads, "__call__", is_dtype_specific)
        return None


def drop_overloads(method_name, is_dropped, context):
    for method in context.cls.defs.body:
        if isinstance(method, OverloadedFuncDef) and method.name == method_name:
            items = [item for item in method.items if not is_dropped(item.func)]
            if len(items) > 1:
                method.items, method.unanalyzed_items = items, items.copy()


def is_rank_specific(function):
    return _RANK_PATTERN.search(str(function.arguments[0].type_annotation)) is not None


def is_dtype_specific(function):
    """Return whether an operand's annotation names a rare dtype, and the result is not `Any`."""
    operands = " ".join(str(argument.type_annotation) for argument in function.arguments[1:3])
    return bool(_DTYPE_PATTERN.search(operands)) and "Any" not in str(function.type.ret_type)


def plugin(version):
    return NumpyOverloadPlugin
