"""The built-in tools."""

from flux.tools.ask import ask
from flux.tools.bash import bash
from flux.tools.edit import edit
from flux.tools.glob import glob
from flux.tools.grep import grep
from flux.tools.read import read
from flux.tools.recall import recall
from flux.tools.save_memory import save_memory
from flux.tools.write import write

STANDARD = [bash, read, edit, write, grep, glob, save_memory, recall]
ATTENDED = [*STANDARD, ask]  # where somebody can answer
READ_ONLY = [read, grep, glob, recall]
