-- Which plants are taller than 50?
SELECT name FROM plant WHERE height > 50
SELECT `name` FROM `garden`.`plant` WHERE garden.plant.height > 0x32 + 0
SELECT SQL_NO_CACHE SQL_SMALL_RESULT HIGH_PRIORITY name FROM plant WHERE height > 50
SELECT DISTINCTROW name FROM plant WHERE !(height <= 50)
SELECT STRAIGHT_JOIN name FROM plant STRAIGHT_JOIN bed ON bed.id = bed_id WHERE height > 50
SELECT name FROM plant USE INDEX () WHERE height > 50 && 1
SELECT name FROM plant FORCE INDEX FOR ORDER BY (PRIMARY) WHERE height > 50 || 0
SELECT name FROM plant WHERE height > 50 XOR FALSE
SELECT name FROM plant WHERE height > 101 DIV 2
SELECT name FROM plant WHERE height > 150 MOD 100
SELECT name FROM plant WHERE height > 49--1
SELECT name FROM plant WHERE height > b'110010' + 0 # a comment
SELECT name FROM plant /*! WHERE height > 50 */
SELECT name FROM plant /*!50000 WHERE height > 50 */
SELECT /*+ NO_ICP(plant) */ name FROM plant WHERE IF(height > 50, TRUE, FALSE)
SELECT name AS 'the name' FROM plant WHERE height > CONVERT('50', UNSIGNED INTEGER)
SELECT name 1st FROM plant WHERE INTERVAL(height, 51) = 1
SELECT name AS $n FROM plant WHERE height > ANY (SELECT 50 FROM DUAL)
SELECT name FROM plant, (SELECT @least := 50) AS v WHERE height > @least
SELECT name FROM (SELECT name, height h FROM plant HAVING h > 50) AS p
SELECT name FROM { OJ plant LEFT OUTER JOIN bed ON bed.id = bed_id } WHERE height > 50
SELECT name FROM plant JOIN (bed, (SELECT 1) AS one) ON bed.id = bed_id WHERE height > 50
SELECT name FROM plant WHERE height > 50 ORDER BY NULL LIMIT 18446744073709551615
SELECT name FROM plant WHERE height > 50 LOCK IN SHARE MODE
? (SELECT name FROM plant WHERE height > 70) UNION DISTINCT (SELECT name FROM plant WHERE height > 50)

-- Which are the 2 tallest plants?
SELECT name FROM plant ORDER BY height DESC LIMIT 2
SELECT SQL_CALC_FOUND_ROWS name FROM plant ORDER BY height DESC LIMIT 0, 2
SELECT name FROM plant ORDER BY height DESC OFFSET 0 ROWS FETCH FIRST 2 ROWS WITH TIES
SELECT name FROM plant ORDER BY height DESC LIMIT 2 ROWS EXAMINED 1000
(SELECT name FROM plant ORDER BY height DESC LIMIT 2)

-- Which plant was sown first?
SELECT name FROM plant WHERE sown IS NOT NULL ORDER BY sown LIMIT 1
SELECT name FROM plant ORDER BY ISNULL(sown), sown LIMIT 1
? SELECT name FROM plant ORDER BY -sown DESC LIMIT 1
SELECT SUBSTRING_INDEX(GROUP_CONCAT(name ORDER BY sown SEPARATOR '|'), '|', 1) FROM plant WHERE NOT sown <=> NULL

-- Which plants have a name that starts with r?
SELECT name FROM plant WHERE name LIKE 'r%'
SELECT name FROM plant WHERE name REGEXP '^r'
SELECT name FROM plant WHERE name RLIKE "^[r]"
SELECT name FROM plant WHERE name LIKE BINARY 'r%' ESCAPE '|'
SELECT name FROM plant WHERE LOCATE('r', name) = 1
SELECT name FROM plant WHERE MID(name, 1, 1) = _utf8mb4'r' COLLATE utf8mb4_bin
SELECT name FROM plant WHERE FIELD(LEFT(name, 1), 'r') > 0
SELECT name FROM plant WHERE FIND_IN_SET(CONVERT(LEFT(name, 1) USING utf8mb4), 'r,\'')

