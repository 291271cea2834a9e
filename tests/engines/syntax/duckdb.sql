-- Which plants are taller than 50?
SELECT name FROM plant WHERE height > 50
FROM plant SELECT name WHERE height > 50
? FROM tall_plant
? TABLE tall_plant
SELECT name, FROM plant WHERE height > 5_0
SELECT n: name FROM p: plant WHERE p.height > 50
SELECT COLUMNS('^name$') FROM plant WHERE COLUMNS('height') > 50
SELECT COLUMNS(lambda c: c = 'name') FROM plant WHERE height > 50
SELECT * LIKE 'na%' FROM plant WHERE height > 50
SELECT * EXCLUDE (id, bed_id, height, price, sown, code, traits) FROM plant WHERE height > 50
SELECT * REPLACE (name.lower() AS name) FROM (SELECT name FROM plant WHERE height > 50)
SELECT * RENAME (name AS n) FROM (FROM plant SELECT name WHERE height > 50)
SELECT #2 FROM plant WHERE #4 > 50
SELECT name FROM plant WHERE height > 101 // 2
SELECT name FROM plant WHERE height > TRY_CAST('50' AS UTINYINT)
SELECT name FROM plant WHERE height > 50 USING SAMPLE 100 PERCENT (bernoulli)
SELECT name FROM plant WHERE height > 50 LIMIT 100%
SELECT name FROM query_table('plant') WHERE height > 50
FROM query('SELECT name FROM plant WHERE height > 50')
SELECT plant['name'] FROM plant WHERE plant.height > 50
SELECT unnest([p.name FOR p IN list(plant) IF p.height > 50]) FROM plant
SELECT unnest(list(plant).list_filter(lambda p: p.height > 50).list_transform(lambda p: p.name)) FROM plant
? SELECT name FROM plant WHERE height > 70 UNION ALL BY NAME SELECT name FROM plant WHERE height BETWEEN 51 AND 70
SELECT name FROM (SELECT name FROM plant) POSITIONAL JOIN (SELECT height FROM plant) WHERE height > 50
SELECT b FROM plant AS p(a, b, c, d) WHERE d > 50
SELECT name FROM garden.main.plant WHERE is_tall(height)

-- Which are the 2 tallest plants?
SELECT name FROM plant ORDER BY height DESC LIMIT 2
SELECT name FROM plant ORDER BY height DESC FETCH FIRST 2 ROWS ONLY
SELECT name FROM plant QUALIFY row_number() OVER (ORDER BY height DESC) <= 2 ORDER BY height DESC
SELECT unnest(max_by(name, height, 2)) FROM plant
SELECT name FROM (SELECT height, name FROM plant ORDER BY ALL DESC LIMIT 2)
SELECT name FROM plant ORDER BY height DESC LIMIT 34 PERCENT
SELECT unnest(list(name ORDER BY height DESC)[:2]) FROM plant

-- Which is the tallest plant of each bed?
SELECT bed_id, name FROM plant p WHERE height = (SELECT max(height) FROM plant WHERE bed_id = p.bed_id)
? SELECT bed_id, arg_max(name, height) FROM plant GROUP BY ALL
SELECT DISTINCT ON (bed_id) bed_id, name FROM plant ORDER BY height DESC
? SELECT bed_id, first(name ORDER BY height DESC) FROM plant GROUP BY ALL ORDER BY ALL
SELECT bed_id, max({'h': height, 'n': name}).n FROM plant GROUP BY 1
SELECT b.id, name FROM (SELECT id, 1000 AS top FROM bed) b ASOF JOIN plant p ON p.bed_id = b.id AND b.top >= p.height

-- Which plants had no visit?
SELECT name FROM plant WHERE id NOT IN (SELECT plant_id FROM visit)
SELECT name FROM plant ANTI JOIN visit ON plant_id = plant.id
SELECT name FROM plant WHERE id NOT IN (FROM visit SELECT plant_id)
SELECT name FROM plant WHERE NOT list_contains((SELECT list(plant_id) FROM visit), id)

-- What is the total height of the plants that had a visit?
SELECT sum(height) FROM plant WHERE id IN (SELECT plant_id FROM visit)
SELECT sum(height) FROM plant SEMI JOIN visit ON plant_id = plant.id

-- How many plants had a visit?
SELECT count(DISTINCT plant_id) FROM visit
SELECT count(*) FROM plant SEMI JOIN visit ON plant_id = plant.id
SELECT count(p.id) FROM plant p ASOF JOIN visit v ON v.plant_id = p.id AND v.minutes >= p.id - 100

-- How many visits did a bee, a moth and a wasp make?
SELECT count(*) FILTER (insect = 'bee') AS bee, count_if(insect = 'moth') AS moth, countif(insect = 'wasp') AS wasp FROM visit
PIVOT (SELECT insect FROM visit) ON insect USING count(*)
SELECT bee, moth, wasp FROM (PIVOT (SELECT insect FROM visit) ON insect USING count(*))
WITH v AS (SELECT insect FROM visit) PIVOT v ON insect
WITH wide AS (PIVOT visit ON insect USING count(*) GROUP BY plant_id) SELECT sum(COLUMNS(* EXCLUDE plant_id)) FROM wide
PIVOT_WIDER (SELECT insect FROM visit) ON insect IN ('bee', 'moth', 'wasp') USING count(*)
FROM (SELECT insect FROM visit) PIVOT (count(*) FOR insect IN ('bee', 'moth', 'wasp'))

