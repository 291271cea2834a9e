"""The conformance tests, through each warehouse's own driver. `support.warehouses` says what answers it."""

import pytest

from support.conformance import *  # noqa: F403

pytestmark = pytest.mark.extended


@pytest.fixture(scope="module", params=["clickhouse", "trino", "snowflake", "bigquery", "databricks", "sqlserver"])
def engine(request, warehouses):
    return warehouses(request.param)[1]
