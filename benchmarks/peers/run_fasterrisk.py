"""FasterRisk with its default search, in its own environment."""

import json
import sys
import time
from pathlib import Path

import pandas as pd
from fasterrisk.fasterrisk import RiskScoreOptimizer

folder, request = Path(sys.argv[1]), json.loads(sys.argv[2])
X = pd.read_csv(folder / "train.csv")
y = 2.0 * X.pop("y").to_numpy() - 1
start = time.perf_counter()
optimiser = RiskScoreOptimizer(X=X.to_numpy(float), y=y, k=request["k"], lb=-5, ub=5)
optimiser.optimize()
points = optimiser.get_models(0)[2]
result = {"seconds": time.perf_counter() - start, "points": points.tolist()}
(folder / "result.json").write_text(json.dumps(result))
