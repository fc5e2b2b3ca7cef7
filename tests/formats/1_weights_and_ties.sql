CREATE SCHEMA mining;
CREATE TABLE mining.arima_series(series INTEGER, d INTEGER, seasonal_d INTEGER, ar DOUBLE[], ma DOUBLE[], seasonal_ar DOUBLE[], seasonal_ma DOUBLE[], intercept DOUBLE, has_drift BOOLEAN, drift DOUBLE, slopes DOUBLE[], variance DOUBLE, std_errors DOUBLE[], member INTEGER, model_id UUID);

CREATE TABLE mining.assessed_rows(source_row BIGINT, actual DOUBLE, scores DOUBLE[], member INTEGER, model_id UUID);
INSERT INTO mining.assessed_rows VALUES
('1', '101.834', '[87.35034087882292]', NULL, '02f69dcd-a9d5-4b06-b177-c5671bc79f25'),
('2', '183.425', '[154.30138660554647]', NULL, '02f69dcd-a9d5-4b06-b177-c5671bc79f25'),
('3', '247.892', '[223.47159775247414]', NULL, '02f69dcd-a9d5-4b06-b177-c5671bc79f25'),
('8', '144.869', '[152.3052937894355]', NULL, '02f69dcd-a9d5-4b06-b177-c5671bc79f25'),
('10', '68.53', '[75.65746607866588]', NULL, '02f69dcd-a9d5-4b06-b177-c5671bc79f25'),
('12', '243.671', '[219.4444549712152]', NULL, '02f69dcd-a9d5-4b06-b177-c5671bc79f25'),
('14', '140.776', '[144.3509103282016]', NULL, '02f69dcd-a9d5-4b06-b177-c5671bc79f25'),
('18', '239.223', '[212.765551587164]', NULL, '02f69dcd-a9d5-4b06-b177-c5671bc79f25'),
('23', '167.448', '[153.31961630991427]', NULL, '02f69dcd-a9d5-4b06-b177-c5671bc79f25'),
('24', '204.20600000000002', '[207.0407961480592]', NULL, '02f69dcd-a9d5-4b06-b177-c5671bc79f25'),
('27', '206.726', '[221.17351625311673]', NULL, '02f69dcd-a9d5-4b06-b177-c5671bc79f25'),
('28', '106.385', '[82.02656406153051]', NULL, '02f69dcd-a9d5-4b06-b177-c5671bc79f25'),
('34', '80.14', '[85.85636085165315]', NULL, '02f69dcd-a9d5-4b06-b177-c5671bc79f25'),
('35', '135.089', '[147.96892405100607]', NULL, '02f69dcd-a9d5-4b06-b177-c5671bc79f25'),
('40', '112.536', '[85.83701740266332]', NULL, '02f69dcd-a9d5-4b06-b177-c5671bc79f25'),
('41', '138.549', '[153.16429403949917]', NULL, '02f69dcd-a9d5-4b06-b177-c5671bc79f25'),
('43', '65.22', '[77.41907581989426]', NULL, '02f69dcd-a9d5-4b06-b177-c5671bc79f25'),
('46', '65.572', '[71.21587520411025]', NULL, '02f69dcd-a9d5-4b06-b177-c5671bc79f25'),
('48', '216.59699999999998', '[220.22093409271707]', NULL, '02f69dcd-a9d5-4b06-b177-c5671bc79f25'),
('50', '148.522', '[148.74780809669838]', NULL, '02f69dcd-a9d5-4b06-b177-c5671bc79f25'),
('53', '139.594', '[152.92488485597553]', NULL, '02f69dcd-a9d5-4b06-b177-c5671bc79f25'),
('54', '211.47199999999998', '[214.33401103547433]', NULL, '02f69dcd-a9d5-4b06-b177-c5671bc79f25'),
('58', '71.439', '[74.59988777162104]', NULL, '02f69dcd-a9d5-4b06-b177-c5671bc79f25'),
('60', '213.06799999999998', '[216.73048805906825]', NULL, '02f69dcd-a9d5-4b06-b177-c5671bc79f25');
CREATE TABLE mining.assessed_weights(source_row BIGINT, weight DOUBLE, member INTEGER, model_id UUID);
INSERT INTO mining.assessed_weights VALUES
('1', '2.0', NULL, '02f69dcd-a9d5-4b06-b177-c5671bc79f25'),
('2', '3.0', NULL, '02f69dcd-a9d5-4b06-b177-c5671bc79f25'),
('3', '4.0', NULL, '02f69dcd-a9d5-4b06-b177-c5671bc79f25'),
('8', '1.0', NULL, '02f69dcd-a9d5-4b06-b177-c5671bc79f25'),
('10', '3.0', NULL, '02f69dcd-a9d5-4b06-b177-c5671bc79f25'),
('12', '1.0', NULL, '02f69dcd-a9d5-4b06-b177-c5671bc79f25'),
('14', '3.0', NULL, '02f69dcd-a9d5-4b06-b177-c5671bc79f25'),
('18', '3.0', NULL, '02f69dcd-a9d5-4b06-b177-c5671bc79f25'),
('23', '4.0', NULL, '02f69dcd-a9d5-4b06-b177-c5671bc79f25'),
('24', '1.0', NULL, '02f69dcd-a9d5-4b06-b177-c5671bc79f25'),
('27', '4.0', NULL, '02f69dcd-a9d5-4b06-b177-c5671bc79f25'),
('28', '1.0', NULL, '02f69dcd-a9d5-4b06-b177-c5671bc79f25'),
('34', '3.0', NULL, '02f69dcd-a9d5-4b06-b177-c5671bc79f25'),
('35', '4.0', NULL, '02f69dcd-a9d5-4b06-b177-c5671bc79f25'),
('40', '1.0', NULL, '02f69dcd-a9d5-4b06-b177-c5671bc79f25'),
('41', '2.0', NULL, '02f69dcd-a9d5-4b06-b177-c5671bc79f25'),
('43', '4.0', NULL, '02f69dcd-a9d5-4b06-b177-c5671bc79f25'),
('46', '3.0', NULL, '02f69dcd-a9d5-4b06-b177-c5671bc79f25'),
('48', '1.0', NULL, '02f69dcd-a9d5-4b06-b177-c5671bc79f25'),
('50', '3.0', NULL, '02f69dcd-a9d5-4b06-b177-c5671bc79f25'),
('53', '2.0', NULL, '02f69dcd-a9d5-4b06-b177-c5671bc79f25'),
('54', '3.0', NULL, '02f69dcd-a9d5-4b06-b177-c5671bc79f25'),
('58', '3.0', NULL, '02f69dcd-a9d5-4b06-b177-c5671bc79f25'),
('60', '1.0', NULL, '02f69dcd-a9d5-4b06-b177-c5671bc79f25');
CREATE TABLE mining.baskets(basket_column VARCHAR, item_column VARCHAR, item_type VARCHAR, matching VARCHAR, baskets BIGINT, items BIGINT, itemsets BIGINT, rules BIGINT, member INTEGER, model_id UUID);

