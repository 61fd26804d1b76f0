sales_proxy:
  grants:
    DATABASE:USAGE: [src]
    SCHEMA:USAGE: [src.data]
    TABLE:SELECT: [src.data.sales]
