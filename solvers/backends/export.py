"""A model as an MPS or LP file, in the part of those formats that all solvers read alike."""

import logging
import re
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np

from ...core.arrays import Floats
from ...core.errors import InputError
from ...core.labels import Ids, names
from ...core.model import Model
from ...instances.output import SEAL, FileKind

_MODEL = FileKind("model", "Written by pubsubopt")
_COMMENT_AND_END = {".mps": ("*", "ENDATA"), ".lp": ("\\", "end")}
_SECTIONS = {"bin": "binaries\n", "gen": "generals\n", "semi": ""}
"""CBC takes the short names that HiGHS gives these sections for columns."""
_SMALL = 1e-4
"""Numbers below this come near a solver's absolute tolerances, which are about 1e-6."""
_LARGE = 1e6


def require_model_path(path: Path) -> None:
    if path.suffix not in _COMMENT_AND_END:
        raise InputError(f"{path}: a model file's name must end in .mps or .lp")
    if not path.parent.is_dir() or path.is_dir():
        raise InputError(f"{path}: must be a file in a folder that exists")
    _MODEL.require_writable(path)


def write_model(model: Model, path: Path, ids: Ids) -> None:
    """Write the model, with its columns and rows named after the ids that they are about."""
    from . import with_highs

    comment, end = _COMMENT_AND_END[path.suffix]
    portable, factor = _portable(model, minimise=path.suffix == ".mps")
    try:
        highs: Any = with_highs.load(portable)
        for column, name in enumerate(names(model.blocks, ids)):
            highs.passColName(column, name)
        for row, name in enumerate(names(model.row_blocks, ids)):
            highs.passRowName(row, name)
        if model.offset or not model.cost.any():  # solvers disagree on the sign of a constant
            highs.addCol(model.offset * factor, 1, 1, 0, [], [])
            highs.passColName(model.columns, "constant")
        with TemporaryDirectory(prefix="pubsubopt-") as scratch:
            bare = Path(scratch, f"model{path.suffix}")
            with_highs.require(highs.writeModel(str(bare)), "write the model")
            text = bare.read_text()
    except (RuntimeError, OSError) as error:
        raise InputError(f"{path}: cannot write: {error}") from error
    if not text.endswith(f"\n{end}\n"):  # HiGHS reports success on a full disk
        raise InputError(f"{path}: cannot write: the file was cut short. The disk may be full")
    text = re.sub(r"(?m)^(bin|gen|semi)\n", lambda section: _SECTIONS[section[1]], text)
    text = text.replace("\n obj: \n", "\n obj: 0 constant\n", 1)  # CBC needs a term
    remarks = [_MODEL.mark, SEAL]
    if factor != 1:
        remarks.append(f"Multiply this model's objective by {1 / factor:g} to get the instance's.")
        logging.getLogger("pubsubopt").info("%s: %s", path, remarks[-1])
    _MODEL.write(path, "".join(f"{comment} {remark}\n" for remark in remarks) + text)


def _portable(model: Model, minimise: bool) -> tuple[Model, float]:
    """The model without its constant and with no tiny numbers, and the factor on its objective.

    Continuous columns, rows and the objective are each scaled by a power of ten where they need
    it. CBC ignores the sense in an MPS file, so there a maximum becomes a minimum.
    """
    tiny = ~model.integer & (model.upper > 0) & (model.upper < _SMALL)
    unit = _power_of_ten(np.where(tiny, model.upper, 1.0))
    value, cost, row = model.value * unit[model.index], model.cost * unit, model.row_of_entries()
    least, most = np.ones(model.rows), np.full(model.rows, 1e-290)
    np.minimum.at(least, row, np.where(value != 0, np.abs(value), 1.0))
    np.maximum.at(most, row, np.abs(value))
    awkward = (least < _SMALL) | (most > 1000 * _LARGE)
    scale = np.where(awkward, _power_of_ten(np.minimum(10 / least, _LARGE / most)), 1.0)
    dearest = np.abs(cost).max(initial=0.0)
    factor = float(_power_of_ten(1000 / dearest)) if 0 < dearest < _SMALL else 1.0
    if minimise and model.maximize:
        factor = -factor
    scaled = replace(
        model,
        cost=cost * factor,
        upper=model.upper / unit,
        value=value * scale[row],
        row_lower=model.row_lower * scale,
        row_upper=model.row_upper * scale,
        offset=0.0,
        maximize=model.maximize and not minimise,
    )
    return scaled, factor


def _power_of_ten(values: Floats) -> Floats:
    return 10.0 ** np.floor(np.log10(values))