CREATE TABLE mining.bayes_gaussians(number INTEGER, means DOUBLE[], deviations DOUBLE[], member INTEGER, model_id UUID);

CREATE TABLE mining.bayes_nodes(node INTEGER, "input" INTEGER, parent INTEGER, states INTEGER, cuts DOUBLE[], information DOUBLE, member INTEGER, model_id UUID);

CREATE TABLE mining.bayes_priors("class" INTEGER, "prior" DOUBLE, member INTEGER, model_id UUID);

CREATE TABLE mining.bayes_probabilities(node INTEGER, parent_state INTEGER, "class" INTEGER, probabilities DOUBLE[], member INTEGER, model_id UUID);

CREATE TABLE mining.categories(feature INTEGER, code INTEGER, "value" VARCHAR, "rows" BIGINT, member INTEGER, model_id UUID);

CREATE TABLE mining.classes(code INTEGER, "value" VARCHAR, "rows" BIGINT, member INTEGER, model_id UUID);

CREATE TABLE mining.cluster_censuses("cluster" INTEGER, size BIGINT, median_distance DOUBLE, sse DOUBLE, total_sse DOUBLE, known DOUBLE[], means DOUBLE[], deviations DOUBLE[], shares DOUBLE[], member INTEGER, model_id UUID);

