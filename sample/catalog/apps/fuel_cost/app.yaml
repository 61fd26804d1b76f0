apps:
  fuel_cost:
    title: Fuel cost estimate
    contact: research@example.com
    versions:
      1:
        procedure:
          language: sql
          file: v1/estimate.sql
        sources:
          shipments: FREIGHT.TRACKING.SHIPMENTS
          diesel: FREIGHT.PRICES.DIESEL
          estimates: RESEARCH.LOGS.ESTIMATES
        params:
          litres_per_100km: {type: integer, default: 30}
