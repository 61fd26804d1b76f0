- name: table-facts
  assumes: INFORMATION_SCHEMA.TABLES and SHOW TABLES count rows at once, and list only what the role has a privilege on.
  steps:
    - OWNER: CREATE VIEW ~DB.S.V AS SELECT N FROM ~DB.S.T
    - OWNER: INSERT INTO ~DB.S.T VALUES (2), (3)
    - OWNER: GRANT SELECT ON VIEW ~DB.S.V TO ROLE ~A
    - OWNER: >
        SELECT table_schema, table_name, table_type, row_count, created, last_altered FROM ~DB.INFORMATION_SCHEMA.TABLES
        WHERE (table_schema = ? AND table_name = ?) OR (table_schema = ? AND table_name = ?)
      bind: [S, T, S, V]
      rows:
        - {TABLE_NAME: T, TABLE_TYPE: BASE TABLE, ROW_COUNT: "3", CREATED: '/^\d+\.\d+$/', LAST_ALTERED: '/^\d+\.\d+$/'}
        - {TABLE_NAME: V, TABLE_TYPE: VIEW, ROW_COUNT: null}
    - OWNER: SHOW TABLES IN SCHEMA ~DB.S
      rows: [{name: T, rows: "3", bytes: '/^[1-9]/'}]
    - A: SELECT table_name FROM ~DB.INFORMATION_SCHEMA.TABLES WHERE table_schema = 'S'
      rows: [{TABLE_NAME: V}]

- name: last-altered
  assumes: DML moves a table's LAST_ALTERED at once, even if it changes no row, and leaves LAST_DDL and the views on it alone.
  steps:
    - OWNER: CREATE VIEW ~DB.S.V AS SELECT N FROM ~DB.S.T
    - OWNER: >
        CREATE TABLE ~DB.S.NOTED AS SELECT table_name, last_altered, last_ddl FROM ~DB.INFORMATION_SCHEMA.TABLES
        WHERE table_schema = 'S' AND table_name IN ('T', 'V')
    - OWNER: DELETE FROM ~DB.S.T WHERE N = 99
    - OWNER: >
        SELECT t.table_name, t.last_altered > n.last_altered AS ALTERED, t.last_ddl > n.last_ddl AS REDEFINED
        FROM ~DB.INFORMATION_SCHEMA.TABLES t JOIN ~DB.S.NOTED n ON n.table_name = t.table_name WHERE t.table_schema = 'S'
      rows: [{TABLE_NAME: T, ALTERED: "true", REDEFINED: "false"}, {TABLE_NAME: V, ALTERED: "false", REDEFINED: "false"}]

- name: finding-a-call
  assumes: QUERY_HISTORY_BY_USER has a CALL that ended at once, by its tag and type, with its handle and its outcome.
  steps:
    - OWNER: CREATE PROCEDURE ~DB.S.P(X NUMBER) RETURNS NUMBER LANGUAGE SQL AS $$ BEGIN SELECT 1 / :X; RETURN 7; END $$
    - OWNER: CALL ~DB.S.P(1)
    - OWNER: >
        SELECT query_id = ? AS IS_HANDLE, execution_status, error_code, error_message
        FROM TABLE(~DB.INFORMATION_SCHEMA.QUERY_HISTORY_BY_USER(RESULT_LIMIT => 10000))
        WHERE query_tag = ? AND query_type = 'CALL' ORDER BY start_time DESC LIMIT 1
      bind: [<handle>, evergrant conformance]
      rows: [{IS_HANDLE: "true", EXECUTION_STATUS: SUCCESS, ERROR_CODE: null, ERROR_MESSAGE: null}]
    - OWNER: CALL ~DB.S.P(0)
      fails: any
    - OWNER: >
        SELECT query_type, execution_status, error_code, error_message
        FROM TABLE(~DB.INFORMATION_SCHEMA.QUERY_HISTORY_BY_USER(RESULT_LIMIT => 10000)) WHERE query_id = ?
      bind: [<handle>]
      rows: [{QUERY_TYPE: CALL, EXECUTION_STATUS: FAILED_WITH_ERROR, ERROR_CODE: '/^[1-9]\d*$/', ERROR_MESSAGE: /Division by zero/}]

- name: finding-a-running-call
  assumes: QUERY_HISTORY_BY_USER has a CALL that still runs, by its tag and type, as RUNNING.
  steps:
    - OWNER: >
        CREATE PROCEDURE ~DB.S.P() RETURNS VARCHAR LANGUAGE SQL EXECUTE AS CALLER AS $$ DECLARE SEEN VARCHAR; BEGIN
        SELECT MAX(execution_status) INTO :SEEN FROM TABLE(~DB.INFORMATION_SCHEMA.QUERY_HISTORY_BY_USER(RESULT_LIMIT => 10000))
        WHERE query_tag = 'evergrant conformance' AND query_type = 'CALL' AND end_time < start_time; RETURN SEEN; END $$
    - OWNER: CALL ~DB.S.P()
      needs: procedures that may read the query history
    - OWNER: CALL ~DB.S.P()
      rows: [{P: RUNNING}]
