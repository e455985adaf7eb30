"""R's saved objects, converted only as far as they are looked into.

rdata parses the file. Its own converter is not used, since it fails on a whole object for the sake
of one slot or column that nobody needs.
"""

import warnings
from functools import cached_property
from typing import Any, Self

import numpy as np
import pandas as pd
from rdata.parser import DEFAULT_ALTREP_MAP, CharFlags, parse_data
from rdata.parser._xdr import ParserXDR

from ordlib.readers import files

#: Each text costs the parser some 400 bytes, however short it is.
MAX_ITEMS = 3_000_000

# The type codes that rdata lacks, and ones that are stored alike ("R Internals", section 1.8): raw
# bytes as a string, a list in compiled code as a call, packages as namespaces, and the base
# namespace and an unbound value as NULL.
_STAND_INS = {24: 9, 239: 240, 247: 249, 248: 249, 250: 254, 252: 254}
_LISTS = (16, 19)
_IN_BYTECODE = (2, 6, 21, 239, 240, 243, 244)
_ALTERNATIVES = {**DEFAULT_ALTREP_MAP, b"wrap_list": DEFAULT_ALTREP_MAP[b"wrap_real"]}


class _Parser(ParserXDR):
    """rdata's parser, which here gets past every type, and stops at the limit."""

    def __init__(self, content: bytes, name: str) -> None:
        data = memoryview(content)[2:]
        super().__init__(data, expand_altrep=True, altrep_constructor_dict=_ALTERNATIVES)
        self.content = self.file.getbuffer()
        self.name = name
        self.n_items = 0

    def parse_R_object(
        self, reference_list: Any = None, bytecode_rep_list: Any = None, info_int: Any = None
    ) -> Any:
        if info_int in _IN_BYTECODE:
            info_int = _STAND_INS.get(info_int, info_int)
            return super().parse_R_object(reference_list, bytecode_rep_list, info_int)
        at = self.file.tell() + 3
        self.content[at] = _STAND_INS.get(self.content[at], self.content[at])
        if self.content[at] in _LISTS:
            self.n_items += int.from_bytes(self.content[at + 1 : at + 5])
            files.refuse_past(MAX_ITEMS, self.n_items, "cells of text", self.name)
        # An ordinary object stays one inside compiled code, where rdata would misread it.
        return super().parse_R_object(reference_list)

    def expand_altrep_to_object(self, info: Any, state: Any) -> Any:
        if isinstance(state.value, np.ndarray):  # A sequence such as 1:n, with its length first.
            files.refuse_past(files.MAX_LINES, state.value[0], "numbers in a sequence", self.name)
        return super().expand_altrep_to_object(info, state)


class RObject:
    """An object of R. One that is absent is of the kind "NILVALUE", and has no parts."""

    def __init__(self, parsed: Any = None) -> None:
        self.parsed = getattr(parsed, "referenced_object", None) or parsed
        self.kind = "NILVALUE" if parsed is None else self.parsed.info.type.name

    @classmethod
    def parse(cls, content: bytes, name: str) -> Self:
        """Return the object in the unpacked bytes of an .rds file."""
        with warnings.catch_warnings(action="ignore"):
            if content.startswith(b"X\n"):
                return cls(_Parser(content, name).parse_all().object)
            return cls(parse_data(content).object)

    @cached_property
    def attributes(self) -> dict[str, "RObject"]:
        """The attributes, which for an S4 object are its slots."""
        return _pairs(RObject(getattr(self.parsed, "attributes", None)))

    def slot(self, path: str) -> "RObject":
        """Follow attributes, as ``"colData@listData"`` does in R."""
        found = self
        for name in path.split("@"):
            found = found.attributes.get(name, RObject())
        return found

    def inherits(self, *classes: str) -> bool:
        """Tell whether the object has one of these classes."""
        return bool(set(classes) & set(self.slot("class").texts()))

    def items(self) -> list[tuple[str, "RObject"]]:
        """Return what a list or an environment holds, by name or else by number."""
        if self.kind == "ENV":
            environment = self.parsed.value
            buckets = [environment.frame, *(environment.hash_table.value or [])]
            return [item for bucket in buckets for item in _pairs(RObject(bucket)).items()]
        members = self.parsed.value if self.kind == "VEC" else []
        names = self.slot("names").texts() or [""] * len(members)
        return [
            (name or str(number), RObject(member))
            for number, (name, member) in enumerate(zip(names, members, strict=True), start=1)
        ]

    def texts(self) -> list[str]:
        """Return a character vector, with NA as empty. Anything else has no texts."""
        return list(map(_text, self.parsed.value)) if self.kind == "STR" else []

    def vector(self) -> Any:
        """Return the cells of a vector, a matrix or a factor, in one row; None for other things."""
        if self.kind == "STR":
            return np.array(self.texts(), object)
        if self.inherits("Rle"):
            return self.slot("values").vector().repeat(self.slot("lengths").vector().astype(int))
        if self.kind not in ("LGL", "INT", "REAL"):
            return None
        cells = self.parsed.value
        if self.inherits("integer64"):  # Whole numbers in the bits of doubles; the least is NA.
            whole = cells.view(np.int64)
            return pd.arrays.IntegerArray(whole, whole == np.iinfo(np.int64).min)
        if self.kind == "LGL":
            return pd.arrays.BooleanArray(np.ma.filled(cells, False), np.ma.getmaskarray(cells))
        with np.errstate(invalid="ignore"):  # R's NA is a signalling NaN, on which sums warn.
            numbers = np.ma.filled(cells.astype(float, copy=False), np.nan)
            numbers[np.isnan(numbers)] = np.nan
        if self.inherits("factor"):
            levels = pd.Series(self.slot("levels").texts())
            levels = levels[levels != ""]  # addNA makes a level of NA.
            return pd.Categorical(levels.reindex(numbers - 1), levels, self.inherits("ordered"))
        return numbers


def _pairs(pairlist: RObject) -> dict[str, RObject]:
    found = {}
    while pairlist.kind == "LIST":
        first, rest = pairlist.parsed.value
        found[_text(RObject(pairlist.parsed.tag).parsed.value)] = RObject(first)
        pairlist = RObject(rest)
    return found


def _text(string: Any) -> str:
    encoding = "latin-1" if string.info.gp & CharFlags.LATIN1 else "utf-8"
    return (string.value or b"").decode(encoding, errors="replace")
