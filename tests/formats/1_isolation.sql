CREATE SCHEMA mining;
CREATE TABLE mining.arima_series(series INTEGER, d INTEGER, seasonal_d INTEGER, ar DOUBLE[], ma DOUBLE[], seasonal_ar DOUBLE[], seasonal_ma DOUBLE[], intercept DOUBLE, has_drift BOOLEAN, drift DOUBLE, slopes DOUBLE[], variance DOUBLE, std_errors DOUBLE[], member INTEGER, model_id UUID);

CREATE TABLE mining.assessed_rows(source_row BIGINT, actual DOUBLE, scores DOUBLE[], member INTEGER, model_id UUID);

CREATE TABLE mining.baskets(basket_column VARCHAR, item_column VARCHAR, item_type VARCHAR, matching VARCHAR, baskets BIGINT, items BIGINT, itemsets BIGINT, rules BIGINT, member INTEGER, model_id UUID);

CREATE TABLE mining.bayes_gaussians(number INTEGER, means DOUBLE[], deviations DOUBLE[], member INTEGER, model_id UUID);

CREATE TABLE mining.bayes_nodes(node INTEGER, "input" INTEGER, parent INTEGER, states INTEGER, cuts DOUBLE[], information DOUBLE, member INTEGER, model_id UUID);

CREATE TABLE mining.bayes_priors("class" INTEGER, "prior" DOUBLE, member INTEGER, model_id UUID);

CREATE TABLE mining.bayes_probabilities(node INTEGER, parent_state INTEGER, "class" INTEGER, probabilities DOUBLE[], member INTEGER, model_id UUID);

CREATE TABLE mining.categories(feature INTEGER, code INTEGER, "value" VARCHAR, "rows" BIGINT, member INTEGER, model_id UUID);
INSERT INTO mining.categories VALUES
('2', '0', 'North', '10', NULL, '5b5a768e-fbc0-4f14-867f-3bda9ec29a3b'),
('2', '1', 'East', '8', NULL, '5b5a768e-fbc0-4f14-867f-3bda9ec29a3b'),
('2', '2', 'South', '6', NULL, '5b5a768e-fbc0-4f14-867f-3bda9ec29a3b'),
('2', '0', 'North', '10', NULL, 'ac03e2de-421e-41bb-b3b1-d5db5531fed4'),
('2', '1', 'East', '8', NULL, 'ac03e2de-421e-41bb-b3b1-d5db5531fed4'),
('2', '2', 'South', '6', NULL, 'ac03e2de-421e-41bb-b3b1-d5db5531fed4'),
('2', '0', 'North', '10', NULL, 'fac90887-d66a-441a-a904-f3f3878d5ab8'),
('2', '1', 'East', '8', NULL, 'fac90887-d66a-441a-a904-f3f3878d5ab8'),
('2', '2', 'South', '6', NULL, 'fac90887-d66a-441a-a904-f3f3878d5ab8'),
('2', '0', 'North', '10', NULL, 'a0a18c74-45ef-452d-bf72-5a38c12d9247'),
('2', '1', 'East', '8', NULL, 'a0a18c74-45ef-452d-bf72-5a38c12d9247'),
('2', '2', 'South', '6', NULL, 'a0a18c74-45ef-452d-bf72-5a38c12d9247'),
('2', '0', 'North', '10', NULL, '36b4fe08-3e09-47e8-a134-ff2780546efb'),
('2', '1', 'East', '8', NULL, '36b4fe08-3e09-47e8-a134-ff2780546efb'),
('2', '2', 'South', '6', NULL, '36b4fe08-3e09-47e8-a134-ff2780546efb'),
('2', '0', 'North', '10', NULL, 'c0f647b6-da84-46d0-8fc6-924462d7cfd2'),
('2', '1', 'East', '8', NULL, 'c0f647b6-da84-46d0-8fc6-924462d7cfd2'),
('2', '2', 'South', '6', NULL, 'c0f647b6-da84-46d0-8fc6-924462d7cfd2');
CREATE TABLE mining.classes(code INTEGER, "value" VARCHAR, "rows" BIGINT, member INTEGER, model_id UUID);

CREATE TABLE mining.cluster_censuses("cluster" INTEGER, size BIGINT, median_distance DOUBLE, sse DOUBLE, total_sse DOUBLE, known DOUBLE[], means DOUBLE[], deviations DOUBLE[], shares DOUBLE[], member INTEGER, model_id UUID);
INSERT INTO mining.cluster_censuses VALUES
('1', '8', '0.7819498008003248', '5.345163923650517', '28.238606510982542', '[1.0, 1.0]', '[22.25, 24346.499999999996]', '[0.8864052604279177, 2560.8728422718905]', '[0.375, 0.375, 0.25, 0.0]', NULL, 'a0a18c74-45ef-452d-bf72-5a38c12d9247'),
('2', '8', '0.7973549670605407', '5.231834966531466', '27.87953310867514', '[1.0, 1.0]', '[64.125, 83417.375]', '[2.6423744732991303, 2485.172540000278]', '[0.5, 0.25, 0.25, 0.0]', NULL, 'a0a18c74-45ef-452d-bf72-5a38c12d9247'),
('3', '8', '0.801690504171258', '5.519576227897163', '5.5485270470089905', '[1.0, 1.0]', '[43.75, 53730.5]', '[2.6049403612586386, 3154.4633684443293]', '[0.375, 0.375, 0.25, 0.0]', NULL, 'a0a18c74-45ef-452d-bf72-5a38c12d9247'),
('1', '8', '0.8476930373172819', '6.527201362304312', '29.42633832133615', '[1.0, 1.0]', '[22.25, 24346.5]', '[0.8864052604279176, 2560.8728422718905]', '[0.375, 0.375, 0.25, 0.0]', NULL, '36b4fe08-3e09-47e8-a134-ff2780546efb'),
('2', '8', '0.8596555402465196', '6.329328521539316', '28.99288373525734', '[1.0, 1.0]', '[64.125, 83417.375]', '[2.6423744732991303, 2485.172540000278]', '[0.5, 0.25, 0.25, 0.0]', NULL, '36b4fe08-3e09-47e8-a134-ff2780546efb'),
('3', '8', '0.8544584380993288', '6.7016136665509505', '6.736258857362595', '[1.0, 1.0]', '[43.75, 53730.5]', '[2.6049403612586386, 3154.4633684443293]', '[0.375, 0.375, 0.25, 0.0]', NULL, '36b4fe08-3e09-47e8-a134-ff2780546efb');
CREATE TABLE mining.cluster_centres("cluster" INTEGER, numbers DOUBLE[], shares DOUBLE[], member INTEGER, model_id UUID);
INSERT INTO mining.cluster_centres VALUES
('1', '[22.25, 24346.499999999996]', '[0.36764705882352944, 0.36764705882352944, 0.25, 0.014705882352941176]', NULL, 'a0a18c74-45ef-452d-bf72-5a38c12d9247'),
('2', '[64.125, 83417.375]', '[0.4852941176470588, 0.25, 0.25, 0.014705882352941176]', NULL, 'a0a18c74-45ef-452d-bf72-5a38c12d9247'),
('3', '[43.75, 53730.5]', '[0.36764705882352944, 0.36764705882352944, 0.25, 0.014705882352941176]', NULL, 'a0a18c74-45ef-452d-bf72-5a38c12d9247'),
('1', '[22.250000491024316, 24346.499723056582]', '[0.375, 0.375, 0.25, 0.0]', NULL, '36b4fe08-3e09-47e8-a134-ff2780546efb'),
('2', '[64.12499962550689, 83417.37462675748]', '[0.5, 0.25, 0.25, 0.0]', NULL, '36b4fe08-3e09-47e8-a134-ff2780546efb'),
('3', '[43.74999999839384, 53730.50003126463]', '[0.375, 0.375, 0.25, 0.0]', NULL, '36b4fe08-3e09-47e8-a134-ff2780546efb');
CREATE TABLE mining.features(feature INTEGER, "name" VARCHAR, "type" VARCHAR, kind VARCHAR, size INTEGER, matching VARCHAR, tolerant BOOLEAN, member INTEGER, model_id UUID);
INSERT INTO mining.features VALUES
('0', 'age', 'INTEGER', 'number', '1', 'exact', 'false', NULL, '5b5a768e-fbc0-4f14-867f-3bda9ec29a3b'),
('1', 'income', 'DOUBLE', 'number', '1', 'exact', 'false', NULL, '5b5a768e-fbc0-4f14-867f-3bda9ec29a3b'),
('2', 'region', 'VARCHAR', 'category', '3', 'text', 'false', NULL, '5b5a768e-fbc0-4f14-867f-3bda9ec29a3b'),
('0', 'age', 'INTEGER', 'number', '1', 'exact', 'false', NULL, 'ac03e2de-421e-41bb-b3b1-d5db5531fed4'),
('1', 'income', 'DOUBLE', 'number', '1', 'exact', 'false', NULL, 'ac03e2de-421e-41bb-b3b1-d5db5531fed4'),
('2', 'region', 'VARCHAR', 'category', '3', 'text', 'false', NULL, 'ac03e2de-421e-41bb-b3b1-d5db5531fed4'),
('0', 'age', 'INTEGER', 'number', '1', 'exact', 'false', NULL, 'fac90887-d66a-441a-a904-f3f3878d5ab8'),
('1', 'income', 'DOUBLE', 'number', '1', 'exact', 'false', NULL, 'fac90887-d66a-441a-a904-f3f3878d5ab8'),
('2', 'region', 'VARCHAR', 'category', '3', 'text', 'false', NULL, 'fac90887-d66a-441a-a904-f3f3878d5ab8'),
('0', 'age', 'INTEGER', 'number', '1', 'exact', 'false', NULL, 'a0a18c74-45ef-452d-bf72-5a38c12d9247'),
('1', 'income', 'DOUBLE', 'number', '1', 'exact', 'false', NULL, 'a0a18c74-45ef-452d-bf72-5a38c12d9247'),
('2', 'region', 'VARCHAR', 'category', '3', 'text', 'false', NULL, 'a0a18c74-45ef-452d-bf72-5a38c12d9247'),
('0', 'age', 'INTEGER', 'number', '1', 'exact', 'false', NULL, '36b4fe08-3e09-47e8-a134-ff2780546efb'),
('1', 'income', 'DOUBLE', 'number', '1', 'exact', 'false', NULL, '36b4fe08-3e09-47e8-a134-ff2780546efb'),
('2', 'region', 'VARCHAR', 'category', '3', 'text', 'false', NULL, '36b4fe08-3e09-47e8-a134-ff2780546efb'),
('0', 'age', 'INTEGER', 'number', '1', 'exact', 'false', NULL, 'c0f647b6-da84-46d0-8fc6-924462d7cfd2'),
('1', 'income', 'DOUBLE', 'number', '1', 'exact', 'false', NULL, 'c0f647b6-da84-46d0-8fc6-924462d7cfd2'),
('2', 'region', 'VARCHAR', 'category', '3', 'text', 'false', NULL, 'c0f647b6-da84-46d0-8fc6-924462d7cfd2');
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
('outliers', 'exponential', 'outlier', 'BOOLEAN', 'number', '0', '-1', '0.6045287542721985', '0.0', NULL, '5b5a768e-fbc0-4f14-867f-3bda9ec29a3b'),
('outliers', 'identity', 'outlier', 'BOOLEAN', 'number', '0', '-1', '3.545924176742881', '0.0', NULL, 'ac03e2de-421e-41bb-b3b1-d5db5531fed4'),
('outliers', 'identity', 'outlier', 'BOOLEAN', 'number', '0', '-1', '1.3659241459671325', '0.0', NULL, 'fac90887-d66a-441a-a904-f3f3878d5ab8'),
('outliers', 'identity', 'outlier', 'BOOLEAN', 'number', '0', '-1', '1.9400052412857014', '0.0', NULL, 'a0a18c74-45ef-452d-bf72-5a38c12d9247'),
('outliers', 'identity', 'outlier', 'BOOLEAN', 'number', '0', '-1', '1.2885374591196805', '0.0', NULL, '36b4fe08-3e09-47e8-a134-ff2780546efb'),
('outliers', 'identity', 'outlier', 'BOOLEAN', 'number', '0', '-1', '3.907680938494609', '0.0', NULL, 'c0f647b6-da84-46d0-8fc6-924462d7cfd2');
CREATE TABLE mining.isolation_fences(number INTEGER, low DOUBLE, high DOUBLE, span DOUBLE, member INTEGER, model_id UUID);
INSERT INTO mining.isolation_fences VALUES
('0', '22.0', '67.0', '45.0', NULL, '5b5a768e-fbc0-4f14-867f-3bda9ec29a3b'),
('1', '21482.0', '85028.0', '63546.0', NULL, '5b5a768e-fbc0-4f14-867f-3bda9ec29a3b');
CREATE TABLE mining.items(item INTEGER, "value" VARCHAR, member INTEGER, model_id UUID);

