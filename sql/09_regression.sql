-- What goes with spending? Each estimate is in the column's own units.
CALL train_linear('spending', 'customers', target := 'yearly_spend');
SELECT term, round(estimate, 4) AS estimate, round(std_error, 4) AS std_error
FROM coefficients('spending') WHERE p_value < 0.001;

-- The lasso picks the few that matter from all squares and products.
CALL train_linear('sparse', 'customers', target := 'yearly_spend', method := 'lasso', degree := 2);
SELECT count(*) AS terms, count(*) FILTER (estimate <> 0) AS kept FROM coefficients('sparse');

-- Among those without a bicycle, spending grows about as the square root of income.
CALL train_curve('by_income', 'FROM customers WHERE NOT bought_bike', target := 'yearly_spend',
                 features := ['income'], method := 'power');
SELECT caption, round(score, 3) AS value FROM model_content('by_income') ORDER BY node;

-- Logistic regression gives odds ratios: each car cuts the odds of buying a bicycle.
CALL train_logistic('odds', 'customers', target := 'bought_bike', exclude := ['yearly_spend']);
SELECT term, round(exp(estimate), 2) AS odds_ratio FROM coefficients('odds') WHERE p_value < 0.001;

-- A Bayesian network also learns which features depend on each other.
CALL train_bayes_net('net', 'customers', target := 'bought_bike', exclude := ['yearly_spend']);
SELECT caption AS edge, round(score, 3) AS information FROM model_content('net')
WHERE node_type = 'edge' ORDER BY score DESC LIMIT 4;

-- The other classical classifiers, all judged on the same held-out rows.
CALL train_lda('lda', 'customers', target := 'bought_bike', exclude := ['yearly_spend']);
CALL train_perceptron('perceptron', 'customers', target := 'bought_bike', exclude := ['yearly_spend']);
CALL train_naive_bayes('naive', 'customers', target := 'bought_bike', exclude := ['yearly_spend'], bins := 8);
SELECT algorithm, round(metrics['auc'], 3) AS auc FROM mining.models
WHERE name IN ('odds', 'net', 'lda', 'perceptron', 'naive') AND active ORDER BY auc;
