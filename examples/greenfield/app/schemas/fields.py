from typing import Annotated

from pydantic import AfterValidator, Field, StringConstraints

from app.money import check_currency

Amount = Annotated[int, Field(gt=0, le=10**12)]
Currency = Annotated[str, AfterValidator(check_currency)]
Email = Annotated[str, StringConstraints(max_length=254, pattern=r"^\s*[^@\s]+@[^@\s]+\s*$")]
Label = Annotated[str, StringConstraints(strip_whitespace=True, min_length=1, max_length=200)]
