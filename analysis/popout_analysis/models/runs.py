"""Running an analysis's models, each as a step of its own."""

from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from functools import partial

from popout_analysis.steps import Steps, StepValue
from popout_stimuli.errors import PopoutError


def attempt(steps: Steps, key: str, compute: Callable[[], StepValue]) -> StepValue:
    """The step's value or, if its model or images are at fault, `{"error": message}`."""
    return steps.run(key, partial(_value_or_error, compute))


def _value_or_error(compute: Callable[[], StepValue]) -> StepValue:
    try:
        return compute()
    except PopoutError as error:
        return {"error": str(error)}


def run_each(
    names: Sequence[str],
    compute: Callable[[str], StepValue],
    steps: Steps,
    progress: tuple[float, float],
    overlapping: Sequence[str] = (),
    kind: str = "model",
) -> Iterator[tuple[str, StepValue]]:
    """Each name with its `attempt`, in order, as the progress goes from one fraction to the other.

    The networks named in `overlapping` take turns on a GPU that has room for several. It outruns
    the decoding, so the later ones use time that it would spend waiting for the first's pictures.
    `kind` sets these steps apart from others that an analysis runs for the same names.
    """
    started: dict[str, Future[StepValue]] = {}

    def value_of(name: str) -> StepValue:
        following = overlapping[overlapping.index(name) :] if name in overlapping else ()
        if len(following) > 1 and (room := _networks_at_once()) > 1:
            for other in following[:room]:
                started[other] = started.get(other) or threads.submit(compute, other)
        return started.pop(name).result() if name in started else compute(name)

    def reported(run: Callable[[str], StepValue], name: str) -> StepValue:
        first, last = progress
        steps.progress(first + (last - first) * names.index(name) / len(names), f"Running {name}")
        try:
            return _value_or_error(partial(run, name))
        except MemoryError:
            raise
        except Exception as error:  # in a user's own model, anything may go wrong
            return {"error": f'The model "{name}" failed: {type(error).__name__}: {error}'}

    steps.share({f"{kind} {name}": partial(reported, compute, name) for name in names})
    with ThreadPoolExecutor(len(overlapping) or 1) as threads:
        for name in names:
            yield name, steps.run(f"{kind} {name}", partial(reported, value_of, name))


def _networks_at_once() -> int:
    from popout_analysis.models.networks.devices import networks_at_once  # which imports torch

    return networks_at_once()
