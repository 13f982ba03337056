"""Teaching the Map what to look for: screens of photos, the checklist, and findings to confirm."""
