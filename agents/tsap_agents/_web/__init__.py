"""The table in the browser: a small server, and in static/ the page that it serves."""
