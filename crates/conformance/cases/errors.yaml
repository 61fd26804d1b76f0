- name: missing-or-forbidden
  assumes: A table that a role has no privilege on gives the same error as a missing one.
  steps:
    - A: SELECT N FROM ~DB.S.T
      fails: 002003 (42S02)
      says: Object '~DB.S.T' does not exist or not authorized.
    - A: SELECT N FROM ~DB.S.MISSING
      fails: 002003 (42S02)
      says: Object '~DB.S.MISSING' does not exist or not authorized.
    - ADMIN: GRANT SELECT ON TABLE ~DB.S.MISSING TO ROLE ~A
      fails: "002003"
      says: Table '~DB.S.MISSING' does not exist or not authorized.

- name: missing-role-user-or-warehouse
  assumes: The error for a missing role, user or warehouse names its kind and its name.
  steps:
    - ADMIN: SHOW GRANTS TO ROLE ~MISSING
      fails: "002003"
      says: Role '~MISSING' does not exist or not authorized.
    - ADMIN: DESCRIBE USER ~MISSING
      fails: "002003"
      says: User '~MISSING' does not exist or not authorized.
    - ADMIN: GRANT USAGE ON WAREHOUSE ~MISSING TO ROLE ~OWNER
      fails: "002003"
      says: Warehouse '~MISSING' does not exist or not authorized.

- name: listing-a-missing-container
  assumes: SHOW in a missing schema or database fails, and does not return an empty list.
  steps:
    - ADMIN: SHOW TABLES IN SCHEMA ~DB.MISSING
      fails: 002043 (02000)
      says: Object does not exist, or operation cannot be performed.
    - ADMIN: SHOW SCHEMAS IN DATABASE ~MISSING
      fails: 002003 or 002043
    - ADMIN: SHOW VIEWS IN SCHEMA ~DB.MISSING
      fails: 002003 or 002043
    - ADMIN: SHOW TABLES IN DATABASE ~MISSING
      fails: 002003 or 002043

- name: reading-what-is-missing
  assumes: Asking about a missing or hidden object gives one of the three codes that evergrant reads as absent.
  steps:
    - ADMIN: SHOW GRANTS OF ROLE ~MISSING
      fails: 002003 or 002043 or 003001
    - ADMIN: SHOW FUTURE GRANTS TO ROLE ~MISSING
      fails: 002003 or 002043 or 003001
    - ADMIN: SHOW GRANTS ON DATABASE ~MISSING
      fails: 002003 or 002043 or 003001
    - ADMIN: SHOW GRANTS ON SCHEMA ~DB.MISSING
      fails: 002003 or 002043 or 003001
    - A: SHOW GRANTS ON TABLE ~DB.S.T
      fails: 002003 or 002043 or 003001
    - OWNER: DESC PROCEDURE ~DB.S.MISSING(VARCHAR)
      fails: 002003 or 002043 or 003001
    - OWNER: DESC PROCEDURE ~DB.MISSING.P(VARCHAR)
      fails: 002003 or 002043 or 003001
    - ADMIN: CREATE USER ~OTHER TYPE = SERVICE
    - A: DESC USER ~OTHER
      fails: 002003 or 002043 or 003001

- name: insufficient-privileges
  assumes: A table that a role can see but not use that way gives an access control error.
  steps:
    - OWNER: GRANT SELECT ON TABLE ~DB.S.T TO ROLE ~A
    - A: INSERT INTO ~DB.S.T VALUES (2)
      fails: 003001 (42501)
      says: Insufficient privileges to operate on table 'T'

- name: errors-name-the-missing-privilege
  assumes: Access errors end with a hint that names the role and what it lacks.
  otherwise: evergrant does not need the hint.
  steps:
    - A: SELECT N FROM ~DB.S.T
      fails: "002003"
      says: Your primary role ~A must have
    - OWNER: GRANT INSERT ON TABLE ~DB.S.T TO ROLE ~A
    - A: SELECT N FROM ~DB.S.T
      fails: "003001"
      says: Your primary role ~A must have SELECT granted on TABLE ~DB.S.T

- name: already-exists
  assumes: Creating what exists fails with its own code, and IF NOT EXISTS and IF EXISTS make a repeat harmless.
  steps:
    - ADMIN: CREATE ROLE ~OWNER
      fails: 002002 (42710)
      says: Object '~OWNER' already exists.
    - OWNER: CREATE SCHEMA IF NOT EXISTS ~DB.S
    - ADMIN: DROP ROLE IF EXISTS ~MISSING
    - OWNER: SELECT N FROM ~DB.S.T
      rows: [{"N": "1"}]

- name: syntax-error
  assumes: A syntax error has its own code and gives its place.
  steps:
    - OWNER: GRANT SELECT ON TABLE ~DB.S.T TO TO TO
      fails: 001003 (42000)
      says: syntax error line 1 at position

- name: no-warehouse
  assumes: Writing data without a warehouse fails with its own code; DDL and GRANT need none.
  steps:
    - OWNER: CREATE TABLE ~DB.S.U (N NUMBER)
      warehouse: false
    - OWNER: GRANT SELECT ON TABLE ~DB.S.U TO ROLE ~A
      warehouse: false
    - OWNER: INSERT INTO ~DB.S.U SELECT N + 1 FROM ~DB.S.T
      warehouse: false
      fails: 000606 (57P03)
      says: No active warehouse selected in the current session.