CREATE TABLE mining.cluster_centres("cluster" INTEGER, numbers DOUBLE[], shares DOUBLE[], member INTEGER, model_id UUID);

CREATE TABLE mining.curve_parameters(parameter INTEGER, "value" DOUBLE, estimates DOUBLE[], std_errors DOUBLE[], p_values DOUBLE[], member INTEGER, model_id UUID);

CREATE TABLE mining.curves("method" VARCHAR, center DOUBLE, scale DOUBLE, lowest DOUBLE, mean DOUBLE, member INTEGER, model_id UUID);

CREATE TABLE mining.exemplar_points(point INTEGER, "cluster" INTEGER, coordinates DOUBLE[], member INTEGER, model_id UUID);

CREATE TABLE mining.exemplar_settings(points INTEGER, reach DOUBLE, member INTEGER, model_id UUID);

CREATE TABLE mining.features(feature INTEGER, "name" VARCHAR, "type" VARCHAR, kind VARCHAR, size INTEGER, matching VARCHAR, tolerant BOOLEAN, member INTEGER, model_id UUID);
INSERT INTO mining.features VALUES
('0', 'age', 'INTEGER', 'number', '1', 'exact', 'false', NULL, '02f69dcd-a9d5-4b06-b177-c5671bc79f25'),
('1', 'income', 'DOUBLE', 'number', '1', 'exact', 'false', NULL, '02f69dcd-a9d5-4b06-b177-c5671bc79f25'),
('2', 'twin', 'BIGINT', 'number', '1', 'exact', 'false', NULL, '02f69dcd-a9d5-4b06-b177-c5671bc79f25');
CREATE TABLE mining.fuzzy_consequents("rule" INTEGER, output INTEGER, constant DOUBLE, slopes DOUBLE[], member INTEGER, model_id UUID);

CREATE TABLE mining.fuzzy_premises(premise INTEGER, axis INTEGER, width DOUBLE, centres DOUBLE[], member INTEGER, model_id UUID);

CREATE TABLE mining.fuzzy_rules("rule" INTEGER, "rows" BIGINT, member INTEGER, model_id UUID);

CREATE TABLE mining.garch_series(series INTEGER, mean DOUBLE, omega DOUBLE, alpha DOUBLE[], beta DOUBLE[], first_variance DOUBLE, std_errors DOUBLE[], member INTEGER, model_id UUID);

CREATE TABLE mining.gmdh_neurons(neuron INTEGER, layer INTEGER, a INTEGER, b INTEGER, coefficients DOUBLE[], lowest DOUBLE, highest DOUBLE, "error" DOUBLE, member INTEGER, model_id UUID);

CREATE TABLE mining.gmdh_outputs(output INTEGER, neuron INTEGER, slope DOUBLE, intercept DOUBLE, member INTEGER, model_id UUID);

CREATE TABLE mining.group_columns("position" INTEGER, "name" VARCHAR, "type" VARCHAR, matching VARCHAR, model_id UUID);

CREATE TABLE mining."groups"("group" INTEGER, "values" VARCHAR[], model_id UUID);

CREATE TABLE mining.heads(task VARCHAR, link VARCHAR, "target" VARCHAR, "type" VARCHAR, matching VARCHAR, classes INTEGER, positive INTEGER, threshold DOUBLE, mean DOUBLE, member INTEGER, model_id UUID);
INSERT INTO mining.heads VALUES
('regression', 'identity', 'spend', 'DOUBLE', 'exact', '0', '-1', '0.5', '148.583', NULL, '02f69dcd-a9d5-4b06-b177-c5671bc79f25');
CREATE TABLE mining.isolation_fences(number INTEGER, low DOUBLE, high DOUBLE, span DOUBLE, member INTEGER, model_id UUID);

