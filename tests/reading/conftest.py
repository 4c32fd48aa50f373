import io

import pytest

from modelist import read_table


@pytest.fixture
def read():
    """Read a table from its text or bytes."""

    def read_content(content, **options):
        content = content if isinstance(content, bytes) else content.encode()
        return read_table(io.BytesIO(content), **options)

    return read_content
