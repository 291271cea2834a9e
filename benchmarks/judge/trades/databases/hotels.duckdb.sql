-- Warehouse of the Meridiana hotel group. All money is in EUR. Last load: night of 2026-06-16.
-- Deterministic: literal rows and range() with arithmetic only.
CREATE TEMP MACRO sq(x) AS ((x * x + 12345) % 1000003);
CREATE TEMP MACRO mix(i, salt, n) AS CAST(sq(sq((CAST(i AS BIGINT) * 7919 + salt * 104729) % 1000003)) % n AS INTEGER);

CREATE TABLE hotels (
  hotel_id INTEGER PRIMARY KEY,
  hotel_code VARCHAR NOT NULL UNIQUE,
  hotel_name VARCHAR NOT NULL,
  city VARCHAR NOT NULL,
  country_code VARCHAR NOT NULL,
  stars INTEGER NOT NULL,
  opened_on DATE NOT NULL,
  has_spa BOOLEAN NOT NULL,
  general_manager VARCHAR
);
INSERT INTO hotels VALUES
 (1,'LIS','Meridiana Alfama','Lisbon','PT',4,DATE '2012-04-01',false,'Rita Carvalho'),
 (2,'OPO','Meridiana Ribeira','Porto','PT',3,DATE '2016-09-15',false,'Nuno Teixeira'),
 (3,'BCN','Meridiana Gran Via','Barcelona','ES',5,DATE '2009-06-01',true,'Montse Puig'),
 (4,'SVQ','Casa del Patio','Seville','ES',4,DATE '2019-03-10',true,NULL),
 (5,'NCE','Villa Azur','Nice','FR',5,DATE '2021-05-20',true,'Camille Roux'),
 (6,'TRS','Albergo del Molo','Trieste','IT',3,DATE '2023-10-02',false,'Paolo Furlan');

