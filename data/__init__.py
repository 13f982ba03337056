"""Demo studies, the default anchor set and trained heads."""
