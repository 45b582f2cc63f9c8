"""Every rule, in the order findings are listed. Ids are stable: scripts depend on them."""

from viewer.verify.rules import (
    boundaries,
    entropy,
    generators,
    identity,
    models,
    seal,
    soundness,
    streams,
    surroundings,
    task,
)

RULES = (
    *seal.RULES,
    *soundness.RULES,
    *task.RULES,
    *generators.RULES,
    *streams.RULES,
    *entropy.RULES,
    *models.RULES,
    *identity.RULES,
    *surroundings.RULES,
    *boundaries.RULES,
)
