"""The option by which an analysis is told its factors."""

from popout_stimuli.options import Options, option

MAX_FACTORS = 6


class FactorOptions(Options):
    """Which columns divide the trials."""

    by: tuple[str, ...] = option(
        (),
        "A factor: a column of the trials or of the item table, whose levels are compared. By "
        "default, the factors of the study's own design.",
        title="Factors",
        max_length=MAX_FACTORS,
    )

    def columns_named(self) -> tuple[str, ...]:
        """The columns that these options name, which the reader must keep."""
        return self.by
