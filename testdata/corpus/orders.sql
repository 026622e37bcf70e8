CREATE TABLE item(id INTEGER PRIMARY KEY, name TEXT, price REAL);
CREATE TABLE sale(item REFERENCES item, day TEXT, amount INTEGER);
CREATE INDEX sale_by_item ON sale(item, day);
CREATE TRIGGER cheaper AFTER INSERT ON sale WHEN new.amount > 8 BEGIN
  UPDATE item SET price = price * 0.99 WHERE id = new.item;
END;
WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n WHERE i < 40)
  INSERT INTO item SELECT i, printf('item %03d', i), i * 1.5 FROM n;
INSERT INTO sale SELECT a.id, date('2020-01-01', b.id || ' days'), a.id * b.id % 11 FROM item a, item b WHERE b.id < 9;
SELECT name, sum(amount * price) AS total, rank() OVER (ORDER BY sum(amount) DESC)
  FROM item JOIN sale ON item = id WHERE name LIKE '%1%' GROUP BY id ORDER BY total LIMIT 5;
SELECT json_group_object(day, amount) FROM sale WHERE item = 7;
DELETE FROM sale WHERE amount IN (SELECT id FROM item WHERE id < 3);
