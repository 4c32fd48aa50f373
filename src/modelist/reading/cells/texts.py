"""A column as its distinct texts, so that each spelling is looked at once."""

import unicodedata
from collections.abc import Collection
from typing import NamedTuple

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from modelist.common.arrays import Bools, Ints
from modelist.reading.cells.numbers import MISSING_WORDS
from modelist.reading.grid import Cells, as_text, matches


class Texts(NamedTuple):
    distinct: Cells  # trimmed, with one kind of space and of accent, so two may now be equal
    codes: Ints  # each row's place in `distinct`

    @classmethod
    def of(cls, cells: Cells) -> "Texts":
        encoded = pc.dictionary_encode(as_text(cells).fill_null("")).combine_chunks()
        distinct = pc.utf8_trim_whitespace(encoded.dictionary)
        if matches(distinct, "[^ -~]|  ").any():
            distinct = pa.array([tidy(text) for text in distinct.to_pylist()], pa.string())
        return cls(distinct, np.asarray(encoded.indices))

    def among(self, words: Collection[str]) -> Bools:
        """Which distinct texts are one of `words`, in any letter case."""
        listed = pa.array([tidy(word).lower() for word in words], pa.string())
        return np.asarray(pc.is_in(pc.utf8_lower(self.distinct), listed))

    def missing_numbers(self, also: Collection[str]) -> Bools:
        return self.among([*MISSING_WORDS, *also])

    def as_factor(self, missing: Bools) -> pd.Categorical:
        """The rows as sorted levels."""
        present = pc.if_else(missing, None, self.distinct)
        levels = pc.unique(present).drop_null().sort()
        codes = np.asarray(pc.index_in(present, levels).fill_null(-1))[self.codes]
        return pd.Categorical.from_codes(codes, pd.Index(levels.to_pandas()))


def tidy(text: str) -> str:
    return " ".join(unicodedata.normalize("NFC", text).strip("\0\ufeff\u200b").split())
