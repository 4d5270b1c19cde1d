"""The fence, on a real database and without Ray."""

import math
from contextlib import ExitStack, closing

import psycopg
import pytest
from pydantic import SecretStr

from service.cluster.epochs import Fenced, prepare_store
from service.cluster.postgres import PostgresDatabase
from service.messages.errors import StoreError
from service.store.schema import EXPIRED, HISTORY, MODELS
from stream_fmm.errors import InputError
from tests.cluster.postgres import PORT, query


@pytest.fixture
def address(postgres):
    address = postgres.new_database()
    prepare_store(SecretStr(address))
    return address


@pytest.fixture
def claim(address):
    with ExitStack() as databases:
        yield lambda slot=0, size=2: databases.enter_context(
            closing(PostgresDatabase(SecretStr(address), slot, size))
        )


def point(number):
    return HISTORY.upsert(1), (1, number, b"{}", 0)


def points(database):
    return [number for (number,) in database.read("SELECT id FROM history ORDER BY id")]


def test_values_come_back_as_they_went_in(claim):
    database = claim()
    ends = (2**63 - 1, 0, -(2**63), -math.inf, 0.1 + 0.2, 0)
    model = (1, bytes(range(256)), *range(len(MODELS.columns) - 1))
    database.write([(EXPIRED.upsert(1), ends), (MODELS.upsert(1), model)])
    assert database.read("SELECT * FROM expired WHERE stream = COALESCE(?, stream)", (None,)) == [ends]
    assert database.read("SELECT * FROM models") == [model]


def test_a_write_is_all_or_nothing(claim):
    database = claim()
    with pytest.raises(StoreError):
        database.write([point(1), point(None)])
    database.write([point(2)])
    assert points(database) == [2]


def test_a_replaced_owner_can_never_write_again(claim):
    old, neighbour = claim(), claim(slot=1)
    old.write([point(1)])
    new = claim()
    with pytest.raises(StoreError):
        old.write([point(2)])
    with pytest.raises(Fenced):
        old.write([point(2)])
    new.write([point(3)])
    neighbour.write([point(4)])
    assert points(new) == [1, 3, 4]


def test_the_fence_holds_on_a_connection_that_stays_open(claim, address):
    database = claim()
    database.write([point(1)])
    query(address, "UPDATE owners SET epoch = 2, signed = 2")
    with pytest.raises(Fenced):
        database.write([point(2)])
    assert query(address, "SELECT id FROM history") == [(1,)]


def test_another_size_of_pool_fences_every_owner(claim):
    neighbour = claim(slot=1)
    claim(size=3)
    with pytest.raises(Fenced):
        neighbour.write([point(1)])


@pytest.mark.parametrize("successor", ["a new owner", "the same owner"])
def test_a_write_left_hanging_holds_nobody_up_and_never_lands(claim, address, successor):
    database = claim()
    with closing(psycopg.connect(address, application_name=database.term.session_name)) as hanging:
        hanging.execute("UPDATE owners SET commits = 1")
        hanging.execute("INSERT INTO history VALUES (1, 1, '{}')")
        database = claim() if successor == "a new owner" else database
        assert points(database) == []
        with pytest.raises(psycopg.OperationalError):
            hanging.commit()
    assert points(database) == []


def test_an_owner_notices_a_database_that_went_back(claim, address):
    database = claim()
    database.write([point(1)])
    query(address, "DELETE FROM history; UPDATE owners SET commits = 0")
    with pytest.raises(Fenced):
        database.confirm()


def test_a_newer_store_is_refused(address):
    query(address, "UPDATE store_format SET version = 99")
    with pytest.raises(StoreError, match="newer format 99"):
        prepare_store(SecretStr(address))


@pytest.mark.parametrize("password", ["hush", "hush@hush", "hush/hush", "hush%zz", "hush hush", "h/?hush"])
def test_a_failure_to_connect_never_shows_the_password(postgres, password):
    with pytest.raises((InputError, StoreError)) as failure:
        prepare_store(SecretStr(f"postgresql://stream_fmm:{password}@127.0.0.1:{PORT}/store"))
    assert "hush" not in str(failure.value)
