"""Keeps one comment on a pull request up to date, through GitHub's REST API."""

import itertools
import json
import time
import urllib.error
import urllib.request
from dataclasses import dataclass
from typing import Any

_PAGE = 100
_LONGEST = 65_000  # characters. GitHub refuses more than 65,536

_WAITS_S = (1, 4, 15)  # before each further attempt


def _may_pass(error: urllib.error.HTTPError) -> bool:
    """Tell whether GitHub itself has failed, or has asked for a pause."""
    return error.code >= 500 or error.code == 429 or "Retry-After" in error.headers


@dataclass(frozen=True)
class Comments:
    address: str  # of the repository in the API
    token: str
    number: int  # of the pull request

    def _request(self, method: str, path: str, body: str | None = None) -> Any:
        data = None if body is None else json.dumps({"body": body}).encode()
        headers = {"Accept": "application/vnd.github+json", "Content-Type": "application/json"}
        request = urllib.request.Request(f"{self.address}/{path}", data, headers, method=method)
        request.add_unredirected_header("Authorization", f"Bearer {self.token}")
        with urllib.request.urlopen(request, timeout=30) as reply:
            return json.load(reply)

    def _own(self, mark: str) -> int | None:
        """Find the number of this action's earlier comment.

        Anyone can quote the mark, so only a bot's comment counts.
        """
        for page in itertools.count(1):
            found = self._request("GET", f"issues/{self.number}/comments?per_page={_PAGE}&page={page}")
            for comment in found:
                if (comment["user"] or {}).get("type") == "Bot" and comment["body"].rstrip().endswith(mark):
                    return int(comment["id"])
            if len(found) < _PAGE:
                break
        return None

    def put(self, text: str, mark: str) -> None:
        """Post a comment, or replace the earlier one.

        `mark` is an HTML comment by which a later run knows it.
        """
        if len(text) > _LONGEST:
            text = text[:_LONGEST].rpartition("\n")[0] + "\n\nThe job's summary has the rest."
        body = f"{text}\n\n{mark}"
        for wait_s in _WAITS_S:
            try:
                return self._post_or_edit(body, mark)
            except OSError as error:
                if isinstance(error, urllib.error.HTTPError) and not _may_pass(error):
                    raise
            time.sleep(wait_s)
        return self._post_or_edit(body, mark)

    def _post_or_edit(self, body: str, mark: str) -> None:
        """Look for the comment first, since a request that seemed to fail may have posted it."""
        if (number := self._own(mark)) is None:
            self._request("POST", f"issues/{self.number}/comments", body)
        else:
            self._request("PATCH", f"issues/comments/{number}", body)
