# SPDX-License-Identifier: GPL-2.0-only
"""workload.py SECONDS: ordinary work for python3, some of it in modules that it dlopens."""

import decimal
import hashlib
import json
import re
import sys
import time
import zlib


def work(count: int) -> None:
    orders = [{"id": i, "item": f"part-{i * 7919 % 1000}", "price": i / 7} for i in range(count)]
    text = json.dumps(orders)
    sorted(json.loads(text), key=lambda order: str(order["item"]))
    re.findall(r"part-(\d+)", text)
    hashlib.sha512(zlib.compress(text.encode())).hexdigest()
    sum(decimal.Decimal(i).sqrt() for i in range(count // 10))


end = time.process_time() + float(sys.argv[1])
while time.process_time() < end:
    work(500)
