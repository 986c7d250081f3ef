"""Why the `paper` preset's CNNs fall short of the paper when their 300 epochs are cut.

python experiments/ablation.py --data=mnist --seeds=0
"""

from paper import binary, contents

if __name__ == "__main__":
    binary.run(contents.ABLATION.run)
