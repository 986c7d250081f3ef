"""Figure 4: what crops, noise, dropout and a CNN add to training on the labels alone.

python experiments/figure4.py --data=mnist
"""

from paper import binary, contents

if __name__ == "__main__":
    binary.run(contents.FIGURE_4.run)
