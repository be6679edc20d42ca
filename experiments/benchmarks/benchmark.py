"""Speed: the table of ratios, then our environments beside other card environments, on threads and by size.

Run it on a quiet machine. The peers need the `bench` extra. They play other games, with other observations.
"""

import argparse

from ratios import HEADING, Ratios

RATIOS = (
    "decisions",
    "training",
    "gru",
    "processes",
    "shares",
    "exploit",
    "review",
    "batch",
    "reset",
    "precision",
    "gpu",
)
OTHERS = ("environments", "threads", "scaling", "view")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "--only", nargs="+", choices=("ratios", *RATIOS, *OTHERS), help="default: all the parts"
    )
    parser.add_argument(
        "--scale", type=float, default=1.0, help="of the ratios' steps and games (default: 1)"
    )
    options = parser.parse_args()
    chosen = options.only or ["ratios", *OTHERS]

    if parts := [name for name in RATIOS if name in chosen or "ratios" in chosen]:
        ratios = Ratios(options.scale)
        print(HEADING, flush=True)
        for name in parts:
            getattr(ratios, name)()
        print("", *ratios.notes, sep="\n", flush=True)
    for name in OTHERS:
        if name in chosen:
            import environments  # Only now: a process's peak memory starts from that of its parent.

            getattr(environments, name)()


if __name__ == "__main__":
    main()
