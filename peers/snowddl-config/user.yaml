acme_robot:
  type: service
  business_roles: [acme_runner]
