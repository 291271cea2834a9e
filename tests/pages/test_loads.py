"""No page or route loads more as the data grows, unless it shows all of it."""

from support.large_store import addresses, fill, measuring

# Even the smaller size fills the first page of every list, though only half of the cases fail or are flagged.
SMALL, LARGE = 102, 162
# Downloads hold everything, and the preview of an edition has to pair every question before it can name a cost.
WHOLE = ("/export", "/report", "/v1/audits/{id}", "/leaderboards/{id}/next")
# The database is the folder's, and no edition has failed.
REFUSED = {"/databases/{db_id}/manage", "/v1/databases/{db_id}/removal", "/leaderboards/{id}/retry"}


def test_what_a_page_loads_does_not_grow_with_the_data(site):
    loads = []
    for size in (SMALL, LARGE):
        made = fill(site, "ferries", cases=size, questions=size, systems=3)
        with measuring(site, site.flags[1]) as (app, measure):
            found = addresses(app, *made, limit=50, dataset=made[1]["name"])
            loads.append({path: measure(address) for path, address in found.items()})
    small, large = loads
    assert {path for path, load in large.items() if load.status >= 400} == REFUSED
    added = LARGE - SMALL
    growth = {
        path: (round((load.rows - small[path].rows) / added), round((load.fetched - small[path].fetched) / added))
        for path, load in large.items()
    }
    # For each added case: the rows, and the characters in them. A comparison may read each side's score.
    allowed = {path: 2 if "/runs/{id}/compar" in path else 0 for path in growth if not any(w in path for w in WHOLE)}
    assert {
        path: growth[path] for path, rows in allowed.items() if growth[path][0] > rows or growth[path][1] > 200
    } == {}
    assert growth["/v1/runs/{id}/report"][0] == 1  # so the rows are really counted