-- How tall is the fern?
SELECT height FROM plant WHERE name = 'fern'
SELECT height FROM plant WHERE name = "fern"
SELECT height FROM plant WHERE name = 'FERN'
SELECT height FROM plant WHERE name = 'fe' 'rn'
SELECT height FROM plant WHERE name <=> N'fern'
SELECT height FROM plant WHERE name SOUNDS LIKE 'fern'
SELECT height FROM plant WHERE name = x'6665726e'
SELECT height FROM plant WHERE ROW(name, 1) = ROW('fern', 1)

-- Which plants are green?
SELECT name FROM plant WHERE JSON_UNQUOTE(JSON_EXTRACT(traits, '$.colour')) = 'green'
SELECT name FROM plant WHERE JSON_VALUE(traits, '$.colour') = 'green'
SELECT name FROM plant WHERE JSON_CONTAINS(traits, '"green"', '$.colour')
SELECT name FROM plant, JSON_TABLE(traits, '$' COLUMNS (n FOR ORDINALITY, colour TEXT PATH '$.colour')) AS t WHERE colour = 'green'

-- Which memos say hello?
SELECT body FROM memo WHERE body LIKE '%hello%'
SELECT body FROM memo WHERE MATCH (body) AGAINST ('+hello' IN BOOLEAN MODE)

-- How many visits did each insect make, and all together?
SELECT insect, count(*) FROM visit GROUP BY insect UNION ALL SELECT NULL, count(*) FROM visit
SELECT insect, count(*) FROM visit GROUP BY insect WITH ROLLUP
SELECT insect, count(*) FROM visit GROUP BY insect DESC WITH ROLLUP

-- How many visits were there in 2023?
SELECT count(*) FROM visit WHERE YEAR(seen) = 2023
SELECT SUM(DATE_FORMAT(seen, '%Y') = 2023) FROM visit
SELECT count(*) FROM visit WHERE EXTRACT(YEAR_MONTH FROM seen) DIV 100 = 2023
SELECT count(*) FROM visit WHERE seen >= {d '2023-01-01'} AND seen < '2023-01-01' + INTERVAL '1-0' YEAR_MONTH
SELECT count(*) FROM visit WHERE TIMESTAMPDIFF(YEAR, STR_TO_DATE('1.1.2023', '%e.%c.%Y'), seen) = 0
SELECT count(DISTINCT id, insect) FROM visit WHERE YEAR(seen) = 2023 AND seen < UTC_DATE

-- What is the mean height of the plants?
SELECT avg(height) FROM plant
SELECT sum(height) / count(*) FROM plant

-- Which plant has the highest code, as a number?
SELECT name FROM plant ORDER BY CAST(code AS SIGNED) DESC LIMIT 1
SELECT name FROM plant ORDER BY code + 0 DESC LIMIT 1
SELECT name FROM plant ORDER BY LPAD(code, 8, '0') DESC LIMIT 1

-- Which plants have a code above 10?
SELECT name FROM plant WHERE CAST(code AS SIGNED) > 10
SELECT name FROM plant WHERE code > 10

-- What is the median number of minutes?
SELECT DISTINCT MEDIAN(minutes) OVER () FROM visit
SELECT DISTINCT PERCENTILE_CONT(0.5) WITHIN GROUP (ORDER BY minutes) OVER () FROM visit

-- At what time of day was each visit?
SELECT id, TIME(seen) FROM visit
SELECT id, SEC_TO_TIME(TIME_TO_SEC(seen)) FROM visit
SELECT id, DATE_FORMAT(seen, '%T') FROM visit

-- When did each visit end?
SELECT id, DATE_ADD(seen, INTERVAL minutes MINUTE) FROM visit
SELECT id, TIMESTAMPADD(SQL_TSI_MINUTE, minutes, seen) FROM visit
SELECT id, INTERVAL minutes MINUTE + seen FROM visit
SELECT id, ADDTIME(seen, MAKETIME(0, minutes, 0)) FROM visit

-- What does the fern cost?
SELECT price FROM plant WHERE name = 'fern'
SELECT @p := price FROM plant WHERE name = 'fern'
SELECT TRUNCATE(price, 2) FROM plant WHERE BINARY name = 'fern'
SELECT price FROM plant WHERE STRCMP(name, 'fern') = 0 AND concat(name) != 'it\'s; -- no'
SELECT price FROM plant WHERE name = 'f\ern'
