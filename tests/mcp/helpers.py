import subprocess
import sys
from pathlib import Path

from flux.config import McpServer

SDK_SERVER = str(Path(__file__).with_name("sdk_server.py"))
ODD_SERVER = str(Path(__file__).with_name("odd_server.py"))


def odd(*quirks, **entry):
    return McpServer(command=sys.executable, args=[ODD_SERVER, *quirks], **entry)


def is_running(pid):
    status = Path(f"/proc/{pid}/stat")
    if Path("/proc/self").exists():
        return status.exists() and ") Z" not in status.read_text()
    return subprocess.run(["ps", "-p", str(pid)], capture_output=True).returncode == 0