CREATE TABLE mining.items(item INTEGER, "value" VARCHAR, member INTEGER, model_id UUID);

CREATE TABLE mining.itemsets(itemset INTEGER, prefix INTEGER, item INTEGER, count BIGINT, member INTEGER, model_id UUID);

CREATE TABLE mining.kernel_outputs(output INTEGER, bias DOUBLE, slope DOUBLE, intercept DOUBLE, member INTEGER, model_id UUID);

CREATE TABLE mining.kernel_points(point INTEGER, coordinates DOUBLE[], outputs INTEGER[], weights DOUBLE[], member INTEGER, model_id UUID);

CREATE TABLE mining.kernel_settings("role" VARCHAR, kernel VARCHAR, gamma DOUBLE, degree INTEGER, coef0 DOUBLE, points INTEGER, outputs INTEGER, member INTEGER, model_id UUID);

CREATE TABLE mining.knn_points(point INTEGER, coordinates DOUBLE[], "target" DOUBLE, weight DOUBLE, member INTEGER, model_id UUID);

CREATE TABLE mining.knn_settings(k INTEGER, weighting VARCHAR, points INTEGER, member INTEGER, model_id UUID);

CREATE TABLE mining.linear_categories(category INTEGER, levels INTEGER, member INTEGER, model_id UUID);

CREATE TABLE mining.linear_numbers(number INTEGER, center DOUBLE, scale DOUBLE, member INTEGER, model_id UUID);
INSERT INTO mining.linear_numbers VALUES
('0', '43.388888888888886', '64.0', NULL, '02f69dcd-a9d5-4b06-b177-c5671bc79f25'),
('1', '53471.88888888889', '131072.0', NULL, '02f69dcd-a9d5-4b06-b177-c5671bc79f25'),
('2', '44.0', '64.0', NULL, '02f69dcd-a9d5-4b06-b177-c5671bc79f25');
CREATE TABLE mining.linear_terms(term INTEGER, kind VARCHAR, numbers INTEGER[], mean DOUBLE, weights DOUBLE[], estimates DOUBLE[], std_errors DOUBLE[], p_values DOUBLE[], member INTEGER, model_id UUID);
INSERT INTO mining.linear_terms VALUES
('0', 'constant', '[]', '1.0', '[148.77965220848165]', '[12.543789134690883]', '[9.072148811234001]', '[0.1763398994793067]', NULL, '02f69dcd-a9d5-4b06-b177-c5671bc79f25'),
('1', 'number', '[0]', '0.009722222222222264', '[-354.3791316077365]', '[-5.537173931370883]', '[6.044687161446689]', '[0.3664981218883826]', NULL, '02f69dcd-a9d5-4b06-b177-c5671bc79f25'),
('2', 'number', '[1]', '0.00453296237521701', '[196.81142633866003]', '[0.001501552019795685]', '[0.0005049798545760097]', '[0.005557754742201763]', NULL, '02f69dcd-a9d5-4b06-b177-c5671bc79f25'),
('3', 'number', '[2]', '0.011284722222222224', '[430.8318033121345]', '[6.731746926752102]', '[5.703079028476417]', '[0.24655286994515851]', NULL, '02f69dcd-a9d5-4b06-b177-c5671bc79f25');
CREATE TABLE mining.lof_densities(point INTEGER, k_distance DOUBLE, density DOUBLE, member INTEGER, model_id UUID);

CREATE TABLE mining.lof_settings(k INTEGER, member INTEGER, model_id UUID);

CREATE TABLE mining.manifold_points(point INTEGER, coordinates DOUBLE[], weights DOUBLE[], links INTEGER[], lengths DOUBLE[], member INTEGER, model_id UUID);

CREATE TABLE mining.manifold_settings("method" VARCHAR, neighbours INTEGER, points INTEGER, biases DOUBLE[], member INTEGER, model_id UUID);

