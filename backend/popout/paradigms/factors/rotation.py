"""Counterbalancing: orders in which stopping early leaves things as even as they can be."""

from collections.abc import Sequence
from math import lcm


def combination(number: int, sizes: Sequence[int]) -> list[int]:
    """A level of each of several things, which have `sizes` levels.

    Numbers from 0 give every combination once, and then start again. Over the first n of them, for
    any n, the levels of each thing are used equally often, give or take one.
    """
    levels, before = [], 1
    for size in sizes:
        place = number % (before * size)
        levels.append((place + place // lcm(before, size)) % size)
        before *= size
    return levels


def order_count(blocks: int) -> int:
    """The rows of a Williams square. An odd number of blocks needs its mirror image too."""
    return blocks if blocks % 2 == 0 or blocks == 1 else 2 * blocks


def block_order(row: int, blocks: int) -> list[int]:
    """A row of a Williams square, in which each block has each place, and follows each other
    block, equally often."""
    first = [(place + 1) // 2 if place % 2 else -place // 2 for place in range(blocks)]
    order = [(block + row) % blocks for block in first]
    return order if row < blocks else order[::-1]
