-- Which payments look strange? The isolation forest is never told which were fraud.
CALL train_outlier('odd_payments', 'payments', exclude := ['fraud'], contamination := 0.01);
SELECT payment_id, amount, hour, method, fraud, round(score, 3) AS score
FROM predict('odd_payments', 'payments') WHERE prediction ORDER BY score DESC, payment_id LIMIT 5;

-- How well does strangeness find the fraud?
SELECT metric, round(value, 3) AS value, round(baseline, 3) AS baseline
FROM evaluate('odd_payments', source := 'payments', label := 'fraud');

-- Which columns make a payment strange? A method that the shop has never seen counts too.
SELECT unnest(explain_prediction(
    'odd_payments', {amount: 60, hour: 3, account_days: 700, method: 'cheque', abroad: false}, top := 2),
    recursive := true);

-- Robust z-scores are the simplest detector: how far is a value from its column's median?
CALL train_outlier('large_payments', 'payments', method := 'zscore', robust := true, features := ['amount']);
SELECT round(outlier_score('large_payments', {amount: 500}), 1) AS z;
