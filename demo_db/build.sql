-- A small bicycle shop. Every value comes from a hash of its row and a label, so each build is the same.

CREATE TEMP MACRO draw(label, i) AS (md5_number_lower(label || ':' || i) + 0.5) / pow(2, 64);
CREATE TEMP MACRO bell(label, i) AS sqrt(-2 * ln(draw(label, i))) * cos(2 * pi() * draw(label || '2', i));
CREATE TEMP MACRO pick(items, label, i) AS items[1 + floor(len(items) * draw(label, i))::INTEGER];

-- People fall into three kinds: young commuters, families and well-off enthusiasts.
CREATE TEMP TABLE people AS
WITH kinds AS (SELECT i, pick([1, 1, 2, 2, 3], 'kind', i) AS kind FROM range(1, 7001) AS numbers(i))
SELECT
    i,
    kind,
    greatest(18, round([27, 43, 55][kind] + 5 * bell('age', i)))::INTEGER AS age,
    CASE WHEN draw('told', i) > 0.04
         THEN round([34000, 62000, 115000][kind] * exp(0.25 * bell('income', i)), -2)::DECIMAL(10, 2) END AS income,
    pick([[0, 0, 0, 1], [1, 2, 2, 3], [0, 0, 1, 2]][kind], 'children', i) AS children,
    pick([[0, 0, 1], [1, 2, 2], [1, 2, 3]][kind], 'cars', i) AS cars,
    round([4, 14, 9][kind] * exp(0.6 * bell('commute', i)), 1) AS commute_km,
    pick(['North', 'South', 'Coast', 'Hills'], 'region', i) AS region,
    draw('home', i) < [0.15, 0.7, 0.9][kind] AS owns_home,
    DATE '2021-01-01' + floor(1400 * draw('joined', i))::INTEGER AS joined
FROM kinds;

-- Bicycles sell to people with a ride of a few kilometres and few cars, and to the well-off in the hills.
CREATE TABLE customers AS
SELECT
    i AS customer_id, age, income, children, cars, commute_km, region, owns_home, joined,
    draw('bought', i) < 1 / (1 + exp(
        1.6 - 4 * exp(-pow((commute_km - 5) / 3.5, 2)) + 0.9 * cars
        - 4.5 * (region = 'Hills' AND coalesce(income, 0) > 70000)::INTEGER)) AS bought_bike,
    round((80 + 900 * bought_bike::INTEGER + 45 * children) * sqrt(coalesce(income, 55000) / 55000)
          * exp(0.15 * bell('spend', i)), 2)::DECIMAL(10, 2) AS yearly_spend
FROM people WHERE i <= 6000 ORDER BY i;

CREATE TABLE prospects AS
SELECT i - 6000 AS prospect_id, * EXCLUDE (i, kind) FROM people WHERE i > 6000 ORDER BY i;

-- An order has a purpose, and each purpose has its usual products. Anything may also be picked up by chance.
CREATE TABLE order_lines AS
WITH products(product, price, purpose, chance) AS (VALUES
    ('Road bike', 1450, 'road', 0.55), ('Road tyre', 38, 'road', 0.5), ('Jersey', 55, 'road', 0.4),
    ('Mountain bike', 1200, 'trail', 0.5), ('Gloves', 25, 'trail', 0.55), ('Helmet', 60, 'trail', 0.75),
    ('City bike', 620, 'city', 0.45), ('Lock', 35, 'city', 0.7), ('Lights', 28, 'city', 0.65),
    ('Inner tube', 7, 'repair', 0.85), ('Patch kit', 4, 'repair', 0.6), ('Pump', 22, 'repair', 0.35),
    ('Water bottle', 9, 'drink', 0.9), ('Bottle cage', 12, 'drink', 0.7))
SELECT
    i AS order_id,
    1 + floor(6000 * draw('buyer', i))::INTEGER AS customer_id,
    product,
    CASE WHEN price < 40 THEN pick([1, 1, 1, 2], product || ' count', i) ELSE 1 END AS quantity,
    price::DECIMAL(8, 2) AS price
FROM range(1, 8001) AS orders(i), products
WHERE draw(product, i)
      < CASE purpose WHEN pick(['road', 'trail', 'city', 'repair', 'repair', 'drink'], 'purpose', i) THEN chance ELSE 0.02 END
ORDER BY order_id, product;

-- Sales grow, peak in summer and on Saturdays, and a busy day tends to be followed by another.
CREATE TABLE daily_sales AS
WITH days AS (
    SELECT DATE '2022-01-01' + i::INTEGER AS day, i, store, size, bell(store, i) AS luck
    FROM range(1096) AS numbers(i), (VALUES ('Centre', 60), ('Harbour', 35)) AS stores(store, size))
SELECT
    day,
    store,
    round(size * (1 + i / 2500) * (1 - 0.3 * cos(2 * pi() * dayofyear(day) / 365.25))
          * [0.8, 0.8, 0.85, 0.9, 1.1, 1.6, 0.95][isodow(day)]
          * exp(0.06 * luck + 0.04 * coalesce(lag(luck) OVER (PARTITION BY store ORDER BY day), 0)))::INTEGER AS units
FROM days ORDER BY day, store;

-- One payment in a hundred is fraud: large, at night, from a new account, and often from abroad.
CREATE TABLE payments AS
WITH flagged AS (SELECT i, draw('fraud', i) < 0.01 AS fraud FROM range(1, 5001) AS numbers(i))
SELECT
    i AS payment_id,
    round(if(fraud, 900, 55) * exp(0.6 * bell('amount', i)), 2)::DECIMAL(10, 2) AS amount,
    if(fraud, floor(5 * draw('hour', i)), least(22, greatest(7, round(14 + 3 * bell('hour', i)))))::INTEGER AS hour,
    floor(if(fraud, 10, 1500) * draw('account', i))::INTEGER AS account_days,
    pick(if(fraud, ['card', 'voucher'], ['card', 'card', 'card', 'cash', 'transfer']), 'method', i) AS method,
    draw('abroad', i) < if(fraud, 0.7, 0.03) AS abroad,
    fraud
FROM flagged ORDER BY i;

DROP TABLE people;
DROP MACRO pick;
DROP MACRO bell;
DROP MACRO draw;
