BEGIN TRANSACTION;
CREATE TABLE alembic_version (
	version_num VARCHAR(32) NOT NULL, 
	CONSTRAINT alembic_version_pkc PRIMARY KEY (version_num)
);
INSERT INTO "alembic_version" VALUES('0001');
CREATE TABLE blobs (
	digest VARCHAR(64) NOT NULL, 
	part INTEGER NOT NULL, 
	content BLOB NOT NULL, 
	PRIMARY KEY (digest, part)
);
INSERT INTO "blobs" VALUES('2d62e7c07903765f547698f877823f794025e4fb0d27cd9998029adef3c3193f',0,X'53514C69746520666F726D61742033000200010100402020000000020000000200000000000000000000000100000004000000000000000000000001000000000000000000000000000000000000000000000000000000000000000000000002002E63010D00000001019C00019C00000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000006201071717170181237461626C65706C616E74706C616E7402435245415445205441424C4520706C616E7428696420494E5445474552205052494D415259204B45592C206E616D6520544558542C2062656420544558542C2068656967687420494E54290D0000000301CD0001EF01DE01CD0000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000F03050015170172656564736F7574685A0F0205001517016D6F73736E6F727468020F0105001517016665726E6E6F7274681E');
CREATE TABLE boards (
	id VARCHAR(32) NOT NULL, 
	name TEXT NOT NULL, 
	public BOOLEAN NOT NULL, 
	previous VARCHAR(32), 
	runs JSON, 
	board JSON, 
	created DATETIME NOT NULL, 
	PRIMARY KEY (id)
);
INSERT INTO "boards" VALUES('594d002d839c4d48b0be43afc3a636d5','Plants',0,NULL,'{"ours": "003bcf47bea9820f4d4e40eb25b4094c"}',NULL,'2026-12-25 14:48:15.995163');
CREATE TABLE clocks (
	dataset VARCHAR(64) NOT NULL, 
	now DATETIME NOT NULL, 
	PRIMARY KEY (dataset)
);
INSERT INTO "clocks" VALUES('959a9ef0bc0d70cf0ca4041746ad970bc560e546861c9d0b1e3698feace68c4e','2026-12-25 00:00:00.000000');
CREATE TABLE dataset_versions (
	name VARCHAR(100) NOT NULL, 
	version INTEGER NOT NULL, 
	digest VARCHAR(64) NOT NULL, 
	size INTEGER NOT NULL, 
	cases JSON NOT NULL, 
	author TEXT NOT NULL, 
	created DATETIME NOT NULL, 
	PRIMARY KEY (name, version)
);
INSERT INTO "dataset_versions" VALUES('plants',1,'959a9ef0bc0d70cf0ca4041746ad970bc560e546861c9d0b1e3698feace68c4e',1,'[{"question_id": 1, "db_id": "garden", "question": "How many plants are in the north bed?", "gold_sql": "SELECT count(CASE WHEN bed = ''north'' THEN 1 ELSE 0 END) FROM plant", "predicted_sql": null}]','admin','2026-12-25 14:48:14.449738');
CREATE TABLE datasets (
	name VARCHAR(100) NOT NULL, 
	hidden BOOLEAN NOT NULL, 
	PRIMARY KEY (name)
);
INSERT INTO "datasets" VALUES('plants',0);
CREATE TABLE decisions (
	id INTEGER NOT NULL, 
	question VARCHAR(64) NOT NULL, 
	subject VARCHAR(64) NOT NULL, 
	decision JSON NOT NULL, 
	PRIMARY KEY (id)
);
INSERT INTO "decisions" VALUES(1,'6c6ca042c5b8cb75688919562f0604ba48a821ba26c736344e601b90bf765002','1b98ca18759e32f17edfa3c6523916723bd17eebcef650455b7abe06135c6a82','{"action": "accept", "author": "admin", "sql": "SELECT COUNT(CASE WHEN bed = ''north'' THEN 1 ELSE NULL END) FROM plant", "question": null, "hint": null, "note": "", "result": {"columns": ["COUNT(CASE WHEN bed = ''north'' THEN 1 ELSE NULL END)"], "rows": [[2]], "row_count": 1}, "doubts": [], "time": "2026-12-25T14:48:18Z"}');
CREATE TABLE findings (
	audit VARCHAR(64) NOT NULL, 
	question VARCHAR(64) NOT NULL, 
	finding JSON NOT NULL, 
	created DATETIME NOT NULL, 
	PRIMARY KEY (audit, question)
);
INSERT INTO "findings" VALUES('6c02068f851843acbd247354761abf7a','6c6ca042c5b8cb75688919562f0604ba48a821ba26c736344e601b90bf765002','{"question_id": 1, "db_id": "garden", "question": "How many plants are in the north bed?", "hint": "", "gold_sql": "SELECT count(CASE WHEN bed = ''north'' THEN 1 ELSE 0 END) FROM plant", "status": "ok", "tags": ["GoldX"], "p_gold_wrong": 0.82, "p_ambiguous": 0.05, "kind": "counts-everything", "reason": "COUNT of a condition also counts the rows where the condition is false.", "gold_result": {"columns": ["count(CASE WHEN bed = ''north'' THEN 1 ELSE 0 END)"], "rows": [[3]], "row_count": 1}, "fix": "SELECT COUNT(CASE WHEN bed = ''north'' THEN 1 ELSE NULL END) FROM plant", "fix_result": {"columns": ["COUNT(CASE WHEN bed = ''north'' THEN 1 ELSE NULL END)"], "rows": [[2]], "row_count": 1}, "evidence": [{"layer": "check", "kind": "counts-everything", "text": "COUNT of a condition also counts the rows where the condition is false.", "suggests": "GoldX", "sql": "SELECT COUNT(CASE WHEN bed = ''north'' THEN 1 ELSE NULL END) FROM plant", "rows": {"columns": ["COUNT(CASE WHEN bed = ''north'' THEN 1 ELSE NULL END)"], "rows": [[2]], "row_count": 1}, "setup_sql": null, "fix": "SELECT COUNT(CASE WHEN bed = ''north'' THEN 1 ELSE NULL END) FROM plant", "strength": 0.8}], "steps": []}','2026-12-25 14:48:18.635904');
CREATE TABLE instructions (
	"key" VARCHAR(64) NOT NULL, 
	text JSON NOT NULL, 
	PRIMARY KEY ("key")
);
INSERT INTO "instructions" VALUES('c289f6fd438a1a6724384eff197ed0fd10ab2e0e1e7bbedb5e9c03de28b23b0f','"Prove."');
INSERT INTO "instructions" VALUES('8c338614e132443d0cac8989a4e89f92938d5a7a9697f722fb7216b3569395b6','"Refute."');
CREATE TABLE judges (
	name VARCHAR(200) NOT NULL, 
	fingerprint VARCHAR(64) NOT NULL, 
	definition JSON NOT NULL, 
	base_url TEXT, 
	price JSON, 
	created DATETIME NOT NULL, 
	PRIMARY KEY (name), 
	UNIQUE (fingerprint)
);
INSERT INTO "judges" VALUES('ROSE-scripted-2612','171efab136e672496c02f0381c36ab953fe98c8c839ed383d8b1b03ecd6f618f','{"model": {"provider": "compatible", "name": "scripted", "parameters": {"max_output_tokens": 4096}}, "prompts": {"prover": "Prove.", "refuter": "Refute."}, "cascade": 1}','http://127.0.0.1:38259/v1','[1.0, 1.0]','2026-12-25 14:48:14.384063');
CREATE TABLE keys (
	id VARCHAR(32) NOT NULL, 
	hash VARCHAR(64) NOT NULL, 
	name TEXT NOT NULL, 
	role VARCHAR(20) NOT NULL, 
	requests_per_minute INTEGER, 
	cap_usd FLOAT, 
	spent_usd FLOAT NOT NULL, 
	revoked BOOLEAN NOT NULL, 
	created DATETIME NOT NULL, 
	PRIMARY KEY (id), 
	UNIQUE (hash)
);
INSERT INTO "keys" VALUES('first','6fe4075fc11ccc1a08e47ce1fd10ade45d111cf59790f825056586ee016572f6','admin','admin',NULL,NULL,0.00024,0,'2026-12-25 14:48:14.058308');
CREATE TABLE promotions (
	id INTEGER NOT NULL, 
	action VARCHAR(20) NOT NULL, 
	judge VARCHAR(200) NOT NULL, 
	previous VARCHAR(200) NOT NULL, 
	details JSON NOT NULL, 
	created DATETIME NOT NULL, 
	PRIMARY KEY (id)
);
INSERT INTO "promotions" VALUES(1,'promote','ROSE-scripted-2612','offline','{"gates": [], "forced": "a trial", "by": "admin"}','2026-12-25 14:48:18.821560');
CREATE TABLE replies (
	"key" VARCHAR(64) NOT NULL, 
	request JSON NOT NULL, 
	reply JSON NOT NULL, 
	PRIMARY KEY ("key")
);
INSERT INTO "replies" VALUES('fd1316e9fb69db6b32024c69513956204d298c2f81ac1f8ca6619e674b8c0510','{"stage": "prover", "instructions": "c289f6fd438a1a6724384eff197ed0fd10ab2e0e1e7bbedb5e9c03de28b23b0f", "content": "Schema (sqlite):\nplant(id PK, name, bed text, height)\nQuestion: How many plants are in the north bed?\nPrediction: SELECT COUNT(*) FROM plant WHERE bed = ''north''\nPrediction result: 1 row: 2"}','{"text": "{\"reason\": \"Fine.\", \"verdict\": \"correct\"}", "model": "scripted", "tokens": {"input": 100, "cached": 0, "output": 20}}');
INSERT INTO "replies" VALUES('233051da02dfc31ff9658f6d6a242c756cc72e0b7afeb0f97364939e3515f4b5','{"stage": "refuter", "instructions": "8c338614e132443d0cac8989a4e89f92938d5a7a9697f722fb7216b3569395b6", "content": "Schema (sqlite):\nplant(id PK, name, bed text, height)\nQuestion: How many plants are in the north bed?\nPrediction: SELECT COUNT(*) FROM plant WHERE bed = ''north''\nPrediction result: 1 row: 2\nGold: SELECT COUNT(CASE WHEN bed = ''north'' THEN 1 ELSE 0 END) FROM plant\nGold result: 1 row: 3\nGold fact: COUNT of a condition also counts the rows where the condition is false\nComparison: the results differ\nProver accepted: Fine."}','{"text": "{\"reason\": \"Fine.\", \"verdict\": \"uphold\"}", "model": "scripted", "tokens": {"input": 100, "cached": 0, "output": 20}}');
CREATE TABLE reservations (
	id VARCHAR(32) NOT NULL, 
	key_id VARCHAR(32) NOT NULL, 
	usd FLOAT NOT NULL, 
	expires DATETIME NOT NULL, 
	PRIMARY KEY (id)
);
CREATE TABLE responses (
	"key" VARCHAR(64) NOT NULL, 
	request VARCHAR(64) NOT NULL, 
	status INTEGER NOT NULL, 
	body BLOB NOT NULL, 
	expires DATETIME NOT NULL, 
	PRIMARY KEY ("key")
);
INSERT INTO "responses" VALUES('d56e9d3daf945a9847a78ebb58d7e36cb2d19db9cca69884e1748f8806f3c57e','5520226848d7953690a52e2b33dda84d8349863ea3c0f9ce08f3f213e165122b',202,X'7B226964223A223030336263663437626561393832306634643465343065623235623430393463222C226E616D65223A226F757273222C227374617465223A22717565756564222C226A75646765223A22524F53452D73637269707465642D32363132222C2276616C696461746564223A66616C73652C2264617461736574223A22706C616E7473222C22646174617365745F76657273696F6E223A312C22616767726567617465735F6F6E6C79223A66616C73652C226361736573223A312C2266696E69736865645F6361736573223A302C226E6F77223A22323032362D31322D32355430303A30303A30305A222C2273756D6D617279223A6E756C6C2C227369676E6174757265223A6E756C6C2C227573616765223A7B2263616C6C73223A302C22696D706F72746564223A302C22726575736564223A302C22756E6D657465726564223A302C22696E7075745F746F6B656E73223A302C226361636865645F746F6B656E73223A302C226F75747075745F746F6B656E73223A302C22636F73745F757364223A6E756C6C2C226D6F64656C73223A7B7D7D2C227761726E696E6773223A5B5D2C2263726561746564223A22323032362D31322D32355431343A34383A31342E3532323538375A222C2266696E6973686564223A6E756C6C7D','2027-01-01 14:48:14.531450');
CREATE TABLE results (
	"key" VARCHAR(64) NOT NULL, 
	question VARCHAR(64) NOT NULL, 
	result JSON NOT NULL, 
	PRIMARY KEY ("key")
);
INSERT INTO "results" VALUES('2841a303465ebb861af87c28a5b61776a387fae055033fa1f6b640a2846d64b6','6c6ca042c5b8cb75688919562f0604ba48a821ba26c736344e601b90bf765002','{"question_id": 1, "db_id": "garden", "difficulty": null, "score": 1, "ex": 0, "metrics": {}, "status": "ok", "stage": "refuter", "tags": [], "reason": "Fine.", "probability": null, "confusable": [], "notes": [{"side": "gold", "kind": "counts-everything", "text": "COUNT of a condition also counts the rows where the condition is false"}], "steps": [{"stage": "prover", "verdict": "correct", "reason": "Fine.", "model": "scripted", "request": "fd1316e9fb69db6b32024c69513956204d298c2f81ac1f8ca6619e674b8c0510"}, {"stage": "refuter", "verdict": "uphold", "reason": "Fine.", "model": "scripted", "request": "233051da02dfc31ff9658f6d6a242c756cc72e0b7afeb0f97364939e3515f4b5"}], "predicted_result": {"columns": ["count(*)"], "rows": [[2]], "row_count": 1}, "gold_result": {"columns": ["count(CASE WHEN bed = ''north'' THEN 1 ELSE 0 END)"], "rows": [[3]], "row_count": 1}, "query_digest": "650527cc07f88c2d"}');
CREATE TABLE run_cases (
	run_id VARCHAR(32) NOT NULL, 
	position INTEGER NOT NULL, 
	chunk INTEGER NOT NULL, 
	attempts INTEGER NOT NULL, 
	"case" JSON NOT NULL, 
	label INTEGER, 
	db_id TEXT NOT NULL, 
	status VARCHAR(30) NOT NULL, 
	score INTEGER, 
	ex INTEGER, 
	tags TEXT NOT NULL, 
	result JSON, 
	PRIMARY KEY (run_id, position)
);
INSERT INTO "run_cases" VALUES('003bcf47bea9820f4d4e40eb25b4094c',0,0,1,'{"question_id": 1, "db_id": "garden", "question": "How many plants are in the north bed?", "gold_sql": "SELECT count(CASE WHEN bed = ''north'' THEN 1 ELSE 0 END) FROM plant", "predicted_sql": "SELECT count(*) FROM plant WHERE bed = ''north''"}',NULL,'garden','ok',1,0,'','{"question_id": 1, "db_id": "garden", "difficulty": null, "score": 1, "ex": 0, "metrics": {}, "status": "ok", "stage": "refuter", "tags": [], "reason": "Fine.", "probability": null, "confusable": [], "notes": [{"side": "gold", "kind": "counts-everything", "text": "COUNT of a condition also counts the rows where the condition is false"}], "steps": [{"stage": "prover", "verdict": "correct", "reason": "Fine.", "model": "scripted", "request": "fd1316e9fb69db6b32024c69513956204d298c2f81ac1f8ca6619e674b8c0510"}, {"stage": "refuter", "verdict": "uphold", "reason": "Fine.", "model": "scripted", "request": "233051da02dfc31ff9658f6d6a242c756cc72e0b7afeb0f97364939e3515f4b5"}], "predicted_result": {"columns": ["count(*)"], "rows": [[2]], "row_count": 1}, "gold_result": {"columns": ["count(CASE WHEN bed = ''north'' THEN 1 ELSE 0 END)"], "rows": [[3]], "row_count": 1}, "query_digest": "650527cc07f88c2d"}');
INSERT INTO "run_cases" VALUES('501640f2fb19449ca4f57c27875fbc0b',0,0,1,'{"question_id": 1, "db_id": "garden", "question": "How many plants are in the north bed?", "gold_sql": "SELECT count(CASE WHEN bed = ''north'' THEN 1 ELSE 0 END) FROM plant", "predicted_sql": "SELECT count(*) FROM plant WHERE bed = ''north''"}',1,'garden','ok',1,0,'','{"question_id": 1, "db_id": "garden", "difficulty": null, "score": 1, "ex": 0, "metrics": {}, "status": "ok", "stage": "refuter", "tags": [], "reason": "Fine.", "probability": null, "confusable": [], "notes": [{"side": "gold", "kind": "counts-everything", "text": "COUNT of a condition also counts the rows where the condition is false"}], "steps": [{"stage": "prover", "verdict": "correct", "reason": "Fine.", "model": "scripted", "request": "fd1316e9fb69db6b32024c69513956204d298c2f81ac1f8ca6619e674b8c0510"}, {"stage": "refuter", "verdict": "uphold", "reason": "Fine.", "model": "scripted", "request": "233051da02dfc31ff9658f6d6a242c756cc72e0b7afeb0f97364939e3515f4b5"}], "predicted_result": {"columns": ["count(*)"], "rows": [[2]], "row_count": 1}, "gold_result": {"columns": ["count(CASE WHEN bed = ''north'' THEN 1 ELSE 0 END)"], "rows": [[3]], "row_count": 1}, "query_digest": "650527cc07f88c2d"}');
INSERT INTO "run_cases" VALUES('6c02068f851843acbd247354761abf7a',0,0,1,'{"question_id": 1, "db_id": "garden", "question": "How many plants are in the north bed?", "gold_sql": "SELECT count(CASE WHEN bed = ''north'' THEN 1 ELSE 0 END) FROM plant", "predicted_sql": null}',NULL,'garden','ok',0,NULL,'GoldX','{"question_id": 1, "db_id": "garden", "difficulty": null, "score": 0, "ex": null, "metrics": {}, "status": "ok", "stage": null, "tags": ["GoldX"], "reason": "COUNT of a condition also counts the rows where the condition is false.", "probability": null, "confusable": [], "notes": [], "steps": [], "predicted_result": null, "gold_result": null, "query_digest": null}');
CREATE TABLE runs (
	id VARCHAR(32) NOT NULL, 
	key_id VARCHAR(32) NOT NULL, 
	name TEXT NOT NULL, 
	state VARCHAR(20) NOT NULL, 
	round INTEGER NOT NULL, 
	judge VARCHAR(200) NOT NULL, 
	dataset VARCHAR(100), 
	dataset_version INTEGER, 
	"plan" JSON NOT NULL, 
	cases INTEGER NOT NULL, 
	finished_cases INTEGER NOT NULL, 
	usage JSON NOT NULL, 
	warnings JSON NOT NULL, 
	summary JSON, 
	signature TEXT, 
	created DATETIME NOT NULL, 
	finished DATETIME, 
	PRIMARY KEY (id)
);
INSERT INTO "runs" VALUES('003bcf47bea9820f4d4e40eb25b4094c','first','ours','done',0,'ROSE-scripted-2612','plants',1,'{"fingerprint": "171efab136e672496c02f0381c36ab953fe98c8c839ed383d8b1b03ecd6f618f", "dataset_digest": "959a9ef0bc0d70cf0ca4041746ad970bc560e546861c9d0b1e3698feace68c4e", "databases": {"garden": {"digest": "1d9db0ebecd3ca0482feec1d92c6d4282dc22f69c193e614eaef11fa32dd6daf", "engine": "sqlite-3.40.1", "upload": "256f31c57573525bc3609157254e1a651252c09d12053a1c33d5755ad2f12511"}}, "limits": {"timeout_seconds": 30.0, "memory_mib": 1024, "sql_bytes": 100000, "result_rows": 2000000, "run_cases": 200000, "no_values": false}, "now": "2026-12-25T00:00:00", "validates": false, "audit": null, "also": []}',1,1,'{"calls": 2, "imported": 0, "reused": 0, "unmetered": 0, "input_tokens": 200, "cached_tokens": 0, "output_tokens": 40, "cost_usd": 0.00024, "models": {"scripted": 2}}','[]','{"cases": 1, "scored": 1, "unscored": 0, "passed": 1, "rose": 100.0, "ex": 0.0, "interval": [20.65, 100.0], "by_difficulty": {}, "by_database": {"garden": {"cases": 1, "scored": 1, "unscored": 0, "passed": 1, "rose": 100.0, "ex": 0.0, "interval": [20.65, 100.0]}}, "statuses": {"ok": 1}, "tags": {}, "metrics": {}}','judge:ROSE-scripted-2612|prompts:171efab136|dataset:959a9ef0bc|databases:fb22691623|compare:multiset-1|timeout:30|engine:sqlite-3.40.1','2026-12-25 14:48:14.522587','2026-12-25 14:48:15.919827');
INSERT INTO "runs" VALUES('501640f2fb19449ca4f57c27875fbc0b','first','labelled cases','done',0,'ROSE-scripted-2612',NULL,NULL,'{"fingerprint": "171efab136e672496c02f0381c36ab953fe98c8c839ed383d8b1b03ecd6f618f", "dataset_digest": "959a9ef0bc0d70cf0ca4041746ad970bc560e546861c9d0b1e3698feace68c4e", "databases": {"garden": {"digest": "1d9db0ebecd3ca0482feec1d92c6d4282dc22f69c193e614eaef11fa32dd6daf", "engine": "sqlite-3.40.1", "upload": "256f31c57573525bc3609157254e1a651252c09d12053a1c33d5755ad2f12511"}}, "limits": {"timeout_seconds": 30.0, "memory_mib": 1024, "sql_bytes": 100000, "result_rows": 2000000, "run_cases": 200000, "no_values": false}, "now": "2026-12-25T00:00:00", "validates": true, "audit": null, "also": []}',1,1,'{"calls": 0, "imported": 0, "reused": 0, "unmetered": 0, "input_tokens": 0, "cached_tokens": 0, "output_tokens": 0, "cost_usd": null, "models": {}}','[]','{"cases": 1, "scored": 1, "unscored": 0, "passed": 1, "rose": 100.0, "ex": 0.0, "interval": [20.65, 100.0], "by_difficulty": {}, "by_database": {"garden": {"cases": 1, "scored": 1, "unscored": 0, "passed": 1, "rose": 100.0, "ex": 0.0, "interval": [20.65, 100.0]}}, "statuses": {"ok": 1}, "tags": {}, "metrics": {}}','judge:ROSE-scripted-2612|prompts:171efab136|dataset:959a9ef0bc|databases:fb22691623|compare:multiset-1|timeout:30|engine:sqlite-3.40.1','2026-12-25 14:48:16.057980','2026-12-25 14:48:18.447643');
INSERT INTO "runs" VALUES('6c02068f851843acbd247354761abf7a','first','Audit of plants@1','done',0,'offline','plants',1,'{"fingerprint": "00c3ee7ba4d14bb6fea8db6d2a8da3d12d75abc6ab02fc61257475da962457e1", "dataset_digest": "959a9ef0bc0d70cf0ca4041746ad970bc560e546861c9d0b1e3698feace68c4e", "databases": {"garden": {"digest": "1d9db0ebecd3ca0482feec1d92c6d4282dc22f69c193e614eaef11fa32dd6daf", "engine": "sqlite-3.40.1", "upload": "256f31c57573525bc3609157254e1a651252c09d12053a1c33d5755ad2f12511"}}, "limits": {"timeout_seconds": 30.0, "memory_mib": 1024, "sql_bytes": 100000, "result_rows": 2000000, "run_cases": 200000, "no_values": false}, "now": "2026-12-25T00:00:00", "validates": false, "audit": {"threshold": 0.5, "systems": {"ours": "003bcf47bea9820f4d4e40eb25b4094c"}}, "also": []}',1,1,'{"calls": 0, "imported": 0, "reused": 0, "unmetered": 0, "input_tokens": 0, "cached_tokens": 0, "output_tokens": 0, "cost_usd": null, "models": {}}','[]','{"cases": 1, "scored": 1, "unscored": 0, "passed": 0, "rose": 0.0, "ex": null, "interval": [0.0, 79.35], "by_difficulty": {}, "by_database": {"garden": {"cases": 1, "scored": 1, "unscored": 0, "passed": 0, "rose": 0.0, "ex": null, "interval": [0.0, 79.35]}}, "statuses": {"ok": 1}, "tags": {"GoldX": 1}, "metrics": {}}','judge:offline|weights:00c3ee7ba4|dataset:959a9ef0bc|databases:fb22691623|compare:multiset-1|timeout:30|engine:sqlite-3.40.1','2026-12-25 14:48:18.576283','2026-12-25 14:48:18.666401');
CREATE TABLE uploads (
	id INTEGER NOT NULL, 
	db_id VARCHAR(200) NOT NULL, 
	digest VARCHAR(64) NOT NULL, 
	files JSON NOT NULL, 
	size BIGINT NOT NULL, 
	created DATETIME NOT NULL, 
	PRIMARY KEY (id)
);
INSERT INTO "uploads" VALUES(1,'garden','256f31c57573525bc3609157254e1a651252c09d12053a1c33d5755ad2f12511','{"garden.sqlite": "2d62e7c07903765f547698f877823f794025e4fb0d27cd9998029adef3c3193f"}',1024,'2026-12-25 14:48:14.321342');
CREATE TABLE validations (
	id INTEGER NOT NULL, 
	judge VARCHAR(200) NOT NULL, 
	fingerprint VARCHAR(64) NOT NULL, 
	complete BOOLEAN NOT NULL, 
	models JSON NOT NULL, 
	validation JSON NOT NULL, 
	created DATETIME NOT NULL, 
	PRIMARY KEY (id)
);
INSERT INTO "validations" VALUES(1,'ROSE-scripted-2612','171efab136e672496c02f0381c36ab953fe98c8c839ed383d8b1b03ecd6f618f',1,'["scripted"]','{"judge": "ROSE-scripted-2612", "fingerprint": "171efab136e672496c02f0381c36ab953fe98c8c839ed383d8b1b03ecd6f618f", "recorded": false, "set_name": "labelled cases", "set_digest": "f17bd44c4e4ad7faabcaae28efde980651f62bad1af356c3607e4c91b7011406", "labels": [1], "scores": [1], "figures": {"accuracy": 100.0, "kappa": 0.0, "mcc": 0.0, "f1": 100.0}, "models": ["scripted"]}','2026-12-25 14:48:18.443086');
CREATE INDEX ix_results_question ON results (question);
CREATE INDEX ix_validations_fingerprint ON validations (fingerprint);
CREATE INDEX ix_reservations_key_id ON reservations (key_id);
CREATE INDEX ix_responses_expires ON responses (expires);
CREATE INDEX ix_uploads_db_id ON uploads (db_id);
CREATE INDEX ix_runs_key_id ON runs (key_id);
CREATE INDEX ix_runs_state ON runs (state);
CREATE INDEX ix_run_cases_waiting ON run_cases (run_id, status, chunk);
CREATE INDEX ix_findings_question ON findings (question);
CREATE INDEX ix_decisions_subject ON decisions (subject);
CREATE INDEX ix_decisions_question ON decisions (question);
COMMIT;
