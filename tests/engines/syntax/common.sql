-- Which plants are taller than 50?
SELECT name FROM plant WHERE height > 50
SELECT ALL name FROM plant WHERE NOT (height <= 50)
SELECT name FROM plant WHERE (height > 50) IS TRUE
SELECT name FROM plant WHERE (height > 50) IS NOT FALSE
? SELECT name FROM plant WHERE height NOT BETWEEN -1 AND 50
SELECT name FROM plant WHERE (height, 0) > (50, 0)
SELECT name FROM plant WHERE CASE WHEN height > 50 THEN 1 END = 1
SELECT name FROM plant WHERE height > 5e1
SELECT name FROM plant WHERE height > 50.
SELECT name FROM plant WHERE height > - -50
SELECT name FROM plant WHERE height > (SELECT 50)
SELECT name FROM plant EXCEPT SELECT name FROM plant WHERE height <= 50
SELECT name FROM plant INTERSECT SELECT name FROM plant WHERE height > 50
SELECT/**/name/* ; */FROM plant WHERE height>50;;
SELECT name FROM plant NATURAL JOIN (SELECT id, 50 AS least_height FROM plant) AS l WHERE height > least_height
SELECT p.name FROM (plant p JOIN bed b ON b.id = p.bed_id) WHERE p.height > 50
WITH tall(a, b) AS (SELECT name, height FROM plant) SELECT a FROM tall WHERE b > 50
WITH a AS (WITH b AS (SELECT * FROM plant) SELECT * FROM b) SELECT name FROM a WHERE height > 50

-- Which are the 2 tallest plants?
SELECT name FROM plant ORDER BY height DESC LIMIT 2
? SELECT name FROM plant ORDER BY -height LIMIT 2 OFFSET 0
SELECT name FROM (SELECT name, rank() OVER w AS place FROM plant WINDOW w AS (ORDER BY height DESC)) AS r WHERE place <= 2 ORDER BY place
SELECT name FROM (SELECT * FROM plant ORDER BY 4 DESC LIMIT 2) AS p ORDER BY height DESC
SELECT name FROM plant p WHERE 2 > (SELECT count(*) FROM plant q WHERE q.height > p.height) ORDER BY height DESC

-- Which plants had no visit?
SELECT name FROM plant WHERE id NOT IN (SELECT plant_id FROM visit)
SELECT name FROM plant WHERE NOT EXISTS (SELECT NULL FROM visit WHERE plant_id = plant.id)
SELECT name FROM visit RIGHT OUTER JOIN plant ON plant_id = plant.id WHERE visit.id IS NULL
SELECT name FROM plant WHERE (id, 1) NOT IN (SELECT plant_id, 1 FROM visit)
SELECT name FROM plant WHERE id NOT IN (SELECT plant_id FROM visit UNION SELECT 0)

-- How many plants are in each bed, by its side?
SELECT side, count(*) FROM bed JOIN plant ON bed.id = bed_id GROUP BY side
SELECT DISTINCT side, count(*) OVER (PARTITION BY side) FROM bed, plant WHERE bed.id = bed_id
SELECT side, sum(1) FROM (SELECT id AS bed_id, side FROM bed) AS b JOIN plant USING (bed_id) GROUP BY 1
SELECT side, count(plant.id) FROM bed CROSS JOIN plant WHERE bed.id = bed_id GROUP BY (side) HAVING count(*) > 0

-- What is the running total of minutes, for each visit?
SELECT id, sum(minutes) OVER (ORDER BY id) FROM visit
SELECT id, sum(minutes) OVER (ORDER BY id ROWS UNBOUNDED PRECEDING) FROM visit
SELECT id, sum(minutes) OVER (w RANGE BETWEEN 100 PRECEDING AND CURRENT ROW) FROM visit WINDOW w AS (ORDER BY id)
SELECT id, (SELECT sum(minutes) FROM visit w WHERE w.id <= v.id) FROM visit v

-- Which beds lie under the south bed, with that bed itself?
SELECT side FROM bed WHERE side = 'south' OR parent_id IN (SELECT id FROM bed WHERE side = 'south')
? WITH RECURSIVE under(id, side) AS (SELECT id, side FROM bed WHERE side = 'south' UNION SELECT b.id, b.side FROM bed b JOIN under u ON b.parent_id = u.id) SELECT side FROM under

-- What share of the visits were by a bee?
SELECT 1.0 * sum(CASE WHEN insect = 'bee' THEN 1 ELSE 0 END) / count(*) FROM visit
SELECT 1.0 * count(CASE insect WHEN 'bee' THEN 1 END) / nullif(count(*), 0) FROM visit

-- Which plant has the highest code, as a number?
SELECT name FROM plant ORDER BY CAST(code AS DECIMAL(8, 0)) DESC LIMIT 1

-- Which visit took longest?
SELECT * FROM visit ORDER BY minutes DESC LIMIT 1
SELECT * FROM visit ORDER BY 5 DESC LIMIT 1
SELECT v.* FROM visit v ORDER BY (minutes) DESC, 1 LIMIT 1
SELECT * FROM visit WHERE minutes IN (SELECT max(minutes) FROM visit)

-- Which bed has the most plants?
SELECT bed_id FROM plant GROUP BY bed_id ORDER BY count(*) DESC LIMIT 1
SELECT bed_id AS height FROM plant GROUP BY 1 ORDER BY (count(*)) DESC LIMIT 1
SELECT bed_id FROM (SELECT bed_id, count(*) AS n, max(count(*)) OVER () AS most FROM plant GROUP BY bed_id) AS c WHERE n = most
SELECT bed_id FROM (SELECT DISTINCT bed_id, count(*) OVER (PARTITION BY bed_id) FROM plant ORDER BY 2 DESC LIMIT 1) AS c

-- What is the total price of the plants on the south side?
SELECT sum(price) FROM plant JOIN bed ON bed.id = bed_id WHERE side = 'south'
SELECT sum(p.price) FROM plant p JOIN (bed b JOIN bed c ON c.id = b.id) ON b.id = p.bed_id WHERE c.side = 'south'
SELECT sum(price) FROM plant WHERE (bed_id, 'south') IN (SELECT id, side FROM bed)
SELECT DISTINCT sum(price) OVER () FROM plant LEFT JOIN bed ON bed.id = bed_id WHERE 'south' IN (side)
WITH visit AS (SELECT id FROM bed WHERE side = 'south') SELECT sum(price) FROM plant JOIN visit ON visit.id = bed_id
SELECT sum(bed.price) FROM plant AS bed JOIN bed AS plant ON plant.id = bed.bed_id WHERE plant.side = 'south'
