"""What makes one object of a category differ from the other ten."""

VARIANTS = 11


class Variant:
    """The choices for one object, made without chance, so that they are the same everywhere."""

    def __init__(self, index: int) -> None:
        self.index = index
        self._asked = 0

    def pick[T](self, *choices: T) -> T:
        """The choices in turn, from one variant to the next."""
        return choices[self.index % len(choices)]

    def word(self, words: str) -> str:
        """`pick`, from words between spaces."""
        return self.pick(*words.split())

    def between(self, low: float, high: float) -> float:
        """One of 11 even steps. As 11 is prime, each call deals them out in another order."""
        self._asked += 1
        step = (self.index * (1 + 3 * self._asked % 10) + 5 * self._asked) % VARIANTS
        return low + (high - low) * step / (VARIANTS - 1)
