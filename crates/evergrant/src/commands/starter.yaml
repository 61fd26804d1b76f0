# yaml-language-server: $schema=../catalog.schema.json
format: 1

# These are the usual names. Change those that your account has otherwise.
names:
  database: "{org}__DB"
  warehouse: "{org}__WH"
  runner_role: "{org}__F_APPS_RUNNER"
  runner_user: "{org}__RUNNER"
  viewer_role: "{org}__F_APPS_VIEWER"
  viewer_user: "{org}__VIEWER"
  reader_role: "{org}__{app}_APP__{version}__READER"
  app_schema: "{app}"
  procedure: "{app}_{version}"
  proxy_role: "{database}__{schema}__{table}__ROLE"

sources:
  # RAW.SHOP.ORDERS: {contact: data@example.com}

orgs:
  # first_customer:
  #   reads: [RAW.SHOP.ORDERS]
