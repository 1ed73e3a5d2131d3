import shutil

import pytest

from systemscape.collect.database import Database, Unreadable
from systemscape.harnesses.parser import UnknownSchema
from tests.collect.writer import snapshot, wal_writer

NOTES = "SELECT text FROM note ORDER BY rowid"


@pytest.fixture
def database(tmp_path):
    path = tmp_path / "store" / "a b?c#d%41.db"
    with wal_writer(path) as execute:
        execute("CREATE TABLE note (text)")
        execute("CREATE TABLE credential (secret)")
        execute("CREATE VIEW peek AS SELECT secret FROM credential")
        execute("INSERT INTO note VALUES ('first')")
    database = Database(path, frozenset({"note", "peek"}))
    yield database
    database.release()


@pytest.fixture
def path(database, tmp_path):
    return next((tmp_path / "store").iterdir())


def notes(database):
    rows = database.query(NOTES)
    database.release()
    return [row["text"] for row in rows]


def test_a_closed_database_is_read_without_making_its_sidecars(database, path):
    before = snapshot(path.parent)
    assert database.changed()
    assert notes(database) == ["first"]
    assert not database.changed()
    assert database.modified == pytest.approx(path.stat().st_mtime, abs=0.001)
    assert snapshot(path.parent) == before
    assert list(before) == [path]


def test_a_live_writers_updates_are_seen_and_no_byte_changes(database, path):
    with wal_writer(path) as execute:
        for number in range(20):
            execute("UPDATE note SET text = ?", [f"version {number}"])
            if number % 5 == 0:
                execute("PRAGMA wal_checkpoint(RESTART)")  # from here the -wal file is overwritten, and keeps its size
            before = snapshot(path.parent)
            assert database.changed()
            assert notes(database) == [f"version {number}"]
            assert not database.changed()
            assert snapshot(path.parent) == before
    assert list(path.parent.iterdir()) == [path]


def test_an_open_transaction_is_neither_seen_nor_held_up(database, path):
    with wal_writer(path) as execute:
        execute("INSERT INTO note VALUES ('second')")
        execute("BEGIN IMMEDIATE")
        execute("INSERT INTO note VALUES ('third')")
        assert len(database.query(NOTES)) == 2
        execute("COMMIT")
        assert len(database.query(NOTES)) == 3
        assert execute("PRAGMA wal_checkpoint(TRUNCATE)") == [[0, 0, 0]]


def test_a_read_with_no_lock_is_discarded_if_a_writer_starts(database, path):
    database.query(NOTES)
    with wal_writer(path) as execute:
        execute("INSERT INTO note VALUES ('second')")
        with pytest.raises(Unreadable, match="changed"):
            database.query(NOTES)
        assert notes(database) == ["first", "second"]


def test_what_a_killed_writer_left_is_read_and_left_alone(path, tmp_path):
    with wal_writer(path) as execute:
        execute("INSERT INTO note VALUES ('second')")
        left = shutil.copytree(path.parent, tmp_path / "left")
    database, before = Database(left / path.name, frozenset({"note"})), snapshot(left)
    assert (notes(database), database.omitted) == (["first", "second"], "")
    assert snapshot(left) == before

    (left / f"{path.name}-shm").unlink()
    before = snapshot(left)
    assert notes(database) == ["first"]
    assert "-wal" in database.omitted
    assert snapshot(left) == before


def test_a_link_to_a_database_finds_its_wal(path, tmp_path):
    (tmp_path / "link.db").symlink_to(path)
    with wal_writer(path) as execute:
        execute("INSERT INTO note VALUES ('second')")
        assert notes(Database(tmp_path / "link.db", frozenset({"note"}))) == ["first", "second"]


@pytest.mark.parametrize(
    "sql",
    [
        "SELECT secret FROM credential",
        "SELECT count(*) FROM credential",
        "SELECT * FROM peek",
        "SELECT (SELECT secret FROM credential) FROM note",
        "DELETE FROM note",
        "ATTACH ':memory:' AS other",
        "PRAGMA wal_checkpoint",
    ],
)
def test_only_reading_the_named_tables_is_allowed(database, sql):
    with pytest.raises(Unreadable, match=r"prohibited|not authorized"):
        database.query(sql)
    assert [column["name"] for column in database.query("PRAGMA table_info(note)")] == ["text"]


@pytest.mark.parametrize("sql", ["SELECT colour FROM note", "SELECT * FROM notes"])
def test_a_missing_column_or_table_is_an_unknown_schema(database, sql):
    with pytest.raises(UnknownSchema, match="no such"):
        database.query(sql)


def test_text_that_is_not_utf8_is_still_read(database):
    assert database.query("SELECT CAST(x'61ff' AS TEXT) AS text") == [{"text": "a\ufffd"}]


def test_a_locked_a_corrupt_and_a_deleted_file_each_say_so(database, path):
    with wal_writer(path) as execute:
        execute("PRAGMA locking_mode = EXCLUSIVE")
        execute("INSERT INTO note VALUES ('second')")
        with pytest.raises(Unreadable, match="locked"):
            database.query(NOTES)
    path.write_bytes(b"not a database, but long enough to have a header" * 4)
    with pytest.raises(Unreadable, match="not a database"):
        database.query(NOTES)
    path.unlink()
    with pytest.raises(FileNotFoundError):
        database.changed()
    with pytest.raises(Unreadable):
        database.query(NOTES)
    assert not path.exists()
