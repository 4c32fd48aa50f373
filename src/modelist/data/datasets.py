"""The data that ships with the package."""

from importlib.resources import files

import pandas as pd

CONCRETE_CREDIT = "Concrete Compressive Strength (I-Cheng Yeh, 1998; UCI repository; CC BY 4.0)"


def load_concrete() -> tuple[pd.DataFrame, "pd.Series[float]"]:
    """Return `(X, y)`: 1,030 concrete mixes and their compressive strength in MPa.

    `X` holds seven ingredients in kg per cubic metre, and the age in days.

    The data are by I-Cheng Yeh, "Modeling of strength of high-performance concrete using
    artificial neural networks", Cement and Concrete Research 28(12), 1998. The UCI Machine
    Learning Repository distributes them under CC BY 4.0
    (https://creativecommons.org/licenses/by/4.0/). The column names and the rounding are those
    of the R package modeldata.
    """
    with files("modelist.data").joinpath("concrete.csv").open("rb") as stream:
        mixes = pd.read_csv(stream)
    strength = mixes.pop("compressive_strength")
    return mixes, strength