CREATE TABLE mining.itemsets(itemset INTEGER, prefix INTEGER, item INTEGER, count BIGINT, member INTEGER, model_id UUID);

CREATE TABLE mining.kernel_outputs(output INTEGER, bias DOUBLE, slope DOUBLE, intercept DOUBLE, member INTEGER, model_id UUID);

CREATE TABLE mining.kernel_points(point INTEGER, coordinates DOUBLE[], outputs INTEGER[], weights DOUBLE[], member INTEGER, model_id UUID);

CREATE TABLE mining.kernel_settings("role" VARCHAR, kernel VARCHAR, gamma DOUBLE, degree INTEGER, coef0 DOUBLE, points INTEGER, outputs INTEGER, member INTEGER, model_id UUID);

CREATE TABLE mining.knn_points(point INTEGER, coordinates DOUBLE[], "target" DOUBLE, weight DOUBLE, member INTEGER, model_id UUID);

CREATE TABLE mining.knn_settings(k INTEGER, weighting VARCHAR, points INTEGER, member INTEGER, model_id UUID);

CREATE TABLE mining.linear_categories(category INTEGER, levels INTEGER, member INTEGER, model_id UUID);

CREATE TABLE mining.linear_numbers(number INTEGER, center DOUBLE, scale DOUBLE, member INTEGER, model_id UUID);

CREATE TABLE mining.linear_terms(term INTEGER, kind VARCHAR, numbers INTEGER[], mean DOUBLE, weights DOUBLE[], estimates DOUBLE[], std_errors DOUBLE[], p_values DOUBLE[], member INTEGER, model_id UUID);

CREATE TABLE mining.lof_densities(point INTEGER, k_distance DOUBLE, density DOUBLE, member INTEGER, model_id UUID);
INSERT INTO mining.lof_densities VALUES
('0', '1.4939588881550248', '0.6691122867265303', NULL, 'ac03e2de-421e-41bb-b3b1-d5db5531fed4'),
('1', '1.375635687133356', '0.6837171613373112', NULL, 'ac03e2de-421e-41bb-b3b1-d5db5531fed4'),
('2', '0.3676944976960288', '3.491307633893539', NULL, 'ac03e2de-421e-41bb-b3b1-d5db5531fed4'),
('3', '1.4939588881550248', '0.6692614573105204', NULL, 'ac03e2de-421e-41bb-b3b1-d5db5531fed4'),
('4', '1.492140268442276', '0.6837171613373112', NULL, 'ac03e2de-421e-41bb-b3b1-d5db5531fed4'),
('5', '1.5953735290884425', '0.6277234578022809', NULL, 'ac03e2de-421e-41bb-b3b1-d5db5531fed4'),
('6', '1.606216231528932', '0.6270525430433416', NULL, 'ac03e2de-421e-41bb-b3b1-d5db5531fed4'),
('7', '1.5947408353229393', '0.6279597329251445', NULL, 'ac03e2de-421e-41bb-b3b1-d5db5531fed4'),
('8', '1.5040233007304427', '0.665977585535534', NULL, 'ac03e2de-421e-41bb-b3b1-d5db5531fed4'),
('9', '1.5860502784921013', '0.6276769726543225', NULL, 'ac03e2de-421e-41bb-b3b1-d5db5531fed4'),
('10', '1.4976324784409523', '0.6692977007195066', NULL, 'ac03e2de-421e-41bb-b3b1-d5db5531fed4'),
('11', '0.3676944976960288', '3.491307633893539', NULL, 'ac03e2de-421e-41bb-b3b1-d5db5531fed4'),
('12', '1.495429524590904', '0.6691122867265304', NULL, 'ac03e2de-421e-41bb-b3b1-d5db5531fed4'),
('13', '1.492140268442276', '0.6692977007195066', NULL, 'ac03e2de-421e-41bb-b3b1-d5db5531fed4'),
('14', '0.20232162037052015', '2.9278296515442146', NULL, 'ac03e2de-421e-41bb-b3b1-d5db5531fed4'),
('15', '1.494484912788231', '0.6692614573105204', NULL, 'ac03e2de-421e-41bb-b3b1-d5db5531fed4'),
('16', '1.5872620221876381', '0.6291876189799154', NULL, 'ac03e2de-421e-41bb-b3b1-d5db5531fed4'),
('17', '0.28926078146206097', '3.1992812586434405', NULL, 'ac03e2de-421e-41bb-b3b1-d5db5531fed4'),
('18', '1.4941639884153755', '0.6691122867265303', NULL, 'ac03e2de-421e-41bb-b3b1-d5db5531fed4'),
('19', '1.492537586133244', '0.6692977007195066', NULL, 'ac03e2de-421e-41bb-b3b1-d5db5531fed4'),
('20', '1.5890602267612437', '0.6290498643482236', NULL, 'ac03e2de-421e-41bb-b3b1-d5db5531fed4'),
('21', '1.4941092686074042', '0.6692614573105204', NULL, 'ac03e2de-421e-41bb-b3b1-d5db5531fed4'),
('22', '1.5200033330516396', '0.6837171613373112', NULL, 'ac03e2de-421e-41bb-b3b1-d5db5531fed4'),
('23', '1.5076076022543428', '0.6653807797201452', NULL, 'ac03e2de-421e-41bb-b3b1-d5db5531fed4');
CREATE TABLE mining.lof_settings(k INTEGER, member INTEGER, model_id UUID);
INSERT INTO mining.lof_settings VALUES
('3', NULL, 'ac03e2de-421e-41bb-b3b1-d5db5531fed4');
CREATE TABLE mining.margins("level" DOUBLE, margin DOUBLE, member INTEGER, model_id UUID);

CREATE TABLE mining.members(training_rows BIGINT, holdout_rows BIGINT, metrics MAP(VARCHAR, DOUBLE), notes VARCHAR[], member INTEGER, model_id UUID);

