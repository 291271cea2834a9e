"""The store's current format. A change here needs a migration."""

from sqlalchemy import (
    JSON,
    BigInteger,
    Boolean,
    Column,
    DateTime,
    Float,
    Index,
    Integer,
    LargeBinary,
    MetaData,
    String,
    Table,
    Text,
    UniqueConstraint,
    false,
)

metadata = MetaData()

# What scoring keeps: replies, results, clocks and judges.

# Text from users and models goes into JSON columns, which also hold NUL and lone surrogates.
replies = Table(
    "replies",
    metadata,
    Column("key", String(64), primary_key=True),
    Column("request", JSON, nullable=False),
    Column("reply", JSON, nullable=False),
)

instructions = Table(
    "instructions",
    metadata,
    Column("key", String(64), primary_key=True),
    Column("text", JSON, nullable=False),
)

results = Table(
    "results",
    metadata,
    Column("key", String(64), primary_key=True),
    Column("question", String(64), nullable=False, index=True),
    Column("result", JSON, nullable=False),
)

# Who uses each result and reply. It is removed with its last holder.
holds = Table(
    "holds",
    metadata,
    Column("key", String(64), primary_key=True),
    Column("holder", String(32), primary_key=True, index=True),
    Column("db_id", Text),
    Column("day", DateTime, nullable=False),  # of the last use
)

clocks = Table(
    "clocks",
    metadata,
    Column("dataset", String(64), primary_key=True),
    Column("now", DateTime, nullable=False),
)

judges = Table(
    "judges",
    metadata,
    Column("name", String(200), primary_key=True),
    Column("fingerprint", String(64), nullable=False, unique=True),
    Column("definition", JSON, nullable=False),
    Column("base_url", Text),
    Column("price", JSON(none_as_null=True)),
    Column("created", DateTime, nullable=False),
)

validations = Table(
    "validations",
    metadata,
    Column("id", Integer, primary_key=True),
    Column("judge", String(200), nullable=False),
    Column("fingerprint", String(64), nullable=False, index=True),
    Column("complete", Boolean, nullable=False),
    Column("models", JSON, nullable=False),
    Column("validation", JSON, nullable=False),
    Column("created", DateTime, nullable=False),
)

promotions = Table(
    "promotions",
    metadata,
    Column("id", Integer, primary_key=True, autoincrement=False),
    Column("action", String(20), nullable=False),
    Column("judge", String(200), nullable=False),
    Column("previous", String(200), nullable=False),
    Column("details", JSON, nullable=False),
    Column("created", DateTime, nullable=False),
)

# The service's keys, their spending, stored responses, uploaded databases, and what outlasts a renaming.

keys = Table(
    "keys",
    metadata,
    Column("id", String(32), primary_key=True),
    Column("hash", String(64), nullable=False, unique=True),
    Column("name", Text, nullable=False),
    Column("role", String(20), nullable=False),
    Column("requests_per_minute", Integer),
    Column("cap_usd", Float),
    Column("spent_usd", Float, nullable=False),
    Column("revoked", Boolean, nullable=False),
    Column("created", DateTime, nullable=False),
)

reservations = Table(
    "reservations",
    metadata,
    Column("id", String(32), primary_key=True),
    Column("key_id", String(32), nullable=False, index=True),
    Column("usd", Float, nullable=False),
    Column("expires", DateTime, nullable=False),
)

responses = Table(
    "responses",
    metadata,
    Column("key", String(64), primary_key=True),
    Column("request", String(64), nullable=False),
    Column("status", Integer, nullable=False),
    Column("body", LargeBinary, nullable=False),
    Column("expires", DateTime, nullable=False, index=True),
    Column("path", Text),  # of the request, so that a response is removed with what it is about
)

former_names = Table(
    "former_names",
    metadata,
    Column("name", String(100), primary_key=True),
    Column("dataset", String(100), nullable=False),
)

# A system's name belongs to the key of its first run. That is written here once such a run is renamed or removed.
system_owners = Table(
    "system_owners",
    metadata,
    Column("dataset", String(100), primary_key=True),
    Column("name", Text, primary_key=True),
    Column("key_id", String(32), nullable=False),
)

blobs = Table(
    "blobs",
    metadata,
    Column("digest", String(64), primary_key=True),
    Column("part", Integer, primary_key=True, autoincrement=False),
    Column("content", LargeBinary, nullable=False),
)

