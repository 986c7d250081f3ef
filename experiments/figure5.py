"""Figure 5: the Π model and temporal ensembling on the DNN and the CNN, and their speed.

python experiments/figure5.py --data=mnist
"""

from paper import binary, contents

if __name__ == "__main__":
    binary.run(contents.FIGURE_5.run)
