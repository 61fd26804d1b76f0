- name: reading-a-table
  assumes: Reading takes SELECT and a privilege on both containers, and each may come from a different role.
  steps:
    - ADMIN: REVOKE USAGE ON DATABASE ~DB FROM ROLE ~A
    - ADMIN: REVOKE USAGE ON SCHEMA ~DB.S FROM ROLE ~A
    - OWNER: GRANT SELECT ON TABLE ~DB.S.T TO ROLE ~A
    - A: SELECT N FROM ~DB.S.T
      fails: "002003"
      says: Database '~DB' does not exist or not authorized.
    - ADMIN: GRANT USAGE ON DATABASE ~DB TO ROLE ~A
    - A: SELECT N FROM ~DB.S.T
      fails: 002003 (02000)
      says: Schema '~DB.S' does not exist or not authorized.
    - ADMIN: GRANT ROLE ~B TO ROLE ~A
    - A: SELECT N FROM ~DB.S.T
      rows: [{"N": "1"}]

- name: any-privilege-opens-a-container
  assumes: Any privilege on a database or schema lets a role enter it, not only USAGE.
  otherwise: evergrant always grants USAGE.
  steps:
    - OWNER: GRANT SELECT ON TABLE ~DB.S.T TO ROLE ~A
    - OWNER: REVOKE USAGE ON SCHEMA ~DB.S FROM ROLE ~A
    - OWNER: GRANT MONITOR ON SCHEMA ~DB.S TO ROLE ~A
    - A: SELECT N FROM ~DB.S.T
      rows: [{"N": "1"}]

- name: who-grants-a-privilege
  assumes: The owner, a holder WITH GRANT OPTION and MANAGE GRANTS can grant; the last does so in the owner's name.
  steps:
    - OWNER: GRANT SELECT ON TABLE ~DB.S.T TO ROLE ~A WITH GRANT OPTION
    - A: GRANT SELECT ON TABLE ~DB.S.T TO ROLE ~B
    - B: GRANT SELECT ON TABLE ~DB.S.T TO ROLE ~C
      fails: maybe
    - ADMIN: GRANT INSERT ON TABLE ~DB.S.T TO ROLE ~C
    - ADMIN: SHOW GRANTS ON TABLE ~DB.S.T
      rows:
        - {privilege: OWNERSHIP}
        - {privilege: SELECT, grantee_name: ~A, granted_by: ~OWNER, grant_option: "true"}
        - {privilege: SELECT, grantee_name: ~B, granted_by: ~A, grant_option: "false"}
        - {privilege: INSERT, grantee_name: ~C, granted_by: ~OWNER}

- name: refused-grant-is-an-error
  assumes: A GRANT that grants nothing fails, and does not succeed with a row that says so.
  otherwise: evergrant reads every grant back before it counts as made.
  steps:
    - OWNER: GRANT SELECT ON TABLE ~DB.S.T TO ROLE ~A
    - A: GRANT SELECT ON TABLE ~DB.S.T TO ROLE ~B
      fails: 003102 (42501)
      says: "Grant not executed: Insufficient privileges."
    - OWNER: GRANT INSERT ON TABLE ~DB.S.T TO ROLE ~A WITH GRANT OPTION
    - A: GRANT SELECT, INSERT ON TABLE ~DB.S.T TO ROLE ~B
      fails: 003011 (42501)
      says: Grant partially executed

- name: managed-access
  assumes: In a managed access schema only the schema's owner and MANAGE GRANTS can grant, not a table's owner.
  steps:
    - OWNER: CREATE SCHEMA ~DB.M WITH MANAGED ACCESS
    - OWNER: GRANT USAGE, CREATE TABLE ON SCHEMA ~DB.M TO ROLE ~A
    - A: CREATE TABLE ~DB.M.T (N NUMBER)
    - A: GRANT SELECT ON TABLE ~DB.M.T TO ROLE ~B
      fails: maybe
    - OWNER: GRANT INSERT ON TABLE ~DB.M.T TO ROLE ~B
    - OWNER: GRANT UPDATE ON ALL TABLES IN SCHEMA ~DB.M TO ROLE ~B
    - ADMIN: GRANT DELETE ON TABLE ~DB.M.T TO ROLE ~B
    - ADMIN: SHOW GRANTS ON TABLE ~DB.M.T
      rows: [{privilege: OWNERSHIP, grantee_name: ~A}, {privilege: INSERT}, {privilege: UPDATE}, {privilege: DELETE}]

