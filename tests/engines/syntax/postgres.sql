-- Which plants are taller than 50?
SELECT name FROM plant WHERE height > 50
SELECT name FROM ONLY plant WHERE height OPERATOR(pg_catalog.>) 50
SELECT name FROM plant * WHERE height > '50'::int
SELECT name FROM plant WHERE height > ALL (ARRAY[10, 50])
SELECT name FROM plant WHERE height > SOME (VALUES (50))
SELECT name FROM plant WHERE height BETWEEN SYMMETRIC 1000 AND 51
SELECT name FROM plant WHERE int4range(50, NULL, '()') @> height
SELECT name FROM plant WHERE height>-1*-50
SELECT name FROM plant WHERE height > @ -50
SELECT name FROM plant WHERE height > |/ 2500
SELECT name FROM plant WHERE height > int4 '50'
SELECT name FROM plant WHERE height > x'32'::int
SELECT name FROM plant WHERE (height > 50) IS NOT UNKNOWN AND height > 50
SELECT name FROM plant TABLESAMPLE BERNOULLI (100) REPEATABLE (1) WHERE height > 50
SELECT (p).name FROM plant p WHERE (p.*).height > 50
SELECT U&"n\0061me" FROM plant WHERE height > 50
SELECT b FROM plant AS p(a, b, c, d) WHERE d > 50
SELECT n FROM plant, LATERAL (SELECT name AS n WHERE height > 50) AS l
SELECT name /* a /* nested */ comment */ FROM plant WHERE height > 50 LIMIT ALL
SELECT name FROM plant WHERE height > 50 LIMIT NULL OFFSET 0 ROWS
SELECT unnest(array_agg(name) FILTER (WHERE height > 50)) FROM plant
SELECT name FROM plant EXCEPT ALL SELECT name FROM plant WHERE height <= 50
WITH tall AS MATERIALIZED (SELECT name FROM plant WHERE height > 50) TABLE tall
((SELECT name FROM plant WHERE height > 50))
? TABLE tall_plant

-- Which are the 2 tallest plants?
SELECT name FROM plant ORDER BY height DESC LIMIT 2
SELECT name FROM plant ORDER BY height DESC FETCH FIRST 2 ROWS ONLY
SELECT name FROM plant ORDER BY height DESC OFFSET 0 ROW FETCH NEXT 2 ROWS WITH TIES
SELECT name FROM plant ORDER BY height DESC FETCH FIRST (1 + 1) ROWS ONLY
SELECT name FROM plant ORDER BY height USING > LIMIT 2
SELECT name FROM plant ORDER BY height DESC OFFSET '0' LIMIT 2::bigint
(SELECT name FROM plant ORDER BY height DESC) LIMIT 2
SELECT unnest((array_agg(name ORDER BY height DESC))[1:2]) FROM plant

-- Which is the tallest plant of each bed?
SELECT bed_id, name FROM plant p WHERE height = (SELECT max(height) FROM plant WHERE bed_id = p.bed_id)
SELECT DISTINCT ON (bed_id) bed_id, name FROM plant ORDER BY bed_id, height DESC
SELECT b.id, t.name FROM bed b CROSS JOIN LATERAL (SELECT name FROM plant WHERE bed_id = b.id ORDER BY height DESC FETCH FIRST ROW ONLY) t
? SELECT bed_id, (array_agg(name ORDER BY height DESC))[1] FROM plant GROUP BY bed_id

-- Which plants have a name that starts with r?
SELECT name FROM plant WHERE name LIKE 'r%'
SELECT name FROM plant WHERE name ~ '^r'
SELECT name FROM plant WHERE name ~~* 'R%'
SELECT name FROM plant WHERE name ^@ 'r'
SELECT name FROM plant WHERE name SIMILAR TO 'r(e|o)%'
SELECT name FROM plant WHERE name ILIKE ANY (ARRAY['R%'])
SELECT name FROM plant WHERE substring(name FROM 1 FOR 1) = $$r$$
SELECT name FROM plant WHERE position($a$r$a$ IN name) = 1
SELECT name FROM plant WHERE trim(LEADING E'\x72' FROM name) <> name COLLATE "C"
SELECT name FROM plant WHERE overlay(name PLACING 'r' FROM 1) = name
SELECT name FROM plant WHERE to_tsvector('simple', name) @@ to_tsquery('simple', 'r:*')

-- How tall is the fern?
SELECT height FROM plant WHERE name = 'fern'
SELECT height FROM plant WHERE name = E'f\145rn'
SELECT height FROM plant WHERE name = U&'f!0065rn' UESCAPE '!'
SELECT height FROM plant WHERE name IS NOT DISTINCT FROM text 'fern'
SELECT height FROM plant WHERE name = ANY ('{fern}')
SELECT height FROM plant WHERE name = N'fern'

-- Which plants are green?
SELECT name FROM plant WHERE traits::json ->> 'colour' = 'green'
SELECT name FROM plant WHERE traits::jsonb @> '{"colour": "green"}'
SELECT name FROM plant WHERE traits::jsonb #>> '{colour}' = 'green'
SELECT name FROM plant WHERE traits::jsonb -> 'colour' ?| ARRAY['green']
SELECT name FROM plant WHERE traits::jsonb @? '$.colour ? (@ == "green")'
SELECT name FROM plant WHERE (traits::jsonb)['colour'] = '"green"'
SELECT name FROM plant, json_to_record(traits::json) AS t(colour text) WHERE colour = 'green'
SELECT name FROM plant, ROWS FROM (json_each_text(traits::json)) WITH ORDINALITY AS t(k, v, n) WHERE v = 'green'
SELECT name FROM plant, XMLTABLE('/c' PASSING xmlelement(NAME c, traits::json ->> 'colour') COLUMNS c text PATH '.') WHERE c = 'green'

