"""Runs semble for the benchmarks: a request in, a reply out, as lines of JSON. It needs only semble installed."""

import json
import sys

from semble import SembleIndex
from semble.cache import save_index_to_cache
from semble.utils import format_results


def main() -> None:
    for line in sys.stdin:
        request = json.loads(line)
        if "index" in request:
            index = SembleIndex.from_path(request["index"])
            reply = {}
            if request.get("save"):  # semble then reads only the files that have changed, the next time
                save_index_to_cache(index, request["index"])
        else:
            results = index.search(request["query"], top_k=10)
            reply = format_results(request["query"], results)
        print(json.dumps(reply), flush=True)


if __name__ == "__main__":
    main()
