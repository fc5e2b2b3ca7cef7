-- Who buys a bicycle, and why? A small tree can be read from top to bottom.
CALL train_tree('why', 'customers', target := 'bought_bike', exclude := ['yearly_spend'], max_depth := 3);
SELECT node, parent, caption, support, round(score, 2) AS chance FROM model_content('why') ORDER BY node;

-- Each node has a rule, which works as a WHERE clause anywhere. This is the most promising leaf.
SET VARIABLE best = (SELECT arg_max(node, score) FROM model_content('why') WHERE node_type = 'leaf');
SELECT rule FROM model_content('why') WHERE node = getvariable('best');
SELECT prospect_id, commute_km, cars, region FROM model_cases('why', 'prospects', getvariable('best'))
ORDER BY prospect_id LIMIT 5;

-- Many trees predict better than one. All are judged on the same held-out rows.
CALL train_forest('forest', 'customers', target := 'bought_bike', exclude := ['yearly_spend'], min_leaf := 10);
CALL train_boost('boosted', 'customers', target := 'bought_bike', exclude := ['yearly_spend'], max_depth := 3);
SELECT name, round(metrics['auc'], 3) AS auc, round(metrics['oob_error'], 3) AS out_of_bag_error
FROM mining.models WHERE name IN ('why', 'forest', 'boosted') AND active ORDER BY auc;

-- What the boosted model leans on, and what moves the log-odds of one prospect.
SELECT feature, round(importance, 3) AS importance FROM feature_importance('boosted') LIMIT 4;
SELECT feature, value, round(contribution, 2) AS contribution
FROM (SELECT unnest(explain_prediction('boosted', p, top := 3), recursive := true) FROM prospects p WHERE prospect_id = 1);
