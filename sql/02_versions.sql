-- Training a name again adds a version. With activate := false it waits as a candidate.
CALL train_nn('mailing', 'customers', target := 'bought_bike', features := ['age', 'income']);
CALL train_nn('mailing', 'customers', target := 'bought_bike', exclude := ['yearly_spend'], activate := false);
SELECT version, active, round(metrics['auc'], 3) AS auc FROM mining.models WHERE name = 'mailing' ORDER BY version;

-- The candidate is better, so let the name mean it.
CALL use_version('mailing', 2);

-- retrain repeats the options and features on other rows.
CALL retrain('mailing', 'FROM customers WHERE joined >= DATE ''2022-01-01''');

-- A model moves as ordinary rows. COPY (FROM export_model('mailing')) TO 'mailing.parquet' would make a file of them.
CALL import_model('mailing_copy', 'FROM export_model(''mailing@2'')');
SELECT bool_and(predict('mailing_copy', p) = predict('mailing@2', p)) AS same FROM prospects p;

-- Weights are rows too.
SELECT layer, count(*) AS inputs, any_value(len(weights)) AS units
FROM mining.network_weights JOIN mining.models USING (model_id) WHERE name = 'mailing_copy' GROUP BY layer ORDER BY layer;

CALL drop_model('mailing@1');
CALL drop_model('mailing_copy');
