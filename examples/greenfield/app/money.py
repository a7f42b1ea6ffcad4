from decimal import ROUND_HALF_UP, Decimal, InvalidOperation

# The currencies we accept, with the number of decimal places in each.
DECIMALS = {"EUR": 2, "GBP": 2, "JPY": 0, "KWD": 3, "USD": 2}


def check_currency(code: str) -> str:
    code = code.upper()
    if code not in DECIMALS:
        raise ValueError(f"unsupported currency {code}")
    return code


def parse_amount(text: str, currency: str) -> int:
    """Turn "12.50" into 1250."""
    try:
        minor = Decimal(text).scaleb(DECIMALS[check_currency(currency)])
    except InvalidOperation:
        raise ValueError(f"{text!r} is not an amount") from None
    if not minor.is_finite() or minor != minor.to_integral_value():
        raise ValueError(f"{text!r} is not an amount in {currency}")
    return int(minor)


def convert(amount: int, source: str, target: str, rate: Decimal) -> int:
    minor = (amount * rate).scaleb(DECIMALS[target] - DECIMALS[source])
    return int(minor.to_integral_value(ROUND_HALF_UP))
