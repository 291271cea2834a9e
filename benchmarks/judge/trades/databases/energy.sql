-- Regional electricity and gas supplier: customers, metering, billing, service. Data ends mid June 2026.
CREATE TABLE districts (
  district_id integer PRIMARY KEY,
  name text NOT NULL UNIQUE,
  is_rural boolean NOT NULL,
  households integer NOT NULL
);
CREATE TABLE tariffs (
  tariff_id integer PRIMARY KEY,
  code text NOT NULL UNIQUE,
  name text NOT NULL,
  fuel text NOT NULL CHECK (fuel IN ('ELEC','GAS')),
  unit_rate numeric(6,4) NOT NULL,       -- EUR per kWh, net
  monthly_fee numeric(8,2) NOT NULL,     -- EUR, net
  is_green boolean NOT NULL,
  launched_on date NOT NULL,
  withdrawn_on date
);
CREATE TABLE customers (
  customer_id integer PRIMARY KEY,
  account_no text NOT NULL UNIQUE,
  name text NOT NULL,
  segment text NOT NULL CHECK (segment IN ('RES','SME','IND')),
  district_id integer NOT NULL REFERENCES districts,
  email text,
  joined_on date NOT NULL,
  left_on date,
  status text NOT NULL CHECK (status IN ('ACTIVE','SUSPENDED','CLOSED')),
  is_vulnerable boolean NOT NULL,
  paperless boolean NOT NULL
);
CREATE TABLE meters (
  meter_id integer PRIMARY KEY,
  serial_no text NOT NULL UNIQUE,
  customer_id integer NOT NULL REFERENCES customers,
  tariff_id integer NOT NULL REFERENCES tariffs,
  fuel text NOT NULL CHECK (fuel IN ('ELEC','GAS')),
  is_smart boolean NOT NULL,
  installed_on date NOT NULL,
  last_inspected_on date,
  contract_end date,                     -- NULL: open-ended
  disconnected_on date
);
CREATE TABLE invoices (
  invoice_id integer PRIMARY KEY,
  invoice_no text NOT NULL UNIQUE,
  meter_id integer NOT NULL REFERENCES meters,
  period_start date NOT NULL,
  period_end date NOT NULL,
  issued_on date NOT NULL,
  due_on date NOT NULL,
  kwh integer NOT NULL,
  is_estimated boolean NOT NULL,
  net_amount numeric(12,2) NOT NULL,
  vat_amount numeric(12,2) NOT NULL,
  gross_amount numeric(12,2) NOT NULL,
  status text NOT NULL CHECK (status IN ('OPEN','PAID','OVERDUE','VOID','WRITTEN_OFF'))
);
CREATE TABLE payments (
  payment_id integer PRIMARY KEY,
  invoice_id integer NOT NULL REFERENCES invoices,
  paid_at timestamp NOT NULL,
  amount numeric(12,2) NOT NULL,
  method text NOT NULL CHECK (method IN ('DIRECT_DEBIT','CARD','TRANSFER','CASH')),
  status text NOT NULL CHECK (status IN ('SETTLED','FAILED'))
);
CREATE TABLE complaints (
  complaint_id integer PRIMARY KEY,
  customer_id integer NOT NULL REFERENCES customers,
  category text NOT NULL,
  channel text NOT NULL,
  opened_at timestamp NOT NULL,
  resolved_at timestamp,
  status text NOT NULL CHECK (status IN ('OPEN','ESCALATED','RESOLVED')),
  satisfaction smallint CHECK (satisfaction BETWEEN 1 AND 5),
  compensation numeric(8,2)
);
CREATE TABLE outages (
  outage_id integer PRIMARY KEY,
  district_id integer NOT NULL REFERENCES districts,
  fuel text NOT NULL CHECK (fuel IN ('ELEC','GAS')),
  is_planned boolean NOT NULL,
  cause text,
  started_at timestamp NOT NULL,
  restored_at timestamp,
  premises_affected integer NOT NULL,
  repair_cost numeric(10,2)
);

