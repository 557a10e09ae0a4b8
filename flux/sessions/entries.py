"""The lines of a session log. `docs/sessions.md` describes the format; a change here needs a new VERSION."""

from typing import Literal

from msgspec import Struct, field

from flux.messages import Image, Price, ReplyPart, Stop, Text, ToolSpec, Usage

VERSION = 1
OWN_COMMAND = "!"  # in a Partial, the call id of a command that the user ran


class _Entry(Struct, tag=str.lower, kw_only=True, omit_defaults=True, gc=False):
    n: int = 0  # rises through the file; entries refer to each other by it
    at: float = 0  # Unix time


class Header(_Entry):
    version: int
    id: str
    cwd: str
    root: str  # the project's root at the time, which tells where `cwd` is after a move
    worktree: str = ""  # the linked worktree that holds `cwd`, if any
    branch: str = ""  # the git branch
    parent: str = ""  # for a fork, the session that it was copied from
    ancestors: list[str] = []  # for a fork, the sessions above `parent`, oldest first
    origin: str = ""  # for an import, "<agent>:<its own session id>"

    @property
    def lineage(self) -> str:
        """The id of the first session in this one's family of forks."""
        return next(iter(self.ancestors), self.parent or self.id)


class Title(_Entry):
    text: str


class Choice(_Entry):
    """A change to the session's model, thinking level or mode. Empty fields are unchanged."""

    model: str = ""
    thinking: str = ""
    mode: str = ""


class Section(Struct):
    kind: Literal["flux", "instructions", "memories", "skills"]
    name: str
    text: str


class Prompt(_Entry):
    """The system prompt and the tools from here on. A break."""

    sections: list[Section]
    tools: list[ToolSpec]


class Note(_Entry):
    """Something that flux tells the model in a message: the date and mode, or a section that changed."""

    text: str
    topic: str = ""  # of the notes on one topic, the last is the one in force
    sections: list[Section] = []


class User(_Entry):
    """A message from the user's side. One that is `typed`, or holds a `review`, begins a turn."""

    text: str
    attachments: list[Text | Image] = []
    source: Literal["typed", "shell", "review", "merge"] = "typed"
    digests: dict[str, str] = {}  # of the attached files, by path, as in Result
    command: str = ""  # these three are for a shell command, as in Result
    exit_code: int | None = None
    artifact: str = ""


class Assistant(_Entry):
    parts: list[ReplyPart]
    model: str
    stop: Stop = "end"


class Result(_Entry):
    """What a call returned, and the facts about it that outlive compaction."""

    call_id: str
    text: str
    is_error: bool = False
    images: list[Image] = []
    command: str = ""
    exit_code: int | None = None
    path: str = ""  # the file that was read or changed
    digest: str = ""  # of that file's bytes, as the model now knows them
    changed: bool = False
    said: str = ""  # words of the user's own in it: an answer, or the reason for a refusal
    artifact: str = ""  # the file name, in the project's artifacts, of the untrimmed output


class Partial(_Entry):
    """More of a reply, or of a call's output, that is still arriving. The finished entry supersedes it."""

    text: str
    call_id: str = ""
    restart: bool = False  # a retry began the reply anew


Purpose = Literal["agent", "review", "compaction", "cache warming"]


class Spend(_Entry):
    """One request to a model."""

    purpose: Purpose
    model: str
    usage: Usage = field(default_factory=Usage)
    price: Price | None = None
    cost: float | None = None  # dollars; None if the price is unknown
    sent: float = 0  # when the request began, which is when the provider's cache clock starts
    size: int = 0  # flux's rough count of the prompt's tokens, to calibrate later estimates
    estimated: bool = False  # the provider did not report all of `usage`
    on_plan: bool = False  # covered by a subscription: `cost` is what the API would have charged
    allowance: str = ""
    thinking: str = ""
    miss: str = ""  # why the cache was missed, if it was
    miss_cost: float | None = None


class Prune(_Entry):
    """These results are replaced by placeholders from here on. A break."""

    results: list[int]


class Compaction(_Entry):
    """`summary` stands for everything before entry `first_kept`. A break."""

    summary: str
    first_kept: int
    narrative: str = ""  # the part of the summary that a model wrote


class Break(_Entry):
    """A break and nothing else, unless it takes back the compaction `undoes`."""

    reason: str
    undoes: int = 0


class Limit(_Entry):
    """The model's real input limit in tokens, learned from a refusal. 0 forgets it."""

    model: str
    tokens: int


class Checkpoint(_Entry):
    """The working tree, as a tree in flux's own git store, before a tool changes it. Changes closes it."""

    tree: str


class Changes(_Entry):
    """Files that the agent changed: path -> (before, after), each "<mode> <blob id>", or "" for no file."""

    files: dict[str, tuple[str, str]]


class Rewind(_Entry):
    """The conversation goes back to before entry `to`. With `to` = 0, the last rewind is taken back."""

    to: int = 0
    files: dict[str, tuple[str, str]] = {}  # what the rewind itself changed, as in Changes


class Forked(_Entry):
    """Everything above was copied from the parent, and the parent paid for it."""


Entry = (
    Header | Title | Choice | Prompt | Note | User | Assistant | Result | Partial | Spend
    | Prune | Compaction | Break | Limit | Checkpoint | Changes | Rewind | Forked
)  # fmt: skip
