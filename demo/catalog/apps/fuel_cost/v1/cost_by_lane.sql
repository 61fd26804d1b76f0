SELECT trips.LANE_ID, SUM(trips.KM) AS KM, ROUND(SUM(trips.KM * diesel.CENTS_PER_LITRE) / {{ param('km_per_litre') }} / 100) AS EUROS
FROM {{ source('shipments') }} AS trips
JOIN {{ source('diesel') }} AS diesel ON diesel.PRICED_ON = trips.DELIVERED_ON
GROUP BY trips.LANE_ID