CREATE TABLE mining.mixture_components("cluster" INTEGER, weight DOUBLE, member INTEGER, model_id UUID);
INSERT INTO mining.mixture_components VALUES
('1', '0.33333333333333337', NULL, 'a0a18c74-45ef-452d-bf72-5a38c12d9247'),
('2', '0.33333333333333337', NULL, 'a0a18c74-45ef-452d-bf72-5a38c12d9247'),
('3', '0.33333333333333337', NULL, 'a0a18c74-45ef-452d-bf72-5a38c12d9247');
CREATE TABLE mining.mixture_covariances("cluster" INTEGER, number INTEGER, covariances DOUBLE[], member INTEGER, model_id UUID);
INSERT INTO mining.mixture_covariances VALUES
('1', '0', '[0.00249188237751799, 0.00021712226912952388]', NULL, 'a0a18c74-45ef-452d-bf72-5a38c12d9247'),
('1', '1', '[0.00021712226912952388, 0.009350547222803379]', NULL, 'a0a18c74-45ef-452d-bf72-5a38c12d9247'),
('2', '0', '[0.020012210453687267, -0.004807773970937919]', NULL, 'a0a18c74-45ef-452d-bf72-5a38c12d9247'),
('2', '1', '[-0.004807773970937919, 0.008805968035627016]', NULL, 'a0a18c74-45ef-452d-bf72-5a38c12d9247'),
('3', '0', '[0.019456811004586804, -0.0021623312905779146]', NULL, 'a0a18c74-45ef-452d-bf72-5a38c12d9247'),
('3', '1', '[-0.0021623312905779146, 0.014187156648094348]', NULL, 'a0a18c74-45ef-452d-bf72-5a38c12d9247');
CREATE TABLE mining.models("name" VARCHAR, "version" INTEGER, active BOOLEAN, algorithm VARCHAR, task VARCHAR, form VARCHAR, members INTEGER, "options" VARCHAR, trained_at TIMESTAMP WITH TIME ZONE, training_rows BIGINT, holdout_rows BIGINT, metrics MAP(VARCHAR, DOUBLE), notes VARCHAR[], "seconds" DOUBLE, format_version INTEGER, "source" VARCHAR, source_database VARCHAR, source_schema VARCHAR, last_version INTEGER, model_id UUID);
INSERT INTO mining.models VALUES
('outlier-iforest-outliers', '1', 'true', 'outlier', 'outliers', 'isolation', '0', '{"method": "iforest", "k": 3, "trees": 2}', '2027-01-04 13:56:18.877534+00', '24', '0', '{outlier_share=0.041666666666666664, mean_score=0.5183143607912685, threshold=0.6045287542721985}', '[''k does not apply to method := \''iforest\'', and is ignored.'', ''With contamination := 0.01, a score above 0.6045 makes an outlier. That is 4.17% of the training rows.'']', '5.446', '1', 'FROM source LIMIT 24', NULL, 'main', '1', '5b5a768e-fbc0-4f14-867f-3bda9ec29a3b'),
('outlier-lof-outliers', '1', 'true', 'outlier', 'outliers', 'lof', '0', '{"method": "lof", "k": 3, "trees": 2}', '2027-01-04 13:56:19.550621+00', '24', '0', '{outlier_share=0.041666666666666664, mean_score=1.381281284895312, threshold=3.545924176742881}', '[''trees does not apply to method := \''lof\'', and is ignored.'', ''With contamination := 0.01, a score above 3.546 makes an outlier. That is 4.17% of the training rows.'']', '0.238', '1', 'FROM source LIMIT 24', NULL, 'main', '1', 'ac03e2de-421e-41bb-b3b1-d5db5531fed4'),
('outlier-zscore-outliers', '1', 'true', 'outlier', 'outliers', 'zscores', '0', '{"method": "zscore", "k": 3, "trees": 2}', '2027-01-04 13:56:20.073151+00', '24', '0', '{outlier_share=0.041666666666666664, mean_score=1.0256858268890676, threshold=1.3659241459671325}', '[''trees does not apply to method := \''zscore\'', and is ignored.'', ''k does not apply to method := \''zscore\'', and is ignored.'', ''With contamination := 0.01, a score above 1.366 makes an outlier. That is 4.17% of the training rows.'']', '0.138', '1', 'FROM source LIMIT 24', NULL, 'main', '1', 'fac90887-d66a-441a-a904-f3f3878d5ab8'),
('outlier-gmm-outliers', '1', 'true', 'outlier', 'outliers', 'mixture', '0', '{"method": "gmm", "k": 3, "trees": 2}', '2027-01-04 13:56:20.973673+00', '24', '0', '{outlier_share=0.041666666666666664, mean_score=0.38537867210382243, threshold=1.9400052412857014}', '[''trees does not apply to method := \''gmm\'', and is ignored.'', ''With contamination := 0.01, a score above 1.94 makes an outlier. That is 4.17% of the training rows.'']', '0.553', '1', 'FROM source LIMIT 24', NULL, 'main', '1', 'a0a18c74-45ef-452d-bf72-5a38c12d9247'),
('outlier-cluster-outliers', '1', 'true', 'outlier', 'outliers', 'centroids', '0', '{"method": "cluster", "k": 3, "trees": 2}', '2027-01-04 13:56:21.537008+00', '24', '0', '{outlier_share=0.041666666666666664, mean_score=1.0430385628119903, threshold=1.2885374591196805}', '[''trees does not apply to method := \''cluster\'', and is ignored.'', ''With contamination := 0.01, a score above 1.289 makes an outlier. That is 4.17% of the training rows.'']', '0.178', '1', 'FROM source LIMIT 24', NULL, 'main', '1', '36b4fe08-3e09-47e8-a134-ff2780546efb'),
('outlier-parzen-outliers', '1', 'true', 'outlier', 'outliers', 'parzen', '0', '{"method": "parzen", "k": 3, "trees": 2}', '2027-01-04 13:56:22.065228+00', '24', '0', '{outlier_share=0.041666666666666664, mean_score=3.4267598848496736, threshold=3.907680938494609}', '[''trees does not apply to method := \''parzen\'', and is ignored.'', ''k does not apply to method := \''parzen\'', and is ignored.'', ''It chose bandwidth := 0.635, by Scott\''s rule.'', ''With contamination := 0.01, a score above 3.908 makes an outlier. That is 4.17% of the training rows.'']', '0.109', '1', 'FROM source LIMIT 24', NULL, 'main', '1', 'c0f647b6-da84-46d0-8fc6-924462d7cfd2');
CREATE TABLE mining.network_categories(category INTEGER, levels INTEGER, member INTEGER, model_id UUID);

CREATE TABLE mining.network_inputs("input" INTEGER, number INTEGER, knots DOUBLE[], heights DOUBLE[], if_unknown DOUBLE, member INTEGER, model_id UUID);

CREATE TABLE mining.network_layers(layer INTEGER, biases FLOAT[], member INTEGER, model_id UUID);

CREATE TABLE mining.network_weights(layer INTEGER, "input" INTEGER, weights FLOAT[], member INTEGER, model_id UUID);

CREATE TABLE mining.networks(activation VARCHAR, center DOUBLE, scale DOUBLE, lowest DOUBLE, highest DOUBLE, member INTEGER, model_id UUID);

