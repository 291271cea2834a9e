"""One module for each section of the pages. They call what the API calls, so the two follow one set of rules."""
