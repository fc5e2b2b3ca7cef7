-- What sells together? Each row of order_lines is one product in one order.
CALL train_apriori('cart', 'order_lines', basket := 'order_id', item := 'product', min_support := 0.02);

-- The commonest pairs and triples, then the rules that beat chance by the most.
SELECT items, count, round(support, 3) AS support FROM itemsets('cart') WHERE size > 1 ORDER BY count DESC, items LIMIT 5;
SELECT node, antecedent, consequent, count, round(confidence, 2) AS confidence, round(lift, 1) AS lift
FROM rules('cart') ORDER BY lift DESC, node LIMIT 5;

-- What to offer someone with a mountain bike in the cart.
SELECT unnest(recommend('cart', ['Mountain bike'], top := 3), recursive := true);

-- The best offer for every order at once.
SELECT offer, count(*) AS orders
FROM (SELECT recommend('cart', list(product))[1].item AS offer FROM order_lines GROUP BY order_id)
WHERE offer IS NOT NULL GROUP BY offer ORDER BY orders DESC, offer LIMIT 5;

-- Drill through to the orders behind the first rule above, by its node.
SELECT order_id, list(product ORDER BY product) AS products
FROM model_cases('cart', 'order_lines', 44) GROUP BY order_id ORDER BY order_id LIMIT 3;

-- A basket can also be a list in one row. Here it is all that a customer ever bought.
CALL train_apriori('habits', 'SELECT list(product) AS products FROM order_lines GROUP BY customer_id',
                   item := 'products', min_support := 0.05, max_size := 2);
SELECT antecedent[1] AS bought, consequent AS also_bought, round(confidence, 2) AS confidence FROM rules('habits') LIMIT 5;
