"""What a report says of counts and amounts."""

from yanagi.tasks.regression.report import RegressionReport


class CountsReport(RegressionReport):
    pass
