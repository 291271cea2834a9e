"""Reports as files. Users' text stays text in every format."""
