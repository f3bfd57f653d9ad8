"""The op vectors that are also stored as archives, for auditors that read only archives."""

from tests.conformance import vectors
from tests.conformance.cases import case, only

STORED_VECTORS = {
    "baseline-in-other-unit": "verdict: the baseline in another unit",
    "baseline-of-other-source": "verdict: the baseline of another source",
    "baseline-with-fewer-samples": "verdict: the baseline with fewer samples",
    "baseline-listed-twice": "verdict: the baseline listed twice",
    "baseline-as-control": "verdict: the baseline as its own control",
    "control-in-other-unit": "verdict: the control in another unit",
    "control-of-other-source": "verdict: the control of another source",
    "control-with-more-samples": "verdict: the control with more samples",
    "control-with-zero": "verdict: the control with a zero",
    "control-without-policy": "aa_control: no policy",
    "rule-twice-in-policy": "verdict: one rule twice in a policy",
    "rule-in-two-policies": "verdict: one rule in two policies",
    "rule-listed-twice": "verdict: one policy listed twice",
    "ratio-underflows": "paired: ratio, that underflows",
    "judge-negative-spread": "agreement: a negative spread",
    "separation-in-ms": "separation: in ms",
    "separation-in-percent": "separation: in percent",
    "separation-of-one-input": "separation: one input twice",
    "slots-of-zero": "slots: a zero",
    "benefit-of-other-text": "benefit: other text",
    "benefit-of-mixed-units": "benefit: numbers in any unit",
    "highest-load-by-luck": "highest_load: luck above a broken load",
    "highest-load-in-several-units": "highest_load: in several units",
    "stream-unsorted": "stream: backlog, recorded in any order",
    "stream-first-arrivals-tied": "stream: backlog, the first arrivals are tied",
    "stream-last-arrivals-tied": "stream: backlog, the last arrivals are tied",
    "stream-negative-deadline": "stream: misses, a negative deadline",
    "stream-mixed-units": "stream: deliveries in another unit",
    "unqueued-negative-latency": "unqueued: a negative latency",
    "quiet-negative-foreign": "quiet: negative foreign time",
    "quiet-mixed-units": "quiet: ms and s",
    "limit-equal-ends": "limit: equal ends",
    "limit-crossed-ends": "limit: crossed ends",
    "limit-integer-end": "limit: an integer end",
    "limit-unknown-statistic": "limit: an unknown statistic",
    "quantile-unknown-method": "quantile: an unknown method",
    "quantile-greatest-denominator": "quantile: the greatest denominator",
    "unknown-param": "median: an unknown param",
    "geomean-of-one-input-twice": "geomean: one result twice",
    "geomean-of-results": "geomean: results count as the fewest",
    "geomean-mixed-units": "geomean: results in ms and s",
    "product-power-10": "product: a power of 10",
    "product-unit-too-long": "product: a unit too long",
    "product-of-65": "product: 65 inputs",
    "round-to-401-digits": "round: digits of 401",
    "convert-to-no-unit": "convert: to what is no unit",
}

for name, title in STORED_VECTORS.items():
    vector = vectors.VECTORS[title]
    wanted, forger = vector["expected"], vectors.forge(vector)
    forge = only(**forger.nodes)
    if "finding" in wanted:
        case(name, forge, exit=1, findings=[wanted["finding"]])
    else:
        fields = {field: wanted[field] for field in ("value", "unit", "samples")}
        case(name, forge, claims={"result": fields})
