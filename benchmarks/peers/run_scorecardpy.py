"""scorecardpy's tree bins and a logistic regression, in its own environment."""

import json
import sys
import time
import warnings
from pathlib import Path

import pandas as pd
import scorecardpy as sc
from sklearn.linear_model import LogisticRegression

warnings.simplefilter("ignore")
folder, request = Path(sys.argv[1]), json.loads(sys.argv[2])
options = {
    "dtype": dict.fromkeys(request["text"], str),
    "keep_default_na": False,
    "na_values": [""],
}
train, test = (pd.read_csv(folder / name, **options) for name in ("train.csv", "test.csv"))
start = time.perf_counter()
bins = sc.woebin(
    train, "y", special_values=request["special"] or None, no_cores=1, check_cate_num=False
)
woe = sc.woebin_ply(train, bins, no_cores=1).filter(like="_woe").fillna(0)
model = LogisticRegression(max_iter=1000).fit(woe, train["y"])
seconds = time.perf_counter() - start
p = model.predict_proba(sc.woebin_ply(test, bins, no_cores=1)[woe.columns].fillna(0))[:, 1]
result = {"seconds": seconds, "p": p.tolist(), "attributes": sum(map(len, bins.values()))}
(folder / "result.json").write_text(json.dumps(result))