CREATE TABLE mining.margins("level" DOUBLE, margin DOUBLE, member INTEGER, model_id UUID);
INSERT INTO mining.margins VALUES
('0.047619047619047616', '0.22580809669838686', NULL, '02f69dcd-a9d5-4b06-b177-c5671bc79f25'),
('0.06349206349206349', '2.8347961480591835', NULL, '02f69dcd-a9d5-4b06-b177-c5671bc79f25'),
('0.1111111111111111', '2.862011035474353', NULL, '02f69dcd-a9d5-4b06-b177-c5671bc79f25'),
('0.15873015873015872', '3.1608877716210486', NULL, '02f69dcd-a9d5-4b06-b177-c5671bc79f25'),
('0.20634920634920634', '3.5749103282015824', NULL, '02f69dcd-a9d5-4b06-b177-c5671bc79f25'),
('0.2222222222222222', '3.623934092717093', NULL, '02f69dcd-a9d5-4b06-b177-c5671bc79f25'),
('0.23809523809523808', '3.6624880590682665', NULL, '02f69dcd-a9d5-4b06-b177-c5671bc79f25'),
('0.2857142857142857', '5.643875204110245', NULL, '02f69dcd-a9d5-4b06-b177-c5671bc79f25'),
('0.3333333333333333', '5.71636085165315', NULL, '02f69dcd-a9d5-4b06-b177-c5671bc79f25'),
('0.38095238095238093', '7.127466078665876', NULL, '02f69dcd-a9d5-4b06-b177-c5671bc79f25'),
('0.3968253968253968', '7.436293789435496', NULL, '02f69dcd-a9d5-4b06-b177-c5671bc79f25'),
('0.4603174603174603', '12.199075819894261', NULL, '02f69dcd-a9d5-4b06-b177-c5671bc79f25'),
('0.5238095238095238', '12.879924051006071', NULL, '02f69dcd-a9d5-4b06-b177-c5671bc79f25'),
('0.5555555555555556', '13.33088485597554', NULL, '02f69dcd-a9d5-4b06-b177-c5671bc79f25'),
('0.6190476190476191', '14.128383690085741', NULL, '02f69dcd-a9d5-4b06-b177-c5671bc79f25'),
('0.6825396825396826', '14.447516253116731', NULL, '02f69dcd-a9d5-4b06-b177-c5671bc79f25'),
('0.7142857142857143', '14.483659121177084', NULL, '02f69dcd-a9d5-4b06-b177-c5671bc79f25'),
('0.746031746031746', '14.615294039499162', NULL, '02f69dcd-a9d5-4b06-b177-c5671bc79f25'),
('0.7619047619047619', '24.226545028784784', NULL, '02f69dcd-a9d5-4b06-b177-c5671bc79f25'),
('0.7777777777777778', '24.358435938469498', NULL, '02f69dcd-a9d5-4b06-b177-c5671bc79f25'),
('0.8412698412698413', '24.420402247525857', NULL, '02f69dcd-a9d5-4b06-b177-c5671bc79f25'),
('0.8888888888888888', '26.457448412836015', NULL, '02f69dcd-a9d5-4b06-b177-c5671bc79f25'),
('0.9047619047619048', '26.69898259733668', NULL, '02f69dcd-a9d5-4b06-b177-c5671bc79f25'),
('0.9523809523809523', '29.123613394453542', NULL, '02f69dcd-a9d5-4b06-b177-c5671bc79f25');
CREATE TABLE mining.members(training_rows BIGINT, holdout_rows BIGINT, metrics MAP(VARCHAR, DOUBLE), notes VARCHAR[], member INTEGER, model_id UUID);

CREATE TABLE mining.mixture_components("cluster" INTEGER, weight DOUBLE, member INTEGER, model_id UUID);

CREATE TABLE mining.mixture_covariances("cluster" INTEGER, number INTEGER, covariances DOUBLE[], member INTEGER, model_id UUID);

