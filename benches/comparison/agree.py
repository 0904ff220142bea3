"""Checks Regather's results against each peer's.

    python agree.py table|changes PROJECT PEER...     each a folder
    python agree.py files OURS.csv PEER.csv...
"""

import sys

import duckdb


def text_table(path):
    return duckdb.read_csv(path, header=True, all_varchar=True, sep=",", quotechar='"', escapechar='"')


def differences(ours, theirs):
    if sorted(ours.columns) != sorted(theirs.columns):
        return [("columns", ours.columns, theirs.columns)]
    theirs = theirs.select(", ".join(f'"{name}"' for name in ours.columns))
    if not ours.limit(1).fetchall():
        return ["Regather gave no rows"]
    only = [("only Regather", ours.except_(theirs)), ("only the peer", theirs.except_(ours))]
    return [(side, row) for side, rows in only for row in rows.limit(3).fetchall()]


def changed_objects(project, peer):
    """The changed IDs with the values that a delivery can change, after it."""
    ours = duckdb.sql(f"""
        SELECT id, after->>'name' AS name, after->'attributes'->>'lifecycle' AS lifecycle,
            after->'attributes'->>'material' AS material, after->'attributes'->>'serial' AS serial
        FROM read_json('{project}/changes.jsonl', columns={{id: 'VARCHAR', after: 'JSON'}})
    """)
    ids = text_table(f"{peer}/changes.csv").select("id")
    state = duckdb.read_parquet(f"{peer}/state.parquet")
    return ours, ids.join(state, "id", how="left").select("id, name, lifecycle, material, serial")


def main(results, project, *peers):
    for peer in peers:
        if results == "files":
            pair = text_table(project), text_table(peer)
        elif results == "table":
            pair = text_table(f"{project}/table.csv"), text_table(f"{peer}/table.csv")
        else:
            pair = changed_objects(project, peer)
        if found := differences(*pair):
            sys.exit("\n".join(map(str, found)))


main(*sys.argv[1:])
