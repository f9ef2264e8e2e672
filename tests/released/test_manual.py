"""Programs that follow the manual of 0.1.0 still run. manual/ holds its Python examples."""

import inspect
import io
import json
import pkgutil
import urllib.request
from pathlib import Path

import bare
import pandas as pd
import pytest
from sklearn.datasets import load_breast_cancer

import oncozoo

EXAMPLES = sorted(Path(__file__).with_name("manual").glob("*.txt"))
ORACLE_CLASSES = {
    "evolution": "EvolutionOracle",
    "alo": "AntLionOracle",
    "wwo": "WaterWaveOracle",
    "gso": "GlowwormOracle",
    "cgso": "ChaoticGlowwormOracle",
    "iwo": "InvasiveWeedOracle",
    "ciwo": "ChaoticInvasiveWeedOracle",
    "eosa": "EbolaOracle",
    "ga": "GeneticOracle",
    "pso": "ParticleSwarmOracle",
    "de": "DifferentialEvolutionOracle",
    "bat": "BatOracle",
    "abc": "BeeColonyOracle",
    "woa": "WhaleOracle",
    "gwo": "GreyWolfOracle",
    "salp": "SalpOracle",
    "crow": "CrowOracle",
    "random": "RandomSearchOracle",
}
# Each documented name under `oncozoo`, with the parameters that the manual gives it.
NAMES = {
    "fit": "entry cohort out oracle trials folds seed paper options start scheduler",
    "compare": "",
    "load": "",
    "presets": "",
    "hypermodel": "shape classes",
    "import_tensorflow": "",
    "Run": "folder",
    "rebuild": "",
    "entry.Entry.fit": "rows job",
    "entry.Entry.encoder": "",
    "layers.registered": "",
    "layers.image_fuzzy.FuzzyFilter": "alpha passes",
    "layers.image_stain.Reinhard": "mean sd",
    "layers.image_stain.Reinhard.like": "",
    "layers.image_clahe.CLAHE": "clip grid",
    "layers.image_wavelet.Haar": "details",
    "layers.image_size.Square": "size",
    "layers.image_size.FitArea": "least most",
    "layers.image_decode.EachImage": "steps",
    "vision.encoders.backbone_encoder": "",
    "vision.encoders.map_encoder": "stop",
    "vision.encoders.pixel_encoder": "size",
    "vision.backbone.Backbone": "",
    "vision.backbone.by_reference": "",
    "vision.cache.encode": "encoder images",
    "vision.pipeline.batches": "",
    "vision.training.train": "",
    "vision.gradcam.explain": "",
    "serving.request": "",
    "serving.instructions": "",
    "models.ENTRIES": "",
    "models.twin_cnn.fusion.findings": "",
    "datasets.read": "data labels label group drop keep time years orientation classes fold_stages",
    "datasets.load": "",
    "datasets.folds": "",
    "datasets.Cohort.summary": "",
    "datasets.CATALOG": "",
    "datasets.InputError": "",
    "datasets.tfds": "",
    "datasets.images.read_images": "mpp tile",
    "oracles.OPTIMISERS": "",
    "oracles.Search": "space budget seed",
    "oracles.Space": "",
    "oracles.Dimension": "integer",
    "oracles.ResumeError": "",
    "oracles.select_features": "x y folds optimiser evaluations max_features start",
    "oracles.Tuner": "directory batch_size fingerprint",
    "oracles.EvolutionOracle": "objective hyperparameters allow_new_entries tune_new_entries "
    "max_retries_per_trial max_trials seed screen max_consecutive_failed_trials keep_weights lease",
    "oracles.batched.BatchedHyperModel": "shape seed stop_early",
    "oracles.batched.Plan": "epochs",
    **{f"oracles.batched.{layer}": "" for layer in ("Dense", "Dropout", "Conv1D", "LSTM", "GRU")},
}


@pytest.mark.parametrize("name", NAMES)
def test_a_documented_name_is_where_it_was(name):
    documented = pkgutil.resolve_name(f"oncozoo.{name}")
    for parameter in NAMES[name].split():
        assert parameter in inspect.signature(documented).parameters


def test_each_oracle_has_its_documented_class():
    for name, class_name in ORACLE_CLASSES.items():
        assert oncozoo.oracles.ORACLES[name] is getattr(oncozoo.oracles, class_name)


def answer_as_the_server_would(url, body):
    version = oncozoo.load("auto_wdbc").export("models/wdbc")
    served = bare.run_in_session(version, bare.feed_of_rest(version, body))
    outputs = {"probabilities": served["probabilities"].tolist()}
    return io.StringIO(json.dumps({"outputs": outputs}))


@pytest.mark.slow
@pytest.mark.usefixtures("pins")
@pytest.mark.parametrize("example", EXAMPLES, ids=lambda path: path.stem)
def test_an_example_runs(example, monkeypatch, capsys):
    monkeypatch.setattr(urllib.request, "urlopen", answer_as_the_server_would)
    pd.read_csv("data/rna.csv").assign(status=pd.read_csv("data/labels.csv")["grade"]).to_csv(
        "genes.csv", index=False
    )
    load_breast_cancer(as_frame=True).data[::50].to_csv("my_patients.csv", index=False)
    exec(example.read_text(encoding="utf-8"), {})
    assert capsys.readouterr().out
