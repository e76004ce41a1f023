"""Results as the rows of Markdown tables."""

import numpy as np


def duration(seconds):
    seconds = float(f"{seconds:.3g}")
    unit, size = ("s", 1) if seconds >= 1 else ("ms", 1e-3) if seconds >= 1e-3 else ("µs", 1e-6)
    return f"{float(f'{seconds / size:.3g}'):g} {unit}"


def marked(text, is_miss):
    return f"**{text}**" if is_miss else text


def speedup(ratio):
    return f"{float(f'{ratio:.2g}' if ratio < 10 else f'{ratio:.0f}'):g}"


def ratio_of(outcome):
    ratio = outcome.ratio
    return "" if ratio is None else marked(speedup(ratio), ratio < outcome.case.goal)


def time_of(outcome):
    return marked(duration(outcome.seconds), outcome.seconds > (outcome.case.limit or np.inf))


def goal_of(outcome):
    if outcome.case.limit:
        return duration(outcome.case.limit)
    return f"{outcome.case.goal:g}" if outcome.ratio else ""


def row_of(outcome):
    return {
        "Work": outcome.case.name,
        "splinefast": time_of(outcome),
        "Peers": ", ".join(f"{name} {duration(t)}" for name, t in outcome.peer_seconds.items()),
        "Times faster": ratio_of(outcome),
        "Goal": goal_of(outcome),
        "Notes": "; ".join(outcome.remarks),
    }


def rows_of(outcomes):
    if not any(outcome.case.column for outcome in outcomes):
        return list(map(row_of, outcomes))
    rows = {}
    for outcome in outcomes:
        case = outcome.case
        row = rows.setdefault(case.name, {"Work": case.name, "Peers": ", ".join(case.peers)})
        cell = f"{ratio_of(outcome)} ({time_of(outcome)})" if outcome.ratio else time_of(outcome)
        row[case.column] = cell + ", **fails its check**" * outcome.is_wrong
    return list(rows.values())


def line_of(cells):
    return "| " + " | ".join(str(cell).replace("|", r"\|") for cell in cells) + " |"


def markdown(rows):
    """A table, without the columns that are empty."""
    columns = [
        name
        for name in dict.fromkeys(name for row in rows for name in row)
        if any(row.get(name, "") != "" for row in rows)
    ]
    lines = [line_of(columns), line_of(["---"] * len(columns))]
    return "\n".join(lines + [line_of(row.get(name, "") for name in columns) for row in rows])
