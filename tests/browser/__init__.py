"""The page's tests. They are a package, so that they share one browser and close it after the last."""
