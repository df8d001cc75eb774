"""What makes a model robust: accuracy regressed on how the models were built and trained."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy.special import fdtrc

from popout_analysis.models.networks.catalogue import CATALOGUE, Facts, facts_of
from popout_analysis.recognition.answers import Answers
from popout_analysis.stats.arrays import Floats
from popout_stimuli.mentions import mention

MIN_RESIDUAL_DF = 5
ALL_FOUR = "all four"
_EXACT = 1e-12


@dataclass(frozen=True, kw_only=True)
class Regression:
    """`models` holds what went in. `effects` is None if they were too few for any test."""

    models: pd.DataFrame
    effects: pd.DataFrame | None
    warnings: tuple[str, ...]


def regression(
    answers: Answers, ran: Mapping[str, Mapping[str, str]], *, wanted: bool
) -> Regression:
    """The regression over the catalogue's models, on the views that all of them answered.

    `ran` is the provenance of the models that Popout ran. An observer that came in a file counts
    only under its full timm name: another tool's "resnet50" may have other weights.
    Too few models get a warning only if the regression was `wanted`.
    """
    rows: dict[Facts, int] = {}
    unknown = []
    for row in np.flatnonzero(~answers.human).tolist():
        name = answers.observers["name"][row]
        if facts := facts_of(name) if name in ran else CATALOGUE.get(name):
            rows.setdefault(facts, row)
        else:
            unknown.append(name)
    chosen = list(rows.values())
    shared = np.flatnonzero(answers.seen[chosen].all(axis=0))
    accuracy = answers.accuracy(shared)[chosen]
    models = pd.DataFrame(list(rows)).assign(items=len(shared), accuracy=accuracy)
    warnings, effects = [], None
    if len(rows) >= MIN_RESIDUAL_DF + 2 and len(shared):
        effects = variance_explained(accuracy, list(rows))
        notes = effects[effects["note"] != ""]
        warnings += [
            f"Regression, {name}: {note}." for name, note in notes[["predictor", "note"]].to_numpy()
        ]
        if unknown:
            warnings.append(f"Not in the catalogue, nor in the regression: {', '.join(unknown)}.")
        if len({model["answers"] for model in ran.values()}) > 1:
            warnings.append(
                "Some models answered through a read-out, which was fitted on images like these, "
                "and others through their own classifier. The regression can mistake that for an "
                f"effect of the objective. To treat them alike, use {mention('readout', 'always')}."
            )
    elif wanted or len(rows) >= MIN_RESIDUAL_DF + 2:
        warnings.append(
            f"The regression of accuracy on the models' design needs {MIN_RESIDUAL_DF + 2} models "
            f"from the catalogue, tested on the same items; there are {len(rows)}."
        )
    return Regression(models=models, effects=effects, warnings=tuple(warnings))


def predictors(facts: Sequence[Facts]) -> dict[str, Floats]:
    """Each predictor's columns: indicators for the two kinds, logarithms for the two sizes."""

    def indicators(levels: list[str]) -> Floats:
        return pd.get_dummies(pd.Series(levels), drop_first=True).to_numpy(float)

    return {
        "architecture": indicators([model.architecture for model in facts]),
        "size": np.log([[model.million_parameters] for model in facts]),
        "objective": indicators([model.objective for model in facts]),
        "training data": np.log([[model.training_images] for model in facts]),
    }


def variance_explained(accuracy: Floats, facts: Sequence[Facts]) -> pd.DataFrame:
    """Each predictor's R² alone, tested against the constant model, and what it adds to the other
    three, tested against them (Type II, which does not depend on how the levels are coded)."""
    columns = predictors(facts)

    def fit(names: Sequence[str]) -> tuple[float, int]:
        """The residual sum of squares, and the number of weights that can be told apart."""
        design = np.hstack([np.ones((len(accuracy), 1)), *(columns[name] for name in names)])
        weights, _, rank, _ = np.linalg.lstsq(design, accuracy, rcond=1e-10)
        return float(np.square(accuracy - design @ weights).sum()), int(rank)

    constant, full = fit([]), fit(list(columns))

    def test(smaller: tuple[float, int], larger: tuple[float, int], kind: str) -> dict[str, float]:
        df, residual_df = larger[1] - smaller[1], len(accuracy) - larger[1]
        if not df or residual_df < MIN_RESIDUAL_DF or constant[0] < _EXACT:
            return dict.fromkeys(
                (f"{kind}_{n}" for n in ("r2", "f", "df", "residual_df", "p")), np.nan
            )
        gain = max(0, smaller[0] - larger[0])
        f = gain / df / max(larger[0] / residual_df, _EXACT**2)
        values = {"r2": gain / constant[0], "f": f, "df": df, "residual_df": residual_df}
        return {f"{kind}_{n}": v for n, v in (values | {"p": fdtrc(df, residual_df, f)}).items()}

    def note(alone: tuple[float, int], separable: bool) -> str:
        if constant[0] < _EXACT:
            return "the models' accuracies are equal"
        if alone[1] == 1:
            return "does not vary"
        if not separable:
            return "not separable from the others"
        enough = len(accuracy) - full[1] >= MIN_RESIDUAL_DF
        return "" if enough else f"needs {full[1] + MIN_RESIDUAL_DF} models"

    rows = []
    for name in columns:
        alone, rest = fit([name]), fit([other for other in columns if other != name])
        separable = full[1] - rest[1] == alone[1] - 1
        unique = test(rest if separable else full, full, "unique")
        rows.append(
            {
                "predictor": name,
                **test(constant, alone, "alone"),
                **unique,
                "note": note(alone, separable),
            }
        )
    rows.append({"predictor": ALL_FOUR, **test(constant, full, "alone"), "note": note(full, True)})
    return pd.DataFrame(rows)
