import pytest

from yanagi.parallel import team_size
from yanagi.parallel.threads import limited_to


@pytest.mark.parametrize(
    ("hardware_threads", "cores", "budget", "expected"),
    [(16, 8, 16, 8), (16, 16, 16, 16), (16, 8, 6, 6), (16, 8, 32, 32), (6, 3, 6, 4), (2, 1, 2, 2)],
)
def test_a_team_does_not_take_every_hyperthread(monkeypatch, hardware_threads, cores, budget, expected):
    monkeypatch.setattr(team_size, "_cores", lambda physical: cores if physical else hardware_threads)
    with limited_to(budget):
        assert team_size.team_size() == expected


def test_the_cores_of_this_machine_are_counted():
    assert 1 <= team_size._cores(physical=True) <= team_size._cores(physical=False)