INSERT INTO districts VALUES
 (1,'Old Town',false,18400),(2,'Harbourside',false,12650),(3,'Northfield',false,21300),
 (4,'Millbrook',true,6200),(5,'Eastmoor',true,4850),(6,'Lakeview',false,9700),(7,'High Fells',true,2150);

INSERT INTO tariffs VALUES
 (1,'E-STD','Power Standard','ELEC',0.2840,11.50,false,'2015-01-01',NULL),
 (2,'E-FIX','Power Fixed 24','ELEC',0.2615,12.90,false,'2017-04-01',NULL),
 (3,'E-ECO','Power Eco','ELEC',0.2975,9.90,true,'2017-09-01',NULL),
 (4,'E-BIZ','Power Business','ELEC',0.2290,34.00,false,'2015-01-01',NULL),
 (5,'E-WND','Wind Business','ELEC',0.2385,39.00,true,'2017-06-01',NULL),
 (6,'G-STD','Gas Standard','GAS',0.1045,10.20,false,'2015-01-01',NULL),
 (7,'G-BIO','Biogas Home','GAS',0.1230,9.50,true,'2017-10-01',NULL),
 (8,'G-BIZ','Gas Business','GAS',0.0860,29.00,false,'2015-01-01',NULL),
 (9,'E-NGT','Night Saver','ELEC',0.2480,14.00,false,'2015-01-01','2023-12-31'),
 (10,'E-EV','EV Charge','ELEC',0.2190,15.00,true,'2026-06-01',NULL);

INSERT INTO customers
SELECT i, 'AC-' || (204000 + i*7),
  CASE WHEN seg='RES' THEN
    (ARRAY['Anna','Ben','Clara','David','Elif','Femi','Greta','Hugo','Ines','Jonas','Katya','Liam','Mira'])[1+i%13] || ' ' ||
    (ARRAY['Adler','Brennan','Costa','Dubois','Eriksen','Fischer','Gallo','Horvat','Ivanov','Jansen','Kaya'])[1+i%11]
  ELSE (ARRAY['Alder','Beacon','Crown','Delta','Elm','Falcon','Granite','Heron','Iris','Juniper','Kestrel'])[1+i%11] || ' ' ||
    CASE WHEN seg='IND' THEN (ARRAY['Steelworks','Paper Mill','Plastics'])[1+i%3]
         ELSE (ARRAY['Bakery','Garage','Dental','Hotel','Laundry','Print Shop','Cafe'])[1+i%7] END END,
  seg, (ARRAY[1,1,1,2,2,3,3,3,3,4,4,5,6,6,7])[1+(i*i*31+i*17)%211%15],
  CASE WHEN i%7<>3 THEN 'account' || i || '@example.com' END,
  CASE WHEN i<=72 THEN DATE '2018-02-01' + (i*397)%2450 ELSE DATE '2025-01-10' + (i-73)*18 + i%5 END,
  CASE WHEN i%8=6 AND i<=72 THEN DATE '2025-04-12' + (i*53)%410 END,
  CASE WHEN i%8=6 AND i<=72 THEN 'CLOSED' WHEN i%23=11 THEN 'SUSPENDED' ELSE 'ACTIVE' END,
  seg='RES' AND i%6=1, i%7<>3 AND (i*i+i*5)%17<11
FROM (SELECT i, CASE WHEN i%17=0 THEN 'IND' WHEN i%5=0 THEN 'SME' ELSE 'RES' END AS seg
      FROM generate_series(1,100) i) s;

INSERT INTO meters
SELECT n, left(fuel,1) || 'M' || (730000+n*113), customer_id,
  CASE WHEN fuel='ELEC' AND segment='RES' THEN (ARRAY[1,1,2,3,1,2,3])[1+n%7]
       WHEN fuel='ELEC' THEN CASE WHEN n%3=0 THEN 5 ELSE 4 END
       WHEN segment='RES' THEN CASE WHEN n%4=0 THEN 7 ELSE 6 END ELSE 8 END,
  fuel, (n*n*7+n*3)%101 < CASE fuel WHEN 'ELEC' THEN 66 ELSE 40 END, joined_on + n%6,
  CASE WHEN n%9<>4 AND joined_on < DATE '2025-01-01' THEN greatest(joined_on+30, DATE '2022-06-01' + (n*211)%1020) END,
  CASE WHEN n%3<>1 AND left_on IS NULL THEN DATE '2026-06-25' + (n*47)%540 END, left_on
