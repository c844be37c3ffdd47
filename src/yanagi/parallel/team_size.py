"""How many threads a `team` gets. It is apart from the team itself, which kernels import."""

import functools

from yanagi.parallel.threads import thread_count

_SMALL_TEAM = 4  # so few threads seldom wait for one another


@functools.cache
def _cores(physical: bool) -> int:
    from joblib import cpu_count

    return int(cpu_count(only_physical_cores=physical))


def team_size() -> int:
    """The budget of threads, but one for each physical core where the budget is the whole machine.

    A team meets dozens of times in a tree. With every hyperthread taken, any other program holds all of it up.
    """
    budget = thread_count()
    if budget <= _SMALL_TEAM or budget != _cores(physical=False):
        return budget
    return max(_cores(physical=True), _SMALL_TEAM)