uploads = Table(
    "uploads",
    metadata,
    Column("id", Integer, primary_key=True),
    Column("db_id", String(200), nullable=False, index=True),
    Column("digest", String(64), nullable=False),  # of the files, or the variable that holds a server's URL
    Column("files", JSON, nullable=False),
    Column("size", BigInteger, nullable=False),
    Column("created", DateTime, nullable=False),
)

# Datasets, their versions, their questions and their rulings.

datasets = Table(
    "datasets",
    metadata,
    Column("name", String(100), primary_key=True),
    Column("hidden", Boolean, nullable=False),
)

dataset_versions = Table(
    "dataset_versions",
    metadata,
    Column("name", String(100), primary_key=True),
    Column("version", Integer, primary_key=True, autoincrement=False),
    Column("digest", String(64), nullable=False),
    Column("size", Integer, nullable=False),
    Column("author", Text, nullable=False),
    Column("created", DateTime, nullable=False),
    Column("layout", JSON),  # of the uploaded file, if it is known
    Column("warnings", JSON),  # that its upload got
)

questions = Table(
    "questions",
    metadata,
    Column("dataset", String(100), primary_key=True),
    Column("version", Integer, primary_key=True, autoincrement=False),
    Column("position", Integer, primary_key=True, autoincrement=False),
    Column("identity", String(32), nullable=False),  # the version and position at which the dataset first had it
    Column("question_id", Text, nullable=False),
    Column("db_id", Text, nullable=False),
    Column("asked", String(64), nullable=False, index=True),  # names the question, without its golds
    Column("digest", String(64), nullable=False),  # and with them
    Column("search", Text, nullable=False),  # its id, database, words, hint and golds, case-folded
    Column("record", JSON, nullable=False),
    Index("ix_questions_identity", "dataset", "identity", "version", unique=True),
)

rulings = Table(
    "rulings",
    metadata,
    Column("id", Integer, primary_key=True),
    Column("dataset", String(100), nullable=False, index=True),  # empty for cases that are sent whole
    Column("asked", String(64), nullable=False, index=True),  # names the question, without its golds
    Column("subject", String(64), nullable=False, index=True),  # names the database and the question's id
    Column("slot", String(64), nullable=False, index=True),
    Column("ruling", JSON, nullable=False),
)

# The service's runs.

runs = Table(
    "runs",
    metadata,
    Column("id", String(32), primary_key=True),
    Column("key_id", String(32), nullable=False, index=True),
    Column("name", Text, nullable=False),
    Column("state", String(20), nullable=False, index=True),
    Column("round", Integer, nullable=False),  # goes up when the unscored cases are retried
    Column("judge", String(200), nullable=False),
    Column("dataset", String(100)),
    Column("dataset_version", Integer),
    Column("plan", JSON, nullable=False),
    Column("cases", Integer, nullable=False),
    Column("finished_cases", Integer, nullable=False),
    Column("usage", JSON, nullable=False),
    Column("warnings", JSON, nullable=False),
    Column("summary", JSON(none_as_null=True)),
    Column("signature", Text),
    Column("created", DateTime, nullable=False),
    Column("finished", DateTime),
    Column("kind", String(20), nullable=False, server_default="score"),
    Column("copy_of", String(32)),  # the run whose predictions this one re-scores, which may since have been removed
    Column("by_id", Boolean, nullable=False, server_default=false()),  # the predictions named their questions' ids
    Index("ix_runs_system", "dataset", "name"),
)

run_cases = Table(
    "run_cases",
    metadata,
    Column("run_id", String(32), primary_key=True),
    Column("position", Integer, primary_key=True, autoincrement=False),
    Column("chunk", Integer, nullable=False),
    Column("attempts", Integer, nullable=False),
    Column("case", JSON, nullable=False),
    Column("label", Integer),
    Column("db_id", Text, nullable=False),
    Column("status", String(30), nullable=False),
    Column("score", Integer),
    Column("ex", Integer),
    Column("tags", Text, nullable=False),
    Column("result", JSON(none_as_null=True)),
    Column("sure", Boolean),
    Column("judge_score", Integer),  # the score with no rulings
    Column("mistake", String(30)),
    Column("words", Text, nullable=False, server_default=""),  # what a search looks through
    Column("flaw", String(20)),  # of the prediction itself, whatever the gold
    Column("question", String(64)),  # its digest, which runs of the first two formats lack
    Index("ix_run_cases_waiting", "run_id", "status", "chunk"),
    Index("ix_run_cases_flaw", "run_id", "flaw", "position"),
)

# The rulings that a run is scored under, which later ones do not change.
run_rulings = Table(
    "run_rulings",
    metadata,
    Column("run_id", String(32), primary_key=True),
    Column("question", String(64), primary_key=True),
    Column("rulings", JSON, nullable=False),
)

