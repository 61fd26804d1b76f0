BEGIN
  CREATE OR REPLACE TABLE {{ output('cost_by_lane') }} AS
    SELECT trips.LANE_ID, SUM(trips.KM * diesel.CENTS_PER_LITRE) * {{ param('litres_per_100km') }} / 100 AS CENTS
    FROM {{ source('shipments') }} AS trips
    JOIN {{ source('diesel') }} AS diesel ON diesel.PRICED_ON = trips.DELIVERED_ON
    GROUP BY trips.LANE_ID;
  INSERT INTO {{ source('estimates') }} (ORG, LITRES_PER_100KM) VALUES ({{ org() }}, {{ param('litres_per_100km') }});
  RETURN 'estimated';
END
