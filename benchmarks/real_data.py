"""The public regressions with a normal response, which are in ../shared."""

import pandas as pd

FILES = {
    "diabetes": "diabetes.csv",
    "gasoline": "gasoline.csv",
    "eyedata": "eyedata.csv",
    "n3finemapping": "n3finemapping.csv.gz",
    **{
        name: f"real/{name}.csv.gz"
        for name in ("meats_protein", "permeability", "process_yield", "concrete", "penguins")
    },
}


def as_numbers(table):
    """The predictors as the peers need them: with indicators for text, and means in the gaps."""
    X = pd.get_dummies(table.drop(columns="y"), drop_first=True).astype(float)
    return X.fillna(X.mean()).to_numpy()
