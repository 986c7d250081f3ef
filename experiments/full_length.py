"""The paper's CNN with Π and temporal ensembling, for all of its 300 epochs.

python experiments/full_length.py --data=mnist --seeds=0
"""

from paper import binary, contents

if __name__ == "__main__":
    binary.run(lambda lab: (contents.FULL_FIRST_STAGE.run(lab), contents.FULL_ALL_ROWS.run(lab)))
