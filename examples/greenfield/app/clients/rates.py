from decimal import Decimal

import httpx

from app.errors import Unavailable


class RatesClient:
    """The exchange rate provider. One instance serves the whole application."""

    def __init__(self, url: str, transport: httpx.BaseTransport | None = None) -> None:
        self.http = httpx.Client(base_url=url, transport=transport)

    def latest(self, base: str) -> dict[str, Decimal]:
        """What one unit of `base` buys of each other currency."""
        try:
            response = self.http.get("/latest", params={"base": base})
            response.raise_for_status()
            return {code: Decimal(str(rate)) for code, rate in response.json()["rates"].items()}
        except (httpx.HTTPError, ValueError, KeyError, ArithmeticError) as error:
            raise Unavailable("Exchange rates are unavailable") from error

    def rate(self, source: str, target: str) -> Decimal:
        if source == target:
            return Decimal(1)
        rates = self.latest(source)
        if target not in rates:
            raise Unavailable(f"No exchange rate from {source} to {target}")
        return rates[target]