CREATE TABLE mining.models("name" VARCHAR, "version" INTEGER, active BOOLEAN, algorithm VARCHAR, task VARCHAR, form VARCHAR, members INTEGER, "options" VARCHAR, trained_at TIMESTAMP WITH TIME ZONE, training_rows BIGINT, holdout_rows BIGINT, metrics MAP(VARCHAR, DOUBLE), notes VARCHAR[], "seconds" DOUBLE, format_version INTEGER, "source" VARCHAR, source_database VARCHAR, source_schema VARCHAR, last_version INTEGER, model_id UUID);
INSERT INTO mining.models VALUES
('weighted', '1', 'true', 'linear', 'regression', 'linear', '0', '{"target": "spend", "holdout": 0.4, "weight": "n"}', '2027-01-04 18:05:37.05542+00', '36', '24', '{mae=12.36132505758053, mse=225.77292636741674, rmse=15.025742123682834, mape=0.08897125523094356, r2=0.9394737643144647, residual_std=14.17306942931606}', '[]', '5.422', '1', 'SELECT age, income, spend, age + id % 2 AS twin, 1 + id % 4 AS n FROM people LIMIT 60', NULL, 'main', '1', '02f69dcd-a9d5-4b06-b177-c5671bc79f25');
CREATE TABLE mining.network_categories(category INTEGER, levels INTEGER, member INTEGER, model_id UUID);

CREATE TABLE mining.network_channels(channel INTEGER, knots DOUBLE[], heights DOUBLE[], if_unknown DOUBLE, member INTEGER, model_id UUID);

CREATE TABLE mining.network_convolutions(layer INTEGER, kernel_height INTEGER, kernel_width INTEGER, pool_height INTEGER, pool_width INTEGER, biases FLOAT[], member INTEGER, model_id UUID);

CREATE TABLE mining.network_filters(layer INTEGER, "input" INTEGER, weights FLOAT[], member INTEGER, model_id UUID);

CREATE TABLE mining.network_gate_weights(gate INTEGER, "input" INTEGER, weights FLOAT[], member INTEGER, model_id UUID);

CREATE TABLE mining.network_gates(gate INTEGER, biases FLOAT[], member INTEGER, model_id UUID);

CREATE TABLE mining.network_images(first_number INTEGER, lists INTEGER, height INTEGER, width INTEGER, member INTEGER, model_id UUID);

CREATE TABLE mining.network_inputs("input" INTEGER, number INTEGER, knots DOUBLE[], heights DOUBLE[], if_unknown DOUBLE, member INTEGER, model_id UUID);

CREATE TABLE mining.network_layers(layer INTEGER, biases FLOAT[], member INTEGER, model_id UUID);

CREATE TABLE mining.network_sequences(first_number INTEGER, lists INTEGER, member INTEGER, model_id UUID);

CREATE TABLE mining.network_weights(layer INTEGER, "input" INTEGER, weights FLOAT[], member INTEGER, model_id UUID);

CREATE TABLE mining.networks(activation VARCHAR, center DOUBLE, scale DOUBLE, lowest DOUBLE, highest DOUBLE, member INTEGER, model_id UUID);

CREATE TABLE mining.parzen_settings(bandwidth DOUBLE, member INTEGER, model_id UUID);

CREATE TABLE mining.parzen_weights(point INTEGER, weight DOUBLE, member INTEGER, model_id UUID);

CREATE TABLE mining.profiles(number INTEGER, quantiles DOUBLE[], unknown_share DOUBLE, member INTEGER, model_id UUID);
INSERT INTO mining.profiles VALUES
('0', '[21.0, 21.0, 21.0, 22.0, 22.0, 23.0, 24.0, 25.0, 26.0, 29.0, 29.0, 40.0, 42.0, 42.0, 43.0, 43.0, 44.0, 45.0, 45.0, 45.0, 49.0, 60.0, 60.0, 60.0, 60.0, 60.0, 61.0, 63.0, 65.0, 65.0, 67.0, 67.0]', '0.0', NULL, '02f69dcd-a9d5-4b06-b177-c5671bc79f25'),
('1', '[20026.0, 21117.0, 21482.0, 22259.0, 22960.0, 23571.0, 25514.0, 25898.0, 25917.0, 26937.0, 27671.0, 50301.0, 50626.0, 50708.0, 51080.0, 51628.0, 52519.0, 53723.0, 54834.0, 55155.0, 56899.0, 80127.0, 80593.0, 81087.0, 81238.0, 83492.0, 83815.0, 84137.0, 85028.0, 85318.0, 86313.0, 88686.0]', '0.0', NULL, '02f69dcd-a9d5-4b06-b177-c5671bc79f25'),
('2', '[21.0, 21.0, 22.0, 22.0, 23.0, 24.0, 25.0, 26.0, 27.0, 30.0, 30.0, 40.0, 42.0, 43.0, 43.0, 44.0, 44.0, 45.0, 46.0, 46.0, 50.0, 60.0, 60.0, 60.0, 61.0, 61.0, 62.0, 64.0, 66.0, 66.0, 67.0, 68.0]', '0.0', NULL, '02f69dcd-a9d5-4b06-b177-c5671bc79f25');
CREATE TABLE mining.publications("name" VARCHAR, "version" INTEGER, problem VARCHAR, model_id UUID);

