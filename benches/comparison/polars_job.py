"""The plain job in Polars. It keeps no provenance, history or findings, and syncs nothing."""

import os

import polars as pl

import peer

ENGINE = os.environ.get("POLARS_ENGINE", "streaming")


def spaced(name):
    return pl.col(name).str.strip_chars(" ").str.replace_all("  +", " ")


def tidy(name):
    text = spaced(name)
    placeholders = [*peer.PLACEHOLDERS, *map(str.upper, peer.PLACEHOLDERS)]
    return pl.when(~text.is_in(placeholders)).then(text)


def key(name):
    return pl.col(name).str.strip_chars(" ").str.to_uppercase().alias("key")


def joined(values):
    return values.list.unique().list.sort().list.join(";")


def table(project):
    def read(name, delimiter):
        return pl.scan_csv(project.inbox / name, separator=delimiter, infer_schema=False)

    def unit(text):
        return text.str.to_lowercase().replace(project.units)

    def split(name):
        value = pl.col(name).str.extract(peer.NUMBER, 0)
        return value.alias(name), unit(pl.col(name).str.strip_chars_start("-0123456789. ")).alias(f"{name}.uom")

    def measured(name):
        return name, pl.when(pl.col(name).is_not_null()).then(unit(pl.col(f"{name}.uom"))).alias(f"{name}.uom")

    design = (
        read("design.csv", ",")
        .with_columns(key("Tag No"))
        .filter(pl.col("key").is_last_distinct(), ~pl.col("Row Status").str.to_lowercase().is_in(peer.WITHDRAWN))
        .select(
            "key",
            pl.col("Tag No").str.strip_chars(" ").alias("id"),
            spaced("Equipment Type").str.to_uppercase().replace_strict(project.classes, default="item").alias("class"),
            tidy("Design Press").alias("design-pressure"),
            tidy("Design Temp").alias("design-temperature"),
            name=tidy("Service"), area=tidy("Plant Area"), system=tidy("System"),
            lifecycle=tidy("Lifecycle"), material=tidy("Material"), diagram=tidy("P&ID"),
        )
    )
    supplier = read("supplier-0.txt", ";").select(
        key("Item"),
        (spaced("Order") + "-" + spaced("Position").str.pad_start(3, "0")).alias("order-line"),
        pl.col("Mass Unit").alias("mass.uom"),
        maker=tidy("Maker"), model=tidy("Model"), serial=tidy("Serial"), mass=tidy("Mass"), body=tidy("Body"),
    )
    # A join for each property is quicker than one pivot.
    survey = read("survey.tsv", "\t").select(key("Tag"), "Property", "Unit", reading=tidy("Reading"))
    readings = [
        survey.filter(pl.col("Property") == "State").select("key", state="reading"),
        survey.filter(pl.col("Property") == "Inspected").select("key", inspected="reading"),
        survey.filter(pl.col("Property") == "Wall").select("key", pl.col("Unit").alias("wall.uom"), wall="reading"),
    ]
    manuals = (
        read("manuals.csv", ",").select(key("Tag"), manual=tidy("Manual"))
        .group_by("key").agg("manual").with_columns(joined(pl.col("manual")))
    )
    others, lifecycle, material = [supplier, *readings, manuals], ["state", "lifecycle"], ["body", "material"]
    if project.is_amended:
        amendments = read("amendments.csv", ",")
        others.append(amendments.select(key("Tag No"), new_state=tidy("Lifecycle"), new_body=tidy("Material")))
        lifecycle, material = ["new_state", *lifecycle], ["new_body", *material]
    for other in others:
        design = design.join(other, on="key", how="left")
    return design.select(
        "id", "class", "name", "area", "system", pl.coalesce(lifecycle).alias("lifecycle"),
        *split("design-pressure"), *split("design-temperature"), pl.coalesce(material).alias("material"),
        "maker", "model", "serial", "order-line", *measured("mass"), "inspected", *measured("wall"),
        joined(pl.col("diagram").str.replace_all(r" ?\| ?", "|").str.split("|")), "manual",
    )


def first(project, csv):
    table(project).sort("id").sink_csv(csv, engine=ENGINE)


def keep(project, state):
    table(project).sink_parquet(state, compression="lz4", statistics=False, engine=ENGINE)


def again(project, state, new_state, changes):
    new = table(project).collect(engine=ENGINE)
    new.write_parquet(new_state, compression="lz4", statistics=False)
    differs = pl.any_horizontal(pl.col(name).ne_missing(pl.col(f"{name}_right")) for name in new.columns[1:])
    both = pl.scan_parquet(state).join(new.lazy(), on="id", how="full", coalesce=True)
    both.filter(differs).sort("id").sink_csv(changes, engine=ENGINE)


if __name__ == "__main__":
    peer.main(first, keep, again)