# Findings and decisions. A column `question` holds the digest of a question with its golds.

findings = Table(
    "findings",
    metadata,
    Column("audit", String(64), primary_key=True),
    Column("question", String(64), primary_key=True, index=True),
    Column("finding", JSON, nullable=False),
    Column("created", DateTime, nullable=False),
)

# Whose each finding is, with what a queue is sorted and counted by. The highest id is a question's newest.
dataset_findings = Table(
    "dataset_findings",
    metadata,
    Column("id", Integer, primary_key=True),
    Column("dataset", String(100), nullable=False),  # empty for files at the command line
    Column("question", String(64), nullable=False),
    Column("audit", String(64), nullable=False),
    Column("p_gold_wrong", Float, nullable=False),
    Column("p_ambiguous", Float, nullable=False),
    Column("flagged", Boolean, nullable=False),
    Index("ix_dataset_findings_newest", "dataset", "question", "id"),
)

# Decisions on files.
decisions = Table(
    "decisions",
    metadata,
    Column("id", Integer, primary_key=True),
    Column("question", String(64), nullable=False, index=True),
    Column("subject", String(64), nullable=False, index=True),  # names the database and the question's id
    Column("decision", JSON, nullable=False),
    Column("file", Text),  # the absolute path. Earlier formats had none, and their decisions hold for any file
    Column("edition", String(64)),  # the digest of the file's questions, by which it is known after a move
)

# Decisions on the service's datasets. Rows are only added, and only to a dataset's newest version.
dataset_decisions = Table(
    "dataset_decisions",
    metadata,
    Column("id", Integer, primary_key=True),
    Column("dataset", String(100), nullable=False),
    Column("version", Integer, nullable=False),  # on which it was made
    Column("identity", String(32), nullable=False),
    Column("question", String(64), nullable=False),
    Column("state", String(20), nullable=False),  # in which it left the question
    Column("doubted", Boolean, nullable=False),  # it left a new gold that has a warning
    Column("published", Integer),  # the version that it went into
    Column("decision", JSON, nullable=False),
    Index("ix_dataset_decisions_question", "dataset", "identity"),
)

# Leaderboards, their editions, and each system's standing in an edition.

boards = Table(
    "boards",
    metadata,
    Column("id", String(32), primary_key=True),
    Column("name", Text, nullable=False),
    Column("public", Boolean, nullable=False),
    Column("dataset", String(100)),  # none for a board from the command line
    Column("created", DateTime, nullable=False),
)

editions = Table(
    "editions",
    metadata,
    Column("id", String(32), primary_key=True),
    Column("board", String(32), nullable=False),
    Column("number", Integer, nullable=False),
    Column("previous", String(32)),  # the edition that it is compared with, which may be another board's
    Column("state", String(20), nullable=False),  # open, failed, cancelled or done. Once done, it never changes
    Column("version", Integer),
    Column("judge", Text, nullable=False),
    Column("settings", JSON(none_as_null=True)),  # none if it was ranked elsewhere, and has no runs
    Column("author", Text),  # none if it is from the command line, or from before there were editions
    Column("signature", Text),
    Column("notes", JSON(none_as_null=True)),
    Column("ranking", JSON(none_as_null=True)),  # the whole board, with each system's score on each question
    Column("summary", JSON(none_as_null=True)),  # the same without the questions, which is all that a page shows
    Column("changes", JSON(none_as_null=True)),  # since the previous edition
    Column("gist", JSON(none_as_null=True)),  # those changes in a few words that anyone may read
    Column("created", DateTime, nullable=False),
    UniqueConstraint("board", "number", name="uq_editions_number"),
)

standings = Table(
    "standings",
    metadata,
    Column("edition", String(32), primary_key=True),
    Column("system", Text, primary_key=True),
    Column("run", String(32), index=True),  # an earlier edition outlives its runs
    Column("upload", String(32), index=True),  # the run that the system sent, of which `run` may be a copy
    Column("lacking", Integer, nullable=False),  # the cases on which the run has a ruling and no verdict
    Column("rank", Integer),
    Column("rose", Float),
    Column("ex", Float),
    Column("interval", JSON(none_as_null=True)),
)

# An ended run's scores by position. They can be made again from its cases.
run_marks = Table(
    "run_marks",
    metadata,
    Column("run_id", String(32), primary_key=True),
    Column("round", Integer, primary_key=True, autoincrement=False),
    Column("marks", JSON, nullable=False),
)