CREATE TABLE mining.parzen_settings(bandwidth DOUBLE, member INTEGER, model_id UUID);
INSERT INTO mining.parzen_settings VALUES
('0.6350778494469201', NULL, 'c0f647b6-da84-46d0-8fc6-924462d7cfd2');
CREATE TABLE mining.parzen_weights(point INTEGER, weight DOUBLE, member INTEGER, model_id UUID);
INSERT INTO mining.parzen_weights VALUES
('0', '1.0', NULL, 'c0f647b6-da84-46d0-8fc6-924462d7cfd2'),
('1', '1.0', NULL, 'c0f647b6-da84-46d0-8fc6-924462d7cfd2'),
('2', '1.0', NULL, 'c0f647b6-da84-46d0-8fc6-924462d7cfd2'),
('3', '1.0', NULL, 'c0f647b6-da84-46d0-8fc6-924462d7cfd2'),
('4', '1.0', NULL, 'c0f647b6-da84-46d0-8fc6-924462d7cfd2'),
('5', '1.0', NULL, 'c0f647b6-da84-46d0-8fc6-924462d7cfd2'),
('6', '1.0', NULL, 'c0f647b6-da84-46d0-8fc6-924462d7cfd2'),
('7', '1.0', NULL, 'c0f647b6-da84-46d0-8fc6-924462d7cfd2'),
('8', '1.0', NULL, 'c0f647b6-da84-46d0-8fc6-924462d7cfd2'),
('9', '1.0', NULL, 'c0f647b6-da84-46d0-8fc6-924462d7cfd2'),
('10', '1.0', NULL, 'c0f647b6-da84-46d0-8fc6-924462d7cfd2'),
('11', '1.0', NULL, 'c0f647b6-da84-46d0-8fc6-924462d7cfd2'),
('12', '1.0', NULL, 'c0f647b6-da84-46d0-8fc6-924462d7cfd2'),
('13', '1.0', NULL, 'c0f647b6-da84-46d0-8fc6-924462d7cfd2'),
('14', '1.0', NULL, 'c0f647b6-da84-46d0-8fc6-924462d7cfd2'),
('15', '1.0', NULL, 'c0f647b6-da84-46d0-8fc6-924462d7cfd2'),
('16', '1.0', NULL, 'c0f647b6-da84-46d0-8fc6-924462d7cfd2'),
('17', '1.0', NULL, 'c0f647b6-da84-46d0-8fc6-924462d7cfd2'),
('18', '1.0', NULL, 'c0f647b6-da84-46d0-8fc6-924462d7cfd2'),
('19', '1.0', NULL, 'c0f647b6-da84-46d0-8fc6-924462d7cfd2'),
('20', '1.0', NULL, 'c0f647b6-da84-46d0-8fc6-924462d7cfd2'),
('21', '1.0', NULL, 'c0f647b6-da84-46d0-8fc6-924462d7cfd2'),
('22', '1.0', NULL, 'c0f647b6-da84-46d0-8fc6-924462d7cfd2'),
('23', '1.0', NULL, 'c0f647b6-da84-46d0-8fc6-924462d7cfd2');
CREATE TABLE mining.profiles(number INTEGER, quantiles DOUBLE[], unknown_share DOUBLE, member INTEGER, model_id UUID);
INSERT INTO mining.profiles VALUES
('0', '[21.0, 22.0, 22.0, 22.0, 22.0, 22.0, 22.0, 22.0, 23.0, 24.0, 24.0, 40.0, 42.0, 43.0, 43.0, 43.0, 44.0, 44.0, 44.0, 45.0, 49.0, 60.0, 60.0, 62.0, 63.0, 63.0, 63.0, 65.0, 65.0, 67.0, 67.0, 68.0]', '0.0', NULL, '5b5a768e-fbc0-4f14-867f-3bda9ec29a3b'),
('1', '[20026.0, 21482.0, 21482.0, 23571.0, 24530.0, 25514.0, 25514.0, 25898.0, 25917.0, 27834.0, 27834.0, 50471.0, 50708.0, 51628.0, 51628.0, 52519.0, 52776.0, 55425.0, 55425.0, 57448.0, 58869.0, 80206.0, 80206.0, 80593.0, 81892.0, 83223.0, 83223.0, 84137.0, 84589.0, 85028.0, 85028.0, 87671.0]', '0.0', NULL, '5b5a768e-fbc0-4f14-867f-3bda9ec29a3b'),
('0', '[21.0, 22.0, 22.0, 22.0, 22.0, 22.0, 22.0, 22.0, 23.0, 24.0, 24.0, 40.0, 42.0, 43.0, 43.0, 43.0, 44.0, 44.0, 44.0, 45.0, 49.0, 60.0, 60.0, 62.0, 63.0, 63.0, 63.0, 65.0, 65.0, 67.0, 67.0, 68.0]', '0.0', NULL, 'ac03e2de-421e-41bb-b3b1-d5db5531fed4'),
('1', '[20026.0, 21482.0, 21482.0, 23571.0, 24530.0, 25514.0, 25514.0, 25898.0, 25917.0, 27834.0, 27834.0, 50471.0, 50708.0, 51628.0, 51628.0, 52519.0, 52776.0, 55425.0, 55425.0, 57448.0, 58869.0, 80206.0, 80206.0, 80593.0, 81892.0, 83223.0, 83223.0, 84137.0, 84589.0, 85028.0, 85028.0, 87671.0]', '0.0', NULL, 'ac03e2de-421e-41bb-b3b1-d5db5531fed4'),
('0', '[21.0, 22.0, 22.0, 22.0, 22.0, 22.0, 22.0, 22.0, 23.0, 24.0, 24.0, 40.0, 42.0, 43.0, 43.0, 43.0, 44.0, 44.0, 44.0, 45.0, 49.0, 60.0, 60.0, 62.0, 63.0, 63.0, 63.0, 65.0, 65.0, 67.0, 67.0, 68.0]', '0.0', NULL, 'fac90887-d66a-441a-a904-f3f3878d5ab8'),
('1', '[20026.0, 21482.0, 21482.0, 23571.0, 24530.0, 25514.0, 25514.0, 25898.0, 25917.0, 27834.0, 27834.0, 50471.0, 50708.0, 51628.0, 51628.0, 52519.0, 52776.0, 55425.0, 55425.0, 57448.0, 58869.0, 80206.0, 80206.0, 80593.0, 81892.0, 83223.0, 83223.0, 84137.0, 84589.0, 85028.0, 85028.0, 87671.0]', '0.0', NULL, 'fac90887-d66a-441a-a904-f3f3878d5ab8'),
('0', '[21.0, 22.0, 22.0, 22.0, 22.0, 22.0, 22.0, 22.0, 23.0, 24.0, 24.0, 40.0, 42.0, 43.0, 43.0, 43.0, 44.0, 44.0, 44.0, 45.0, 49.0, 60.0, 60.0, 62.0, 63.0, 63.0, 63.0, 65.0, 65.0, 67.0, 67.0, 68.0]', '0.0', NULL, 'a0a18c74-45ef-452d-bf72-5a38c12d9247'),
('1', '[20026.0, 21482.0, 21482.0, 23571.0, 24530.0, 25514.0, 25514.0, 25898.0, 25917.0, 27834.0, 27834.0, 50471.0, 50708.0, 51628.0, 51628.0, 52519.0, 52776.0, 55425.0, 55425.0, 57448.0, 58869.0, 80206.0, 80206.0, 80593.0, 81892.0, 83223.0, 83223.0, 84137.0, 84589.0, 85028.0, 85028.0, 87671.0]', '0.0', NULL, 'a0a18c74-45ef-452d-bf72-5a38c12d9247'),
('0', '[21.0, 22.0, 22.0, 22.0, 22.0, 22.0, 22.0, 22.0, 23.0, 24.0, 24.0, 40.0, 42.0, 43.0, 43.0, 43.0, 44.0, 44.0, 44.0, 45.0, 49.0, 60.0, 60.0, 62.0, 63.0, 63.0, 63.0, 65.0, 65.0, 67.0, 67.0, 68.0]', '0.0', NULL, '36b4fe08-3e09-47e8-a134-ff2780546efb'),
('1', '[20026.0, 21482.0, 21482.0, 23571.0, 24530.0, 25514.0, 25514.0, 25898.0, 25917.0, 27834.0, 27834.0, 50471.0, 50708.0, 51628.0, 51628.0, 52519.0, 52776.0, 55425.0, 55425.0, 57448.0, 58869.0, 80206.0, 80206.0, 80593.0, 81892.0, 83223.0, 83223.0, 84137.0, 84589.0, 85028.0, 85028.0, 87671.0]', '0.0', NULL, '36b4fe08-3e09-47e8-a134-ff2780546efb'),
('0', '[21.0, 22.0, 22.0, 22.0, 22.0, 22.0, 22.0, 22.0, 23.0, 24.0, 24.0, 40.0, 42.0, 43.0, 43.0, 43.0, 44.0, 44.0, 44.0, 45.0, 49.0, 60.0, 60.0, 62.0, 63.0, 63.0, 63.0, 65.0, 65.0, 67.0, 67.0, 68.0]', '0.0', NULL, 'c0f647b6-da84-46d0-8fc6-924462d7cfd2'),
('1', '[20026.0, 21482.0, 21482.0, 23571.0, 24530.0, 25514.0, 25514.0, 25898.0, 25917.0, 27834.0, 27834.0, 50471.0, 50708.0, 51628.0, 51628.0, 52519.0, 52776.0, 55425.0, 55425.0, 57448.0, 58869.0, 80206.0, 80206.0, 80593.0, 81892.0, 83223.0, 83223.0, 84137.0, 84589.0, 85028.0, 85028.0, 87671.0]', '0.0', NULL, 'c0f647b6-da84-46d0-8fc6-924462d7cfd2');
CREATE TABLE mining.publications("name" VARCHAR, "version" INTEGER, problem VARCHAR, model_id UUID);

CREATE TABLE mining.ranges(number INTEGER, lowest DOUBLE, highest DOUBLE, member INTEGER, model_id UUID);
INSERT INTO mining.ranges VALUES
('0', '21.0', '68.0', NULL, '5b5a768e-fbc0-4f14-867f-3bda9ec29a3b'),
('1', '20026.0', '87671.0', NULL, '5b5a768e-fbc0-4f14-867f-3bda9ec29a3b'),
('0', '21.0', '68.0', NULL, 'ac03e2de-421e-41bb-b3b1-d5db5531fed4'),
('1', '20026.0', '87671.0', NULL, 'ac03e2de-421e-41bb-b3b1-d5db5531fed4'),
('0', '21.0', '68.0', NULL, 'fac90887-d66a-441a-a904-f3f3878d5ab8'),
('1', '20026.0', '87671.0', NULL, 'fac90887-d66a-441a-a904-f3f3878d5ab8'),
('0', '21.0', '68.0', NULL, 'a0a18c74-45ef-452d-bf72-5a38c12d9247'),
('1', '20026.0', '87671.0', NULL, 'a0a18c74-45ef-452d-bf72-5a38c12d9247'),
('0', '21.0', '68.0', NULL, '36b4fe08-3e09-47e8-a134-ff2780546efb'),
('1', '20026.0', '87671.0', NULL, '36b4fe08-3e09-47e8-a134-ff2780546efb'),
('0', '21.0', '68.0', NULL, 'c0f647b6-da84-46d0-8fc6-924462d7cfd2'),
('1', '20026.0', '87671.0', NULL, 'c0f647b6-da84-46d0-8fc6-924462d7cfd2');
CREATE TABLE mining.rules(antecedent INTEGER, consequents INTEGER[], counts INTEGER[], member INTEGER, model_id UUID);

CREATE TABLE mining.segmentations(clusters INTEGER, detector BOOLEAN, member INTEGER, model_id UUID);
INSERT INTO mining.segmentations VALUES
('3', 'true', NULL, 'a0a18c74-45ef-452d-bf72-5a38c12d9247'),
('3', 'true', NULL, '36b4fe08-3e09-47e8-a134-ff2780546efb');
CREATE TABLE mining.series(series INTEGER, status VARCHAR, unit VARCHAR, step BIGINT, "start" BIGINT, "day" INTEGER, "local" BOOLEAN, period INTEGER, holdout INTEGER, log_likelihood DOUBLE, aic DOUBLE, bic DOUBLE, observations DOUBLE[], regressors DOUBLE[], member INTEGER, model_id UUID);

CREATE TABLE mining.series_layouts(time_column VARCHAR, time_type VARCHAR, notation VARCHAR, time_zone VARCHAR, value_column VARCHAR, "aggregate" VARCHAR, fill VARCHAR, regressors VARCHAR[], "logged" BOOLEAN, member INTEGER, model_id UUID);

CREATE TABLE mining.smoothing_series(series INTEGER, window_size INTEGER, has_slope BOOLEAN, multiplicative BOOLEAN, alpha DOUBLE, beta DOUBLE, gamma DOUBLE, phi DOUBLE, "level" DOUBLE, slope DOUBLE, seasons DOUBLE[], variance DOUBLE, std_errors DOUBLE[], member INTEGER, model_id UUID);

