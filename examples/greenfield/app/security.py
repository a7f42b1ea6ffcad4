import hashlib
import hmac
import secrets


def hash_password(password: str, iterations: int) -> str:
    salt = secrets.token_hex(16)
    return f"{iterations}${salt}${_derive(password, salt, iterations)}"


def verify_password(password: str, stored: str) -> bool:
    iterations, salt, expected = stored.split("$")
    return hmac.compare_digest(_derive(password, salt, int(iterations)), expected)


def _derive(password: str, salt: str, iterations: int) -> str:
    return hashlib.pbkdf2_hmac("sha256", password.encode(), salt.encode(), iterations).hex()


def new_token() -> str:
    return secrets.token_urlsafe(32)


def token_digest(token: str) -> str:
    return hashlib.sha256(token.encode()).hexdigest()


def temporary_password() -> str:
    """Short enough for support to read out on the phone."""
    return secrets.token_hex(5)