FROM (SELECT (row_number() OVER (ORDER BY c.customer_id, k))::int AS n, c.*,
             CASE k WHEN 2 THEN 'GAS' ELSE 'ELEC' END AS fuel
      FROM customers c CROSS JOIN generate_series(1,3) k
      WHERE (k=1 AND customer_id%19<>9) OR (k=2 AND (customer_id%9 IN (0,2,5) OR customer_id%19=9))
         OR (k=3 AND segment<>'RES' AND customer_id%4=0)) s;

INSERT INTO invoices
SELECT n, 'INV-' || to_char(issued,'YYYY') || '-' || lpad(n::text,5,'0'), meter_id, ps, pe, issued, issued+21, kwh,
  h%100 < CASE WHEN is_smart THEN 3 ELSE 34 END, net, round(net*0.19,2), net+round(net*0.19,2),
  CASE WHEN h%61=0 THEN 'VOID'
       WHEN issued+21 >= DATE '2026-06-17' THEN CASE WHEN h%3=0 THEN 'PAID' ELSE 'OPEN' END
       WHEN h%47=1 AND issued < DATE '2025-10-01' THEN 'WRITTEN_OFF'
       WHEN issued >= DATE '2025-10-01' AND (h%53=2 OR (customer_id%23=11 AND h%2=0) OR (customer_id%12=1 AND h%6=0)) THEN 'OVERDUE'
       ELSE 'PAID' END
FROM (SELECT (row_number() OVER (ORDER BY ps, meter_id))::int AS n, b.*, round(kwh*unit_rate+monthly_fee,2) AS net,
             pe+2+meter_id%5 AS issued
  FROM (SELECT a.*, round(
      CASE segment WHEN 'RES' THEN 260 WHEN 'SME' THEN 1900 ELSE 17000 END * (0.6+(meter_id*37%89)/100.0) * (0.9+(h%200)/1000.0) *
      CASE fuel WHEN 'ELEC' THEN (ARRAY[1.2,1.15,1.05,0.95,0.9,0.85,0.88,0.87,0.92,1.0,1.1,1.22])[1+k%12]
                ELSE (ARRAY[5.6,5.1,4.0,2.7,1.5,0.9,0.7,0.7,1.2,2.6,4.1,5.3])[1+k%12] END)::int AS kwh
    FROM (SELECT m.meter_id, m.customer_id, m.fuel, m.is_smart, m.installed_on, m.disconnected_on, c.segment, t.unit_rate, t.monthly_fee, k,
            (DATE '2025-01-01' + k*INTERVAL '1 month')::date AS ps, (DATE '2025-02-01' + k*INTERVAL '1 month')::date-1 AS pe,
            (m.meter_id*m.meter_id*131 + k*k*577 + m.meter_id*k*919 + k*71 + 13)%9973 AS h
          FROM meters m JOIN customers c USING (customer_id) JOIN tariffs t USING (tariff_id) CROSS JOIN generate_series(0,16) k) a
    WHERE installed_on <= ps AND (disconnected_on IS NULL OR disconnected_on > ps)) b) s;

