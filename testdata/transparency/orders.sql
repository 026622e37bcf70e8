CREATE TABLE orders (id INTEGER PRIMARY KEY, item TEXT, price INTEGER CHECK (price > 0));
WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n WHERE i < 500)
INSERT INTO orders SELECT i, 'item ' || (i % 7), 1 + i * 37 % 101 FROM n;
CREATE INDEX by_item ON orders (item);
UPDATE orders SET price = price - 1;
SELECT item, count(*), avg(price) FROM orders GROUP BY item;
VACUUM;
PRAGMA integrity_check;
