-- How many units will each store sell? daily_sales has a row for each day and store.
-- The last four weeks are kept from the fit, to judge it on.
CALL train_arima('sales', 'daily_sales', time := 'day', value := 'units', per := 'store', log := true, holdout := 28);
SELECT store, status, frequency, period, method, round(ljung_box_p, 2) AS ljung_box_p FROM series_summary('sales');

-- The next three days, with 95% intervals.
SELECT store, day, round(forecast) AS units, round(lower) AS lower, round(upper) AS upper FROM forecast('sales', 3);

-- The error on those four weeks, beside that of repeating the week before them.
SELECT store, round(value, 1) AS mae, round(baseline, 1) AS baseline FROM evaluate('sales') WHERE metric = 'mae';

-- Is smoothing any better? A backtest fits again at several origins.
CALL train_smoothing('smooth_sales', 'daily_sales', time := 'day', value := 'units', per := 'store');
SELECT store, round(avg(value), 1) AS mae, round(avg(baseline), 1) AS baseline
FROM backtest('smooth_sales', 'daily_sales', 28) WHERE metric = 'mae' GROUP BY store ORDER BY store;

-- The most surprising days.
SELECT store, day, value AS units, round(expected) AS expected
FROM series_anomalies('sales', level := 0.99) ORDER BY abs(score) DESC LIMIT 3;

-- Monthly totals of both stores, as a line times a factor for each month.
CALL train_trend('monthly_sales', 'SELECT last_day(day) AS month, units FROM daily_sales',
                 time := 'month', value := 'units', aggregate := 'sum', seasonality := 'multiplicative');
SELECT month, round(forecast) AS units FROM forecast('monthly_sales', 3);
