"""Migrates a store of format 0001 in one transaction, so that an interruption changes nothing.

The old tables are renamed, the new ones are made as in a new store, and the steps fill them.
"""

from sqlalchemy import Column, Connection, ForeignKey, MetaData, Table, UniqueConstraint, select

from gradewell.store.migrations import format_0002
from gradewell.store.migrations.formats import create_tables, require_format
from gradewell.store.migrations.kit import Migration, RowProgress
from gradewell.store.schema import schema

_OLD = "gradewell_0001_"
_VERSIONS = "SELECT version_num FROM alembic_version"


def upgrade(connection: Connection, title: str) -> None:
    """Call it inside an exclusive transaction. `title` is shown above the progress."""
    on_postgresql = connection.dialect.name == "postgresql"
    run = connection.exec_driver_sql
    if on_postgresql:
        # If an administrator runs this, the new tables must still belong to the store's owner.
        owner = "SELECT relowner::regrole::text FROM pg_class WHERE oid = 'spans'::regclass"
        run(f"SET LOCAL ROLE {run(owner).scalar_one()}")
        run("SET LOCAL statement_timeout = 0")
    require_format(run(_VERSIONS).scalars().all(), "0001")
    run("DELETE FROM alembic_version WHERE version_num = '0001'")
    if run(_VERSIONS).first() is None:
        run("DROP TABLE alembic_version")
    for name in format_0002.OLD_TABLES:
        run(f"ALTER TABLE {name} RENAME TO {_OLD}{name}")
        (_rename_parts if on_postgresql else _drop_indexes)(connection, _OLD + name)
    old = _reflect(connection, _OLD)
    create_tables(connection)
    migration = Migration(
        connection, old, schema.tables, RowProgress(title, connection, old).advance
    )
    for step in format_0002.STEPS:
        step(migration)
        if on_postgresql:
            run(f"ANALYZE {', '.join(schema.tables)}")  # or the planner takes them for empty
    if on_postgresql:
        _copy_grants(connection)
    for table in reversed(old.values()):
        table.drop(connection)


def copy_old_store(source: Connection, copy: Connection, title: str) -> None:
    """Copy a store of format 0001, from any database, into an empty SQLite one."""
    require_format(source.exec_driver_sql(_VERSIONS).scalars().all(), "0001")
    old, metadata = _reflect(source), MetaData()
    new = {name: _generic(table, metadata) for name, table in old.items()}
    metadata.create_all(copy)
    copy.exec_driver_sql("CREATE TABLE alembic_version AS SELECT '0001' AS version_num")
    reading = Migration(source, old, {}, RowProgress(title, source, old).advance)
    for name, table in old.items():
        for batch in reading.batches(select(table)):
            copy.execute(new[name].insert(), [row._asdict() for row in batch])


def _reflect(connection: Connection, prefix: str = "") -> dict[str, Table]:
    found = MetaData()
    found.reflect(connection, only=[prefix + name for name in format_0002.OLD_TABLES])
    return {name: found.tables[prefix + name] for name in format_0002.OLD_TABLES}


def _generic(table: Table, metadata: MetaData) -> Table:
    """The same table, without the types and defaults of its database."""
    columns = (
        Column(
            column.name,
            column.type.as_generic(),
            *(ForeignKey(key.target_fullname) for key in column.foreign_keys),
            primary_key=column.primary_key,
        )
        for column in table.c
    )
    unique = (each for each in table.constraints if isinstance(each, UniqueConstraint))
    return Table(
        table.name, metadata, *columns, *(UniqueConstraint(*each.columns.keys()) for each in unique)
    )


def _drop_indexes(connection: Connection, table: str) -> None:
    """Free their names for the new tables. SQLite can't rename an index."""
    query = f"SELECT name FROM pragma_index_list('{table}') WHERE origin = 'c'"
    for index in connection.exec_driver_sql(query).scalars().all():
        connection.exec_driver_sql(f'DROP INDEX "{index}"')


def _rename_parts(connection: Connection, table: str) -> None:
    """Free the names of a PostgreSQL table's indexes, sequences and foreign keys."""
    run = connection.exec_driver_sql
    query = f"""
        SELECT relname FROM pg_class
        WHERE oid IN (SELECT indexrelid FROM pg_index WHERE indrelid = '{table}'::regclass)
        OR relkind = 'S'
        AND oid IN (SELECT objid FROM pg_depend WHERE refobjid = '{table}'::regclass)
    """
    for name in run(query).scalars().all():
        run(f'ALTER TABLE "{name}" RENAME TO "{_OLD}{name}"')
    keys = (
        f"SELECT conname FROM pg_constraint WHERE conrelid = '{table}'::regclass AND contype = 'f'"
    )
    for name in run(keys).scalars().all():
        run(f'ALTER TABLE {table} RENAME CONSTRAINT "{name}" TO "{_OLD}{name}"')


def _copy_grants(connection: Connection) -> None:
    """Give other roles what they had on each table. A table with a new name follows `spans`."""
    for name, table in schema.tables.items():
        old = _OLD + (name if name in format_0002.OLD_TABLES else "spans")
        query = f"""
            SELECT privilege_type, CASE grantee WHEN 0 THEN 'PUBLIC' ELSE grantee::regrole::text END
            FROM pg_class, aclexplode(relacl) WHERE oid = '{old}'::regclass AND grantee <> relowner
        """
        for privilege, role in connection.exec_driver_sql(query).all():
            connection.exec_driver_sql(f"GRANT {privilege} ON {name} TO {role}")
            if privilege == "INSERT" and (key := table.autoincrement_column) is not None:
                connection.exec_driver_sql(f"GRANT USAGE ON {name}_{key.name}_seq TO {role}")