CREATE TABLE mining.som_maps(height INTEGER, width INTEGER, member INTEGER, model_id UUID);

CREATE TABLE mining.space_categories(category INTEGER, heights DOUBLE[], shares DOUBLE[], member INTEGER, model_id UUID);
INSERT INTO mining.space_categories VALUES
('0', '[1.0, 1.1059582050485497, 1.2291564683822767, 1.9989327836508137]', '[0.4166666666666667, 0.3333333333333333, 0.25, 0.0]', NULL, 'ac03e2de-421e-41bb-b3b1-d5db5531fed4'),
('0', '[1.0, 1.1059582050485497, 1.2291564683822767, 1.9989327836508137]', '[0.4166666666666667, 0.3333333333333333, 0.25, 0.0]', NULL, 'fac90887-d66a-441a-a904-f3f3878d5ab8'),
('0', '[1.0, 1.0, 1.0, 1.0]', '[0.4166666666666667, 0.3333333333333333, 0.25, 0.0]', NULL, 'a0a18c74-45ef-452d-bf72-5a38c12d9247'),
('0', '[1.0, 1.1059582050485497, 1.2291564683822767, 1.9989327836508137]', '[0.4166666666666667, 0.3333333333333333, 0.25, 0.0]', NULL, '36b4fe08-3e09-47e8-a134-ff2780546efb'),
('0', '[1.0, 1.1059582050485497, 1.2291564683822767, 1.9989327836508137]', '[0.4166666666666667, 0.3333333333333333, 0.25, 0.0]', NULL, 'c0f647b6-da84-46d0-8fc6-924462d7cfd2');
CREATE TABLE mining.space_numbers(number INTEGER, origin DOUBLE, scale DOUBLE, mean DOUBLE, member INTEGER, model_id UUID);
INSERT INTO mining.space_numbers VALUES
('0', '44.0', '17.59153081803113', '-0.035528460056437026', NULL, 'ac03e2de-421e-41bb-b3b1-d5db5531fed4'),
('1', '52776.0', '24774.10020649926', '0.04260329636740726', NULL, 'ac03e2de-421e-41bb-b3b1-d5db5531fed4'),
('0', '43.375', '17.59153081803113', '0.0', NULL, 'fac90887-d66a-441a-a904-f3f3878d5ab8'),
('1', '53831.458333333336', '24774.10020649926', '0.0', NULL, 'fac90887-d66a-441a-a904-f3f3878d5ab8'),
('0', '44.0', '17.59153081803113', '-0.035528460056437026', NULL, 'a0a18c74-45ef-452d-bf72-5a38c12d9247'),
('1', '52776.0', '24774.10020649926', '0.04260329636740726', NULL, 'a0a18c74-45ef-452d-bf72-5a38c12d9247'),
('0', '44.0', '17.59153081803113', '-0.035528460056437026', NULL, '36b4fe08-3e09-47e8-a134-ff2780546efb'),
('1', '52776.0', '24774.10020649926', '0.04260329636740726', NULL, '36b4fe08-3e09-47e8-a134-ff2780546efb'),
('0', '44.0', '17.59153081803113', '-0.035528460056437026', NULL, 'c0f647b6-da84-46d0-8fc6-924462d7cfd2'),
('1', '52776.0', '24774.10020649926', '0.04260329636740726', NULL, 'c0f647b6-da84-46d0-8fc6-924462d7cfd2');
CREATE TABLE mining.space_points(point INTEGER, coordinates DOUBLE[], member INTEGER, model_id UUID);
INSERT INTO mining.space_points VALUES
('0', '[-1.2506017939865832, -1.0067772307410259, 0.0]', NULL, 'ac03e2de-421e-41bb-b3b1-d5db5531fed4'),
('1', '[0.2842276804514962, 0.1069261841164693, 0.0]', NULL, 'ac03e2de-421e-41bb-b3b1-d5db5531fed4'),
('2', '[1.3642928661671818, 1.1752596363665988, 0.0]', NULL, 'ac03e2de-421e-41bb-b3b1-d5db5531fed4'),
('3', '[-1.2506017939865832, -1.100423416905695, 1.0]', NULL, 'ac03e2de-421e-41bb-b3b1-d5db5531fed4'),
('4', '[-0.05684553609029924, -0.010373737001862065, 0.0]', NULL, 'ac03e2de-421e-41bb-b3b1-d5db5531fed4'),
('5', '[0.9095285774447879, 1.3018434466305655, 2.0]', NULL, 'ac03e2de-421e-41bb-b3b1-d5db5531fed4'),
('6', '[-1.2506017939865832, -1.3219450848676366, 2.0]', NULL, 'ac03e2de-421e-41bb-b3b1-d5db5531fed4'),
('7', '[-0.05684553609029924, 0.24594233288850414, 2.0]', NULL, 'ac03e2de-421e-41bb-b3b1-d5db5531fed4'),
('8', '[1.3074473300768825, 1.1228258450614672, 1.0]', NULL, 'ac03e2de-421e-41bb-b3b1-d5db5531fed4'),
('9', '[-1.2506017939865832, -1.1401423165548479, 2.0]', NULL, 'ac03e2de-421e-41bb-b3b1-d5db5531fed4'),
('10', '[0.05684553609029924, -0.09304071513343214, 1.0]', NULL, 'ac03e2de-421e-41bb-b3b1-d5db5531fed4'),
('11', '[1.0800651857156855, 1.40852744233454, 0.0]', NULL, 'ac03e2de-421e-41bb-b3b1-d5db5531fed4'),
('12', '[-1.1369107218059848, -1.0849233585060256, 0.0]', NULL, 'ac03e2de-421e-41bb-b3b1-d5db5531fed4'),
('13', '[0.0, 0.0, 1.0]', NULL, 'ac03e2de-421e-41bb-b3b1-d5db5531fed4'),
('14', '[1.1937562578962841, 1.2841233277830268, 0.0]', NULL, 'ac03e2de-421e-41bb-b3b1-d5db5531fed4'),
('15', '[-1.2506017939865832, -1.2631740301022236, 1.0]', NULL, 'ac03e2de-421e-41bb-b3b1-d5db5531fed4'),
('16', '[-0.11369107218059848, -0.08347427283988619, 2.0]', NULL, 'ac03e2de-421e-41bb-b3b1-d5db5531fed4'),
('17', '[1.0800651857156855, 1.2289850992050362, 0.0]', NULL, 'ac03e2de-421e-41bb-b3b1-d5db5531fed4'),
('18', '[-1.1937562578962841, -1.1788520978186054, 0.0]', NULL, 'ac03e2de-421e-41bb-b3b1-d5db5531fed4'),
('19', '[0.0, -0.046338716257344946, 1.0]', NULL, 'ac03e2de-421e-41bb-b3b1-d5db5531fed4'),
('20', '[1.1937562578962841, 1.2658784673750827, 2.0]', NULL, 'ac03e2de-421e-41bb-b3b1-d5db5531fed4'),
('21', '[-1.3074473300768825, -1.0841564285331253, 1.0]', NULL, 'ac03e2de-421e-41bb-b3b1-d5db5531fed4'),
('22', '[-0.22738214436119697, 0.18858404386264424, 0.0]', NULL, 'ac03e2de-421e-41bb-b3b1-d5db5531fed4'),
('23', '[1.0232196496253865, 1.1072046924555503, 1.0]', NULL, 'ac03e2de-421e-41bb-b3b1-d5db5531fed4'),
('0', '[-1.2506017939865832, -1.0067772307410259, 0.0]', NULL, 'c0f647b6-da84-46d0-8fc6-924462d7cfd2'),
('1', '[0.2842276804514962, 0.1069261841164693, 0.0]', NULL, 'c0f647b6-da84-46d0-8fc6-924462d7cfd2'),
('2', '[1.3642928661671818, 1.1752596363665988, 0.0]', NULL, 'c0f647b6-da84-46d0-8fc6-924462d7cfd2'),
('3', '[-1.2506017939865832, -1.100423416905695, 1.0]', NULL, 'c0f647b6-da84-46d0-8fc6-924462d7cfd2'),
('4', '[-0.05684553609029924, -0.010373737001862065, 0.0]', NULL, 'c0f647b6-da84-46d0-8fc6-924462d7cfd2'),
('5', '[0.9095285774447879, 1.3018434466305655, 2.0]', NULL, 'c0f647b6-da84-46d0-8fc6-924462d7cfd2'),
('6', '[-1.2506017939865832, -1.3219450848676366, 2.0]', NULL, 'c0f647b6-da84-46d0-8fc6-924462d7cfd2'),
('7', '[-0.05684553609029924, 0.24594233288850414, 2.0]', NULL, 'c0f647b6-da84-46d0-8fc6-924462d7cfd2'),
('8', '[1.3074473300768825, 1.1228258450614672, 1.0]', NULL, 'c0f647b6-da84-46d0-8fc6-924462d7cfd2'),
('9', '[-1.2506017939865832, -1.1401423165548479, 2.0]', NULL, 'c0f647b6-da84-46d0-8fc6-924462d7cfd2'),
('10', '[0.05684553609029924, -0.09304071513343214, 1.0]', NULL, 'c0f647b6-da84-46d0-8fc6-924462d7cfd2'),
('11', '[1.0800651857156855, 1.40852744233454, 0.0]', NULL, 'c0f647b6-da84-46d0-8fc6-924462d7cfd2'),
('12', '[-1.1369107218059848, -1.0849233585060256, 0.0]', NULL, 'c0f647b6-da84-46d0-8fc6-924462d7cfd2'),
('13', '[0.0, 0.0, 1.0]', NULL, 'c0f647b6-da84-46d0-8fc6-924462d7cfd2'),
('14', '[1.1937562578962841, 1.2841233277830268, 0.0]', NULL, 'c0f647b6-da84-46d0-8fc6-924462d7cfd2'),
('15', '[-1.2506017939865832, -1.2631740301022236, 1.0]', NULL, 'c0f647b6-da84-46d0-8fc6-924462d7cfd2'),
('16', '[-0.11369107218059848, -0.08347427283988619, 2.0]', NULL, 'c0f647b6-da84-46d0-8fc6-924462d7cfd2'),
('17', '[1.0800651857156855, 1.2289850992050362, 0.0]', NULL, 'c0f647b6-da84-46d0-8fc6-924462d7cfd2'),
('18', '[-1.1937562578962841, -1.1788520978186054, 0.0]', NULL, 'c0f647b6-da84-46d0-8fc6-924462d7cfd2'),
('19', '[0.0, -0.046338716257344946, 1.0]', NULL, 'c0f647b6-da84-46d0-8fc6-924462d7cfd2'),
('20', '[1.1937562578962841, 1.2658784673750827, 2.0]', NULL, 'c0f647b6-da84-46d0-8fc6-924462d7cfd2'),
('21', '[-1.3074473300768825, -1.0841564285331253, 1.0]', NULL, 'c0f647b6-da84-46d0-8fc6-924462d7cfd2'),
('22', '[-0.22738214436119697, 0.18858404386264424, 0.0]', NULL, 'c0f647b6-da84-46d0-8fc6-924462d7cfd2'),
('23', '[1.0232196496253865, 1.1072046924555503, 1.0]', NULL, 'c0f647b6-da84-46d0-8fc6-924462d7cfd2');
CREATE TABLE mining.structure_columns(structure VARCHAR, "position" INTEGER, "name" VARCHAR, "type" VARCHAR, "content" VARCHAR, edges DOUBLE[]);

