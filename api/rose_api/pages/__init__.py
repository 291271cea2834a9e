"""Pages for people: served by `rose serve`, or written to one file by --html."""
