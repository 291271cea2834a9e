CREATE TABLE port (id INTEGER PRIMARY KEY, name TEXT NOT NULL, island TEXT NOT NULL);
INSERT INTO port VALUES
  (1, 'Alder Quay', 'Mainland'), (2, 'Brine Point', 'Skerra'), (3, 'Cormorant Bay', 'Skerra'),
  (4, 'Driftwood', 'Holm'), (5, 'Eel Harbour', 'Mainland');

CREATE TABLE vessel (
  id INTEGER PRIMARY KEY, name TEXT NOT NULL, fuel TEXT NOT NULL, seats INTEGER NOT NULL,
  length_m REAL NOT NULL, built INTEGER, home_port_id INTEGER NOT NULL REFERENCES port (id)
);
INSERT INTO vessel VALUES
  (1, 'Petrel', 'diesel', 320, 61.0, 1998, 1), (2, 'Guillemot', 'electric', 180, 42.5, 2021, 2),
  (3, 'Shearwater', 'diesel', 320, 58.0, 2006, 1), (4, 'Tern', 'electric', 90, 24.0, 2023, 4),
  (5, 'Old Puffin', 'diesel', 60, 19.5, NULL, 3), (6, 'Fulmar', 'hybrid', 240, 74.0, 2015, 5);

CREATE TABLE sailing (
  id INTEGER PRIMARY KEY, vessel_id INTEGER NOT NULL REFERENCES vessel (id),
  from_port_id INTEGER NOT NULL REFERENCES port (id), to_port_id INTEGER NOT NULL REFERENCES port (id),
  day TEXT NOT NULL, passengers INTEGER NOT NULL, fare REAL NOT NULL, status TEXT NOT NULL
);
INSERT INTO sailing VALUES
  (1, 1, 1, 2, '2025-05-01', 210, 12.5, 'A'), (2, 1, 2, 1, '2025-05-01', 185, 12.5, 'A'),
  (3, 2, 2, 4, '2025-05-02', 96, 8.0, 'A'), (4, 2, 4, 2, '2025-05-02', 0, 8.0, 'C'),
  (5, 3, 1, 3, '2025-05-03', 301, 14.0, 'L'), (6, 3, 3, 1, '2025-05-03', 264, 14.0, 'A'),
  (7, 4, 4, 3, '2025-06-01', 41, 6.5, 'A'), (8, 4, 3, 4, '2025-06-01', 38, 6.5, 'L'),
  (9, 6, 5, 4, '2025-06-02', 150, 17.0, 'A'), (10, 6, 4, 5, '2025-06-02', 0, 17.0, 'C'),
  (11, 1, 1, 2, '2025-06-03', 232, 13.0, 'L'), (12, 2, 2, 4, '2025-06-04', 120, 8.5, 'A');