- name: one-row-per-grantor
  assumes: Each grantor's grant is a row of its own; REVOKE removes the revoker's, and MANAGE GRANTS removes all.
  steps:
    - OWNER: GRANT SELECT ON TABLE ~DB.S.T TO ROLE ~A WITH GRANT OPTION
    - OWNER: GRANT SELECT ON TABLE ~DB.S.T TO ROLE ~B
    - OWNER: GRANT SELECT ON TABLE ~DB.S.T TO ROLE ~B
    - A: GRANT SELECT ON TABLE ~DB.S.T TO ROLE ~B
    - ADMIN: SHOW GRANTS TO ROLE ~B
      where: {granted_on: TABLE}
      rows: [{granted_by: ~OWNER}, {granted_by: ~A}]
    - A: REVOKE SELECT ON TABLE ~DB.S.T FROM ROLE ~B
    - A: REVOKE SELECT ON TABLE ~DB.S.T FROM ROLE ~B
    - ADMIN: SHOW GRANTS TO ROLE ~B
      where: {granted_on: TABLE}
      rows: [{granted_by: ~OWNER}]
    - A: GRANT SELECT ON TABLE ~DB.S.T TO ROLE ~B
    - ADMIN: REVOKE SELECT ON TABLE ~DB.S.T FROM ROLE ~B
    - ADMIN: SHOW GRANTS TO ROLE ~B
      where: {granted_on: TABLE}
      rows: []

- name: revoke-cascade
  assumes: A privilege that was handed on can be revoked only with CASCADE, which takes the dependent grants too.
  steps:
    - OWNER: GRANT SELECT ON TABLE ~DB.S.T TO ROLE ~A WITH GRANT OPTION
    - A: GRANT SELECT ON TABLE ~DB.S.T TO ROLE ~B
    - OWNER: REVOKE SELECT ON TABLE ~DB.S.T FROM ROLE ~A
      fails: maybe
    - ADMIN: SHOW GRANTS ON TABLE ~DB.S.T
      where: {privilege: SELECT}
      rows: [{grantee_name: ~A}, {grantee_name: ~B}]
    - OWNER: REVOKE SELECT ON TABLE ~DB.S.T FROM ROLE ~A CASCADE
    - ADMIN: SHOW GRANTS ON TABLE ~DB.S.T
      rows: [{privilege: OWNERSHIP}]

- name: future-and-all
  assumes: ON FUTURE covers only later tables and ON ALL only present ones; revoking a future grant leaves what it gave.
  steps:
    - ADMIN: GRANT SELECT ON FUTURE TABLES IN SCHEMA ~DB.S TO ROLE ~A
    - OWNER: GRANT SELECT ON ALL TABLES IN SCHEMA ~DB.S TO ROLE ~B
    - OWNER: CREATE TABLE ~DB.S.LATER (N NUMBER)
    - ADMIN: REVOKE SELECT ON FUTURE TABLES IN SCHEMA ~DB.S FROM ROLE ~A
    - OWNER: CREATE TABLE ~DB.S.LAST (N NUMBER)
    - ADMIN: SHOW GRANTS TO ROLE ~A
      where: {granted_on: TABLE}
      rows: [{name: ~DB.S.LATER, granted_by: ~OWNER}]
    - ADMIN: SHOW GRANTS TO ROLE ~B
      where: {granted_on: TABLE}
      rows: [{name: ~DB.S.T}]

- name: who-grants-on-future
  assumes: Without MANAGE GRANTS, a schema's owner can make future grants only if the schema has managed access.
  steps:
    - OWNER: GRANT SELECT ON FUTURE TABLES IN SCHEMA ~DB.S TO ROLE ~A
      fails: maybe
    - OWNER: CREATE SCHEMA ~DB.M WITH MANAGED ACCESS
    - OWNER: GRANT SELECT ON FUTURE TABLES IN SCHEMA ~DB.M TO ROLE ~A
    - ADMIN: SHOW FUTURE GRANTS TO ROLE ~A
      rows: [{name: ~DB.M.<TABLE>}]

- name: future-precedence
  assumes: Any future grant on a schema's tables switches off the database's there, for every role.
  steps:
    - ADMIN: GRANT SELECT ON FUTURE TABLES IN DATABASE ~DB TO ROLE ~A
    - OWNER: CREATE TABLE ~DB.S.EARLY (N NUMBER)
    - ADMIN: GRANT INSERT ON FUTURE TABLES IN SCHEMA ~DB.S TO ROLE ~B
    - OWNER: CREATE TABLE ~DB.S.LATE (N NUMBER)
    - ADMIN: SHOW GRANTS TO ROLE ~A
      where: {granted_on: TABLE}
      rows: [{name: ~DB.S.EARLY}]

