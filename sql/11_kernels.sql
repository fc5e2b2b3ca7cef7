-- Who buys a bike? A support vector machine draws the widest margin between buyers and the rest.
CREATE OR REPLACE TABLE riders AS
SELECT commute_km, cars, income, region, bought_bike FROM customers WHERE customer_id <= 2500;
CALL train_svm('margin', 'riders', target := 'bought_bike');

-- A straight margin cannot follow these buyers. Asking the nearest customers, or all within a window, can.
CALL train_svm('straight_margin', 'riders', target := 'bought_bike', kernel := 'linear');
CALL train_knn('neighbours', 'riders', target := 'bought_bike');
CALL train_parzen('windows', 'riders', target := 'bought_bike');
SELECT name, round(metrics['auc'], 3) AS auc FROM mining.models
WHERE active AND name IN ('margin', 'straight_margin', 'neighbours', 'windows') ORDER BY auc DESC;

-- No line separates XOR, but a quadratic kernel does, with no row inside the margin.
CREATE OR REPLACE TABLE xor AS FROM (VALUES (0, 0, false), (0, 1, true), (1, 0, true), (1, 1, false)) AS t(a, b, y);
CALL train_svm('xor', 'xor', target := 'y', kernel := 'poly', degree := 2, margin := 'hard');
SELECT a, b, predict_svm('xor', xor), round(transform('xor', xor)[1], 2) AS decision FROM xor;

-- Three networks that learn by least squares. The fuzzy one's rules can be read.
CALL train_rbf('bells', 'riders', target := 'bought_bike');
CALL train_gmdh('quadratics', 'riders', target := 'bought_bike');
CALL train_anfis('fuzzy', 'riders', target := 'bought_bike', max_rules := 6);
SELECT support, caption FROM model_content('fuzzy') WHERE node_type = 'rule';

-- A self-organising map lays the customers out on a grid. Its U-matrix is high between groups.
CALL train_som('layout', 'customers', features := ['age', 'income', 'children', 'cars'], shape := [5, 6]);
SELECT prospect_id, predict_som('layout', p) AS unit, transform('layout', p) AS place FROM prospects p LIMIT 3;
SELECT distribution['(row)']::INTEGER AS "row", list(round(score, 1) ORDER BY node) AS u_matrix
FROM model_content('layout') WHERE node_type = 'unit' GROUP BY ALL ORDER BY ALL;
