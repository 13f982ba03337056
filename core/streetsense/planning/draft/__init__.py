"""A plan that the planner works on: its edits, solving again, and its spreadsheet."""
