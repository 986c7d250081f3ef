"""Table 1: self-training of a DNN, k-NN and logistic regression, at three label rates.

python experiments/table1.py --data=mnist
"""

from paper import binary, contents

if __name__ == "__main__":
    binary.run(contents.TABLE_1.run)
