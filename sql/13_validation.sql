-- Which model should pick the people to mail? A structure gives every candidate the same held-out rows.
CALL create_structure('campaign', 'customers', key := 'customer_id', holdout := 0.3, exclude := ['yearly_spend']);
CALL train_tree('simple', 'campaign', target := 'bought_bike', max_depth := 2);

-- One holdout is one draw. Five folds show how much the figure varies.
SELECT round(avg(value), 3) AS auc, round(stddev(value), 3) AS spread
FROM cross_validate('simple', 'campaign') WHERE metric = 'auc';

-- Would a deeper tree do better? Folds of the training rows rank the options, and the holdout checks them.
SELECT rank, max_depth, round(cv_value, 3) AS on_folds, round(value, 3) AS on_holdout
FROM tune('simple', 'campaign', grid := {max_depth: [2, 4, 8]});

-- train_auto makes such choices among algorithms, and keeps the winner.
CALL train_auto('chosen', 'campaign', target := 'bought_bike', algorithms := ['tree', 'boost'], seconds := 3);
SELECT model, algorithm, round(value, 3) AS auc FROM compare_models(['simple', 'chosen']);

-- The best fifth of the list holds this share of the buyers.
SELECT model, round(captured, 2) AS captured, round(lift, 1) AS lift FROM lift_chart(['simple', 'chosen']) WHERE share = 0.2;

-- A letter costs 3 and a sale brings 15. How many of 50,000 people should get one?
SELECT share, round(threshold, 2) AS threshold, round(profit) AS profit
FROM profit_chart('chosen', population := 50000, fixed_cost := 5000, cost := 3, revenue := 15) ORDER BY profit DESC LIMIT 1;

-- Before scoring a bought list, check it. This one has miles for kilometres, and its regions are cut off.
WITH bought_list AS (SELECT * REPLACE (commute_km / 1.6 AS commute_km, region[:4] AS region) FROM prospects)
SELECT feature, round(drift, 2) AS drift, note FROM check_data('chosen', 'bought_list') WHERE drift > 0.1;

-- A predicted number comes with bounds that hold for nine rows in ten.
CALL train_tree('worth', 'customers', target := 'yearly_spend');
SELECT customer_id, yearly_spend, round(bounds.lower) AS lower, round(bounds.upper) AS upper
FROM (SELECT *, predict_interval('worth', c) AS bounds FROM customers c) ORDER BY customer_id LIMIT 3;
