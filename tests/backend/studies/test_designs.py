from popout.paradigms.interface import Catalogue
from popout.paradigms.search.design import SearchDesign
from popout.paradigms.search.settings import SearchSettings
from popout.studies.designs import DesignCache


def design(items):
    settings = SearchSettings(pairs={"per_participant": 100})
    return SearchDesign(settings, Catalogue(tuple(f"{n}.png" for n in range(items))), 0)


def test_designs_are_kept_by_their_bytes_and_one_that_is_too_large_is_kept_alone():
    cache = DesignCache(3 * 2**20)
    for name in "abc":
        cache[name] = design(300)  # 44,850 pairs of 24 bytes: a little over a megabyte
    assert (list(cache), cache.evictions) == (["b", "c"], 1)
    cache["large"] = design(600)
    assert list(cache) == ["large"]
