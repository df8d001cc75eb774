import numpy as np
import pytest

from popout.paradigms.search.pairs import Shares
from popout.paradigms.search.settings import PairSettings
from popout_analysis.search.simulation import all_pairs
from popout_analysis.stats.graphs import connected


@pytest.mark.parametrize(("items", "each"), [(50, 110), (61, 300), (200, 410)])
def test_even_shares_differ_connect_every_item_and_cover_the_pairs_in_turn(items, each):
    pairs, settings = all_pairs(items), PairSettings(per_participant=each, sharing="even", quota=2)
    shares = Shares(pairs, settings, np.random.default_rng(0))
    dealt, seen = [shares[number] for number in range(len(shares))], np.zeros(len(pairs))
    assert len({share.tobytes() for share in dealt}) == len(dealt)
    for share in dealt:
        seen[share] += 1
        assert len(share) <= each
        assert np.ptp(seen) <= 1
        assert np.ptp(np.bincount(pairs[share].ravel(), minlength=items)) <= 4
        assert connected(pairs[share], items).max() == 0
    assert (seen == 2).all()