INSERT INTO payments
SELECT row_number() OVER (ORDER BY paid_at, invoice_id, status), invoice_id, paid_at, amount, method, status
FROM (
  SELECT i.invoice_id,
    least(i.issued_on + CASE WHEN x.st='FAILED' THEN 1 ELSE 2+(i.invoice_id*i.invoice_id+i.invoice_id*7)%101%(CASE WHEN m.customer_id%5<3 AND c.segment='RES' THEN 14 ELSE 31 END) END,
          DATE '2026-06-16' - i.invoice_id%7) + (420+(i.invoice_id*173)%780)*INTERVAL '1 minute' AS paid_at,
    CASE WHEN i.status='OVERDUE' AND x.st='SETTLED' THEN round(i.gross_amount*0.4,2) ELSE i.gross_amount END AS amount,
    CASE WHEN c.segment<>'RES' THEN CASE WHEN c.customer_id%3=0 THEN 'DIRECT_DEBIT' ELSE 'TRANSFER' END
         WHEN c.customer_id%5<3 THEN 'DIRECT_DEBIT' WHEN i.invoice_id%7=0 THEN 'CASH'
         WHEN i.invoice_id%4=0 THEN 'TRANSFER' ELSE 'CARD' END AS method, x.st AS status
  FROM invoices i JOIN meters m USING (meter_id) JOIN customers c USING (customer_id)
  JOIN (VALUES ('SETTLED'),('FAILED')) x(st)
    ON (x.st='SETTLED' AND (i.status='PAID' OR (i.status='OVERDUE' AND i.invoice_id%3=0)))
    OR (x.st='FAILED' AND i.status IN ('PAID','OVERDUE') AND i.invoice_id%19=0)
) s;

INSERT INTO complaints
SELECT i, cid,
  (ARRAY['BILLING','BILLING','BILLING','METER','METER','OUTAGE','OUTAGE','SWITCHING','SERVICE'])[1+h%9],
  (ARRAY['PHONE','PHONE','PHONE','EMAIL','EMAIL','WEB','WEB','LETTER'])[1+(h/9)%8], o,
  CASE WHEN done THEN o + dur END,
  CASE WHEN done THEN 'RESOLVED' WHEN i%3=0 THEN 'ESCALATED' ELSE 'OPEN' END,
  CASE WHEN done AND h%4<>0 THEN (ARRAY[1,2,3,3,4,4,5])[1+(h/5)%7] END,
  CASE WHEN done AND h%5=0 THEN 15+(h%13)*7.5 END
FROM (SELECT a.*, (o+dur < TIMESTAMP '2026-06-16 18:00' AND NOT (i>130 AND i%11=0)) AS done,
        (SELECT customer_id FROM customers c WHERE joined_on < o::date AND (left_on IS NULL OR left_on > o::date) AND customer_id%10<>8
         ORDER BY (customer_id*(h+7)*37+customer_id*customer_id*i)%1009, customer_id LIMIT 1) AS cid
  FROM (SELECT i, h, (DATE '2025-01-02' + (i*529/220) - h%5*(i%2)*least(i/5,1)) + (480+h%600)*INTERVAL '1 minute' AS o,
               (180+(h*31)%19000)*INTERVAL '1 minute' AS dur
        FROM (SELECT i, (i*i*193+i*587)%7919 AS h FROM generate_series(1,220) i) z) a) s;

INSERT INTO outages
SELECT i, 1+(h/3)%7, CASE WHEN h%5=0 THEN 'GAS' ELSE 'ELEC' END, h%4=0 AND i<96,
  CASE WHEN i=96 THEN NULL WHEN h%4=0 THEN 'MAINTENANCE' WHEN h%17=0 THEN NULL
       ELSE (ARRAY['STORM','EQUIPMENT','EQUIPMENT','EXCAVATION','STORM','WILDLIFE','EQUIPMENT'])[1+(h/11)%7] END,
  st, CASE WHEN i<96 THEN st + (20+(h*13)%610)*INTERVAL '1 minute' END, 12+(h*7)%1400,
  CASE WHEN i<94 AND h%4<>0 THEN 400+(h*173)%18000+(h%100)/100.0 END
FROM (SELECT i, h, CASE WHEN i=96 THEN TIMESTAMP '2026-06-16 21:40'
         ELSE (DATE '2025-01-01' + i*11/2 + h%5) + ((h*29)%1440)*INTERVAL '1 minute' END AS st
      FROM (SELECT i, (i*i*271+i*409)%6007 AS h FROM generate_series(1,96) i) z) s;
