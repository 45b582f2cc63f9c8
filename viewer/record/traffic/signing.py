"""Signs a request to AWS again after a what-if has changed it, with the signer that the program itself used."""

import sys
from collections.abc import Callable
from dataclasses import replace
from types import ModuleType
from typing import Any

from viewer.record.traffic import routing
from viewer.record.traffic.patching import Patches
from viewer.record.traffic.request import Request, lowered

_MOST_REMEMBERED = 1000
# By the signature that each made. Some clients sign in one thread and send from another.
_signers: dict[str, Any] = {}


def install(module: ModuleType, patches: Patches) -> None:
    def add_auth(real: Callable[[Any, Any], None], signer: Any, request: Any) -> None:
        real(signer, request)
        if any(listener.session.playback and listener.session.playback.changes for listener in routing.listeners):
            _signers[str(request.headers.get("Authorization"))] = signer
            if len(_signers) > _MOST_REMEMBERED:
                del _signers[next(iter(_signers))]

    patches.around(module.SigV4Auth, "add_auth", add_auth)


def signed_again(request: Request) -> Request:
    signature = request.headers.get("authorization", "")
    if (signer := _signers.get(signature)) is None:
        return request
    covered = signature.partition("SignedHeaders=")[2].partition(",")[0].split(";")
    headers = {name: value for name, value in request.headers.items() if name in covered}
    unsigned = sys.modules["botocore.awsrequest"].AWSRequest(request.method, request.url, headers, request.body)
    signer.add_auth(unsigned)
    return replace(request, headers=request.headers | lowered(unsigned.headers))
