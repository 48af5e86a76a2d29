"""Losses: how far a model's value m is from an entry x."""

import param

from tensorviz.errors import look_up


class Loss(param.Parameterized):
    """The base of all losses."""

    key: str
    measure: str


class Gaussian(Loss):
    """Squared error, for real values with even noise."""

    key = "gaussian"
    measure = "relative error"


LOSSES: dict[str, type[Loss]] = {loss.key: loss for loss in (Gaussian,)}


def as_loss(loss: str | Loss) -> Loss:
    return loss if isinstance(loss, Loss) else look_up("loss", loss, LOSSES)()
