version: "1.0"
databases:
  - d: {shared: no}
warehouses:
  - w: {size: x-small}
roles:
  - proxy:
      privileges:
        databases: {read: [d]}
        schemas: {read: [d.s]}
        tables: {read: [d.s.t]}
  - runner:
      warehouses: [w]
      member_of: [proxy]
      privileges:
        databases: {read: [d]}
        schemas: {write: [d.out]}
        tables: {write: [d.out.*]}
users:
  - robot: {can_login: yes, member_of: [runner]}
