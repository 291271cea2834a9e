-- Which plants are taller than 50?
SELECT name FROM plant WHERE height > 50
SELECT [name] FROM [main].[plant] WHERE `height` > 0x32
SELECT name FROM plant NOT INDEXED WHERE likely(height > 50)
SELECT name FROM plant INDEXED BY by_height WHERE height > 50
SELECT name FROM 'plant' WHERE +height > 50
SELECT name 'the name' FROM plant WHERE iif(height > 50, 1, 0)
SELECT name FROM plant WHERE height > 50 AND name NOTNULL AND id NOT NULL
SELECT name FROM plant WHERE max(height, 50) IS NOT 50
SELECT name FROM plant WHERE (height > 50) == 1 LIMIT -1
SELECT name FROM plant WHERE height > 50 AND id NOT IN ()
SELECT name FROM plant WHERE height > CAST('50' AS UNSIGNED BIG INT)
SELECT name FROM plant WHERE height > 100 >> 1
SELECT name AS n FROM plant WHERE height > 50 AND n IS NOT DISTINCT FROM name
WITH tall AS MATERIALIZED (SELECT id FROM plant WHERE height > 50) SELECT name FROM plant WHERE id IN tall
WITH tall AS NOT MATERIALIZED (SELECT * FROM plant WHERE height > 50) SELECT name FROM tall
WITH plant AS (SELECT * FROM main.plant WHERE height > 50) SELECT name FROM plant
SELECT name FROM plant, (VALUES (50)) WHERE height > column1
SELECT name FROM plant WHERE _rowid_ IN (SELECT oid FROM plant WHERE height > 50)
SELECT name FROM plant JOIN bed WHERE bed.id = bed_id AND height > 50
SELECT name FROM plant, bed ON bed.id = bed_id WHERE height > 50
SELECT name FROM plant WHERE height > 50 /* never closed
? SELECT name FROM tall_plant

-- Which are the 2 tallest plants?
SELECT name FROM plant ORDER BY height DESC LIMIT 2
SELECT name FROM plant ORDER BY height DESC LIMIT 0, 2
SELECT name FROM plant ORDER BY height DESC NULLS LAST LIMIT 1 + 1
SELECT name FROM plant ORDER BY height DESC LIMIT (SELECT 2)
SELECT name FROM plant ORDER BY height DESC LIMIT '2'
SELECT name FROM plant ORDER BY height DESC LIMIT 2.0 OFFSET -1
SELECT name FROM plant ORDER BY height DESC LIMIT 0x2
SELECT name FROM plant ORDER BY height COLLATE BINARY DESC LIMIT 2

-- Which is the tallest plant, and how tall is it?
SELECT name, height FROM plant ORDER BY height DESC LIMIT 1
SELECT name, max(height) FROM plant
SELECT name, height FROM plant ORDER BY (2) DESC LIMIT 1
SELECT name, height FROM plant WHERE id < 3 UNION SELECT name, height FROM plant WHERE id >= 3 ORDER BY 2 DESC LIMIT 1

-- Which plant was sown first?
SELECT name FROM plant WHERE sown IS NOT NULL ORDER BY sown LIMIT 1
SELECT name FROM plant ORDER BY sown NULLS LAST LIMIT 1
SELECT name FROM plant ORDER BY sown ISNULL, julianday(sown) LIMIT 1

-- Which plants have a name that starts with r?
SELECT name FROM plant WHERE name LIKE 'r%'
SELECT name FROM plant WHERE name GLOB '[r]*'
SELECT name FROM plant WHERE like('r%', name)
SELECT name FROM plant WHERE glob('r*', name)
SELECT name FROM plant WHERE name LIKE 'r%' ESCAPE '\'
SELECT name FROM plant WHERE substr(name, 1, 1) = 'R' COLLATE NOCASE
SELECT name FROM plant WHERE unicode(name) = 114
SELECT name FROM plant WHERE CAST(substr(name, 1, 1) AS BLOB) = x'72'

-- How tall is the fern?
SELECT height FROM plant WHERE name = 'fern'
SELECT height FROM plant WHERE name = "fern"
SELECT height FROM plant WHERE name IS 'fern'
SELECT height FROM plant WHERE name = 'FERN' COLLATE NOCASE
SELECT height FROM plant WHERE name COLLATE RTRIM IN ('fern  ')
SELECT height FROM plant WHERE name = char(102, 101) || 'rn'

-- Which plants are green?
SELECT name FROM plant WHERE json_extract(traits, '$.colour') = 'green'
SELECT name FROM plant WHERE traits ->> 'colour' = 'green'
SELECT name FROM plant WHERE traits -> '$.colour' = '"green"'
SELECT name FROM plant, json_each(traits) j WHERE j.key = 'colour' AND j.value = 'green'
SELECT name FROM plant WHERE EXISTS (SELECT 1 FROM json_tree(plant.traits) WHERE atom = 'green')

-- How many minutes did the visits of a bee take?
SELECT sum(minutes) FROM visit WHERE insect = 'bee'
SELECT total(minutes) FILTER (WHERE insect = 'bee') FROM visit
SELECT sum(minutes * (insect = 'bee')) FROM visit
SELECT sum(ALL minutes) FROM visit GROUP BY insect HAVING insect = 'bee'
VALUES ((SELECT sum(minutes) FROM visit WHERE insect = 'bee'))

-- How many visits were there in each year?
SELECT strftime('%Y', seen), count(*) FROM visit GROUP BY 1
SELECT substr(date(seen, 'start of year'), 1, 4) AS y, count() FROM visit GROUP BY y
SELECT printf('%.4s', seen), count(*) FROM visit GROUP BY strftime('%Y', unixepoch(seen), 'unixepoch')

-- For each visit, how many minutes did all the others take?
SELECT id, (SELECT sum(minutes) FROM visit) - minutes FROM visit
SELECT id, sum(minutes) OVER (ORDER BY id GROUPS BETWEEN UNBOUNDED PRECEDING AND UNBOUNDED FOLLOWING EXCLUDE CURRENT ROW) FROM visit

-- Which plants had no visit?
SELECT name FROM plant WHERE id NOT IN (SELECT plant_id FROM visit)
SELECT name FROM plant FULL JOIN visit ON plant_id = plant.id WHERE visit.id ISNULL
SELECT name FROM plant WHERE id NOT IN (VALUES (1), (4)) AND id NOT IN (SELECT plant_id FROM visit)

-- Which memos say hello?
SELECT body FROM memo WHERE body LIKE '%hello%'
SELECT body FROM memo('hello')
SELECT body FROM memo WHERE memo MATCH 'hel*' ORDER BY rank
SELECT body FROM memo WHERE memo = 'hello' ORDER BY bm25(memo) LIMIT 5
SELECT highlight(memo, 0, '', '') FROM memo WHERE body MATCH 'NEAR(hello fern)'

-- Which patches reach past 5?
SELECT id FROM patch WHERE high > 5
SELECT id FROM patch WHERE NOT high <= 5

-- Which columns does the table of beds have?
SELECT name FROM pragma_table_info('bed')
SELECT name FROM pragma_table_xinfo('bed', 'main')
SELECT name FROM pragma_table_info WHERE arg = 'bed'
SELECT c.name FROM sqlite_schema t, pragma_table_info(t.name) c WHERE t.name = 'bed'

-- To which table do the visits refer?
SELECT "table" FROM pragma_foreign_key_list('visit')
SELECT k.[table] FROM pragma_table_list t JOIN pragma_foreign_key_list(t.name) k WHERE t.name = 'visit'

-- How many seeds are in the trays of each plant?
SELECT name, sum(seeds) FROM plant JOIN "seed tray" ON plant = id GROUP BY name
SELECT name, sum("seed tray".seeds) FROM [seed tray] LEFT JOIN plant ON (plant) = (id) WHERE "order" > 0 GROUP BY id

-- Which old memos say hello?
SELECT body FROM old_memo WHERE body LIKE '%hello%'
SELECT body FROM old_memo WHERE old_memo MATCH 'hello'
SELECT snippet(old_memo, '', '') FROM old_memo WHERE body MATCH 'hello OR hullo'

-- In which months does the rose flower?
SELECT j.value FROM plant, json_each(traits, '$.months') j WHERE name = 'rose'
SELECT "value" FROM plant, json_each(traits, '$.months') WHERE name = "rose"
SELECT value FROM json_each((SELECT traits -> 'months' FROM plant WHERE name = 'rose'))
WITH m("the month") AS (SELECT value FROM plant, json_each(traits, '$.months') WHERE name = 'rose') SELECT "the month" FROM m

-- Which plant comes last in the alphabet?
SELECT name FROM plant ORDER BY name DESC LIMIT 1
SELECT name FROM plant ORDER BY 1 COLLATE NOCASE DESC LIMIT 1
SELECT name FROM plant ORDER BY "name" DESC, "rowid" LIMIT 1
SELECT max(name COLLATE NOCASE) FROM plant

-- Which table has the index by_height?
SELECT DISTINCT tbl_name FROM sqlite_master WHERE name = 'by_height'
SELECT "tbl_name" FROM sqlite_schema WHERE "name" = 'by_height'
