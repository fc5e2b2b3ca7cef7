-- Who buys a bicycle? Train a network on the shop's customers. The notes say what sqlmine decided by itself.
CALL train_nn('buyers', 'customers', target := 'bought_bike', exclude := ['yearly_spend']);

-- A fifth of the rows were held out. How does the model do on them, beside one with no skill?
SELECT metric, round(value, 3) AS value, round(baseline, 3) AS baseline FROM evaluate('buyers');
FROM confusion_matrix('buyers');

-- The five prospects who are likeliest to buy. Columns are matched by name.
SELECT prospect_id, age, commute_km, cars, region, round(predict_probability('buyers', p, true), 3) AS chance
FROM prospects p ORDER BY chance DESC, prospect_id LIMIT 5;

-- The prediction join adds its columns to a whole table.
SELECT region, count(*) FILTER (prediction) AS likely_buyers, round(avg(probability), 2) AS mean_chance
FROM predict('buyers', 'prospects') GROUP BY region ORDER BY region;

-- One person, of whom little is known.
SELECT predict_histogram('buyers', {commute_km: 4, cars: 0}, partial := true) AS chances;

-- A target with many different numbers makes a regression.
CALL train_nn('spend', 'customers', target := 'yearly_spend', hidden := [32, 16]);
SELECT customer_id, yearly_spend, round(predict_nn('spend', c)) AS predicted FROM customers c ORDER BY customer_id LIMIT 5;
SELECT step AS epoch, round(value, 4) AS loss FROM training_log('spend') WHERE metric = 'validation_loss' LIMIT 5;
