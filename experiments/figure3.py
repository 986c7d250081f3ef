"""Figure 3: GMM selection round by round, with and without agreement, and its clusters.

python experiments/figure3.py --data=mnist
"""

from paper import binary, contents

if __name__ == "__main__":
    binary.run(contents.FIGURE_3.run)
