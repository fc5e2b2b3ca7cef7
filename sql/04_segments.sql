-- What kinds of customers are there? K-Means chooses how many, and the log holds its evidence.
CALL train_kmeans('segments', 'customers', features := ['age', 'income', 'children', 'cars']);
SELECT step AS k, round(value, 2) AS silhouette FROM training_log('segments') WHERE metric = 'silhouette' LIMIT 5;

-- Segments are numbered by falling size, and described in the table's own units.
SELECT node, caption, support FROM model_content('segments') ORDER BY node;
SELECT cluster, size, feature, round(mean, 1) AS mean, round(std, 1) AS std
FROM cluster_profiles('segments') ORDER BY cluster, feature;

-- What does each segment spend? The model never saw that column.
SELECT prediction AS segment, count(*) AS customers, round(avg(yearly_spend)) AS spend
FROM predict('segments', 'customers') GROUP BY segment ORDER BY segment;

-- How tight are the segments, and do they line up with owning a home?
SELECT metric, round(value, 2) AS value, round(baseline, 2) AS baseline
FROM evaluate('segments', source := 'customers', label := 'owns_home');

-- A mixture says how sure it is. These prospects are between two segments.
CALL train_cluster('soft_segments', 'customers', method := 'gmm', k := 3, features := ['age', 'income']);
SELECT prospect_id, age, income, round(predict_histogram('soft_segments', p)[1].probability, 2) AS sureness
FROM prospects p ORDER BY sureness, prospect_id LIMIT 5;
