-- A published model is a macro in plain SQL, which any DuckDB client can call without sqlmine.
CALL train_boost('offer', 'customers', target := 'bought_bike', exclude := ['yearly_spend'], trees := 40, max_depth := 3);
CALL publish_model('offer');
SELECT prospect_id, mining.predict_offer(p) AS buys, round(mining.score_offer(p).probability, 3) AS chance
FROM prospects p ORDER BY prospect_id LIMIT 5;

-- The macros follow the active version.
SELECT count(*) AS offers FROM prospects p WHERE mining.predict_offer(p);
CALL train_tree('offer', 'customers', target := 'bought_bike', features := ['commute_km', 'cars'], max_depth := 2);
SELECT count(*) AS offers FROM prospects p WHERE mining.predict_offer(p);
SELECT bool_and(mining.predict_offer(p) = predict('offer', p)) AS same FROM prospects p;

-- The prediction join as a query for PostgreSQL. `sqlmine export DB offer -o offer.onnx` would write ONNX.
FROM model_sql('offer', 'prospects', dialect := 'postgres');

-- The macros go with the model.
CALL drop_model('offer');
SELECT count(*) AS published FROM mining.publications;