-- What are the height and the bed of each plant, one to a row?
SELECT name, 'height', height FROM plant UNION ALL SELECT name, 'bed_id', bed_id FROM plant
UNPIVOT (SELECT name, height, bed_id FROM plant) ON height, bed_id INTO NAME what VALUE amount
SELECT name, what, amount FROM plant UNPIVOT (amount FOR what IN (height, bed_id))

-- Which plants have a name that starts with r?
SELECT name FROM plant WHERE name LIKE 'r%'
SELECT name FROM plant WHERE name[1] = 'r'
SELECT name FROM plant WHERE name ^@ 'r'
SELECT name FROM plant WHERE name GLOB 'r*'
SELECT name FROM plant WHERE name ~~~ 'r*'
SELECT name FROM plant WHERE name SIMILAR TO 'r.*'
SELECT name FROM plant WHERE name.upper().starts_with($$R$$)
SELECT name FROM plant WHERE name[:1] COLLATE NOCASE IN ['r']

-- How tall is the fern?
SELECT height FROM plant WHERE name = 'fern'
SELECT height FROM plant WHERE name == e'f\x65rn'
SELECT height FROM plant WHERE name IN ['fern']
SELECT height FROM plant WHERE 'fern' IN name
SELECT height FROM plant WHERE 'fer' IN name
SELECT map(list(name), list(height))['fern'] FROM plant

-- Which plants are green?
SELECT name FROM plant WHERE json_extract_string(traits, '$.colour') = 'green'
SELECT name FROM plant WHERE (traits ->> 'colour') = 'green'
SELECT name FROM plant WHERE (traits::JSON).colour = '"green"'
SELECT name FROM plant WHERE (traits::JSON::STRUCT(colour TEXT, months INT[])).colour = 'green'

-- How many visits did each insect make, and all together?
SELECT insect, count(*) FROM visit GROUP BY insect UNION ALL SELECT NULL, count(*) FROM visit
SELECT insect, count() FROM visit GROUP BY CUBE (insect)
SELECT insect, count(*) FROM visit GROUP BY GROUPING SETS (insect, ())

-- How many visits were there in 2023?
SELECT count(*) FROM visit WHERE year(seen) = 2023
SELECT count(*) FROM visit WHERE time_bucket(INTERVAL 1 YEAR, seen) = DATE '2023-01-01'
SELECT count(*) FROM visit WHERE seen.strftime('%Y') = '2023' AND seen < today() + INTERVAL (1) DAY
SELECT count(*) FROM visit WHERE date_part(['year'], seen).year = 2023 AND year(seen) <= now().year()
SELECT histogram(year(seen))[2023] FROM visit

-- What is the mean height of the plants?
SELECT avg(height) FROM plant
SELECT sum(height) / count(*) FROM plant
SELECT list(height).list_avg() FROM plant
SELECT avg::DOUBLE FROM (SUMMARIZE plant) WHERE column_name = 'height'

-- Which beds lie under the south bed, with that bed itself?
SELECT side FROM bed WHERE side = 'south' OR parent_id IN (SELECT id FROM bed WHERE side = 'south')
? WITH RECURSIVE u(id, side) USING KEY (id) AS (SELECT id, side FROM bed WHERE side = 'south' UNION ALL SELECT b.id, b.side FROM bed b JOIN u ON b.parent_id = u.id) SELECT side FROM u

-- What are the columns of the beds?
FROM (DESCRIBE bed)
DESCRIBE bed
SHOW bed

-- What are the statistics of the minutes?
FROM (SUMMARIZE SELECT minutes FROM visit)
SUMMARIZE SELECT minutes FROM visit

-- In which months does the rose flower?
SELECT unnest((traits -> 'months')::INT[]) FROM plant WHERE name = 'rose'
SELECT m FROM plant, unnest(from_json(traits -> 'months', '["INT"]')) AS t(m) WHERE name = 'rose'
SELECT value::INT FROM plant, json_each(traits, '$.months') WHERE name = 'rose'

-- When did each visit end?
SELECT id, seen + minutes * INTERVAL '1 minute' FROM visit
SELECT id, seen + INTERVAL (minutes) MINUTE FROM visit
SELECT id, date_add(seen, to_minutes(minutes))::TIMESTAMP_NS FROM visit
SELECT id, make_timestamp(epoch_us(seen) + minutes * 60_000_000::BIGINT)::TIMESTAMPTZ FROM visit

-- What does the fern cost?
SELECT price FROM plant WHERE name = 'fern'
SELECT struct_pack(p := price).p FROM plant WHERE name = 'fern'
SELECT s.* FROM (SELECT {'price': price} AS s FROM plant WHERE name = 'fern')
SELECT coalesce(*COLUMNS(['price']), 0) FROM plant WHERE name = 'fern'
SELECT price::VARIANT FROM plant WHERE name = 'fern'
FROM priced('fern')
