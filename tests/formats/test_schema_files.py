import pytest
from sqlglot.dialects import Dialects

from rose.engines import engine_names
from rose.errors import InputError
from rose.formats.schema_files import read_schemas, relations_in
from rose.sql.dialects import dialect_named
from rose.sql.query import Query

DUMP = r"""
\restrict abc
SET search_path = '';
CREATE FUNCTION public.f() RETURNS void LANGUAGE sql AS $$ SELECT 1; CREATE TABLE inner_one (a int); $$;
CREATE TABLE public.bed (id integer NOT NULL, name text);
CREATE TABLE sales."Order Lines" (
    id integer,
    bed_id integer, -- where it grew; or NULL
    price numeric(10,2)
);
COMMENT ON TABLE sales."Order Lines" IS 'One row a plant';
COMMENT ON COLUMN sales."Order Lines".price IS 'In euros; it''s net';
CREATE VIEW public.names AS SELECT bed.name, 1 AS one FROM public.bed;
COPY public.bed (id, name) FROM stdin;
1	Ada's secret; CREATE TABLE x (a int)
\.
INSERT INTO public.bed VALUES (2, 'secret');
ALTER TABLE ONLY public.bed ADD CONSTRAINT bed_pkey PRIMARY KEY (id);
ALTER TABLE ONLY sales."Order Lines" ADD CONSTRAINT fk FOREIGN KEY (bed_id) REFERENCES public.bed(id);
ALTER TABLE public.bed OWNER TO gardener;
CREATE INDEX i ON public.bed (name);
"""


def read(tmp_path, text, name):
    (tmp_path / "schema.sql").write_bytes(text.encode())
    (script,) = read_schemas(tmp_path / "schema.sql", dialect := dialect_named(name)).values()
    assert "secret" not in script
    return relations_in(script, dialect)


@pytest.mark.parametrize("ending", ["\n", "\r\n"])
def test_a_dump_of_postgres(tmp_path, ending):
    (bed, lines, names), unread = read(tmp_path, DUMP.replace("\n", ending), "postgresql")
    assert (bed.name, bed.column("id").primary, unread) == ("bed", True, [])
    assert (lines.parts, lines.description) == (("sales", "Order Lines"), "One row a plant")
    assert [(each.name, each.type, each.references, each.description) for each in lines.columns[1:]] == [
        ("bed_id", "INT", ("bed", "id"), "where it grew; or NULL"),
        ("price", "DECIMAL(10, 2)", None, "In euros; it's net"),
    ]
    assert [column.name for column in names.columns] == ["name", "one"]
    assert names.definition.startswith("SELECT bed.name")


@pytest.mark.parametrize(
    ("dialect", "text"),
    [
        ("mysql", "CREATE TABLE `bed` (`id` int COMMENT 'Its id', PRIMARY KEY (`id`)) ENGINE=InnoDB COMMENT='Beds';"),
        ("snowflake", "create or replace TRANSIENT TABLE BED (ID NUMBER(38,0) COMMENT 'Its id') COMMENT='Beds';"),
        ("bigquery", 'CREATE TABLE `p.d.bed` (id INT64 OPTIONS(description="Its id")) OPTIONS(description="Beds");'),
        ("spark", "CREATE TABLE bed (id INT COMMENT 'Its id') USING delta COMMENT 'Beds'"),
        ("oracle", "CREATE TABLE bed (id NUMBER /* Its id */) PCTFREE 10 NOCOMPRESS; COMMENT ON TABLE bed IS 'Beds'"),
        ("tsql", "CREATE TABLE [dbo].[bed] ([id] int -- Its id\n) ON [PRIMARY]\nGO\nCOMMENT ON TABLE bed IS 'Beds'"),
    ],
)
def test_each_vendors_comments(tmp_path, dialect, text):
    (bed,), unread = read(tmp_path, text, dialect)
    assert (bed.parts[-1].lower(), bed.description, bed.column("id").description, unread) == (
        "bed",
        "Beds",
        "Its id",
        [],
    )


def test_what_cannot_be_read_is_named(tmp_path):
    tables, unread = read(tmp_path, "CREATE TABLE a (x int); CREATE TABLE b (x int,, y ((;", None)
    assert ([table.name for table in tables], unread) == (["a"], ["CREATE TABLE b (x int,, y (("])
    with pytest.raises(InputError, match="there is no CREATE TABLE"):
        read(tmp_path, "bed: id, name", None)


def test_spider_2s_folder_of_schemas(real_data):
    snowflake = dialect_named("snowflake")
    script = read_schemas(real_data / "formats/spider2-snow/schemas", snowflake)["EBI_CHEMBL"]
    (first, *_), unread = relations_in(script[: script.index(";", 2000)], snowflake)
    assert (first.name, first.columns[0].name, unread) == ("EBI_CHEMBL.ACTION_TYPE_27", "action_type", [])


def test_every_dialect_that_sqlglot_knows_is_taken_and_none_becomes_an_engine():
    engines = engine_names()
    for name in Dialects:
        query = Query("SELECT a, 'x -- y' /* 'z */ FROM t -- 'w\nWHERE b >= 1.5;", dialect_named(name.value))
        assert " ".join(token.text for token in query.tokens) == "SELECT a , 'x -- y' FROM t WHERE b >= 1.5", name
    assert engine_names() == engines
    with pytest.raises(InputError, match=r"'postgre' is no dialect. Choose from .*postgres"):
        dialect_named("postgre")
