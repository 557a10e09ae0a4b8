import pytest

from flux.trimming.capture import Capture
from tests.trimming.samples import LIMIT


@pytest.fixture
def capture(tmp_path):
    def run(output, command="make test", *, trim=True, limit=LIMIT, chunk=65536, folder=tmp_path / "artifacts"):
        data = output.encode() if isinstance(output, str) else output
        taken = Capture(command, folder, trim=trim, limit=limit)
        for start in range(0, len(data), chunk):
            taken.feed(data[start : start + chunk])
        result = taken.finish()
        assert result.size == len(data)
        assert result.lines == len(data.split(b"\n")) - (data[-1:] in b"\n")
        assert len(result.text.replace("\ufffd", "?").encode()) <= limit
        return result

    return run
