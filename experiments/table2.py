"""Table 2: self-training, the Π model and temporal ensembling on all the images.

python experiments/table2.py --data=mnist
"""

from paper import binary, contents

if __name__ == "__main__":
    binary.run(contents.TABLE_2.run)
