"""`popout models`: what `--model` accepts."""

from collections.abc import Iterable, Sequence

from rich.console import Console
from rich.table import Table

from popout_analysis.models.classical import MODELS
from popout_analysis.models.networks import SHORT_NAMES
from popout_analysis.models.networks.catalogue import CATALOGUE


def app() -> None:
    """List the models that analyses can run."""
    _show(
        "Models that need no weights (all of them: --model classical)",
        ("Name", "Family", "Source"),
        ((model.name, model.family, model.source) for model in MODELS.values()),
    )
    _show(
        "Networks with short names",
        ("Name", "Weights"),
        (
            (short, f"torchvision's {full}" if short == full else full)
            for short, full in SHORT_NAMES.items()
        ),
    )
    _show(
        "Networks whose design and training are known (all of them: --model catalogue)",
        ("Name", "Architecture", "Size", "Objective", "Trained on"),
        (
            (n, f.architecture, f"{f.million_parameters:.0f}M", f.objective, f.training_set)
            for n, f in CATALOGUE.items()
        ),
    )
    print("Any other timm name works too, as does NAME:FILE for your own checkpoint.")
    print("clip is a zero-shot observer, as is clip-ARCHITECTURE.TAG in open_clip's names.")
    print("Your own tables need no images: distances:FILE, features:FILE and column:NAME.")
    print("`popout analyze search` also takes --model ensemble, which is fitted to your trials.")


def _show(title: str, columns: Sequence[str], rows: Iterable[Sequence[str]]) -> None:
    table = Table(*columns, box=None)
    for row in rows:
        table.add_row(*row)
    # Wide enough that no name is cut short or broken, so each can be copied or searched for.
    Console(width=160, markup=False, highlight=False).print(title, table, "", sep="\n")
