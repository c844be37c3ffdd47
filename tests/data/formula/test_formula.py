import random

from yanagi.data.formula.parsing import parse_formula


def test_a_plain_sum_reads_as_it_does_through_formulaic():
    names, draw = ["y", "a", "b", "c d", "e"], random.Random(0)
    for _ in range(100):
        rest = (f" {draw.choice('+-')} `{draw.choice(names[1:])}`" for _ in range(draw.randrange(5)))
        right = draw.choice([".", "b"]) + "".join(rest)
        assert parse_formula(f"y ~ {right}", names) == parse_formula(f"y ~ {right} + 1", names)
