"""The keys of phrases.toml that `tsap review` uses."""

REVIEW_OF, MISTAKES, MISTAKE = "review.title", "review.count", "review.line"
KNOWN, DRAWN, LEDGER, UNITS = "review.known", "review.drawn", "review.ledger", "review.units"
