"""Cutting small files into many blocks, as large ones are."""

from contextlib import contextmanager

import pytest

from popout_analysis.reading import blocks
from popout_stimuli.tables import parquet, records, spool, text


@contextmanager
def small_blocks(block_bytes=20, pile_rows=3):
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(text, "BLOCK_BYTES", block_bytes)
        patch.setattr(parquet, "BLOCK_CELLS", 8)
        patch.setattr(records, "BLOCK_CELLS", 8)
        patch.setattr(blocks, "BLOCK_ROWS", 2)
        patch.setattr(blocks, "PILE_ROWS", pile_rows)
        patch.setattr(spool, "_HELD_BYTES", 1)
        yield
