acme_runner:
  schema_owner: [acme.*]
  warehouse_usage: [acme_wh]
  technical_roles: [sales_proxy]