CREATE TABLE rooms (
  room_id INTEGER PRIMARY KEY,
  hotel_id INTEGER NOT NULL REFERENCES hotels(hotel_id),
  room_number VARCHAR NOT NULL,
  floor INTEGER NOT NULL,
  room_type VARCHAR NOT NULL CHECK (room_type IN ('Standard','Superior','Deluxe','Suite')),
  rack_rate DECIMAL(10,2) NOT NULL,
  is_accessible BOOLEAN NOT NULL,
  room_status VARCHAR NOT NULL CHECK (room_status IN ('IN_SERVICE','OUT_OF_ORDER'))
);
INSERT INTO rooms
SELECT id, h, CAST((1 + k // 4) * 100 + 1 + k % 4 AS VARCHAR), 1 + k // 4,
       ['Standard','Superior','Deluxe','Suite'][t],
       [118,84,205,127,232,76][h] * [1.00,1.20,1.55,2.40][t],
       k = 0 OR (k = 1 AND h IN (1,3)),
       CASE WHEN id IN (7,27,30,52) THEN 'OUT_OF_ORDER' ELSE 'IN_SERVICE' END
FROM (SELECT row_number() OVER (ORDER BY h, k) AS id, h, k,
             CASE WHEN k < 4 THEN 1 WHEN k < 7 THEN 2 WHEN k < 10 THEN 3 ELSE 4 END AS t
      FROM range(1,7) a(h), range(14) b(k) WHERE k < [12,9,14,10,11,8][h]) ORDER BY id;

CREATE TABLE guests (
  guest_id INTEGER PRIMARY KEY,
  first_name VARCHAR NOT NULL,
  last_name VARCHAR NOT NULL,
  email VARCHAR,
  country_code VARCHAR,
  loyalty_tier VARCHAR CHECK (loyalty_tier IN ('SILVER','GOLD','PLATINUM')), -- NULL: not a member
  marketing_opt_in BOOLEAN NOT NULL,
  created_at TIMESTAMP NOT NULL
);
INSERT INTO guests
SELECT i, f, l,
       CASE WHEN mix(i,1,100) >= 11 THEN lower(strip_accents(f || '.' || l)) || i || '@example.com' END,
       ['GB','GB','GB','GB','DE','DE','DE','US','US','US','FR','FR','ES','ES','PT','IT','NL','BR','JP',NULL][1 + mix(i,2,20)],
       CASE WHEN mix(i,3,100) < 4 THEN 'PLATINUM' WHEN mix(i,3,100) < 16 THEN 'GOLD' WHEN mix(i,3,100) < 41 THEN 'SILVER' END,
       mix(i,4,100) < 46,
       TIMESTAMP '2022-01-03 00:00:00' + to_minutes(mix(i,5,960) * 1440 + mix(i,6,1440))
FROM (SELECT i,
  ['Anna','Ben','Chloé','David','Elena','Felix','Greta','Hugo','Inês','James','Keiko','Luca','Marta','Noah','Olivia','Pedro','Rosa','Sven','Tomás','Ursula','Victor','Wendy','Yusuf','Zoe','Amir','Bianca','Carl','Diana','Emil'][1 + i % 29] AS f,
  ['Smith','Müller','García','Silva','Rossi','Dubois','Jansen','Tanaka','Brown','Schmidt','López','Costa','Bianchi','Martin','Visser','Sato','Taylor','Weber','Navarro','Pereira','Conti','Moreau','Bakker','Novak','Wilson','Keller','Ortega','Ramos','Greco','Laurent','Evans'][1 + (i * 7) % 31] AS l
  FROM range(1,881) r(i)) ORDER BY i;

CREATE TABLE reservations (
  reservation_id INTEGER PRIMARY KEY,
  confirmation_no VARCHAR NOT NULL UNIQUE,
  hotel_id INTEGER NOT NULL REFERENCES hotels(hotel_id),
  room_id INTEGER NOT NULL REFERENCES rooms(room_id),
  guest_id INTEGER NOT NULL REFERENCES guests(guest_id),
  booked_at TIMESTAMP NOT NULL,
  check_in DATE NOT NULL,
  check_out DATE NOT NULL,
  adults INTEGER NOT NULL,
  children INTEGER NOT NULL,
  channel VARCHAR NOT NULL CHECK (channel IN ('DIRECT','BOOKING_COM','EXPEDIA','CORPORATE','TRAVEL_AGENT')),
  status VARCHAR NOT NULL CHECK (status IN ('CONFIRMED','IN_HOUSE','CHECKED_OUT','CANCELLED','NO_SHOW')),
  nightly_rate DECIMAL(10,2) NOT NULL,
  room_amount DECIMAL(10,2) NOT NULL, -- nights x nightly_rate, kept on cancelled bookings too
  commission_amount DECIMAL(10,2),    -- NULL on commission-free channels
  is_refundable BOOLEAN NOT NULL,
  promo_code VARCHAR,
  cancelled_at TIMESTAMP
);
INSERT INTO reservations
WITH a AS (
  SELECT room_id * 100 + s AS k, room_id, hotel_id, rack_rate, room_status, s FROM rooms, range(50) r(s)
), b AS (
  SELECT *, CAST(DATE '2025-01-01' + CAST(s * 12 + room_id % 12 + mix(k,10,5) AS INTEGER) AS DATE) AS ci,
         [1,1,2,2,2,3,3,4,5,7][1 + mix(k,11,10)] AS n,
         ['DIRECT','DIRECT','DIRECT','DIRECT','BOOKING_COM','BOOKING_COM','BOOKING_COM','EXPEDIA','EXPEDIA','CORPORATE','TRAVEL_AGENT'][1 + mix(k,12,11)] AS ch
  FROM a
), c AS (
  SELECT *, CAST(ci - (1 + mix(k,13,CASE WHEN ch = 'CORPORATE' THEN 20 WHEN ch = 'TRAVEL_AGENT' THEN 115 ELSE 75 END)) AS TIMESTAMP) + to_minutes(360 + mix(k,14,1000)) AS bk,
         CAST(round(rack_rate * ([72,74,82,93,100,108,118,120,104,92,76,85][month(ci)] + mix(k,15,17) - 10 + (year(ci) - 2025) * 5) * 0.01, 2) AS DECIMAL(10,2)) AS rate
  FROM b WHERE mix(k,16,100) < [48,52,62,72,80,86,90,90,80,68,50,58][month(ci)]
), d AS (
  SELECT *, CASE WHEN mix(k,17,100) < (CASE ch WHEN 'BOOKING_COM' THEN 21 WHEN 'EXPEDIA' THEN 16 ELSE 9 END) THEN 'CANCELLED'
                 WHEN ci >= DATE '2026-06-17' THEN 'CONFIRMED'
                 WHEN mix(k,18,100) < 3 THEN 'NO_SHOW'
                 WHEN ci + n >= DATE '2026-06-17' THEN 'IN_HOUSE' ELSE 'CHECKED_OUT' END AS st,
         row_number() OVER (ORDER BY bk, k) AS id
  FROM c WHERE bk < TIMESTAMP '2026-06-17 00:00:00' AND NOT (room_status = 'OUT_OF_ORDER' AND ci >= DATE '2026-06-01')
)
SELECT id, 'MH' || (240000 + id * 7), hotel_id, room_id,
       CASE WHEN mix(k,19,10) = 0 THEN 1 + mix(k,20,30) ELSE 1 + mix(k,20,880) END,
       bk, ci, ci + n, [1,2,2,2,3][1 + mix(k,21,5)], [0,0,0,0,0,1,2][1 + mix(k,22,7)], ch, st, rate, rate * n,
       round(rate * n * CASE ch WHEN 'BOOKING_COM' THEN 0.15 WHEN 'EXPEDIA' THEN 0.18 WHEN 'TRAVEL_AGENT' THEN 0.10 END, 2),
       mix(k,23,100) < 68,
       CASE WHEN ch = 'DIRECT' AND mix(k,24,100) < 35 THEN ['WELCOME10','WELCOME10','MEMBER15','STAYLONGER','FLASH20'][1 + mix(k,25,5)] END,
       CASE WHEN st = 'CANCELLED' THEN bk + to_minutes(date_diff('minute', bk, CAST(least(ci, DATE '2026-06-17') AS TIMESTAMP)) * (5 + mix(k,26,94)) // 100) END
FROM d ORDER BY id;

CREATE TABLE extra_charges (
  charge_id INTEGER PRIMARY KEY,
  reservation_id INTEGER NOT NULL REFERENCES reservations(reservation_id),
  posted_at TIMESTAMP NOT NULL,
  category VARCHAR NOT NULL CHECK (category IN ('RESTAURANT','BAR','SPA','PARKING','MINIBAR','LAUNDRY')),
  amount DECIMAL(10,2) NOT NULL,
  is_voided BOOLEAN NOT NULL
);
INSERT INTO extra_charges
SELECT row_number() OVER (ORDER BY ts, k), reservation_id, ts,
       ['RESTAURANT','BAR','SPA','PARKING','MINIBAR','LAUNDRY'][c],
       ([2800,900,6000,1800,400,800][c] + mix(k,33,[190,80,240,60,45,55][c]) * 50) * 0.01, mix(k,34,100) < 4
FROM (SELECT k, reservation_id, ts, CASE WHEN c0 = 3 AND NOT has_spa THEN 1 ELSE c0 END AS c
      FROM (SELECT reservation_id * 3 + j AS k, reservation_id, has_spa,
                   CAST(check_in + mix(k,30,(check_out - check_in)) AS TIMESTAMP) + to_minutes(900 + mix(k,31,520)) AS ts,
                   [1,1,1,2,2,3,3,4,5,5,6][1 + mix(k,32,11)] AS c0
            FROM reservations JOIN hotels USING (hotel_id), range(3) r(j) WHERE status IN ('CHECKED_OUT','IN_HOUSE'))
      WHERE mix(k,35,100) < 38 AND ts < TIMESTAMP '2026-06-17 00:00:00') ORDER BY 1;

CREATE TABLE payments (
  payment_id INTEGER PRIMARY KEY,
  reservation_id INTEGER NOT NULL REFERENCES reservations(reservation_id),
  paid_at TIMESTAMP NOT NULL,
  payment_type VARCHAR NOT NULL CHECK (payment_type IN ('DEPOSIT','BALANCE','REFUND')),
  method VARCHAR NOT NULL CHECK (method IN ('CARD','CASH','BANK_TRANSFER','PAYPAL')),
  amount DECIMAL(10,2) NOT NULL CHECK (amount > 0), -- refunds are positive too
  status VARCHAR NOT NULL CHECK (status IN ('SETTLED','PENDING','FAILED'))
);
INSERT INTO payments
WITH r AS (
  SELECT *, CASE WHEN mix(reservation_id,40,100) < 35 THEN round(room_amount * 0.30, 2) ELSE 0 END AS dep,
         coalesce((SELECT sum(amount) FROM extra_charges e WHERE e.reservation_id = v.reservation_id AND NOT is_voided), 0) AS ex,
         ['CARD','CARD','CARD','CARD','CARD','PAYPAL','BANK_TRANSFER','CASH'][1 + mix(reservation_id,41,8)] AS m,
         CAST(check_out AS TIMESTAMP) + to_minutes(450 + mix(reservation_id,42,240)) AS t
  FROM reservations v
), p AS (
  SELECT reservation_id, booked_at + INTERVAL 5 MINUTE AS ts, 'DEPOSIT' AS ty, CASE WHEN m = 'CASH' THEN 'CARD' ELSE m END AS m, dep AS amt, 'SETTLED' AS st FROM r WHERE dep > 0
  UNION ALL SELECT reservation_id, t, 'BALANCE', m, room_amount + ex - dep,
         CASE WHEN m = 'BANK_TRANSFER' AND check_out >= DATE '2026-05-20' THEN 'PENDING' ELSE 'SETTLED' END FROM r WHERE status = 'CHECKED_OUT'
  UNION ALL SELECT reservation_id, t - INTERVAL 4 MINUTE, 'BALANCE', m, room_amount + ex - dep, 'FAILED' FROM r WHERE status = 'CHECKED_OUT' AND m <> 'CASH' AND mix(reservation_id,43,100) < 6
  UNION ALL SELECT reservation_id, cancelled_at + INTERVAL 2 DAY, 'REFUND', CASE WHEN m = 'CASH' THEN 'CARD' ELSE m END, dep, 'SETTLED' FROM r WHERE status = 'CANCELLED' AND is_refundable AND dep > 0
)
SELECT row_number() OVER (ORDER BY ts, reservation_id, ty), reservation_id, ts, ty, m, amt, st FROM p WHERE ts < TIMESTAMP '2026-06-17 00:00:00' ORDER BY 1;

CREATE TABLE reviews (
  review_id INTEGER PRIMARY KEY,
  reservation_id INTEGER NOT NULL UNIQUE REFERENCES reservations(reservation_id),
  review_date DATE NOT NULL,
  source VARCHAR NOT NULL,
  overall_score INTEGER NOT NULL CHECK (overall_score BETWEEN 1 AND 10),
  cleanliness_score INTEGER CHECK (cleanliness_score BETWEEN 1 AND 10),
  responded_at TIMESTAMP
);
INSERT INTO reviews
SELECT row_number() OVER (ORDER BY d, i), i, d, ['Google','Tripadvisor','Survey','Survey'][1 + mix(i,53,4)], sc,
       CASE WHEN mix(i,54,100) >= 18 THEN greatest(1, least(10, sc + mix(i,55,4) - 1)) END,
       CASE WHEN mix(i,56,100) < 62 AND d < DATE '2026-06-12' THEN CAST(d AS TIMESTAMP) + to_hours(24 + mix(i,57,90)) END
FROM (SELECT reservation_id AS i, check_out + mix(reservation_id,50,9) AS d,
             least(10, [4,6,7,7,8,8,8,9,9,9,10,10][1 + mix(reservation_id,51,12)] + [0,-1,0,1,1,-1][hotel_id] * mix(reservation_id,58,2)) AS sc
      FROM reservations WHERE status = 'CHECKED_OUT' AND mix(reservation_id,52,100) < 40)
WHERE d < DATE '2026-06-17' ORDER BY 1;

CREATE TABLE maintenance_tickets (
  ticket_id INTEGER PRIMARY KEY,
  room_id INTEGER NOT NULL REFERENCES rooms(room_id),
  opened_at TIMESTAMP NOT NULL,
  resolved_at TIMESTAMP,
  issue_type VARCHAR NOT NULL,
  priority VARCHAR NOT NULL CHECK (priority IN ('LOW','MEDIUM','HIGH')),
  status VARCHAR NOT NULL CHECK (status IN ('OPEN','IN_PROGRESS','RESOLVED')),
  repair_cost DECIMAL(10,2)
);
INSERT INTO maintenance_tickets
SELECT 5000 + i, 1 + mix(i,60,64), o, CASE WHEN done THEN o + dur END,
       ['Plumbing','Plumbing','Air conditioning','Air conditioning','Electrical','Furniture','Door lock','Wi-Fi'][1 + mix(i,61,8)],
       ['LOW','MEDIUM','HIGH'][p],
       CASE WHEN done THEN 'RESOLVED' WHEN i % 2 = 0 THEN 'OPEN' ELSE 'IN_PROGRESS' END,
       CASE WHEN done AND mix(i,62,100) >= 20 THEN (1500 + mix(i,63,42000)) * 0.01 END
FROM (SELECT i, TIMESTAMP '2025-01-02 06:00:00' + to_minutes(i * 2540 + mix(i,64,900)) AS o,
             [1,1,2,2,3][1 + mix(i,65,5)] AS p, to_minutes(45 + mix(i,66,[9000,3600,900][p])) AS dur,
             NOT (i > 268 AND mix(i,67,100) < 40) AND o + dur < TIMESTAMP '2026-06-17 00:00:00' AS done
      FROM range(1,301) r(i)) ORDER BY i;

DROP MACRO mix;
DROP MACRO sq;