CREATE TABLE mining.structures(structure VARCHAR, "columns" INTEGER, training_rows BIGINT, holdout_rows BIGINT, holdout VARCHAR, seed BIGINT, cutoff BIGINT, repeats BOOLEAN, "source" VARCHAR, source_database VARCHAR, source_schema VARCHAR);

CREATE TABLE mining.training_log(step INTEGER, metric VARCHAR, "value" DOUBLE, member INTEGER, model_id UUID);
INSERT INTO mining.training_log VALUES
('1', 'log_likelihood', '-0.38537867210382243', NULL, 'a0a18c74-45ef-452d-bf72-5a38c12d9247'),
('2', 'log_likelihood', '-0.38537867210382243', NULL, 'a0a18c74-45ef-452d-bf72-5a38c12d9247'),
('1', 'rows_moved', '1.0', NULL, '36b4fe08-3e09-47e8-a134-ff2780546efb'),
('2', 'rows_moved', '0.0', NULL, '36b4fe08-3e09-47e8-a134-ff2780546efb');
CREATE TABLE mining.tree_codes(node INTEGER, codes INTEGER[], member INTEGER, model_id UUID);
INSERT INTO mining.tree_codes VALUES
('5', '[2]', NULL, '5b5a768e-fbc0-4f14-867f-3bda9ec29a3b'),
('6', '[0, 1]', NULL, '5b5a768e-fbc0-4f14-867f-3bda9ec29a3b'),
('16', '[1]', NULL, '5b5a768e-fbc0-4f14-867f-3bda9ec29a3b'),
('17', '[0, 2]', NULL, '5b5a768e-fbc0-4f14-867f-3bda9ec29a3b'),
('39', '[1]', NULL, '5b5a768e-fbc0-4f14-867f-3bda9ec29a3b'),
('40', '[0]', NULL, '5b5a768e-fbc0-4f14-867f-3bda9ec29a3b'),
('45', '[1]', NULL, '5b5a768e-fbc0-4f14-867f-3bda9ec29a3b'),
('46', '[2]', NULL, '5b5a768e-fbc0-4f14-867f-3bda9ec29a3b'),
('54', '[1]', NULL, '5b5a768e-fbc0-4f14-867f-3bda9ec29a3b'),
('55', '[0, 2]', NULL, '5b5a768e-fbc0-4f14-867f-3bda9ec29a3b'),
('65', '[2]', NULL, '5b5a768e-fbc0-4f14-867f-3bda9ec29a3b'),
('66', '[0, 1]', NULL, '5b5a768e-fbc0-4f14-867f-3bda9ec29a3b'),
('68', '[2]', NULL, '5b5a768e-fbc0-4f14-867f-3bda9ec29a3b'),
('69', '[0, 1]', NULL, '5b5a768e-fbc0-4f14-867f-3bda9ec29a3b');
CREATE TABLE mining.tree_nodes(node INTEGER, parent INTEGER, at_most DOUBLE, takes_unknown BOOLEAN, "input" INTEGER, gain FLOAT, "rows" BIGINT, weight DOUBLE, outputs DOUBLE[], member INTEGER, model_id UUID);
INSERT INTO mining.tree_nodes VALUES
('0', '-1', 'inf', 'false', '0', '10.666667', '24', '24.0', '[5.508753094994698]', NULL, '5b5a768e-fbc0-4f14-867f-3bda9ec29a3b'),
('1', '0', '59.6276741027832', 'true', '1', '4.0', '16', '16.0', '[5.695531732007486]', NULL, '5b5a768e-fbc0-4f14-867f-3bda9ec29a3b'),
('2', '0', 'inf', 'false', '2', '4.5', '8', '8.0', '[4.296251627913692]', NULL, '5b5a768e-fbc0-4f14-867f-3bda9ec29a3b'),
('3', '1', '38502.59765625', 'true', '1', '6.125', '8', '8.0', '[5.296251627913692]', NULL, '5b5a768e-fbc0-4f14-867f-3bda9ec29a3b'),
('4', '1', 'inf', 'false', '1', '3.125', '8', '8.0', '[5.296251627913692]', NULL, '5b5a768e-fbc0-4f14-867f-3bda9ec29a3b'),
('5', '2', 'inf', 'false', '1', '0.5', '2', '2.0', '[3.0]', NULL, '5b5a768e-fbc0-4f14-867f-3bda9ec29a3b'),
('6', '2', 'inf', 'false', '0', '1.5', '6', '6.0', '[4.7066404880045996]', NULL, '5b5a768e-fbc0-4f14-867f-3bda9ec29a3b'),
('7', '2', 'inf', 'true', '-1', '0.0', '0', '0.0', '[2.0]', NULL, '5b5a768e-fbc0-4f14-867f-3bda9ec29a3b'),
('8', '3', '20552.87109375', 'false', '-1', '0.0', '1', '1.0', '[3.0]', NULL, '5b5a768e-fbc0-4f14-867f-3bda9ec29a3b'),
('9', '3', 'inf', 'true', '2', '2.2857144', '7', '7.0', '[6.023664553973461]', NULL, '5b5a768e-fbc0-4f14-867f-3bda9ec29a3b'),
('10', '4', '53359.9921875', 'true', '1', '1.8', '5', '5.0', '[5.3270200520428475]', NULL, '5b5a768e-fbc0-4f14-867f-3bda9ec29a3b'),
('11', '4', 'inf', 'false', '0', '1.3333334', '3', '3.0', '[4.207392357589623]', NULL, '5b5a768e-fbc0-4f14-867f-3bda9ec29a3b'),
('12', '5', '84807.53125', 'true', '-1', '0.0', '1', '1.0', '[3.0]', NULL, '5b5a768e-fbc0-4f14-867f-3bda9ec29a3b'),
('13', '5', 'inf', 'false', '-1', '0.0', '1', '1.0', '[3.0]', NULL, '5b5a768e-fbc0-4f14-867f-3bda9ec29a3b'),
('14', '6', '63.085784912109375', 'true', '0', '1.3333334', '3', '3.0', '[4.207392357589623]', NULL, '5b5a768e-fbc0-4f14-867f-3bda9ec29a3b'),
('15', '6', 'inf', 'false', '0', '1.3333334', '3', '3.0', '[4.207392357589623]', NULL, '5b5a768e-fbc0-4f14-867f-3bda9ec29a3b'),
('16', '9', 'inf', 'false', '1', '1.3333334', '3', '3.0', '[5.207392357589623]', NULL, '5b5a768e-fbc0-4f14-867f-3bda9ec29a3b'),
('17', '9', 'inf', 'false', '1', '2.25', '4', '4.0', '[5.8516559071392855]', NULL, '5b5a768e-fbc0-4f14-867f-3bda9ec29a3b'),
('18', '9', 'inf', 'true', '-1', '0.0', '0', '0.0', '[4.0]', NULL, '5b5a768e-fbc0-4f14-867f-3bda9ec29a3b'),
('19', '10', '51824.88671875', 'true', '0', '1.3333334', '3', '3.0', '[5.207392357589623]', NULL, '5b5a768e-fbc0-4f14-867f-3bda9ec29a3b'),
('20', '10', 'inf', 'false', '1', '0.5', '2', '2.0', '[5.0]', NULL, '5b5a768e-fbc0-4f14-867f-3bda9ec29a3b'),
('21', '11', '45.444244384765625', 'true', '0', '0.5', '2', '2.0', '[5.0]', NULL, '5b5a768e-fbc0-4f14-867f-3bda9ec29a3b'),
('22', '11', 'inf', 'false', '-1', '0.0', '1', '1.0', '[4.0]', NULL, '5b5a768e-fbc0-4f14-867f-3bda9ec29a3b'),
('23', '14', '62.314266204833984', 'false', '-1', '0.0', '1', '1.0', '[4.0]', NULL, '5b5a768e-fbc0-4f14-867f-3bda9ec29a3b'),
('24', '14', 'inf', 'true', '1', '0.5', '2', '2.0', '[5.0]', NULL, '5b5a768e-fbc0-4f14-867f-3bda9ec29a3b'),
('25', '15', '66.83161926269531', 'false', '-1', '0.0', '1', '1.0', '[4.0]', NULL, '5b5a768e-fbc0-4f14-867f-3bda9ec29a3b'),
('26', '15', 'inf', 'true', '2', '0.5', '2', '2.0', '[5.0]', NULL, '5b5a768e-fbc0-4f14-867f-3bda9ec29a3b'),
('27', '16', '25550.05859375', 'true', '-1', '0.0', '2', '2.0', '[6.0]', NULL, '5b5a768e-fbc0-4f14-867f-3bda9ec29a3b'),
('28', '16', 'inf', 'false', '-1', '0.0', '1', '1.0', '[5.0]', NULL, '5b5a768e-fbc0-4f14-867f-3bda9ec29a3b'),
('29', '17', '26372.01171875', 'true', '-1', '0.0', '3', '3.0', '[6.207392357589623]', NULL, '5b5a768e-fbc0-4f14-867f-3bda9ec29a3b'),
('30', '17', 'inf', 'false', '-1', '0.0', '1', '1.0', '[5.0]', NULL, '5b5a768e-fbc0-4f14-867f-3bda9ec29a3b'),
('31', '19', '42.0067138671875', 'false', '-1', '0.0', '1', '1.0', '[5.0]', NULL, '5b5a768e-fbc0-4f14-867f-3bda9ec29a3b'),
('32', '19', 'inf', 'true', '-1', '0.0', '2', '2.0', '[6.0]', NULL, '5b5a768e-fbc0-4f14-867f-3bda9ec29a3b'),
('33', '20', '52690.9453125', 'true', '-1', '0.0', '1', '1.0', '[5.0]', NULL, '5b5a768e-fbc0-4f14-867f-3bda9ec29a3b'),
('34', '20', 'inf', 'false', '-1', '0.0', '1', '1.0', '[5.0]', NULL, '5b5a768e-fbc0-4f14-867f-3bda9ec29a3b'),
('35', '21', '40.871665954589844', 'true', '-1', '0.0', '1', '1.0', '[5.0]', NULL, '5b5a768e-fbc0-4f14-867f-3bda9ec29a3b'),
('36', '21', 'inf', 'false', '-1', '0.0', '1', '1.0', '[5.0]', NULL, '5b5a768e-fbc0-4f14-867f-3bda9ec29a3b'),
('37', '24', '86357.4140625', 'true', '-1', '0.0', '1', '1.0', '[5.0]', NULL, '5b5a768e-fbc0-4f14-867f-3bda9ec29a3b'),
('38', '24', 'inf', 'false', '-1', '0.0', '1', '1.0', '[5.0]', NULL, '5b5a768e-fbc0-4f14-867f-3bda9ec29a3b'),
('39', '26', 'inf', 'false', '-1', '0.0', '1', '1.0', '[5.0]', NULL, '5b5a768e-fbc0-4f14-867f-3bda9ec29a3b'),
('40', '26', 'inf', 'false', '-1', '0.0', '1', '1.0', '[5.0]', NULL, '5b5a768e-fbc0-4f14-867f-3bda9ec29a3b'),
('41', '26', 'inf', 'true', '-1', '0.0', '0', '0.0', '[5.0]', NULL, '5b5a768e-fbc0-4f14-867f-3bda9ec29a3b'),
('42', '-1', 'inf', 'false', '1', '20.166666', '24', '24.0', '[5.508753094994698]', NULL, '5b5a768e-fbc0-4f14-867f-3bda9ec29a3b'),
('43', '42', '22015.927734375', 'false', '2', '0.5', '2', '2.0', '[2.0]', NULL, '5b5a768e-fbc0-4f14-867f-3bda9ec29a3b'),
('44', '42', 'inf', 'true', '1', '11.636364', '22', '22.0', '[6.334385296159002]', NULL, '5b5a768e-fbc0-4f14-867f-3bda9ec29a3b'),
('45', '43', 'inf', 'false', '-1', '0.0', '1', '1.0', '[2.0]', NULL, '5b5a768e-fbc0-4f14-867f-3bda9ec29a3b'),
('46', '43', 'inf', 'false', '-1', '0.0', '1', '1.0', '[2.0]', NULL, '5b5a768e-fbc0-4f14-867f-3bda9ec29a3b'),
('47', '43', 'inf', 'true', '-1', '0.0', '0', '0.0', '[2.0]', NULL, '5b5a768e-fbc0-4f14-867f-3bda9ec29a3b'),
('48', '44', '35466.109375', 'false', '0', '4.1666665', '6', '6.0', '[4.7066404880045996]', NULL, '5b5a768e-fbc0-4f14-867f-3bda9ec29a3b'),
('49', '44', 'inf', 'true', '1', '4.0', '16', '16.0', '[6.695531732007486]', NULL, '5b5a768e-fbc0-4f14-867f-3bda9ec29a3b'),
('50', '48', '23.807050704956055', 'true', '2', '1.8', '5', '5.0', '[5.3270200520428475]', NULL, '5b5a768e-fbc0-4f14-867f-3bda9ec29a3b'),
('51', '48', 'inf', 'false', '-1', '0.0', '1', '1.0', '[3.0]', NULL, '5b5a768e-fbc0-4f14-867f-3bda9ec29a3b'),
('52', '49', '64398.08203125', 'true', '0', '6.125', '8', '8.0', '[6.296251627913692]', NULL, '5b5a768e-fbc0-4f14-867f-3bda9ec29a3b'),
('53', '49', 'inf', 'false', '1', '3.125', '8', '8.0', '[6.296251627913692]', NULL, '5b5a768e-fbc0-4f14-867f-3bda9ec29a3b'),
('54', '50', 'inf', 'false', '1', '0.5', '2', '2.0', '[5.0]', NULL, '5b5a768e-fbc0-4f14-867f-3bda9ec29a3b'),
('55', '50', 'inf', 'false', '0', '1.3333334', '3', '3.0', '[5.207392357589623]', NULL, '5b5a768e-fbc0-4f14-867f-3bda9ec29a3b'),
('56', '50', 'inf', 'true', '-1', '0.0', '0', '0.0', '[4.0]', NULL, '5b5a768e-fbc0-4f14-867f-3bda9ec29a3b'),
('57', '52', '45.790130615234375', 'true', '2', '3.5714285', '7', '7.0', '[7.023664553973461]', NULL, '5b5a768e-fbc0-4f14-867f-3bda9ec29a3b'),
('58', '52', 'inf', 'false', '-1', '0.0', '1', '1.0', '[4.0]', NULL, '5b5a768e-fbc0-4f14-867f-3bda9ec29a3b'),
('59', '53', '84155.4375', 'true', '2', '3.2', '5', '5.0', '[6.3270200520428475]', NULL, '5b5a768e-fbc0-4f14-867f-3bda9ec29a3b'),
('60', '53', 'inf', 'false', '1', '1.3333334', '3', '3.0', '[5.207392357589623]', NULL, '5b5a768e-fbc0-4f14-867f-3bda9ec29a3b'),
('61', '54', '25705.97265625', 'true', '-1', '0.0', '1', '1.0', '[5.0]', NULL, '5b5a768e-fbc0-4f14-867f-3bda9ec29a3b'),
('62', '54', 'inf', 'false', '-1', '0.0', '1', '1.0', '[5.0]', NULL, '5b5a768e-fbc0-4f14-867f-3bda9ec29a3b'),
('63', '55', '22.145830154418945', 'true', '-1', '0.0', '2', '2.0', '[6.0]', NULL, '5b5a768e-fbc0-4f14-867f-3bda9ec29a3b'),
('64', '55', 'inf', 'false', '-1', '0.0', '1', '1.0', '[5.0]', NULL, '5b5a768e-fbc0-4f14-867f-3bda9ec29a3b'),
('65', '57', 'inf', 'false', '-1', '0.0', '2', '2.0', '[6.0]', NULL, '5b5a768e-fbc0-4f14-867f-3bda9ec29a3b'),
('66', '57', 'inf', 'false', '-1', '0.0', '5', '5.0', '[7.3270200520428475]', NULL, '5b5a768e-fbc0-4f14-867f-3bda9ec29a3b'),
('67', '57', 'inf', 'true', '-1', '0.0', '0', '0.0', '[5.0]', NULL, '5b5a768e-fbc0-4f14-867f-3bda9ec29a3b'),
('68', '59', 'inf', 'false', '-1', '0.0', '1', '1.0', '[5.0]', NULL, '5b5a768e-fbc0-4f14-867f-3bda9ec29a3b'),
('69', '59', 'inf', 'false', '-1', '0.0', '4', '4.0', '[6.8516559071392855]', NULL, '5b5a768e-fbc0-4f14-867f-3bda9ec29a3b'),
('70', '59', 'inf', 'true', '-1', '0.0', '0', '0.0', '[5.0]', NULL, '5b5a768e-fbc0-4f14-867f-3bda9ec29a3b'),
('71', '60', '85269.9375', 'true', '-1', '0.0', '2', '2.0', '[6.0]', NULL, '5b5a768e-fbc0-4f14-867f-3bda9ec29a3b'),
('72', '60', 'inf', 'false', '-1', '0.0', '1', '1.0', '[5.0]', NULL, '5b5a768e-fbc0-4f14-867f-3bda9ec29a3b');
CREATE TABLE mining.tree_outputs(output INTEGER, base DOUBLE, member INTEGER, model_id UUID);
INSERT INTO mining.tree_outputs VALUES
('0', '0.0', NULL, '5b5a768e-fbc0-4f14-867f-3bda9ec29a3b');
CREATE TABLE mining.trees(tree INTEGER, first_output INTEGER, scale DOUBLE, member INTEGER, model_id UUID);
INSERT INTO mining.trees VALUES
('0', '0', '-0.06291325537804054', NULL, '5b5a768e-fbc0-4f14-867f-3bda9ec29a3b'),
('1', '0', '-0.06291325537804054', NULL, '5b5a768e-fbc0-4f14-867f-3bda9ec29a3b');
CREATE TABLE mining.trend_series(series INTEGER, half_span DOUBLE, exponential BOOLEAN, multiplicative BOOLEAN, polynomial DOUBLE[], covariance DOUBLE[], seasons DOUBLE[], variance DOUBLE, std_errors DOUBLE[], member INTEGER, model_id UUID);