CREATE TABLE mining.ranges(number INTEGER, lowest DOUBLE, highest DOUBLE, member INTEGER, model_id UUID);
INSERT INTO mining.ranges VALUES
('0', '21.0', '67.0', NULL, '02f69dcd-a9d5-4b06-b177-c5671bc79f25'),
('1', '20026.0', '88686.0', NULL, '02f69dcd-a9d5-4b06-b177-c5671bc79f25'),
('2', '21.0', '68.0', NULL, '02f69dcd-a9d5-4b06-b177-c5671bc79f25');
CREATE TABLE mining.reducer_components(component INTEGER, variance DOUBLE, score DOUBLE, member INTEGER, model_id UUID);

CREATE TABLE mining.reducer_loadings("variable" INTEGER, "name" VARCHAR, "input" INTEGER, loadings DOUBLE[], member INTEGER, model_id UUID);

CREATE TABLE mining.reducers(measure VARCHAR, "rows" BIGINT, components INTEGER, variables INTEGER, member INTEGER, model_id UUID);

CREATE TABLE mining.rules(antecedent INTEGER, consequents INTEGER[], counts INTEGER[], member INTEGER, model_id UUID);

CREATE TABLE mining.segmentations(clusters INTEGER, detector BOOLEAN, member INTEGER, model_id UUID);

CREATE TABLE mining.series(series INTEGER, status VARCHAR, unit VARCHAR, step BIGINT, "start" BIGINT, "day" INTEGER, "local" BOOLEAN, period INTEGER, holdout INTEGER, log_likelihood DOUBLE, aic DOUBLE, bic DOUBLE, observations DOUBLE[], regressors DOUBLE[], member INTEGER, model_id UUID);

CREATE TABLE mining.series_layouts(time_column VARCHAR, time_type VARCHAR, notation VARCHAR, time_zone VARCHAR, value_column VARCHAR, "aggregate" VARCHAR, fill VARCHAR, regressors VARCHAR[], "logged" BOOLEAN, member INTEGER, model_id UUID);

CREATE TABLE mining.smoothing_series(series INTEGER, window_size INTEGER, has_slope BOOLEAN, multiplicative BOOLEAN, alpha DOUBLE, beta DOUBLE, gamma DOUBLE, phi DOUBLE, "level" DOUBLE, slope DOUBLE, seasons DOUBLE[], variance DOUBLE, std_errors DOUBLE[], member INTEGER, model_id UUID);

CREATE TABLE mining.som_maps(height INTEGER, width INTEGER, member INTEGER, model_id UUID);

CREATE TABLE mining.space_categories(category INTEGER, heights DOUBLE[], shares DOUBLE[], member INTEGER, model_id UUID);

CREATE TABLE mining.space_numbers(number INTEGER, origin DOUBLE, scale DOUBLE, mean DOUBLE, member INTEGER, model_id UUID);

CREATE TABLE mining.space_points(point INTEGER, coordinates DOUBLE[], member INTEGER, model_id UUID);

CREATE TABLE mining.structure_columns(structure VARCHAR, "position" INTEGER, "name" VARCHAR, "type" VARCHAR, "content" VARCHAR, edges DOUBLE[]);

