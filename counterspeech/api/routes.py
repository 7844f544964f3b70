"""Each route is a few lines around the function that the commands use."""

from typing import Any

from fastapi import Depends, FastAPI, Request, Response
from fastapi.exceptions import RequestValidationError
from fastapi.security import HTTPBearer

from counterspeech import __version__
from counterspeech.api import bodies
from counterspeech.api.gate import OPENAPI, TokenGate, problem
from counterspeech.drafting import outside
from counterspeech.errors import UserError
from counterspeech.results import Suggestions
from counterspeech.services import Services

PROBLEMS = {
    401: "No token, or a wrong one",
    403: "The token's role is too low",
    413: "The body is too large",
    422: "The request cannot be carried out as it is",
    429: "Too many requests: see Retry-After",
}


def _malformed(request: Request, error: Any) -> Response:
    """FastAPI's own answer would repeat the whole input."""
    first = error.errors()[0]
    place = ".".join(map(str, first["loc"])).encode(errors="replace").decode()[:200]
    return problem(422, f"{place}: {first['msg']}")


def create_api(services: Services) -> FastAPI:
    api = FastAPI(
        title="Counterspeech",
        version=__version__,
        openapi_url=OPENAPI,
        docs_url=None,
        redoc_url=None,
        dependencies=[Depends(HTTPBearer(auto_error=False))],  # For the document. The gate checks.
        responses={
            status: {"description": why, "model": bodies.Problem}
            for status, why in PROBLEMS.items()
        },
    )
    api.add_middleware(
        TokenGate, db=services.db, per_minute=services.settings.api_requests_per_minute
    )
    api.add_exception_handler(RequestValidationError, _malformed)
    api.add_exception_handler(UserError, lambda request, error: problem(422, str(error)))
    api.add_exception_handler(
        400, lambda request, error: problem(422, "The body is not JSON in UTF-8.")
    )

    @api.post("/detect")
    def detect(body: bodies.Comments) -> bodies.Detections:
        """Each comment's language, hate, attack, threat and target."""
        return bodies.Detections(
            results=outside.detect(services.suggester, body.comments, body.second_reading)
        )

    @api.post("/score")
    def score(body: bodies.Pairs) -> bodies.Scores:
        """Each reply's flags, fit, predicted outcomes and merit."""
        pairs = [(pair.comment, pair.reply) for pair in body.pairs]
        return bodies.Scores(results=outside.score(services.suggester, pairs))

    @api.post("/suggest")
    def suggest(body: bodies.Wanted) -> Suggestions:
        """Ranked replies, for a person to choose from."""
        options = body.model_dump(exclude={"comment", "parent"})
        return outside.suggest(services.suggester, body.comment, body.parent, options)

    @api.post("/posts")
    def posts(body: bodies.Posts, request: Request) -> bodies.Counts:
        """Keep posts under the token's source, and queue those that need a person."""
        stored, queued = services.inbox.receive(
            request.user.name, [post.arrival() for post in body.posts]
        )
        return bodies.Counts(**vars(stored), queued=queued)

    return api