CREATE TABLE mining.zscore_pairs("first" INTEGER, "second" INTEGER, z DOUBLE, member INTEGER, model_id UUID);

CREATE TABLE mining.zscore_settings(pairs INTEGER, member INTEGER, model_id UUID);
INSERT INTO mining.zscore_settings VALUES
('0', NULL, 'fac90887-d66a-441a-a904-f3f3878d5ab8');
CREATE TABLE people(id BIGINT, age INTEGER, income DOUBLE, region VARCHAR, buys BOOLEAN, band VARCHAR, spend DOUBLE);
INSERT INTO people VALUES
('1', '22', '27834.0', 'North', 'true', 'low', '101.834'),
('2', '49', '55425.0', 'North', 'true', 'middle', '183.425'),
('3', '68', '81892.0', 'North', 'false', 'high', '247.892'),
('4', '22', '25514.0', 'East', 'false', 'low', '69.514');
CREATE TABLE expected(model VARCHAR, query VARCHAR, result VARCHAR);
INSERT INTO expected VALUES
('outlier-iforest-outliers', 'SELECT * EXCLUDE (caption, rule) FROM model_content($1) ORDER BY node', '[[0, null, "model", 24, null, -0.6675722931983921], [1, 0, "tree", 24, null, 4.942590711365369], [2, 1, "split", 16, null, 5.288886067048054], [3, 1, "split", 8, null, 4.25], [4, 2, "split", 8, null, 5.452772134096109], [5, 2, "split", 8, null, 5.125], [6, 3, "split", 2, null, 3.0], [7, 3, "split", 6, null, 4.666666666666666], [8, 3, "leaf", 0, null, 2.0], [9, 4, "leaf", 1, null, 3.0], [10, 4, "split", 7, null, 5.803168153252696], [11, 5, "split", 5, null, 5.4], [12, 5, "split", 3, null, 4.666666666666666], [13, 6, "leaf", 1, null, 3.0], [14, 6, "leaf", 1, null, 3.0], [15, 7, "split", 3, null, 4.666666666666666], [16, 7, "split", 3, null, 4.666666666666666], [17, 10, "split", 3, null, 5.666666666666666], [18, 10, "split", 4, null, 5.905544268192218], [19, 10, "leaf", 0, null, 4.0], [20, 11, "split", 3, null, 5.666666666666666], [21, 11, "split", 2, null, 5.0], [22, 12, "split", 2, null, 5.0], [23, 12, "leaf", 1, null, 4.0], [24, 15, "leaf", 1, null, 4.0], [25, 15, "split", 2, null, 5.0], [26, 16, "leaf", 1, null, 4.0], [27, 16, "split", 2, null, 5.0], [28, 17, "leaf", 2, null, 6.0], [29, 17, "leaf", 1, null, 5.0], [30, 18, "leaf", 3, null, 6.207392357589623], [31, 18, "leaf", 1, null, 5.0], [32, 20, "leaf", 1, null, 5.0], [33, 20, "leaf", 2, null, 6.0], [34, 21, "leaf", 1, null, 5.0], [35, 21, "leaf", 1, null, 5.0], [36, 22, "leaf", 1, null, 5.0], [37, 22, "leaf", 1, null, 5.0], [38, 25, "leaf", 1, null, 5.0], [39, 25, "leaf", 1, null, 5.0], [40, 27, "leaf", 1, null, 5.0], [41, 27, "leaf", 1, null, 5.0], [42, 27, "leaf", 0, null, 5.0], [43, 0, "tree", 24, null, 5.668405162032142], [44, 43, "split", 2, null, 2.0], [45, 43, "split", 22, null, 6.0018965403987], [46, 44, "leaf", 1, null, 2.0], [47, 44, "leaf", 1, null, 2.0], [48, 44, "leaf", 0, null, 2.0], [49, 45, "split", 6, null, 5.000000000000001], [50, 45, "split", 16, null, 6.377607743048212], [51, 49, "split", 5, null, 5.4], [52, 49, "leaf", 1, null, 3.0], [53, 50, "split", 8, null, 6.5793875325267805], [54, 50, "split", 8, null, 6.175827953569643], [55, 51, "split", 2, null, 5.0], [56, 51, "split", 3, null, 5.666666666666666], [57, 51, "leaf", 0, null, 4.0], [58, 53, "split", 7, null, 6.947871465744892], [59, 53, "leaf", 1, null, 4.0], [60, 54, "split", 5, null, 6.481324725711429], [61, 54, "split", 3, null, 5.666666666666666], [62, 55, "leaf", 1, null, 5.0], [63, 55, "leaf", 1, null, 5.0], [64, 56, "leaf", 2, null, 6.0], [65, 56, "leaf", 1, null, 5.0], [66, 58, "leaf", 2, null, 6.0], [67, 58, "leaf", 5, null, 7.3270200520428475], [68, 58, "leaf", 0, null, 5.0], [69, 60, "leaf", 1, null, 5.0], [70, 60, "leaf", 4, null, 6.8516559071392855], [71, 60, "leaf", 0, null, 5.0], [72, 61, "leaf", 2, null, 6.0], [73, 61, "leaf", 1, null, 5.0]]'),
('outlier-iforest-outliers', 'SELECT outlier_score($1, t) FROM (FROM people LIMIT 4) t', '[[0.5005509890668534], [0.6045287542721985], [0.4821900305717246], [0.5005509890668534]]'),
('outlier-lof-outliers', 'SELECT * EXCLUDE (caption, rule) FROM model_content($1) ORDER BY node', '[[0, null, "model", null, null, 1.3428840100519952], [1, 0, "feature", null, null, 0.36360269368179604], [2, 0, "feature", null, null, 0.3878286164384451], [3, 0, "feature", null, null, 0.2485686898797589]]'),
('outlier-lof-outliers', 'SELECT outlier_score($1, t) FROM (FROM people LIMIT 4) t', '[[1.0000743126811196], [2.2264155606809846], [0.9183205408680113], [0.9999257038823115]]'),
('outlier-zscore-outliers', 'SELECT * EXCLUDE (caption, rule) FROM model_content($1) ORDER BY node', '[[0, null, "model", null, null, 1.1937951993909102], [1, 0, "feature", null, null, 0.4122122782629799], [2, 0, "feature", null, null, 0.47288057519354293], [3, 0, "feature", null, null, 0.11490714654347717]]'),
('outlier-zscore-outliers', 'SELECT outlier_score($1, t) FROM (FROM people LIMIT 4) t', '[[1.2150733339301463], [0.3197561405079332], [1.3998213262236188], [1.2150733339301463]]'),
('outlier-gmm-outliers', 'SELECT * EXCLUDE (caption, rule) FROM model_content($1) ORDER BY node', '[[0, null, "model", 24, null, 16.096575118079144], [1, 0, "cluster", 8, {"age": 22.25, "income": 24346.499999999996, "region = North": 0.375, "region = East": 0.375, "region = South": 0.25}, 5.345163923650517], [2, 0, "cluster", 8, {"age": 64.125, "income": 83417.375, "region = North": 0.5, "region = East": 0.25, "region = South": 0.25}, 5.231834966531466], [3, 0, "cluster", 8, {"age": 43.75, "income": 53730.5, "region = North": 0.375, "region = East": 0.375, "region = South": 0.25}, 5.519576227897163]]'),
('outlier-gmm-outliers', 'SELECT outlier_score($1, t) FROM (FROM people LIMIT 4) t', '[[-0.2763177780151713], [2.489714264148144], [0.4845141232401782], [-1.231554739921362]]'),
('outlier-cluster-outliers', 'SELECT * EXCLUDE (caption, rule) FROM model_content($1) ORDER BY node', '[[0, null, "model", 24, null, 19.55814355039458], [1, 0, "cluster", 8, {"age": 22.25, "income": 24346.5, "region = North": 0.375, "region = East": 0.375, "region = South": 0.25}, 6.527201362304312], [2, 0, "cluster", 8, {"age": 64.125, "income": 83417.375, "region = North": 0.5, "region = East": 0.25, "region = South": 0.25}, 6.329328521539316], [3, 0, "cluster", 8, {"age": 43.75, "income": 53730.5, "region = North": 0.375, "region = East": 0.375, "region = South": 0.25}, 6.7016136665509505]]'),
('outlier-cluster-outliers', 'SELECT outlier_score($1, t) FROM (FROM people LIMIT 4) t', '[[0.9706881731107734], [1.0140778219474438], [0.8001868283700166], [0.9976881838876288]]'),
('outlier-parzen-outliers', 'SELECT * EXCLUDE (caption, rule) FROM model_content($1) ORDER BY node', '[[0, null, "model", null, null, 4.163066314803983], [1, 0, "feature", null, null, 0.4411291609783439], [2, 0, "feature", null, null, 0.4730432471472001], [3, 0, "feature", null, null, 0.08582759187445597]]'),
('outlier-parzen-outliers', 'SELECT outlier_score($1, t) FROM (FROM people LIMIT 4) t', '[[3.2645134562640536], [3.3466832508532276], [3.015668540201124], [3.263243963877416]]');
