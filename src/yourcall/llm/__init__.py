"""Makes every model call a recorded action that is charged to its goal."""