CREATE TABLE mining.structures(structure VARCHAR, "columns" INTEGER, training_rows BIGINT, holdout_rows BIGINT, holdout VARCHAR, seed BIGINT, cutoff BIGINT, repeats BOOLEAN, "source" VARCHAR, source_database VARCHAR, source_schema VARCHAR);

CREATE TABLE mining."ties"(number INTEGER, intercept DOUBLE, slopes DOUBLE[], deviation DOUBLE, member INTEGER, model_id UUID);
INSERT INTO mining.ties VALUES
('1', '0.02713045593313622', '[0.997520645099227, 0.0, 0.0]', '0.07271798597163617', NULL, '02f69dcd-a9d5-4b06-b177-c5671bc79f25'),
('2', '0.013022372675772635', '[0.9802295068672485, 0.0, 0.0]', '0.010358815701580072', NULL, '02f69dcd-a9d5-4b06-b177-c5671bc79f25');
CREATE TABLE mining.training_log(step INTEGER, metric VARCHAR, "value" DOUBLE, member INTEGER, model_id UUID);

CREATE TABLE mining.tree_codes(node INTEGER, codes INTEGER[], member INTEGER, model_id UUID);

CREATE TABLE mining.tree_nodes(node INTEGER, parent INTEGER, at_most DOUBLE, takes_unknown BOOLEAN, "input" INTEGER, gain FLOAT, "rows" BIGINT, weight DOUBLE, outputs DOUBLE[], member INTEGER, model_id UUID);

CREATE TABLE mining.tree_outputs(output INTEGER, base DOUBLE, member INTEGER, model_id UUID);

CREATE TABLE mining.trees(tree INTEGER, first_output INTEGER, scale DOUBLE, member INTEGER, model_id UUID);

CREATE TABLE mining.trend_series(series INTEGER, half_span DOUBLE, exponential BOOLEAN, multiplicative BOOLEAN, polynomial DOUBLE[], covariance DOUBLE[], seasons DOUBLE[], variance DOUBLE, std_errors DOUBLE[], member INTEGER, model_id UUID);

CREATE TABLE mining.zscore_pairs("first" INTEGER, "second" INTEGER, z DOUBLE, member INTEGER, model_id UUID);

CREATE TABLE mining.zscore_settings(pairs INTEGER, member INTEGER, model_id UUID);

CREATE TABLE people(id BIGINT, age INTEGER, income DOUBLE, region VARCHAR, buys BOOLEAN, band VARCHAR, spend DOUBLE);
INSERT INTO people VALUES
('1', '22', '27834.0', 'North', 'true', 'low', '101.834'),
('2', '49', '55425.0', 'North', 'true', 'middle', '183.425'),
('3', '68', '81892.0', 'North', 'false', 'high', '247.892'),
('4', '22', '25514.0', 'East', 'false', 'low', '69.514');
CREATE TABLE expected(model VARCHAR, query VARCHAR, result VARCHAR);
INSERT INTO expected VALUES
('weighted', 'FROM evaluate($1)', '[["mae", 12.36132505758053, 51.74326944444444, "holdout", 24], ["mse", 225.77292636741674, 3730.1663288697223, "holdout", 24], ["rmse", 15.025742123682834, 61.07508762883376, "holdout", 24], ["mape", 0.08897125523094356, 0.4631252666478805, "holdout", 24], ["r2", 0.9394737643144647, -2.220446049250313e-16, "holdout", 24]]'),
('weighted', 'FROM feature_importance($1)', '[["twin", 0.4437308000500505], ["age", 0.31879428044246727], ["income", 0.23747491950748206]]'),
('weighted', 'SELECT predict_interval($1, p, level := 0.6) FROM (SELECT *, age AS twin FROM people) p LIMIT 4', '[[{"lower": 66.49021026198507, "upper": 94.74697764215655}], [{"lower": 140.17300291546073, "upper": 168.4297702956322}], [{"lower": 202.6114671356363, "upper": 230.86823451580779}], [{"lower": 63.00660957605909, "upper": 91.26337695623057}]]');
