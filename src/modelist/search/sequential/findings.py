"""What a stream has to tell: its thresholds, its changes, and the facts of its summary."""

import numpy as np
import pandas as pd

from modelist.common.arrays import Floats
from modelist.fitted.model_list import Findings
from modelist.search.aliases import aliasing_notes
from modelist.search.sequential.listing import twins_so_far
from modelist.search.sequential.stream import Stream
from modelist.search.wild import wild_note


def threshold_table(stream: Stream) -> pd.DataFrame:
    """Each threshold's present value, recent error, weight and working set size."""
    return pd.DataFrame(
        {
            "tau": stream.taus,
            "error": stream.record.errors,
            "weight": stream.record.blend,
            "working_set": [len(atoms) for atoms in stream.working_sets],
        }
    )


def change_note(change: Floats) -> str:
    """Say what a stream did about a change that it found."""
    row, step, kept = change
    if kept == 1:
        return f"The target's level moved by {step:+.3g} near row {row:,.0f}; the model follows it."
    return f"The target's behaviour changed near row {row:,.0f}; earlier rows now count for less."


def findings(stream: Stream) -> Findings:
    """What `summary` says of a stream."""
    record = stream.record
    facts = {
        "Rows": stream.n_rows,
        "Batches": stream.steps,
        "Threshold": float(stream.taus[stream.leader]),
        "Working set": len(stream.working_sets[stream.leader]),
        "Dictionary": "listed whole" if stream.memory.inputs.is_listed else "grown",
    }
    if stream.half_life < np.inf or (stream.changes[:, 2] < 1).any():
        facts["Rows after forgetting"] = stream.memory.moments.weight
    notes = [
        f"The model holds {len(stream.memory.sample):,} of your rows, which it needs in order to "
        "go on learning. Share it only where you would share the data."
    ]
    twins = {group[0]: group for group in twins_so_far(stream.memory).values()}
    notes += aliasing_notes(stream.memory.table, twins)
    if stream.wild is not None:
        notes.append(wild_note(stream.target_name, stream.wild))
    if len(stream.changes):
        notes.append(change_note(stream.changes[-1]))
    if len(record.squares) > 1:
        notes.append(
            "A model's posterior probability is its probability within its threshold's list, "
            "times that threshold's weight."
        )
    names = {"error": "recent mean squared error", "weight": "blend weight", "working_set": "atoms"}
    return Findings(facts, {"Thresholds": threshold_table(stream).rename(columns=names)}, notes)
