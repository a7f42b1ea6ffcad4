def format_cents(cents):
    """123456 -> '$1,234.56'"""
    return f"${cents // 100:,}.{cents % 100:02d}"


def percent_of(cents, percent):
    """Half a cent rounds up."""
    return (cents * percent + 50) // 100
