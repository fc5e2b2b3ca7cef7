-- Five columns describe a customer. How much of that do two numbers keep, and what do they stand for?
CALL train_reducer('summary', 'customers', components := 2,
                   features := ['age', 'income', 'children', 'cars', 'commute_km']);
SELECT node, caption FROM model_content('summary') ORDER BY node;

-- The coordinates place any row, ready to plot.
SELECT prospect_id, age, income, [round(x, 2) FOR x IN transform('summary', p)] AS place FROM prospects p LIMIT 5;

-- A tree of merges: the last ones join groups that lie far apart.
CALL train_cluster('tree', 'prospects', method := 'hierarchical', features := ['age', 'income', 'children', 'cars']);
SELECT step AS clusters_left, round(value, 1) AS distance FROM training_log('tree') WHERE metric = 'merge_distance' LIMIT 5;
SELECT node, caption, support FROM model_content('tree') ORDER BY node;

-- DBSCAN follows dense regions of any shape, and calls the rest noise: cluster -1. The model never saw `fraud`.
CALL train_cluster('usual', 'payments', method := 'dbscan', features := ['amount', 'hour', 'account_days']);
SELECT prediction AS cluster, count(*) AS payments, round(avg(fraud::INTEGER), 2) AS fraud_share
FROM predict('usual', 'payments') GROUP BY cluster ORDER BY cluster;
