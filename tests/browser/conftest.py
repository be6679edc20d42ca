import pytest
from browsing import Visitor, chromium, serving


@pytest.fixture(scope="module")
def browser():
    with chromium() as opened:
        yield opened


@pytest.fixture
def visit(browser):
    """Each test has a server of its own, so its deals do not depend on the others."""
    visitors = []

    def make(address=None, **options):
        visitors.append(Visitor(browser, address or own_address, **options))
        return visitors[-1]

    with serving() as own_address:
        yield make
        for visitor in visitors:
            visitor.page.context.close()
            assert visitor.complaints == []
            assert all(response.url.startswith(visitor.address) for response in visitor.responses)
