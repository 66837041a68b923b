"""Edge lists with a dictionary on each line."""

import ast
import re
from dataclasses import replace
from pathlib import Path
from typing import NoReturn

from nx_rnce.graph import build
from nx_rnce.inputs.weights import attribute_names, point_to_attributes
from nx_rnce.options.declarations import DEFAULT_WEIGHT, FileOptions

# What networkx.write_edgelist writes by default.
_WITH_ATTRIBUTES = re.compile(rb"^(\S++ \S++|[^{\n]+(?=[ \t,;]\{['}]))([ \t,;])(\{.*\})$", re.MULTILINE)


def flatten_attributes(path: Path, data: bytes, options: FileOptions) -> tuple[bytes, FileOptions]:
    """Turn lines like `a b {'weight': 2}` into `a b 2`."""
    first = re.search(rb"(?m)^[^#%\s].*", data[:10_000])
    if not (first and _WITH_ATTRIBUTES.match(first[0])) and not re.search(rb"(?m)^\S+ \S+ \{.*\}$", data[:10_000]):
        return data, options
    weight, parsed = options.weight, {}

    def flatten(line: re.Match[bytes]) -> bytes:
        def refuse(fault: str) -> NoReturn:
            number = data.count(b"\n", 0, line.start()) + 1
            raise ValueError(f"Line {number} of {path} has {fault}") from None

        if line[2] == b" " and line[1].count(b" ") > 1 and line[1][:1] not in b'"#%':
            refuse("names with blanks, which cannot be told apart. Write it again with tabs between the cells.")
        if line[3] not in parsed:
            try:
                # NumPy's numbers are written as calls, and NaN as a name.
                text = re.sub(r"np\.\w+\(([^()]*)\)", r"\1", line[3].decode())
                parsed[line[3]] = dict(ast.literal_eval(re.sub(r"(?<=: )(nan|inf)(?=[,}])", r"'\1'", text)).items())
            except (ValueError, SyntaxError, AttributeError, TypeError, RecursionError):
                refuse(f"attributes that cannot be read: {line[3].decode():.60}")
        value = parsed[line[3]].get(weight)
        return line[1] + line[2] + str(1 if value is None else value).encode()

    flat = _WITH_ATTRIBUTES.sub(flatten, data)
    if weight is not None and not any(weight in own for own in parsed.values()):
        if weight != DEFAULT_WEIGHT:
            build.refuse_weight_name(weight, attribute_names(parsed.values()))
        point_to_attributes(attribute_names(parsed.values()), lambda name: (own.get(name) for own in parsed.values()))
    return flat, replace(options, weight=2)
