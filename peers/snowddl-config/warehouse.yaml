acme_wh:
  size: XSMALL
  auto_suspend: 90