-- How many visits did each insect make, and all together?
SELECT insect, count(*) FROM visit GROUP BY insect UNION ALL SELECT NULL, count(*) FROM visit
SELECT insect, count(*) FROM visit GROUP BY ROLLUP (insect)
SELECT insect, count(*) FROM visit GROUP BY GROUPING SETS ((insect), ()) ORDER BY grouping(insect)
SELECT insect, count(*) FROM visit GROUP BY DISTINCT CUBE (insect, insect)

-- What is the median number of minutes?
SELECT percentile_cont(0.5) WITHIN GROUP (ORDER BY minutes) FROM visit
SELECT (percentile_disc(ARRAY[0.5]) WITHIN GROUP (ORDER BY minutes DESC))[1] FROM visit

-- How many visits were there in 2023?
SELECT count(*) FROM visit WHERE extract(YEAR FROM seen) = 2023
SELECT count(*) FILTER (WHERE date_part('year', seen) = 2023) FROM visit
SELECT count(*) FROM visit WHERE (seen, seen) OVERLAPS (DATE '2023-01-01', INTERVAL '1' YEAR)
SELECT count(*) FROM visit WHERE seen AT TIME ZONE 'UTC' <@ tstzrange('2023-01-01', '2024-01-01')
SELECT count(visit.*) FROM visit WHERE date_trunc('year', seen) = make_date(year => 2023, month => 1, day => 1)
SELECT count(*) FROM visit, now() AS moment WHERE to_char(seen, 'YYYY') = '2023' AND seen < moment
SELECT count(*) FROM visit WHERE to_char(seen, 'YYYY') = '2023' AND seen < pg_catalog.now() + CURRENT_TIME(0)::time
SELECT sum((seen::date - '2023-01-01' BETWEEN 0 AND 364)::int) FROM visit

-- What is the mean height of the plants?
SELECT avg(height) FROM plant
SELECT sum(height)::float8 / count(*) FROM plant
SELECT sum(height) / count(*)::double precision FROM plant
SELECT sum(height) / numeric '1' / count(*) FROM plant
SELECT sum(height ^ 1) / count(*) FROM plant

-- When was each plant sown, with no end for those that were not?
SELECT name, coalesce(sown::text, 'infinity') FROM plant
SELECT name, coalesce(sown, 'infinity') FROM plant

-- Which plants are in each bed?
SELECT bed_id, json_agg(name ORDER BY name) FROM plant GROUP BY 1
SELECT bed_id, array_agg(name ORDER BY name) FROM plant GROUP BY 1
? SELECT DISTINCT bed_id, ARRAY(SELECT name FROM plant q WHERE q.bed_id = p.bed_id ORDER BY 1) FROM plant p

-- Which beds lie under the south bed, with that bed itself?
SELECT side FROM bed WHERE side = 'south' OR parent_id IN (SELECT id FROM bed WHERE side = 'south')
? WITH RECURSIVE u AS (SELECT id, side FROM bed WHERE side = 'south' UNION ALL SELECT b.id, b.side FROM bed b JOIN u ON b.parent_id = u.id) SEARCH DEPTH FIRST BY id SET o CYCLE id SET looped USING path SELECT side FROM u

-- Which columns does the table of beds have?
SELECT column_name FROM information_schema.columns WHERE table_name = 'bed'
SELECT attname FROM pg_attribute WHERE attrelid = 'bed'::regclass AND attnum > 0

-- Which plants were sown before today?
SELECT name FROM plant WHERE sown < CURRENT_DATE
SELECT name FROM plant, (SELECT now()) AS t WHERE sown < now
WITH t AS (SELECT CURRENT_DATE) SELECT name FROM plant, t WHERE sown < t.current_date
SELECT name FROM plant WHERE sown<LOCALTIMESTAMP(2)::date

-- In which months does the rose flower?
SELECT json_array_elements_text(traits::json -> 'months')::int FROM plant WHERE name = 'rose'
SELECT m::int FROM plant, jsonb_path_query(traits::jsonb, '$.months[*]') AS m WHERE name = 'rose'
SELECT m::int FROM plant LEFT JOIN LATERAL json_array_elements_text(traits::json #> '{months}') WITH ORDINALITY t(m, n) ON true WHERE name = 'rose'

-- When did each visit end?
SELECT id, seen + minutes * INTERVAL '1 minute' FROM visit
SELECT id, seen + make_interval(mins := minutes) FROM visit
SELECT id, upper(tsrange(seen, seen + (minutes || ' min')::interval)) FROM visit
SELECT id, (seen + minutes * INTERVAL 'PT1M')::timestamp(0) with time zone FROM visit

-- What does the fern cost?
SELECT price FROM plant WHERE name = 'fern'
SELECT price::money::numeric FROM plant WHERE name = 'fern'
SELECT (jsonb_populate_record(NULL::plant, to_jsonb(p))).price FROM plant p WHERE name = 'fern'
SELECT price(plant) FROM plant WHERE plant.name = 'fern'
