CREATE TABLE bed(id INTEGER PRIMARY KEY, side VARCHAR(20), parent_id INTEGER);
CREATE TABLE plant(id INTEGER PRIMARY KEY, name VARCHAR(20), bed_id INTEGER, height INTEGER, price DECIMAL(6, 2),
                   sown DATE, code VARCHAR(8), traits VARCHAR(80), FOREIGN KEY (bed_id) REFERENCES bed(id));
CREATE TABLE visit(id INTEGER PRIMARY KEY, plant_id INTEGER, insect VARCHAR(20), seen TIMESTAMP, minutes INTEGER,
                   FOREIGN KEY (plant_id) REFERENCES plant(id));
INSERT INTO bed VALUES (1, 'north', NULL), (2, 'south', 1), (3, 'east', 2), (4, 'west', 1);
INSERT INTO plant VALUES
    (1, 'fern', 1, 30, 2.50, '2021-03-10', '9', '{"colour": "green", "months": [4, 5]}'),
    (2, 'moss', 1, 2, 0.10, '2020-01-05', '12', '{"colour": "green", "months": []}'),
    (3, 'reed', 2, 90, 4.00, NULL, '100', '{"colour": "brown", "months": [7]}'),
    (4, 'iris', 2, 61, 7.25, '2021-11-30', '7', '{"colour": "blue", "months": [5, 6]}'),
    (5, 'rose', 2, 75, 9.90, '2022-06-01', '31', '{"colour": "red", "months": [6, 7, 8]}'),
    (6, 'sage', 3, 44, 3.30, '2021-04-18', '5', '{"colour": "grey", "months": [6]}');
INSERT INTO visit VALUES
    (1, 1, 'bee', '2023-05-01 10:00:00', 15), (2, 1, 'bee', '2023-05-02 11:30:00', 20),
    (3, 1, 'moth', '2023-05-03 22:00:00', 5), (4, 4, 'moth', '2023-06-03 23:10:00', 8),
    (5, 5, 'bee', '2023-06-04 09:00:00', 13), (6, 5, 'wasp', '2024-07-09 14:45:00', 3),
    (7, 6, 'bee', '2024-07-10 08:20:00', 40);
