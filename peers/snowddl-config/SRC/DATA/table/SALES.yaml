columns:
  id: NUMBER(38,0) NOT NULL
  sold_on: DATE
  sku:
    type: VARCHAR(40)
    comment: The shop's own code
comment: One row for each sale
