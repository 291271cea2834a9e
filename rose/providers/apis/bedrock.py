"""Claude on Amazon Bedrock."""

from collections.abc import Iterator
from contextlib import contextmanager, nullcontext

from rose.providers.apis.anthropic import CLAUDE_PARAMETERS, CLAUDE_RESERVED_FIELDS, MessagesClient, sdk_options
from rose.providers.exchange import Request
from rose.providers.failures import AttemptError, Remedy, missing_extra, sign_in_failure
from rose.providers.provider import Completion, Parameter, Provider, setting

_KEY = "AWS_BEARER_TOKEN_BEDROCK"


class BedrockClient(MessagesClient):
    def __init__(self, key: str, base_url: str | None) -> None:
        from anthropic import AsyncAnthropicBedrock

        self._signs = not key
        region = setting("AWS_REGION", "AWS_DEFAULT_REGION")
        if self._signs:
            profile_region = _sign_in()
            region = region or profile_region
        if not region:
            raise AttemptError(Remedy.STOP, "the bedrock provider needs a region", "Set AWS_REGION.")
        client = AsyncAnthropicBedrock(aws_region=region, base_url=base_url, **sdk_options())
        client.api_key = key or None  # the SDK would take an empty variable for a key
        super().__init__(client)

    async def complete(self, request: Request) -> Completion:
        with _sign_in_failures() if self._signs else nullcontext():  # the SDK renews credentials as it signs
            return await super().complete(request)


PROVIDER = Provider(
    BedrockClient,
    key_variables=(_KEY,),
    sign_in="give AWS credentials, as with AWS_PROFILE or `aws sso login`",
    names=Parameter("a Claude model's id or an ARN", lambda name: "claude" in name or name.startswith("arn:")),
    parameters=CLAUDE_PARAMETERS,
    reserved_fields=CLAUDE_RESERVED_FIELDS,
    price_id="aws",
    batch_format=None,
    position=4,
)


def _sign_in() -> str:
    """Checks that AWS's chain has credentials, and returns the profile's region, if any."""
    try:
        import boto3  # type: ignore[import-untyped]
    except ImportError:
        raise missing_extra("bedrock", _KEY) from None
    with _sign_in_failures():
        session = boto3.Session()
        if (credentials := session.get_credentials()) is None:
            raise sign_in_failure("AWS", "no credentials were found")
        credentials.get_frozen_credentials()
        return session.region_name or ""


@contextmanager
def _sign_in_failures() -> Iterator[None]:
    from botocore import exceptions  # type: ignore[import-untyped]

    try:
        yield
    except (exceptions.BotoCoreError, exceptions.ClientError) as error:
        passing = isinstance(error, exceptions.ConnectionError | exceptions.HTTPClientError)
        raise sign_in_failure("AWS", error, passing=passing) from None
