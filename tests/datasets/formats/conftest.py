import pytest


@pytest.fixture
def write(tmp_path):
    """Write a file, in which " | " stands for a tab."""

    def write(name, content):
        path = tmp_path / name
        path.parent.mkdir(parents=True, exist_ok=True)
        data = content.replace(" | ", "\t").encode() if isinstance(content, str) else content
        path.write_bytes(data)
        return path

    return write
