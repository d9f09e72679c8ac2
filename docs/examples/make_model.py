"""Trains a random forest, and writes model.joblib, its export model.onnx, and some rows in rows.csv.

It needs scikit-learn and skl2onnx.
"""

import joblib
import numpy as np
import onnx
from skl2onnx import to_onnx
from sklearn.datasets import make_classification
from sklearn.ensemble import RandomForestClassifier

rows, labels = make_classification(1100, n_features=16, random_state=0)
rows = rows.astype("float32")
forest = RandomForestClassifier(50, random_state=0).fit(rows[100:], labels[100:])
joblib.dump(forest, "model.joblib")
onnx.save(to_onnx(forest, rows[:1]), "model.onnx")
np.savetxt("rows.csv", rows[:100], delimiter=",")
