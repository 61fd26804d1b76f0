apps:
  delays:
    title: Delivery delays
    contact: analytics@example.com
    versions:
      1:
        models: v1/
        sources:
          shipments: FREIGHT.TRACKING.SHIPMENTS
      2:
        models: v2/
        sources:
          shipments: FREIGHT.TRACKING.SHIPMENTS
          lanes: FREIGHT.TRACKING.LANES
        params:
          min_hours: {type: integer, default: 1}