- name: future-ownership
  assumes: A future OWNERSHIP grant takes a new table from its creator.
  steps:
    - ADMIN: GRANT OWNERSHIP ON FUTURE TABLES IN SCHEMA ~DB.S TO ROLE ~A
    - OWNER: CREATE TABLE ~DB.S.TAKEN (N NUMBER)
    - ADMIN: SHOW GRANTS ON TABLE ~DB.S.TAKEN
      rows: [{privilege: OWNERSHIP, grantee_name: ~A}]

- name: ownership-transfer
  assumes: Other grants block a change of owner, unless they are copied, in the new owner's name, or revoked.
  steps:
    - OWNER: GRANT SELECT ON TABLE ~DB.S.T TO ROLE ~C
    - ADMIN: GRANT OWNERSHIP ON TABLE ~DB.S.T TO ROLE ~A
      fails: any
      says: Dependent grant
    - ADMIN: GRANT OWNERSHIP ON TABLE ~DB.S.T TO ROLE ~A COPY CURRENT GRANTS
    - ADMIN: SHOW GRANTS ON TABLE ~DB.S.T
      rows: [{privilege: OWNERSHIP, grantee_name: ~A}, {privilege: SELECT, grantee_name: ~C, granted_by: ~A}]
    - ADMIN: GRANT OWNERSHIP ON TABLE ~DB.S.T TO ROLE ~B REVOKE CURRENT GRANTS
    - ADMIN: SHOW GRANTS ON TABLE ~DB.S.T
      rows: [{privilege: OWNERSHIP, grantee_name: ~B}]

- name: copying-grants-needs-the-new-owner
  assumes: Without MANAGE GRANTS, COPY CURRENT GRANTS works only for a role that holds the new owner.
  steps:
    - OWNER: GRANT SELECT ON TABLE ~DB.S.T TO ROLE ~B
    - OWNER: GRANT OWNERSHIP ON TABLE ~DB.S.T TO ROLE ~A COPY CURRENT GRANTS
      fails: maybe
    - ADMIN: SHOW TABLES IN SCHEMA ~DB.S
      rows: [{owner: ~OWNER}]
    - ADMIN: GRANT ROLE ~A TO ROLE ~OWNER
    - OWNER: GRANT OWNERSHIP ON TABLE ~DB.S.T TO ROLE ~A COPY CURRENT GRANTS
    - ADMIN: SHOW GRANTS ON TABLE ~DB.S.T
      rows: [{privilege: OWNERSHIP, grantee_name: ~A}, {privilege: SELECT, grantee_name: ~B}]

- name: ownership-under-managed-access
  assumes: In a managed access schema, ownership can pass only to a role that the schema's owner holds.
  steps:
    - OWNER: CREATE SCHEMA ~DB.M WITH MANAGED ACCESS
    - OWNER: CREATE TABLE ~DB.M.T (N NUMBER)
    - OWNER: GRANT OWNERSHIP ON TABLE ~DB.M.T TO ROLE ~A
      fails: any
    - ADMIN: GRANT ROLE ~A TO ROLE ~OWNER
    - OWNER: GRANT OWNERSHIP ON TABLE ~DB.M.T TO ROLE ~A COPY CURRENT GRANTS
    - ADMIN: SHOW TABLES IN SCHEMA ~DB.M
      rows: [{owner: ~A}]

- name: imported-database
  assumes: A shared database has the kind IMPORTED DATABASE and takes only IMPORTED PRIVILEGES, listed as USAGE.
  steps:
    - ADMIN: SHOW DATABASES LIKE 'SNOWFLAKE_SAMPLE_DATA'
      rows: [{name: SNOWFLAKE_SAMPLE_DATA}]
      needs: Snowflake's shared database SNOWFLAKE_SAMPLE_DATA
    - ADMIN: SHOW DATABASES LIKE 'SNOWFLAKE_SAMPLE_DATA'
      rows: [{kind: IMPORTED DATABASE, origin: /./}]
    - ADMIN: GRANT USAGE ON DATABASE SNOWFLAKE_SAMPLE_DATA TO ROLE ~A
      fails: any
      says: IMPORTED PRIVILEGES
    - ADMIN: GRANT IMPORTED PRIVILEGES ON DATABASE SNOWFLAKE_SAMPLE_DATA TO ROLE ~A
    - ADMIN: SHOW GRANTS TO ROLE ~A
      has: [{privilege: USAGE, granted_on: DATABASE, name: SNOWFLAKE_SAMPLE_DATA}]
    - ADMIN: REVOKE IMPORTED PRIVILEGES ON DATABASE SNOWFLAKE_SAMPLE_DATA FROM ROLE ~A
    - ADMIN: SHOW GRANTS TO ROLE ~A
      where: {name: SNOWFLAKE_SAMPLE_DATA}
      rows: []
