"""Figure 2: self-training round by round, for a grid of score thresholds and percentiles.

python experiments/figure2.py --data=mnist
"""

from paper import binary, contents

if __name__ == "__main__":
    binary.run(contents.FIGURE_2.run)
