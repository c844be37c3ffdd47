"""A power of a sum has each interaction once."""

import pytest
from formulaic.parser import DefaultFormulaParser

import yanagi as yg
from yanagi.data.formula.parsing import parse_formula

NAMES = [*"yabcdefg"]


@pytest.mark.parametrize(
    ("right", "count"),
    [
        ("(a + b + c + d + e + f + g)^7", 127),
        (".^1000000", 127),
        ("((a + b + c + d + e + f + g)^7)^7", 127),
        ("(a * b * c * d * e)^5", 31),
        ("(. - g)^6 - a:b", 62),
        (".^3", 63),
    ],
)
def test_the_number_of_terms(right, count):
    assert len(parse_formula(f"y ~ {right}", NAMES).terms) == count


@pytest.mark.parametrize("right", ["(c + a + b)^3", "(a + b + c:d)^2", "(a:b + c + d + b)^3:e", "(a + b)^1"])
def test_terms_keep_formulaics_order(right):
    theirs = [[factor.expr for factor in term.factors] for term in DefaultFormulaParser().get_terms(right).root]
    ours = [[factor.text for factor in term] for term in parse_formula(f"y ~ {right}", NAMES).terms]
    assert ours == sorted(theirs[1:], key=len)


@pytest.mark.parametrize("right", [".^9", "(.^2)^2", ".^1000000"])
def test_huge_powers_are_refused(right):
    with pytest.raises(yg.YanagiError, match="terms in the formula"):
        parse_formula(f"y ~ {right}", ["y", *(f"x{j}" for j in range(200))])
