"""A write-up's claims beside our measurements."""

from collections.abc import Sequence

from markupsafe import Markup

from steering.analysis.claims import Claim
from steering.figures.markup import table

_VERDICTS = {
    True: Markup('<b class="held">Held</b>'),
    False: Markup('<b class="failed">Did not hold</b>'),
    None: Markup("<b>Too close to tell</b>"),
}


def claims_table(claims: Sequence[Claim]) -> Markup:
    rows = [(claim.claimed, claim.measured, _VERDICTS[claim.held]) for claim in claims]
    return table(["The write-up claims", "We measured", "Verdict"], rows)
