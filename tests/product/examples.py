"""Running the example in a docstring."""

import doctest

import popout


def run_example(name, thing, **names):
    example = doctest.DocTestParser().get_doctest(
        thing.__doc__, {"popout": popout, **names}, name, None, None
    )
    failed, attempted = doctest.DocTestRunner().run(example, clear_globs=False)
    assert attempted, f"{name} has no example"
    assert not failed
    return example.globs
