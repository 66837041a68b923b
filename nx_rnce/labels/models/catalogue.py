"""The models for each kind of question, with the means of the priors on their weights in the blend."""

from collections.abc import Iterator

from nx_rnce.labels.models import members
from nx_rnce.labels.models.kernels import ProductKernel, ProfileKernel, VectorKernel
from nx_rnce.labels.models.linear import FeatureRidge, LinearRidge, Logistic
from nx_rnce.labels.models.model import Model
from nx_rnce.labels.models.own_units import OwnUnitsRidge
from nx_rnce.labels.models.spreading import NeighbourResiduals, Spreading, SpreadResiduals
from nx_rnce.labels.models.trees import Boosting, Forest
from nx_rnce.labels.node_inputs import NodeInputs
from nx_rnce.labels.task import LabelTask

_FOR_CLASSES: dict[type[Model], float] = {
    Spreading: 0.1,
    Logistic: 0.5,
    VectorKernel: 0.3,
    LinearRidge: 0.3,
    FeatureRidge: 0.1,
    Forest: 0.2,
    Boosting: 0.0,
}
_FOR_NUMBERS: dict[type[Model], float] = {
    Spreading: 0.1,
    VectorKernel: 0.1,
    ProductKernel: 0.3,
    ProfileKernel: 0.1,
    LinearRidge: 0.2,
    FeatureRidge: 0.0,
    OwnUnitsRidge: 0.0,
    Forest: 0.1,
    Boosting: 0.1,
    NeighbourResiduals: 0.2,
    SpreadResiduals: 0.3,
}
_FOR_MEMBERS: dict[type[Model], float] = {
    members.MemberSpreading: 0.3,
    members.SharedNeighbours: 0.0,
    members.Cosine: 0.2,
    members.VectorDiscriminant: 0.5,
    members.Density: 0.2,
    members.FeatureSimilarity: 0.1,
    members.FeatureDiscriminant: 0.1,
    members.ActivityDiscriminant: 0.1,
    members.HighDegree: 0.0,
    members.LowDegree: 0.0,
}


def models_for(inputs: NodeInputs, task: LabelTask) -> Iterator[Model]:
    """Make the models that apply, one after another. Each may use those before it."""
    classes = {"members": _FOR_MEMBERS, "number": _FOR_NUMBERS}.get(task.kind, _FOR_CLASSES)
    earlier: dict[str, Model] = {}
    for model_class, prior_weight in classes.items():
        model = model_class(inputs, task, dict(earlier))
        model.prior_weight = prior_weight
        if model.applies:
            earlier[model.name] = model
            yield model
