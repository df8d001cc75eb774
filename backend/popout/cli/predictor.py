"""`popout predictor`: fit a model of search to a study, and predict for new images."""

from pathlib import Path
from typing import Annotated

import pandas as pd
import typer

from popout.cli.analyze import Background, add_command
from popout.cli.progress import progress_bar
from popout_analysis.predictor import Predictor, nearest
from popout_analysis.reading import read_table
from popout_analysis.search.predictor import ANALYSIS
from popout_stimuli.errors import InputError
from popout_stimuli.images import parse_colour
from popout_stimuli.sets import StimulusSet
from popout_stimuli.tables import column_key, csv_bytes

app = typer.Typer()
add_command(app, "fit", ANALYSIS)

_PAIR_COLUMNS = ["item_a", "item_b"]


@app.command()
def predict(
    predictor: Annotated[Path, typer.Argument(help="The folder that `fit` wrote, or its file.")],
    images: Annotated[Path, typer.Argument(help="A folder of new images.")],
    out: Annotated[Path, typer.Option(help="The CSV file to write.")],
    pairs: Annotated[
        Path | None, typer.Option(help="A table of item_a and item_b. By default, every pair.")
    ] = None,
    near_time_s: Annotated[
        float | None, typer.Option(min=0, help="Keep the pairs nearest this search time.")
    ] = None,
    near_dissimilarity: Annotated[
        float | None, typer.Option(help="Keep the pairs nearest this dissimilarity.")
    ] = None,
    count: Annotated[int, typer.Option(min=1, help="How many of the nearest to keep.")] = 20,
    background: Background = None,
) -> None:
    """Predict dissimilarity and search time, or find pairs of a wanted difficulty."""
    given = {"search_time_s": near_time_s, "dissimilarity": near_dissimilarity}
    wanted = [(column, value) for column, value in given.items() if value is not None]
    if len(wanted) > 1:
        raise InputError("Give --near-time-s or --near-dissimilarity, not both.")
    model = Predictor.load(predictor)
    colour = None if background is None else parse_colour(background)
    stimuli = StimulusSet.from_folder(images, background=colour)
    out.parent.mkdir(parents=True, exist_ok=True)
    with progress_bar("Measuring the images"):
        table = model.predict(stimuli, None if pairs is None else _read_pairs(pairs, stimuli))
    for column, value in wanted:
        table = nearest(table, column, value, count)
        typer.echo(table.to_string(index=False, float_format="{:.3f}".format))
    out.write_bytes(csv_bytes(table))
    typer.echo("\n".join([f"Wrote {len(table):,} pairs to {out}.", *_cautions(model, table)]))


def _read_pairs(path: Path, stimuli: StimulusSet) -> list[tuple[str, str]]:
    table = read_table(path, expect=_PAIR_COLUMNS).rename(columns=column_key)
    if sorted(name for name in table if name in _PAIR_COLUMNS) != _PAIR_COLUMNS:
        raise InputError(f"{path} needs one column named item_a and one named item_b.")
    where = {
        item: f"{path}, row {row}"
        for column in _PAIR_COLUMNS
        for row, item in table[column][::-1].items()
    }
    stimuli.select(where, where)  # Names the row of any item that has no image.
    return list(zip(table["item_a"], table["item_b"], strict=True))


def _cautions(model: Predictor, table: pd.DataFrame) -> list[str]:
    lines = [
        "The predictor was not tested on unseen images: its study was too small."
        if model.r is None
        else f"On its study's unseen images, r was {model.r:.2f} and the RMSE {model.rmse:.3f}."
    ]
    if beyond := table["extrapolated"].sum():
        lines.append(
            f"{beyond:,} of the predictions lie outside the range that the study measured."
        )
    if model.simulated:
        lines.append("The predictor was fitted to simulated data.")
    return lines
