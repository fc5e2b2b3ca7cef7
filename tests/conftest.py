import pytest
from hypothesis import HealthCheck, settings
from support import PEOPLE

import sqlmine

settings.register_profile(
    "quick", max_examples=25, deadline=None, derandomize=True, database=None, suppress_health_check=list(HealthCheck)
)
settings.load_profile("quick")


@pytest.fixture
def con():
    with sqlmine.connect() as connection:
        yield connection


@pytest.fixture
def people(con):
    """A connection with the table `people`."""
    return con.execute(f"CREATE TABLE people AS {PEOPLE}")
