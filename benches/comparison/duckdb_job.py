"""The plain job in DuckDB. It keeps no provenance, history or findings, and syncs nothing."""

import duckdb

import peer


def listed(texts):
    return ", ".join(f"'{text}'" for text in texts)


def cases(subject, mapping, otherwise):
    arms = " ".join(f"WHEN '{key}' THEN '{value}'" for key, value in mapping.items())
    return f"CASE {subject} {arms} ELSE {otherwise} END"


def connect(project):
    database = duckdb.connect()
    # The costly steps run only on the few cells that need them.
    database.execute(f"""
        CREATE MACRO trimmed(x) AS CASE WHEN x ^@ ' ' OR suffix(x, ' ') THEN trim(x) ELSE x END;
        CREATE MACRO spaced(x) AS
            CASE WHEN contains(x, '  ') THEN regexp_replace(trim(x), ' +', ' ', 'g') ELSE trimmed(x) END;
        CREATE MACRO tidy(x) AS
            CASE WHEN strlen(x) <= 5 AND lower(trimmed(x)) IN ({listed(peer.PLACEHOLDERS)})
            THEN NULL ELSE spaced(x) END;
        CREATE MACRO unit(x) AS {cases("lower(x)", project.units, "x")};
        CREATE MACRO id_key(x) AS upper(trimmed(x));
        CREATE MACRO joined(x) AS array_to_string(list_sort(list_distinct(x)), ';');
    """)
    return database


def table(project):
    def read(name, delimiter):
        path = project.inbox / name
        with path.open(encoding="utf-8") as file:
            names = file.readline().strip().split(delimiter)
        columns = ", ".join(f"'{name}': 'VARCHAR'" for name in names)
        return (f"read_csv('{path}', delim='{delimiter}', header=true, quote='\"', escape='\"', "
                f"auto_detect=false, columns={{{columns}}})")

    amendments = (read("amendments.csv", ",") if project.is_amended else
                  """(SELECT '' AS "Tag No", '' AS Lifecycle, '' AS Material WHERE false)""")
    survey = read("survey.tsv", "\t")
    return f"""
        WITH numbered AS MATERIALIZED (
            SELECT id_key("Tag No") AS key, row_number() OVER () AS position, * FROM {read("design.csv", ",")}
        ), design AS (
            SELECT key, trimmed("Tag No") AS id,
                {cases('upper(spaced("Equipment Type"))', project.classes, "'item'")} AS class,
                tidy(Service) AS name, tidy("Plant Area") AS area, tidy(System) AS system,
                tidy(Lifecycle) AS lifecycle, tidy(Material) AS material, tidy("P&ID") AS diagram,
                tidy("Design Press") AS pressure, tidy("Design Temp") AS temperature,
                regexp_extract(pressure, '{peer.NUMBER}') AS pressure_value,
                regexp_extract(temperature, '{peer.NUMBER}') AS temperature_value
            FROM numbered
            ANTI JOIN (SELECT key, max(position) AS last FROM numbered GROUP BY key HAVING count(*) > 1) repeated
                ON numbered.key = repeated.key AND position < last
            WHERE lower("Row Status") NOT IN ({listed(peer.WITHDRAWN)})
        ), supplier AS (
            SELECT id_key(Item) AS key, tidy(Maker) AS maker, tidy(Model) AS model, tidy(Serial) AS serial,
                tidy(Mass) AS mass, unit("Mass Unit") AS mass_unit, tidy(Body) AS material,
                spaced("Order") || '-' || lpad(spaced(Position), 3, '0') AS order_line
            FROM {read("supplier-0.txt", ";")}
        ), survey AS (
            SELECT id_key(Tag) AS key,
                any_value(reading) FILTER (Property = 'State') AS lifecycle,
                any_value(reading) FILTER (Property = 'Inspected') AS inspected,
                any_value(reading) FILTER (Property = 'Wall') AS wall,
                any_value(Unit) FILTER (Property = 'Wall') AS wall_unit
            FROM (SELECT Tag, Property, tidy(Reading) AS reading, Unit FROM {survey} WHERE Property <> 'Remark')
            GROUP BY key
        ), manuals AS (
            SELECT id_key(Tag) AS key, joined(list(tidy(Manual))) AS manual
            FROM {read("manuals.csv", ",")} GROUP BY key
        ), amendments AS (
            SELECT id_key("Tag No") AS key, tidy(Lifecycle) AS lifecycle, tidy(Material) AS material
            FROM {amendments}
        )
        SELECT id, class, name, area, system,
            coalesce(amendments.lifecycle, survey.lifecycle, design.lifecycle) AS lifecycle,
            pressure_value AS "design-pressure",
            unit(ltrim(pressure[strlen(pressure_value) + 1:])) AS "design-pressure.uom",
            temperature_value AS "design-temperature",
            unit(ltrim(temperature[strlen(temperature_value) + 1:])) AS "design-temperature.uom",
            coalesce(amendments.material, supplier.material, design.material) AS material,
            maker, model, serial, order_line AS "order-line",
            mass, CASE WHEN mass IS NOT NULL THEN mass_unit END AS "mass.uom", inspected,
            wall, CASE WHEN wall IS NOT NULL THEN unit(wall_unit) END AS "wall.uom",
            CASE WHEN contains(diagram, '|')
                THEN joined([trimmed(part) FOR part IN string_split(diagram, '|')]) ELSE diagram END AS diagram,
            manual
        FROM design LEFT JOIN supplier USING (key) LEFT JOIN survey USING (key)
            LEFT JOIN manuals USING (key) LEFT JOIN amendments USING (key)
    """


def first(project, csv):
    connect(project).execute(f"COPY ({table(project)} ORDER BY id) TO '{csv}'")


def keep(project, state):
    connect(project).execute(f"COPY ({table(project)}) TO '{state}'")


def again(project, state, new_state, changes):
    keep(project, new_state)
    duckdb.execute(f"""
        COPY (SELECT id, old.* EXCLUDE (id), new.* EXCLUDE (id)
              FROM '{state}' old FULL JOIN '{new_state}' new USING (id)
              WHERE old IS DISTINCT FROM new ORDER BY id) TO '{changes}'
    """)


if __name__ == "__main__":
    peer.main(first, keep, again)
