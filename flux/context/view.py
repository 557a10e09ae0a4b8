"""Which entries of a timeline the model sees now, once breaks have had their effect."""

from msgspec import Struct

from flux.sessions.entries import Assistant, Break, Compaction, Entry, Note, Prompt, Prune, Result, User

Talk = User | Note | Assistant | Result
BREAKS = (Prompt, Prune, Compaction, Break)


class View(Struct):
    prompt: Prompt
    talk: list[Talk]
    compaction: Compaction | None  # stands before `talk`
    pruned: set[int]
    last_break: int  # thinking before this entry is retired...
    open_round: int  # ...but for this reply's, which was waiting on its calls when the break came


def view(timeline: list[Entry]) -> View:
    prompt = Prompt([], [])
    talk: list[Talk] = []
    compactions: list[Compaction] = []
    pruned: set[int] = set()
    last_break = open_round = last_reply = 0
    for entry in timeline:
        if isinstance(entry, (Result, Assistant, User, Note)):
            talk.append(entry)
            last_reply = entry.n if isinstance(entry, Assistant) else last_reply
        elif isinstance(entry, BREAKS):
            if isinstance(entry, Prompt):
                prompt = entry
                # The prompt is renewed straight after a prune or a compaction, as part of the same break.
                open_round = open_round if talk and last_break > talk[-1].n else 0
            elif isinstance(entry, Break):
                compactions = [compaction for compaction in compactions if compaction.n != entry.undoes]
                open_round = 0
            else:
                open_round = last_reply if talk and isinstance(talk[-1], Result) else 0
                if isinstance(entry, Prune):
                    pruned.update(entry.results)
                else:
                    compactions.append(entry)
            last_break = entry.n
    compaction = compactions[-1] if compactions else None
    first = compaction.first_kept if compaction else 0
    # News of a section has moved into any later system prompt.
    talk = [e for e in talk if e.n >= first and not (isinstance(e, Note) and e.sections and e.n < prompt.n)]
    return View(prompt, talk, compaction, pruned, last_break, open_round)
