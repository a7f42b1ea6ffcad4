from fastapi import APIRouter, Request

from app.errors import Unavailable

router = APIRouter(tags=["health"])


@router.get("/health")
def health(request: Request):
    """Monitoring polls this, so it has to answer at once and describe this moment."""
    try:
        request.app.state.rates.latest("EUR")
    except Unavailable:
        return {"status": "degraded", "rates": "down"}
    return {"status": "ok", "rates": "up"}
