"""What a user of Snowflake's Python connector does on a first day: `connector_scenario.py PORT MAJOR_VERSION`.

It expects user PEER, who holds ACCOUNTADMIN, with the password in PEER_PASSWORD.
"""

import base64
import os
import sys
from collections.abc import Callable
from datetime import UTC, date, datetime
from decimal import Decimal
from typing import Any

from cryptography.hazmat.primitives import serialization
from cryptography.hazmat.primitives.asymmetric import rsa
from loopback import connector

connect_here = connector(int(sys.argv[1]))


def connect(**arguments: Any) -> Any:
    return connect_here(account="sandbox", **arguments)


def rows(connection: Any, sql: str, values: Any = None) -> list[tuple[Any, ...]]:
    return list(connection.cursor().execute(sql, values).fetchall())


def same(found: object, expected: object) -> None:
    if found != expected:
        raise AssertionError(f"expected {expected!r}, found {found!r}")


def refused(work: Callable[[], object], text: str) -> Any:
    from snowflake.connector.errors import Error

    try:
        work()
    except Error as error:
        if text not in str(error):
            raise
        return error
    raise AssertionError(f"expected a refusal with {text!r}")


def values_keep_their_types(admin: Any) -> None:
    rows(admin, "CREATE WAREHOUSE PACKING")
    rows(admin, "CREATE DATABASE SHOP")
    columns = "ID INT, NOTE TEXT, PRICE NUMBER(8, 2), KILOS FLOAT, PAID BOOLEAN, DUE DATE, SEEN TIMESTAMP_NTZ, SENT TIMESTAMP_LTZ"
    rows(admin, f"CREATE TABLE SHOP.PUBLIC.PARCELS ({columns})")
    sent = datetime(2026, 3, 1, 8, 30, 15, 250000, UTC)
    full = (1, "Zoë's \\ 100%\n", Decimal("12.50"), 0.25, True, date(2026, 3, 2), sent.replace(tzinfo=None), sent)
    empty = (2, None, None, None, False, None, None, None)
    same(admin.cursor().execute("INSERT INTO PARCELS VALUES (%s, %s, %s, %s, %s, %s, %s, %s)", full).rowcount, 1)
    rows(admin, "INSERT INTO PARCELS (ID, PAID) VALUES (2, FALSE)")
    same(rows(admin, "SELECT * FROM PARCELS ORDER BY ID"), [full, empty])
    same([column[0] for column in admin.cursor().execute("SELECT ID, NOTE AS N FROM PARCELS").description], ["ID", "N"])


def a_service_user_reads_only_what_it_is_granted(admin: Any) -> None:
    key = rsa.generate_private_key(public_exponent=65537, key_size=2048)
    public = key.public_key().public_bytes(serialization.Encoding.DER, serialization.PublicFormat.SubjectPublicKeyInfo)
    private = key.private_bytes(serialization.Encoding.DER, serialization.PrivateFormat.PKCS8, serialization.NoEncryption())
    rows(admin, "CREATE ROLE CLERK")
    rows(admin, "CREATE USER ROBOT TYPE = SERVICE DEFAULT_ROLE = CLERK RSA_PUBLIC_KEY = %s", (base64.b64encode(public).decode(),))
    for what in ["USAGE ON WAREHOUSE PACKING", "USAGE ON DATABASE SHOP", "USAGE ON SCHEMA SHOP.PUBLIC"]:
        rows(admin, f"GRANT {what} TO ROLE CLERK")
    rows(admin, "GRANT ROLE CLERK TO USER ROBOT")
    with connect(user="robot", authenticator="SNOWFLAKE_JWT", private_key=private, warehouse="packing", paramstyle="qmark") as robot:
        same(rows(robot, "SELECT CURRENT_USER(), CURRENT_ROLE(), CURRENT_WAREHOUSE()"), [("ROBOT", "CLERK", "PACKING")])
        read = "SELECT ID FROM SHOP.PUBLIC.PARCELS WHERE DUE = ? AND ID < ? AND NOTE LIKE ?"
        values = (date(2026, 3, 2), 2, "Zoë's%")
        error = refused(lambda: rows(robot, read, values), "does not exist or not authorized")
        same((error.errno, error.sqlstate), (2003, "42S02"))
        rows(admin, "GRANT SELECT ON TABLE SHOP.PUBLIC.PARCELS TO ROLE CLERK")
        same(rows(robot, read, values), [(1,)])
        same(refused(lambda: rows(robot, "DELETE FROM SHOP.PUBLIC.PARCELS"), "Insufficient privileges").errno, 3001)


def listings_and_procedures_work(admin: Any) -> None:
    from snowflake.connector import DictCursor

    role = admin.cursor(DictCursor).execute("SHOW ROLES LIKE 'clerk'").fetchone()
    same((role["name"], role["assigned_to_users"], type(role["created_on"])), ("CLERK", 1, datetime))
    rows(admin, "CREATE PROCEDURE TWICE(N INT) RETURNS INT LANGUAGE SQL AS $$ BEGIN RETURN N * 2; END $$")
    same(rows(admin, "CALL TWICE(%s)", (21,)), [(42,)])
    batch = admin.cursor().execute("SELECT 1; SELECT 'two'", num_statements=2)
    same(batch.fetchall(), [(1,)])
    batch.nextset()
    same(batch.fetchall(), [("two",)])


def the_session_remembers(admin: Any) -> None:
    rows(admin, "USE ROLE SYSADMIN")
    same((admin.role, rows(admin, "SELECT CURRENT_ROLE()")), ("SYSADMIN", [("SYSADMIN",)]))
    same(admin.is_valid(), True)


def main() -> None:
    from snowflake.connector import __version__

    same(__version__.split(".")[0], sys.argv[2])
    refused(lambda: connect(user="peer", password="wrong"), "Incorrect username or password")
    with connect(user="peer", password=os.environ["PEER_PASSWORD"], role="accountadmin") as admin:
        values_keep_their_types(admin)
        a_service_user_reads_only_what_it_is_granted(admin)
        listings_and_procedures_work(admin)
        token = rows(admin, "ALTER USER PEER ADD PROGRAMMATIC ACCESS TOKEN LAPTOP")[0][1]
        the_session_remembers(admin)
    with connect(user="peer", authenticator="PROGRAMMATIC_ACCESS_TOKEN", token=token) as again:
        same(rows(again, "SELECT CURRENT_USER()"), [("PEER",)])


if __name__ == "__main__":
    main()
