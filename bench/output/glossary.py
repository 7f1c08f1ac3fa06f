"""What the names of the loops mean, for a reader who has seen no documentation."""

from collections.abc import Sequence

from bench.analysis.summary import Result

LOOPS = {
    "stock": "the training loop as usually written, such as model.fit or a DataLoader loop.",
    "tuned": "the same training, in a loop that this tool has written for speed.",
    "compiled": "tuned, under the framework's optional compiler.",
}


def loop_terms(results: Sequence[Result]) -> tuple[tuple[str, str], ...]:
    """Nothing for a run whose models all train themselves."""
    networks = [result.row for result in results if result.is_network]
    ran, terms = {row.loop for row in networks}, []
    for loop, meaning in LOOPS.items() if networks else ():
        if loop in ran:
            terms.append((loop, meaning))
        elif loop == "stock" and any(row.stock_train_s for row in networks):
            terms.append((loop, f"{meaning} Its times are estimated from a few epochs."))
        elif loop != "compiled":
            terms.append((loop, f"{meaning} This run did not time it."))
    return tuple(terms)
