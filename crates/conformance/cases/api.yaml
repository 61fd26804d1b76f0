- name: request-names-the-role
  assumes: A request runs under the role that it names, else under the default role, and only if the user holds it.
  steps:
    - A: SELECT CURRENT_USER() AS WHO, CURRENT_ROLE() AS ACTING
      rows: [{WHO: ~USER, ACTING: ~A}]
    - ADMIN: ALTER USER ~USER SET DEFAULT_ROLE = ~OWNER
    - DEFAULT: SELECT CURRENT_ROLE() AS ACTING
      rows: [{ACTING: ~OWNER}]
    - ADMIN: REVOKE ROLE ~A FROM USER ~USER
    - A: SELECT CURRENT_ROLE()
      fails: login

- name: disabled-user
  assumes: A disabled user cannot log in.
  steps:
    - ADMIN: ALTER USER ~USER SET DISABLED = TRUE
    - OWNER: SELECT 1
      fails: login

- name: second-key
  assumes: Either of a user's two keys logs it in, and a removed key no longer does.
  steps:
    - ADMIN: ALTER USER ~USER UNSET RSA_PUBLIC_KEY
    - OWNER: SELECT 1
      fails: login
      says: "390144"
    - ADMIN: ALTER USER ~USER SET RSA_PUBLIC_KEY_2 = '<key>'
    - OWNER: SELECT 1 AS N
      rows: [{"N": "1"}]

- name: async-statements
  assumes: A statement sent with async=true gives its rows, or its error, when its handle is polled.
  steps:
    - OWNER: SELECT N FROM ~DB.S.T
      send: async
      rows: [{"N": "1"}]
    - OWNER: SELECT N FROM ~DB.S.MISSING
      send: async
      fails: 002003 (42S02)

- name: resend-runs-once
  assumes: A statement that succeeded is not run again when it is resent under its request id with retry=true.
  otherwise: evergrant resends only what is safe to repeat.
  steps:
    - OWNER: INSERT INTO ~DB.S.T VALUES (2)
      send: twice
    - OWNER: SELECT N FROM ~DB.S.T
      rows: [{"N": "1"}, {"N": "2"}]

- name: value-encodings
  assumes: Values arrive as text, a date as days and a timestamp as seconds since 1970.
  steps:
    - OWNER: CREATE TABLE ~DB.S.U (FLAG BOOLEAN, AMOUNT NUMBER(10, 2), BORN DATE, SEEN TIMESTAMP_NTZ, ABSENT VARCHAR)
    - OWNER: INSERT INTO ~DB.S.U VALUES (TRUE, 1.5, '2021-03-19', '2021-03-19 17:06:59', NULL)
    - OWNER: SELECT * FROM ~DB.S.U
      rows: [{FLAG: "true", AMOUNT: "1.50", BORN: "18705", SEEN: '/^1616173619\.?0*$/', ABSENT: null}]
