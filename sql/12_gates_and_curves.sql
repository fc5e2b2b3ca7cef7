-- The four rows of two inputs, with a column for each logic gate.
CREATE OR REPLACE TEMP TABLE gates AS
SELECT a, b, a AND b AS a_and_b, a OR b AS a_or_b, NOT a AS not_a, a <> b AS a_xor_b
FROM unnest([false, true]) l(a), unnest([false, true]) r(b);

-- One perceptron draws one straight line, which is enough for AND, OR and NOT.
CALL train_perceptron('and', 'gates', target := 'a_and_b', features := ['a', 'b'], activation := 'threshold');
CALL train_perceptron('or', 'gates', target := 'a_or_b', features := ['a', 'b'], activation := 'sign');
CALL train_perceptron('not', 'gates', target := 'not_a', features := ['a']);
SELECT a, b, predict('and', g) AS "and", predict('or', g) AS "or", predict('not', g) AS not_a FROM gates g ORDER BY ALL;
SELECT term, round(estimate, 2) AS weight FROM coefficients('and');

-- No line divides the rows of XOR. A hidden layer does it, and so do the three perceptrons wired together.
CALL train_perceptron('xor_line', 'gates', target := 'a_xor_b', features := ['a', 'b']);
CALL train_nn('xor_net', 'gates', target := 'a_xor_b', features := ['a', 'b']);
SELECT a, b, a_xor_b, predict('xor_line', g) AS perceptron, predict('xor_net', g) AS network,
       predict('and', {a: predict('or', g), b: predict('not', {a: predict('and', g)})}) AS wired
FROM gates g ORDER BY ALL;

-- A nonlinear system: its next state follows from its state and from the input that drives it.
CREATE OR REPLACE TEMP TABLE plant AS
WITH RECURSIVE run(step, state, input) AS (
    SELECT 0, 0::DOUBLE, 1::DOUBLE
    UNION ALL
    SELECT step + 1, 2 * sin(state) * input + input * input / 2, hash(step) % 1000 / 250 - 2 FROM run WHERE step < 1000
)
SELECT state, input, lead(state) OVER (ORDER BY step) AS next_state FROM run QUALIFY next_state IS NOT NULL ORDER BY step;

-- A linear fit explains next to none of it. A small network, fitted by Levenberg-Marquardt, explains all.
CALL train_linear('plant_line', 'plant', target := 'next_state');
CALL train_nn('plant_net', 'plant', target := 'next_state', optimizer := 'lm');
SELECT metric, round(line.value, 4) AS linear, round(net.value, 4) AS network
FROM evaluate('plant_line') line JOIN evaluate('plant_net') net USING (metric) WHERE metric IN ('rmse', 'r2');
